"""The dendrogram: every leaf by name where they fit, otherwise the top branches with counts."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from numpy.typing import ArrayLike

from agglo.files import FilePath
from agglo.pictures import figures
from agglo.pictures.colouring import Colouring, colour_of, describe, row_names
from agglo.pictures.lettering import literal, shortened
from agglo.pictures.outline import Outline, outline, run_edges, spread_edges, top_edges
from agglo.pictures.side import Side
from agglo.support import checked_support
from agglo.tables.wording import counted
from agglo.tree_data import CutOptions, TreeData
from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.runtime.arrays import Floats, Ints

MOST_TIPS = 200
TIGHTEST_PITCH = 6.0  # points between names
ROOMY_PITCH = 13.0
MOST_TIPS_TO_SCALE = 400

Runs: TypeAlias = list[tuple[int, int, int]]
"""For each run of tips in one cluster: where it begins and ends, and the label."""


def plot(
    tree: TreeData,
    path: FilePath | None = None,
    *,
    k: int | None = None,
    sideways: bool = False,
    support: ArrayLike | None = None,
    ax: Axes | None = None,
    title: str | None = None,
    size: Sequence[float] | None = None,
    dpi: float | None = None,
    first_row: int = 0,
    **cut: Unpack[CutOptions],
) -> Axes:
    """Draw on `ax` or a new figure, and save it to `path` if there is one."""
    figures.check_size(size, dpi, ax)
    shares = None if support is None else checked_support(tree, support)
    colouring = Colouring.of(tree, {"k": k, **cut})
    between_clusters = colouring.steps[np.diff(colouring.leaf_labels) != 0]
    needed = tree.rows - int(between_clusters.min(initial=tree.rows - 1))  # to show each cluster
    if ax is None:
        wanted = next((count for count in (tree.rows, needed) if count <= MOST_TIPS), 0)
        inches = _inches(tree.rows, wanted, sideways) if size is None else size
        ax = figures.new_figure(path, inches, dpi).add_subplot()
    frame = _Frame(ax, sideways)
    tips = _tips_that_fit(frame.along, tree.rows, needed)

    height_side = "bottom" if sideways else "left"
    figures.lighten_frame(ax, height_side)
    # Clusters that lie at many depths would be lost among the top branches.
    if needed > tips and not colouring.is_level:
        tips = tree.rows
        shape, runs = _draw_to_scale(frame, colouring)
    else:
        shape, runs = _draw_top(frame, colouring, tips, first_row)

    top = float(shape.lines[..., 1].max(initial=shape.tip_heights.max())) or 1.0
    if colouring.line is not None and colouring.line <= 2 * top:
        top = max(top, colouring.line)
        (ax.axvline if sideways else ax.axhline)(colouring.line, **figures.CUT_LINE)
    band = top * min(19 / frame.across, 0.2)
    _draw_band(frame, runs, np.bincount(colouring.labels + 1)[1:], band, tips)
    if shares is not None:
        _write_support(frame, shape, shares, tips, top)
    spans = (-0.01 * tips, 1.01 * tips), (-band, 1.03 * top)
    xlim, ylim = (spans[1][::-1], spans[0][::-1]) if sideways else spans
    ax.set(xlim=xlim, ylim=ylim)
    ax.spines[height_side].set_bounds(0, 1.03 * top)
    (ax.xaxis if sideways else ax.yaxis).set_label_text("Distance", fontsize=9)
    untrue_line = colouring.is_level and colouring.line is None and colouring.labels.max() > 0
    figures.add_heading(
        ax,
        "Dendrogram" if title is None else title,
        describe(tree),
        colouring.caption,
        "grey wedges may hold several clusters" if needed > tips else "",
        "cut among tied or falling heights" if untrue_line else "",
        "" if shares is None else "support in %",
    )
    return figures.save(ax, path, dpi)


class _Frame:
    """Axes on which the tips run to the right, or sideways from the top down."""

    def __init__(self, ax: Axes, sideways: bool) -> None:
        self.ax, self.sideways = ax, sideways
        self.tip_axis = ax.yaxis if sideways else ax.xaxis
        if sideways:
            ax.yaxis.tick_right()
            ax.yaxis.set_label_position("right")
        self.along, self.across = figures.size_in_points(ax)[:: -1 if sideways else 1]

    def point(self, position: float, height: float) -> tuple[float, float]:
        return (height, position) if self.sideways else (position, height)


def _inches(rows: int, tips: int, sideways: bool) -> tuple[float, float]:
    if sideways:
        return 7.5, max(3.5, 1.3 + min(tips or 45, 60) / 5.5, tips / 8.5)
    width = 7.5 if rows <= 25 else max(10.0, 1 + tips / 11)
    return width, 5.2 + width / 12


def _draw_top(
    frame: _Frame, colouring: Colouring, tips: int, first_row: int
) -> tuple[Outline, Runs]:
    tree, edges = colouring.tree, top_edges(colouring.steps, tips)
    shape = outline(tree, colouring.steps, edges, colouring.leaf_labels, to_scale=False)
    draw_lines(frame.ax, shape, 1.4 if tips <= 80 else 1.0, frame.sideways)
    _draw_collapsed(frame, shape, edges)
    _name_tips(frame, tree, row_names(tree, first_row), edges)
    return shape, _runs(shape.tip_labels, np.arange(tips + 1))


def _draw_to_scale(frame: _Frame, colouring: Colouring) -> tuple[Outline, Runs]:
    tree, edges = colouring.tree, spread_edges(colouring.steps, MOST_TIPS_TO_SCALE)
    shape = outline(tree, colouring.steps, edges, colouring.leaf_labels, to_scale=True)
    draw_lines(frame.ax, shape, 0.6, frame.sideways)
    frame.tip_axis.set_ticks([])
    frame.tip_axis.set_label_text(counted(tree.rows, "row"), fontsize=9)
    side = Side(tree.leaves)
    return shape, _runs(colouring.labels[side.middles], np.append(side.starts, tree.rows))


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


def _draw_collapsed(frame: _Frame, shape: Outline, edges: Ints) -> None:
    """A wedge stands for a branch that is not drawn out, and is as tall as that branch."""
    tips = np.flatnonzero(np.diff(edges) > 1)
    corners = [((t + 0.15, 0), (t + 0.5, shape.tip_heights[t]), (t + 0.85, 0)) for t in tips]
    wedges = [[frame.point(*corner) for corner in wedge] for wedge in corners]
    colours = [colour_of(label) for label in shape.tip_labels[tips]]
    fills = [(colour, 0.35) for colour in colours]
    frame.ax.add_collection(
        PolyCollection(wedges, facecolors=fills, edgecolors=colours, linewidths=0.7)
    )


def _name_tips(frame: _Frame, tree: TreeData, names: Sequence[object], edges: Ints) -> None:
    ax, counts = frame.ax, np.diff(edges)
    pitch = frame.along / len(counts)
    size = min(9.0, 0.92 * pitch)
    longest = float(np.clip(0.4 * frame.across / size, 5, 30 if frame.sideways else 19))
    leaves = tree.leaves[edges[:-1]]
    texts = shortened(
        [f"({n:,})" if n > 1 else names[row] for row, n in zip(leaves, counts, strict=True)],
        longest,
    )
    axis = frame.tip_axis
    axis.set_ticks(np.arange(len(texts)) + 0.5, texts, fontsize=size, **literal(texts))
    axis.set_tick_params(length=0)
    if not (frame.sideways or figures.fit_side_by_side(texts, pitch)):
        figures.turn_names(ax)
    truncated = f"Top {len(texts)} branches (rows in each)"
    axis.set_label_text(truncated if len(texts) < tree.rows else "Observations", fontsize=9)


def _runs(labels: Ints, edges: Ints) -> Runs:
    runs = pairwise(run_edges(labels))
    return [(edges[a], edges[b], labels[a]) for a, b in runs if labels[a] != UNASSIGNED]


def _draw_band(frame: _Frame, runs: Runs, sizes: Ints, depth: float, tips: int) -> None:
    """Under the tips, a bar for each cluster that carries its label and size where they fit."""
    pitch = frame.along / tips
    margin, bars = min(0.75 / pitch, 0.1), []
    for first, end, label in runs:
        left, right, rows = first + margin, end - margin, counted(sizes[label], "row")
        corners = (left, -depth), (left, -0.15 * depth), (right, -0.15 * depth), (right, -depth)
        bars.append([frame.point(*corner) for corner in corners])
        wordings = (f"cluster {label}: {rows}", f"{label}: {rows}", f"{label}", "")
        text = next(text for text in wordings if 4.6 * len(text) <= (end - first) * pitch)
        middle = frame.point((first + end) / 2, -0.6 * depth)
        figures.write_on_cluster(frame.ax, middle, text, label, turned=frame.sideways)
    frame.ax.add_collection(PolyCollection(bars, facecolors=[colour_of(run[2]) for run in runs]))


def _write_support(frame: _Frame, shape: Outline, shares: Floats, tips: int, top: float) -> None:
    """A number beside each merge's stem, from the top down, unless it would cover another."""
    scale = np.array([frame.along / tips, frame.across / top])
    clearance = (7, 15) if frame.sideways else (14, 7)  # points along and across
    taken = np.empty((0, 2))
    bars = zip(shape.lines[2::3].mean(axis=1), shares[shape.steps], strict=True)
    for middle, share in list(bars)[-2::-1]:  # every tree has the root
        if (np.abs(taken - middle * scale) < clearance).all(axis=1).any():
            continue
        taken = np.vstack([taken, middle * scale])
        frame.ax.annotate(
            f"{100 * share:.0f}",
            frame.point(*middle),
            (-1.5, 1) if frame.sideways else (1.5, 1),
            textcoords="offset points",
            ha="right" if frame.sideways else "left",
            va="bottom",
            fontsize=6,
            color=figures.INK,
            in_layout=False,
        )
