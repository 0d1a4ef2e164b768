"""The table as a heat map, between the dendrograms of its rows and of its columns."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap, Normalize, TwoSlopeNorm, to_rgba_array

from agglo.files import FilePath
from agglo.other_columns import chosen_columns
from agglo.pictures import figures
from agglo.pictures.annotations import bars_of, draw_bars
from agglo.pictures.cells import cells_of
from agglo.pictures.colouring import Colouring, colour_of, describe, row_names
from agglo.pictures.column_order import ColumnOptions, arrange
from agglo.pictures.dendrogram import MOST_TIPS_TO_SCALE, draw_lines
from agglo.pictures.figures import POINTS_PER_INCH
from agglo.pictures.heatmap_layout import MOST_NAMES, NAME_SIZE, Contents, Layout
from agglo.pictures.lettering import literal, shortened
from agglo.pictures.outline import drawn_heights, outline, run_edges, spread_edges, steps_of_gaps
from agglo.pictures.side import MOST_CELLS, Side, gaps_between, paint
from agglo.tables.wording import counted
from agglo.tree_data import CutOptions, TreeData
from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats, Ints

SMALLEST_NAME_SIZE = 3.5
_GAP_COLOUR = "#c8ccd2"


class HeatmapOptions(CutOptions, ColumnOptions, total=False):
    k: int | None


def heatmap(
    tree: TreeData,
    data: object,
    path: FilePath | None = None,
    *,
    z_score: bool = False,
    cmap: str | None = None,
    limits: Sequence[float] | None = None,
    gaps: bool = False,
    row_annotations: Any = None,
    column_annotations: Any = None,
    annotation_colours: Mapping[str, Any] | None = None,
    title: str | None = None,
    size: Sequence[float] | None = None,
    dpi: float | None = None,
    first_row: int = 0,
    **options: Unpack[HeatmapOptions],
) -> Axes:
    """Show the values as they were clustered, after scaling. Returns the axes of the cells."""
    cut: dict[str, Any] = dict(options)
    by_columns = {name: cut.pop(name, None) for name in ColumnOptions.__annotations__}
    figures.check_size(size, dpi)
    colouring = Colouring.of(tree, cut)
    cells = cells_of(tree, data, first_row, z_score)
    labels, count = colouring.leaf_labels, len(cells.columns)
    row_gaps = gaps_between(labels) if gaps else []
    columns = arrange(tree, cells, cast(ColumnOptions, by_columns), row_gaps)
    beside = chosen_columns("row_annotations", row_annotations, tree.rows, tree.names, data)
    beside += [each for each in cells.categories if each.name not in {c.name for c in beside}]
    above = chosen_columns("column_annotations", column_annotations, count, cells.columns)

    row_texts = _texts(row_names(tree, first_row), tree.leaves)
    column_texts = _texts(cells.columns, columns.order)
    down, across = Side(tree.leaves, row_gaps), Side(columns.order, columns.gaps)
    row_bars, column_bars = bars_of([(beside, down), (above, across)], annotation_colours)
    notes = [
        f"{describe(tree)} · {colouring.caption}",
        " · ".join(filter(None, [counted(count, "column"), cells.note, columns.caption])),
    ]
    layout = Layout(
        Contents(tree.rows, row_texts, row_bars),
        Contents(count, column_texts, column_bars, columns.tree is not None),
        "Heat map" if title is None else title,
        notes,
        size,
    )
    down.inches, across.inches = layout.depth, layout.width
    axes = layout.axes(path, dpi)

    shown = across.averaged(down.averaged(cells.values).T).T
    _draw_cells(axes["cells"], axes["key"], shown, down, across, cmap, limits, cells.meaning)
    _name(axes["cells"].yaxis, row_texts, down, "rows")
    _name(axes["cells"].xaxis, column_texts, across, "columns")
    if layout.turned:
        figures.turn_names(axes["cells"])
    _draw_band(axes["band"], colouring.labels, down)
    _draw_tree(axes["rows"], tree, labels, down, sideways=True)
    if columns.tree is not None:
        _draw_tree(
            axes["columns"], columns.tree, np.full(count, UNASSIGNED), across, sideways=False
        )
    if colouring.line is not None:
        axes["rows"].axvline(colouring.line, **figures.CUT_LINE)
    if row_bars:
        draw_bars(axes["row bars"], row_bars, down, of_rows=True)
    if column_bars:
        draw_bars(axes["column bars"], column_bars, across, of_rows=False)
    if row_bars or column_bars:
        layout.legend.draw(axes["legend"])
    return figures.save(axes["cells"], path, dpi)


def _texts(names: Sequence[object], order: Ints) -> list[str]:
    return shortened([names[index] for index in order]) if len(order) <= MOST_NAMES else []


def _colour_range(known: Floats, limits: Sequence[float] | None) -> tuple[float, float]:
    """By default it leaves out the extreme 1% at each end, so that an outlier hides nothing."""
    if limits is not None:
        if np.shape(limits) != (2,) or not (np.isfinite(limits).all() and limits[0] < limits[1]):
            raise InputError(f"limits must be a low and a high number, not {limits!r:.80}")
        return limits[0], limits[1]
    low, high = np.quantile(known, [0.01, 0.99], method="nearest")
    if low == high:
        low, high = known.min(), known.max()
    return (-max(-low, high), max(-low, high)) if low < 0 < high else (low, high)


def _draw_cells(
    ax: Axes,
    key: Axes,
    cells: Floats,
    down: Side,
    across: Side,
    cmap: str | Colormap | None,
    limits: Sequence[float] | None,
    meaning: str,
) -> None:
    known = cells[~np.isnan(cells)]
    low, high = _colour_range(known, limits)
    signed = low < 0 < high
    # White stays at 0 between uneven limits.
    norm = TwoSlopeNorm(0, low, high) if signed and -low != high else Normalize(low, high)
    colours = figures.colour_map(cmap or ("RdBu_r" if signed else "viridis"))
    image = paint(ax, cells, down, across, cmap=colours.with_extremes(bad=_GAP_COLOUR), norm=norm)
    figures.lighten_frame(ax)
    ax.yaxis.tick_right()
    ax.yaxis.set_label_position("right")
    ax.tick_params(length=0)
    ends = ("neither", "min", "max", "both")[(known.min() < low) + 2 * (known.max() > high)]
    bar = ax.figure.colorbar(image, key, orientation="horizontal", extend=ends)
    bar.ax.set_title(meaning, fontsize=7.5, pad=4)
    bar.ax.locator_params(nbins=3)
    if limits is not None:
        bar.set_ticks([low, 0, high] if signed else [low, high])
    figures.lighten_frame(bar.ax)


def _name(axis: Axis, texts: list[str], side: Side, noun: str) -> None:
    size = min(NAME_SIZE, 0.85 * side.inches * POINTS_PER_INCH / side.length)
    texts = texts if size >= SMALLEST_NAME_SIZE else []
    places = side.place(np.arange(len(texts)) + 0.5)
    axis.set_ticks(places, texts, fontsize=max(size, SMALLEST_NAME_SIZE), **literal(texts))
    if not texts:
        averaged = ", neighbours averaged" if side.count > MOST_CELLS else ""
        axis.set_label_text(f"{side.count:,} {noun}{averaged}", fontsize=9)


def _draw_band(ax: Axes, labels: Ints, down: Side) -> None:
    """The colour of each row's cluster, and the label where the cluster is deep enough for it."""
    shown = labels[down.middles]
    colours = to_rgba_array([colour_of(label) for label in shown])[:, None]
    paint(ax, colours, down, Side(np.arange(1)))
    runs = run_edges(shown)
    bounds = np.append(down.starts, down.count)[runs]
    for run in np.flatnonzero(np.diff(bounds) / down.length * down.inches >= 0.11):
        if 0 <= (label := shown[runs[run]]) < 1000:
            middle = float(down.place(bounds[run : run + 2].mean()))
            figures.write_on_cluster(ax, (0.5, middle), f"{label}", label)


def _draw_tree(ax: Axes, tree: TreeData, labels: Ints, side: Side, sideways: bool) -> None:
    steps = steps_of_gaps(tree)
    shape = outline(tree, steps, spread_edges(steps, MOST_TIPS_TO_SCALE), labels, to_scale=True)
    shape.lines[..., 0] = side.place(shape.lines[..., 0])
    draw_lines(ax, shape, width=1.1 if tree.rows <= 60 else 0.6, sideways=sideways)
    top = 1.02 * (drawn_heights(tree).max(initial=0.0) or 1.0)
    if sideways:
        ax.set(xlim=(top, -0.005 * top), ylim=(side.length, 0))
    else:
        ax.set(xlim=(0, side.length), ylim=(-0.005 * top, top))
