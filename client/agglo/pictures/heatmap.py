"""The table as a heat map, between the dendrograms of its rows and of its columns."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize, to_rgba_array

from agglo.files import FilePath
from agglo.fitted import scaled
from agglo.pictures import figures
from agglo.pictures.colouring import Colouring, colour_of, describe, row_names
from agglo.pictures.dendrogram import draw_lines
from agglo.pictures.figures import POINTS_PER_INCH
from agglo.pictures.lettering import ems, literal, printable
from agglo.pictures.outline import drawn_heights, outline, run_edges, spread_edges, steps_of_gaps
from agglo.pictures.table import table_of
from agglo.tree_data import TreeData
from agglo_kernels import engine
from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Floats, Ints

MOST_CELLS = 800  # along one side: about one a pixel
MOST_NAMES = 150
MOST_TIPS = 400
NAME_SIZE = 8.5


def heatmap(
    tree: TreeData,
    data: object,
    path: FilePath | None = None,
    *,
    k: int | None = None,
    height: float | None = None,
    min_size: int = 1,
    cmap: str | None = None,
    title: str | None = None,
    first_row: int = 0,
) -> Axes:
    """Show the values as they were clustered, after scaling. Returns the axes of the cells."""
    colouring = Colouring.of(tree, k, height, min_size)
    rows, columns = table_of(tree, data, first_row)
    values = scaled(tree, rows)
    column_tree = tree
    if tree.options.metric != "precomputed":
        options = Options(tree.options.method, "euclidean", device="cpu")
        column_tree = TreeData(engine.linkage(values.T, options))
    labels = colouring.leaf_labels

    row_texts = _texts(row_names(tree, first_row), tree.leaves)
    column_texts = _texts(columns, column_tree.leaves)
    width, depth = _inches(column_tree.rows, 3.5, 0.28), _inches(tree.rows, 2.0, 0.14)
    turned = not figures.fit_side_by_side(column_texts, width * POINTS_PER_INCH / len(columns))
    figure = figures.new_figure(
        path, width + 2.5 + _length(row_texts), depth + 2.1 + turned * _length(column_texts)
    )
    axes = figure.subplot_mosaic(
        [["heading"] * 3, ["key", ".", "columns"], ["rows", "band", "cells"]],
        width_ratios=[1.7, 0.2, width],
        height_ratios=[0.01, 1.0, depth],
    )
    cells = _averaged(_averaged(values, tree.leaves).T, column_tree.leaves).T
    _draw_cells(axes["cells"], axes["key"], cells, values.shape, cmap, tree.options.scale)
    _name(axes["cells"].yaxis, row_texts, tree.rows, depth, "rows")
    _name(axes["cells"].xaxis, column_texts, len(columns), width, "columns")
    if turned:
        figures.turn_names(axes["cells"])
    _draw_band(axes["band"], labels, depth)
    _draw_tree(axes["rows"], tree, labels, sideways=True)
    _draw_tree(axes["columns"], column_tree, np.full(column_tree.rows, UNASSIGNED), sideways=False)
    if colouring.line is not None:
        axes["rows"].axvline(colouring.line, **figures.CUT_LINE)
    for name in ("heading", "key", "columns", "rows", "band"):
        axes[name].set_axis_off()
    figures.add_heading(
        axes["heading"], "Heat map" if title is None else title, describe(tree), colouring.caption
    )
    return figures.save(axes["cells"], path)


def _texts(names: Sequence[object], order: Ints) -> list[str]:
    return [printable(names[index]) for index in order] if len(order) <= MOST_NAMES else []


def _length(texts: list[str]) -> float:
    return max(map(ems, texts), default=1) * NAME_SIZE / POINTS_PER_INCH


def _inches(count: int, least: float, each: float) -> float:
    """Room for one side: roomy for a few names, tight for many, fixed when there are too many."""
    if count > MOST_NAMES:
        return 7.0
    return max(least, min(count * each, 7.0), count * 0.095)


def _averaged(values: Floats, order: Ints) -> Floats:
    """The rows in order, with neighbours averaged where there are more rows than pixels."""
    starts = np.linspace(0, len(order), min(len(order), MOST_CELLS), endpoint=False).astype(int)
    return np.array([values[rows].mean(axis=0) for rows in np.split(order, starts[1:])])


def _draw_cells(
    ax: Axes, key: Axes, cells: Floats, shape: tuple[int, ...], cmap: str | None, scale: str | None
) -> None:
    """The colours leave out the extreme 1% at each end, so that an outlier hides nothing."""
    low, high = np.quantile(cells, [0.01, 0.99], method="nearest")
    if low == high:
        low, high = cells.min(), cells.max()
    signed = low < 0 < high
    if signed:
        low, high = -max(-low, high), max(-low, high)
    image = ax.imshow(
        cells,
        cmap=cmap or ("RdBu_r" if signed else "viridis"),
        norm=Normalize(low, high),
        aspect="auto",
        interpolation="none",
        extent=(0, shape[1], shape[0], 0),
    )
    figures.lighten_frame(ax)
    ax.yaxis.tick_right()
    ax.yaxis.set_label_position("right")
    ax.tick_params(length=0)
    ends = ("neither", "min", "max", "both")[(cells.min() < low) + 2 * (cells.max() > high)]
    bar = ax.figure.colorbar(
        image, key.inset_axes((0.08, 0.5, 0.8, 0.13)), orientation="horizontal", extend=ends
    )
    bar.ax.set_title(f"Value ({scale} scaling)" if scale else "Value", fontsize=8, pad=4)
    bar.ax.locator_params(nbins=3)
    figures.lighten_frame(bar.ax)


def _name(axis: Axis, texts: list[str], count: int, inches: float, noun: str) -> None:
    size = min(NAME_SIZE, 0.85 * inches * POINTS_PER_INCH / count)
    axis.set_ticks(np.arange(len(texts)) + 0.5, texts, fontsize=size, **literal(texts))
    if not texts:
        averaged = ", neighbours averaged" if count > MOST_CELLS else ""
        axis.set_label_text(f"{count:,} {noun}{averaged}", fontsize=9)


def _draw_band(ax: Axes, labels: Ints, inches: float) -> None:
    """The colour of each row's cluster, and the label where the cluster is deep enough for it."""
    shown = labels[np.linspace(0, len(labels) - 1, min(len(labels), MOST_CELLS)).astype(int)]
    colours = to_rgba_array([colour_of(label) for label in shown])[:, None]
    ax.imshow(colours, aspect="auto", interpolation="none", extent=(0, 1, len(labels), 0))
    bounds = run_edges(labels)
    for run in np.flatnonzero(np.diff(bounds) / len(labels) * inches >= 0.11):
        first, end = bounds[run : run + 2]
        if 0 <= labels[first] < 1000:
            figures.write_on_cluster(
                ax, (0.5, (first + end) / 2), f"{labels[first]}", labels[first]
            )


def _draw_tree(ax: Axes, tree: TreeData, labels: Ints, sideways: bool) -> None:
    steps = steps_of_gaps(tree)
    shape = outline(tree, steps, spread_edges(steps, MOST_TIPS), labels, to_scale=True)
    draw_lines(ax, shape, width=1.1 if tree.rows <= 60 else 0.6, sideways=sideways)
    top = 1.02 * (drawn_heights(tree).max(initial=0.0) or 1.0)
    if sideways:
        ax.set(xlim=(top, -0.005 * top), ylim=(tree.rows, 0))
    else:
        ax.set(xlim=(0, tree.rows), ylim=(-0.005 * top, top))
