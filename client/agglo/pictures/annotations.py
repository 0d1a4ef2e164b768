"""The coloured bars beside a heat map that say what its rows or columns are, and their legend."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, is_color_like, to_rgba, to_rgba_array
from matplotlib.patches import Patch

from agglo.other_columns import Column
from agglo.pictures import figures
from agglo.pictures.lettering import ems, literal, printable, shortened
from agglo.pictures.side import Side, paint
from agglo.profiles import rounded
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats

BAR_INCHES = 0.16
MOST_BARS = 20
_MOST_CATEGORIES = 16
_TEXT_SIZE = 8
_LINE_INCHES = 0.155
_RAMPS = ("Greens", "Purples", "Oranges", "Blues", "Greys")
# Softer than the clusters' colours, so that the two are not taken for each other.
_COLOURS = np.concatenate(
    [
        colormaps["Set2"](range(7)),
        colormaps["tab20b"](np.arange(20).reshape(5, 4).T[[0, 2]].ravel()),
    ]
)
_OTHER, _GAP = to_rgba("#b9bdc3"), to_rgba("white")


class Bar(NamedTuple):
    name: str
    colours: Floats
    """RGBA for each cell of its side."""
    key: list[tuple[str, Any]]


def bars_of(
    sides: Sequence[tuple[list[Column], Side]], chosen: Mapping[str, Any] | None
) -> list[list[Bar]]:
    """`chosen` gives a column's colours: {category: colour}, or a colour map for numbers."""
    chosen, names = chosen or {}, [column.name for columns, _ in sides for column in columns]
    if unknown := chosen.keys() - set(names):
        raise InputError(f"annotation_colours: there is no annotation {min(unknown)!r:.80}")
    found: list[list[Bar]] = [[] for _ in sides]
    colours = ramps = 0
    for (columns, side), bars in zip(sides, found, strict=True):
        if len(columns) > MOST_BARS:
            raise InputError(f"a side has room for {MOST_BARS} annotations, not {len(columns):,}")
        for column in columns:
            if column.texts is None:
                ramp = chosen.get(column.name, _RAMPS[ramps % len(_RAMPS)])
                bars.append(_of_numbers(column, side, ramp))
                ramps += 1
            else:
                bars.append(_of_categories(column, side, colours, chosen.get(column.name, {})))
                colours += len(bars[-1].key)
    return found


def _of_numbers(column: Column, side: Side, ramp: Any) -> Bar:
    shades = figures.colour_map(ramp).with_extremes(bad=_GAP)
    known = column.values[~np.isnan(column.values)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    norm = Normalize(low - 0.15 * (high - low), high)  # the palest shade looks like a gap
    marks = sorted(set(np.linspace(low, high, 3)), reverse=True) if len(known) else []
    key = [(rounded(mark, 4), shades(norm(mark))) for mark in marks]
    return Bar(printable(column.name, 12), shades(norm(side.averaged(column.values))), key)


def _of_categories(column: Column, side: Side, used: int, chosen: Any) -> Bar:
    texts = list(column.texts or ())
    if not (isinstance(chosen, Mapping) and all(map(is_color_like, chosen.values()))):
        raise InputError(f"annotation_colours: {column.name!r:.80} takes {{category: colour}}")
    if unknown := set(map(str, chosen)) - set(texts):
        raise InputError(f"annotation_colours: {column.name!r:.80} has no {min(unknown)!r:.80}")
    codes = np.nan_to_num(column.values, nan=len(texts)).astype(np.int64)
    counts = np.bincount(codes, minlength=len(texts) + 1)[:-1]
    common = np.sort(
        np.argsort(-counts, kind="stable")[: min((counts > 0).sum(), _MOST_CATEGORIES)]
    )
    colours = to_rgba_array([_OTHER] * len(texts) + [_GAP])
    colours[common] = _COLOURS[(used + np.arange(len(common))) % len(_COLOURS)]
    for text, colour in chosen.items():
        colours[texts.index(str(text))] = to_rgba(colour)
    key = list(zip(shortened([texts[code] for code in common], 14), colours[common], strict=True))
    key += [("all the rest", _OTHER)] * int(len(common) < (counts > 0).sum())
    return Bar(printable(column.name, 12), colours[codes[side.middles]], key)


def draw_bars(ax: Axes, bars: list[Bar], side: Side, of_rows: bool) -> None:
    strips = Side(np.arange(len(bars)), range(1, len(bars)), 2 * BAR_INCHES * len(bars))
    colours = np.array([bar.colours for bar in bars])
    names = [bar.name for bar in bars]
    places = strips.place(strips.order + 0.5)
    style: dict[str, Any] = {**literal(names), "fontsize": _TEXT_SIZE}
    figures.lighten_frame(ax)
    ax.tick_params(length=0)
    if of_rows:
        paint(ax, colours.swapaxes(0, 1), side, strips)
        ax.set_yticks([])
        ax.set_xticks(places, names, **style)
        figures.turn_names(ax)
    else:
        paint(ax, colours, strips, side)
        ax.set_xticks([])
        ax.yaxis.tick_right()
        ax.set_yticks(places, names, **style)


class Legend:
    def __init__(self, bars: list[Bar], inches_tall: float) -> None:
        """A bar's entries stay together in one column."""
        self._columns: list[list[tuple[str, Any]]] = []
        for bar in bars:
            entries = [(bar.name, None), *bar.key, ("", None)]
            if not self._columns or len(self._columns[-1] + entries) * _LINE_INCHES > inches_tall:
                self._columns.append([])
            self._columns[-1] += entries
        widest = (max(ems(text) for text, _ in column) + 3.5 for column in self._columns)
        self.inches_tall = max(map(len, self._columns), default=0) * _LINE_INCHES
        self.inches = sum(widest) * _TEXT_SIZE / figures.POINTS_PER_INCH

    def draw(self, ax: Axes) -> None:
        lines = max(map(len, self._columns))
        entries = [e for column in self._columns for e in [*column, *[("", None)] * lines][:lines]]
        legend = ax.legend(
            [Patch(color="none" if colour is None else colour) for _, colour in entries],
            [" "] * len(entries),  # matplotlib would skip a text that starts with "_"
            ncols=len(self._columns),
            loc="upper left",
            frameon=False,
            fontsize=_TEXT_SIZE,
            handlelength=0.9,
            handletextpad=0.5,
            labelspacing=0.3,
            columnspacing=1,
            borderaxespad=0,
        )
        style = literal(text for text, _ in entries)
        for label, (text, colour) in zip(legend.get_texts(), entries, strict=True):
            label.set(text=text, fontweight="bold" if colour is None else "normal", **style)
