"""Making, heading and saving matplotlib figures."""

import textwrap
import warnings
from typing import IO, Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from agglo.files import PICTURE_FORMATS, FilePath, atomic_write, check_format
from agglo.pictures.colouring import ink_on
from agglo.pictures.lettering import ems, literal, printable

INK = "#22262b"
FAINT_INK = "#5b626b"
MARGIN = 0.14  # inches
DOTS_PER_INCH = 150
POINTS_PER_INCH = 72
CUT_LINE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (5, 3))}


def new_figure(path: FilePath | None, width: float, height: float) -> Figure:
    """A figure for a file stays out of pyplot, so it needs no display and is freed after use."""
    layout = ConstrainedLayoutEngine(w_pad=0.015, h_pad=0.015, wspace=0, hspace=0)
    layout.set(
        rect=(MARGIN / width, MARGIN / height, 1 - 2 * MARGIN / width, 1 - 2 * MARGIN / height)
    )
    if path is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(width, height), layout=layout)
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
    room = size_in_points(ax)[0]
    parts = " · ".join(filter(None, notes)).split(" · ")
    while len(parts) > 1 and 7.8 * ems(" · ".join(parts)) > room:
        del parts[0]
    ax.annotate(
        " · ".join(parts),
        (0, 1),
        (0, 6),
        xycoords="axes fraction",
        textcoords="offset points",
        va="bottom",
        fontsize=8.5,
        color=FAINT_INK,
    )
    title = textwrap.fill(printable(title, 150), max(int(room / 7.5), 20))
    ax.set_title(title, loc="left", pad=21, fontsize=13, **literal(title.splitlines()))


def fit_side_by_side(texts: list[str], pitch: float) -> bool:
    """Whether tick labels this many points apart can stay unturned."""
    return (max(map(ems, texts), default=0) + 0.4) * 9 < pitch


def turn_names(ax: Axes) -> None:
    """Anchored at their ends, so that they stay aligned when an SVG is shown in another font."""
    for name in ax.get_xticklabels():
        name.set(rotation=90, rotation_mode="anchor", ha="right", va="center")


def write_on_cluster(ax: Axes, place: tuple[float, float], text: str, label: int) -> None:
    ink = ink_on(label)
    ax.text(*place, text, ha="center", va="center", fontsize=7.5, color=ink, in_layout=False)


def lighten_frame(ax: Axes, *kept_sides: str) -> None:
    for side, spine in ax.spines.items():
        spine.set(visible=side in kept_sides, color=FAINT_INK, linewidth=0.6)
    ax.tick_params(color=FAINT_INK, width=0.6, labelsize=8)
    ax.xaxis.get_offset_text().set(size=8)
    ax.yaxis.get_offset_text().set(size=8, x=-0.01, ha="right")  # clear of the heading


def save(ax: Axes, path: FilePath | None) -> Axes:
    if path is not None:
        kind = check_format(path, PICTURE_FORMATS)
        with atomic_write(path) as file:
            write(ax, file, kind)
    return ax


def write(ax: Axes, file: IO[bytes], kind: str) -> None:
    """Text stays text that can be searched and edited; the same picture gives the same bytes."""
    figure = ax.figure.figure
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with (
        rc_context({"svg.fonttype": "none", "svg.hashsalt": "agglo", "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `literal` has said so once
        figure.savefig(file, format=kind, dpi=DOTS_PER_INCH, metadata=undated)
