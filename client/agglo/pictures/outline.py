"""The lines of a dendrogram, whole or thinned to what a picture can show.

With the leaves in order, each merge closes exactly one gap between neighbours. Any choice of gaps
is therefore a smaller tree, whose tips are the runs of leaves between them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agglo.tree_data import TreeData
from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.analysis.nodes import children, node_starts
from agglo_kernels.runtime.arrays import Floats, Ints


@dataclass(frozen=True)
class Outline:
    """Lines as (position, height) pairs of points, and the label that colours each."""

    lines: Floats
    line_labels: Ints
    steps: Ints
    """The merges that are drawn, each as three lines: two stems, then its bar."""
    between_pieces: NDArray[np.bool_]
    """For each line, whether it belongs to a merge at infinity."""
    tip_heights: Floats
    tip_labels: Ints


def steps_of_gaps(tree: TreeData) -> Ints:
    """For each gap between neighbouring leaves, the step that joins its two sides."""
    steps = np.empty(tree.rows - 1, np.int64)
    steps[node_starts(tree.linkage)[children(tree.linkage)[1]] - 1] = np.arange(tree.rows - 1)
    return steps


def drawn_heights(tree: TreeData) -> Floats:
    """The height of each merge, with those between the pieces of a graph just above the rest."""
    heights = tree.linkage[:, 2]
    finite = np.isfinite(heights)
    return np.where(finite, heights, 1.15 * heights.max(initial=0.0, where=finite) or 1.0)


def run_edges(labels: Ints) -> Ints:
    """Where labels in leaf order change, both ends included."""
    return np.concatenate([[0], np.flatnonzero(np.diff(labels)) + 1, [len(labels)]])


def top_edges(steps: Ints, tips: int) -> Ints:
    """Where the leaves divide into the last `tips` branches, both ends included."""
    rows = len(steps) + 1
    return np.concatenate([[0], np.flatnonzero(steps >= rows - tips) + 1, [rows]])


def spread_edges(steps: Ints, tips: int) -> Ints:
    """Like top_edges, but the last merge in each equal stretch, so detail is even throughout."""
    stretches = np.linspace(0, len(steps), min(tips - 1, len(steps)), endpoint=False)
    kept = np.isin(steps, np.maximum.reduceat(steps, stretches.astype(np.int64)), kind="table")
    return np.concatenate([[0], np.flatnonzero(kept) + 1, [len(steps) + 1]])


def outline(tree: TreeData, steps: Ints, edges: Ints, labels: Ints, *, to_scale: bool) -> Outline:
    """The tree above the tips between `edges`, for labels in leaf order.

    To scale, a tip stands over the middle of its leaves and reaches down to them. Otherwise tips
    stand one apart, and each ends at the height of the branch that it stands for.
    """
    heights = np.append(drawn_heights(tree), 0.0)  # step -1 stands for a single leaf
    inner_steps = np.append(steps, -1)
    inner_steps[edges[1:] - 1] = -1
    tip_heights = heights[np.maximum.reduceat(inner_steps, edges[:-1])]
    tip_labels = np.minimum.reduceat(labels, edges[:-1])
    tip_labels[tip_labels != np.maximum.reduceat(labels, edges[:-1])] = UNASSIGNED
    if to_scale:
        ends = [(middle, 0.0) for middle in (edges[:-1] + edges[1:]) / 2]
    else:
        ends = [(tip + 0.5, height) for tip, height in enumerate(tip_heights)]

    # A branch is kept at both its end tips, where the merges beside it will look for it.
    branches = [(tip, tip, *end, tip_labels[tip]) for tip, end in enumerate(ends)]
    lines, line_labels = [], []
    for tip in np.argsort(steps[edges[1:-1] - 1]):
        first, _, left, left_height, left_label = branches[tip]
        _, last, right, right_height, right_label = branches[tip + 1]
        gap = edges[tip + 1] - 1
        height = heights[steps[gap]]
        label = labels[gap] if labels[gap] == labels[gap + 1] else UNASSIGNED
        lines += [
            [(left, left_height), (left, height)],
            [(right, right_height), (right, height)],
            [(left, height), (right, height)],
        ]
        line_labels += [left_label, right_label, label]
        branches[first] = branches[last] = (first, last, (left + right) / 2, height, label)
    drawn = np.sort(steps[edges[1:-1] - 1])
    apart = np.repeat(np.isinf(tree.linkage[drawn, 2]), 3)
    return Outline(
        np.reshape(lines, (-1, 2, 2)),
        np.array(line_labels, np.int64),
        drawn,
        apart,
        tip_heights,
        tip_labels,
    )
