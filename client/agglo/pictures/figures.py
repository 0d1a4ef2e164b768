"""Making, heading and saving matplotlib figures."""

import textwrap
import warnings
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import IO, Any

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from agglo.files import PICTURE_FORMATS, FilePath, atomic_write, check_format
from agglo.pictures.colouring import ink_on
from agglo.pictures.lettering import ems, literal, printable
from agglo_kernels.errors import InputError

INK = "#22262b"
FAINT_INK = "#5b626b"
MARGIN = 0.14  # inches
DOTS_PER_INCH = 150
POINTS_PER_INCH = 72
MOST_PIXELS = 200_000_000
CUT_LINE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (5, 3))}


def check_size(size: Sequence[float] | None, dpi: float | None, ax: Axes | None = None) -> None:
    if size is not None and ax is not None:
        raise InputError("size cannot go with ax, whose figure has its own")
    sides = list(size) if isinstance(size, Iterable) else []
    fitting = [isinstance(side, Real) and 2 <= float(side) <= 200 for side in sides]
    if size is not None and fitting != [True, True]:
        raise InputError(f"size must be a width and a height of 2 to 200 inches, not {size!r:.80}")
    if dpi is not None and not (isinstance(dpi, Real) and 20 <= float(dpi) <= 2400):
        raise InputError(f"dpi must be a number from 20 to 2400, not {dpi!r:.80}")


def colour_map(name: Any) -> Colormap:
    if not (isinstance(name, Colormap) or (isinstance(name, str) and name in colormaps)):
        raise InputError(f"unknown colour map {name!r:.80}: use one of matplotlib's, such as magma")
    return colormaps.get_cmap(name)


def new_figure(path: FilePath | None, inches: Sequence[float], dpi: float | None) -> Figure:
    """A figure for a file stays out of pyplot, so it needs no display and is freed after use."""
    width, height = inches
    if width * height * (dpi or DOTS_PER_INCH) ** 2 > MOST_PIXELS:
        raise InputError(f"a picture has at most {MOST_PIXELS:,} pixels: lower its size or dpi")
    layout = ConstrainedLayoutEngine(w_pad=0.015, h_pad=0.015, wspace=0, hspace=0)
    layout.set(
        rect=(MARGIN / width, MARGIN / height, 1 - 2 * MARGIN / width, 1 - 2 * MARGIN / height)
    )
    if path is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(width, height), dpi=dpi, layout=layout)
    else:
        figure = Figure((width, height), layout=layout)
    # Until the layout has run, these margins tell how much room the axes will have.
    figure.subplotpars.update(left=0.75 / width, right=1 - 0.2 / width)
    return figure


def size_in_points(ax: Axes) -> tuple[float, float]:
    scale = POINTS_PER_INCH / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def add_heading(ax: Axes, title: str, *notes: str) -> None:
    """A title, and on one line below it the notes, less the first ones if there is no room."""
    parts = " · ".join(filter(None, notes)).split(" · ")
    while len(parts) > 1 and 7.8 * ems(" · ".join(parts)) > size_in_points(ax)[0]:
        del parts[0]
    _write_heading(ax, _title_lines(size_in_points(ax)[0], title), [" · ".join(parts)])


def write_heading(ax: Axes, title: str, notes: list[str]) -> None:
    """A title, and below it each note whole, on lines of its own."""
    room = size_in_points(ax)[0]
    _write_heading(ax, _title_lines(room, title), _note_lines(room, notes))


def heading_inches(room: float, title: str, notes: list[str]) -> float:
    """The height of what `write_heading` writes in so many points of width."""
    lines = 16 * len(_title_lines(room, title)) + 11 * len(_note_lines(room, notes))
    return (lines + 6) / POINTS_PER_INCH


def _title_lines(room: float, title: str) -> list[str]:
    return textwrap.wrap(printable(title, 150), max(int(room / 7.5), 20))


def _note_lines(room: float, notes: list[str]) -> list[str]:
    return [line for note in notes for line in textwrap.wrap(note, int(room / 4.5))]


def _write_heading(ax: Axes, title: list[str], notes: list[str]) -> None:
    ax.annotate(
        "\n".join(notes),
        (0, 1),
        (0, 6),
        xycoords="axes fraction",
        textcoords="offset points",
        va="bottom",
        fontsize=8.5,
        color=FAINT_INK,
    )
    ax.set_title(
        "\n".join(title), loc="left", pad=10 + 11 * len(notes), fontsize=13, **literal(title)
    )


def fit_side_by_side(texts: list[str], pitch: float) -> bool:
    """Whether tick labels this many points apart can stay unturned."""
    return (max(map(ems, texts), default=0) + 0.4) * 9 < pitch


def turn_names(ax: Axes) -> None:
    """Anchored at their ends, so that they stay aligned when an SVG is shown in another font."""
    for name in ax.get_xticklabels():
        name.set(rotation=90, rotation_mode="anchor", ha="right", va="center")


def write_on_cluster(
    ax: Axes, place: tuple[float, float], text: str, label: int, turned: bool = False
) -> None:
    style: dict[str, Any] = {"color": ink_on(label), "rotation": 90 * turned, "fontsize": 7.5}
    ax.text(*place, text, ha="center", va="center", in_layout=False, **style)


def lighten_frame(ax: Axes, *kept_sides: str) -> None:
    for side, spine in ax.spines.items():
        spine.set(visible=side in kept_sides, color=FAINT_INK, linewidth=0.6)
    ax.tick_params(color=FAINT_INK, width=0.6, labelsize=8)
    ax.xaxis.get_offset_text().set(size=8)
    ax.yaxis.get_offset_text().set(size=8, x=-0.01, ha="right")  # clear of the heading


def save(ax: Axes, path: FilePath | None, dpi: float | None) -> Axes:
    if path is not None:
        kind = check_format(path, PICTURE_FORMATS)
        with atomic_write(path) as file:
            write(ax, file, kind, dpi)
    return ax


def write(ax: Axes, file: IO[bytes], kind: str, dpi: float | None = None) -> None:
    """Text stays text that can be searched and edited; the same picture gives the same bytes."""
    figure = ax.figure.figure
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with (
        rc_context({"svg.fonttype": "none", "svg.hashsalt": "agglo", "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `literal` has said so once
        figure.savefig(file, format=kind, dpi=dpi or DOTS_PER_INCH, metadata=undated)
