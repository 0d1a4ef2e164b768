"""The dendrogram: every leaf by name where they fit, otherwise the top branches with counts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from agglo.files import FilePath
from agglo.pictures import figures
from agglo.pictures.colouring import Colouring, colour_of, describe, row_names
from agglo.pictures.lettering import literal, printable
from agglo.pictures.outline import Outline, outline, run_edges, top_edges
from agglo.tables.wording import counted
from agglo.tree_data import TreeData
from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.runtime.arrays import Ints

MOST_TIPS = 200
TIGHTEST_PITCH = 6.0  # points between names
ROOMY_PITCH = 13.0


def plot(
    tree: TreeData,
    path: FilePath | None = None,
    *,
    k: int | None = None,
    height: float | None = None,
    min_size: int = 1,
    ax: Axes | None = None,
    title: str | None = None,
    first_row: int = 0,
) -> Axes:
    """Draw on `ax` or a new figure, and save it to `path` if there is one."""
    colouring = Colouring.of(tree, k, height, min_size)
    between_clusters = colouring.steps[np.diff(colouring.leaf_labels) != 0]
    needed = tree.rows - int(between_clusters.min(initial=tree.rows - 1))  # to show each cluster
    if ax is None:
        wanted = next((count for count in (tree.rows, needed) if count <= MOST_TIPS), 0)
        width = 7.5 if tree.rows <= 25 else max(10.0, 1 + wanted / 11)
        ax = figures.new_figure(path, width, 5.2 + width / 12).add_subplot()
    room = figures.size_in_points(ax)[0]
    tips = _tips_that_fit(room, tree.rows, needed)

    edges = top_edges(colouring.steps, tips)
    shape = outline(tree, colouring.steps, edges, colouring.leaf_labels, to_scale=False)
    draw_lines(ax, shape, width=1.4 if tips <= 80 else 1.0)
    _draw_collapsed(ax, shape, edges)
    figures.lighten_frame(ax, "left")
    _name_tips(ax, tree, row_names(tree, first_row), edges, room / tips)

    top = float(shape.lines[..., 1].max(initial=shape.tip_heights.max())) or 1.0
    if colouring.line is not None and colouring.line <= 2 * top:
        top = max(top, colouring.line)
        ax.axhline(colouring.line, **figures.CUT_LINE)
    band = top * min(19 / figures.size_in_points(ax)[1], 0.2)
    _draw_band(ax, shape.tip_labels, edges, band, room / tips)
    ax.set(xlim=(-0.01 * tips, 1.01 * tips), ylim=(-band, 1.03 * top))
    ax.spines["left"].set_bounds(0, 1.03 * top)
    ax.set_ylabel("Distance", fontsize=9)
    figures.add_heading(
        ax,
        "Dendrogram" if title is None else title,
        describe(tree),
        colouring.caption,
        "grey wedges may hold several clusters" if needed > tips else "",
        "cut among tied or falling heights" if colouring.line is None and colouring.k != 1 else "",
    )
    return figures.save(ax, path)


def draw_lines(ax: Axes, shape: Outline, width: float, sideways: bool = False) -> None:
    lines = LineCollection(
        list(shape.lines[..., ::-1] if sideways else shape.lines),
        colors=[colour_of(label) for label in shape.line_labels],
        linewidths=width,
        linestyles=[":" if apart else "-" for apart in shape.between_pieces] or "-",
        capstyle="round",
        zorder=3,
        snap=False,
    )
    ax.add_collection(lines)


def _tips_that_fit(room: float, rows: int, needed: int) -> int:
    """Every leaf, or else a comfortable number, raised to those needed if that many fit."""
    most = min(int(room / TIGHTEST_PITCH), MOST_TIPS)
    if rows <= most:
        return rows
    return max(min(int(room / ROOMY_PITCH), most), needed if needed <= most else 1)


def _draw_collapsed(ax: Axes, shape: Outline, edges: Ints) -> None:
    """A wedge stands for a branch that is not drawn out, and is as tall as that branch."""
    tips = np.flatnonzero(np.diff(edges) > 1)
    wedges = [
        [(tip + 0.15, 0), (tip + 0.5, shape.tip_heights[tip]), (tip + 0.85, 0)] for tip in tips
    ]
    colours = [colour_of(label) for label in shape.tip_labels[tips]]
    fills = [(colour, 0.35) for colour in colours]
    ax.add_collection(PolyCollection(wedges, facecolors=fills, edgecolors=colours, linewidths=0.7))


def _name_tips(
    ax: Axes, tree: TreeData, names: Sequence[object], edges: Ints, pitch: float
) -> None:
    size = min(9.0, 0.92 * pitch)
    longest = float(np.clip(0.4 * figures.size_in_points(ax)[1] / size, 5, 19))
    texts = [
        f"({count:,})" if count > 1 else printable(names[row], longest)
        for row, count in zip(tree.leaves[edges[:-1]], np.diff(edges), strict=True)
    ]
    ax.set_xticks(np.arange(len(texts)) + 0.5)
    ax.set_xticklabels(texts, fontsize=size, **literal(texts))
    ax.tick_params(axis="x", length=0)
    if not figures.fit_side_by_side(texts, pitch):
        figures.turn_names(ax)
    truncated = f"Top {len(texts)} branches (rows in each)"
    ax.set_xlabel(truncated if len(texts) < tree.rows else "Observations", fontsize=9)


def _draw_band(ax: Axes, tip_labels: Ints, edges: Ints, depth: float, pitch: float) -> None:
    """Under the tips, a bar for each cluster that carries its label and size where they fit."""
    runs = pairwise(run_edges(tip_labels))
    bars = [(a, b, tip_labels[a]) for a, b in runs if tip_labels[a] != UNASSIGNED]
    margin = min(0.75 / pitch, 0.1)
    ax.broken_barh(
        [(first + margin, end - first - 2 * margin) for first, end, _ in bars],
        (-depth, 0.85 * depth),
        facecolors=[colour_of(label) for *_, label in bars],
    )
    for first, end, label in bars:
        rows = counted(edges[end] - edges[first], "row")
        wordings = (f"cluster {label}: {rows}", f"{label}: {rows}", f"{label}", "")
        text = next(text for text in wordings if 4.6 * len(text) <= (end - first) * pitch)
        figures.write_on_cluster(ax, ((first + end) / 2, -0.6 * depth), text, label)
