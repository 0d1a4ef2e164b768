"""The generic loop in few dimensions: nearest centres come from a k-d tree that follows them."""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Clusters, Neighbours
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.scores import Workspace, member_score
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.generic.queue import (
    MergeQueue,
    build_tournament,
    partner,
    record,
    set_nearest,
)
from agglo_kernels.cpu.merging import merge_clusters, merge_pair
from agglo_kernels.cpu.search import kdtree
from agglo_kernels.cpu.search.kdtree import AXIS, CHILD, DEPTH, PARENT, START, STOP, KdTree, margin
from agglo_kernels.cpu.simd import SHORT, element, greater, if_less, lesser, load, load_first
from agglo_kernels.events import Loop
from agglo_kernels.metrics import CHEBYSHEV, SQEUCLIDEAN
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, inline, lean_kernel, routine

_LEAF = 64
_VISITS_A_CALL = 10_000_000


class LeafTable(NamedTuple):
    """The clusters in the tree's order, a column each, so that a leaf is a few vector loads."""

    table: Array
    """The rows of the centres, those of the residues, then variance, divisor and column number."""
    column: Array
    leaf: Array
    """Both by slot."""
    stack: Array
    workspace: Workspace


def merge_until(
    executor: Executor, clusters: Clusters, lists: Neighbours, live: Array, keep: int
) -> Loop:
    """Merge until `keep` clusters are left."""
    queue, d = MergeQueue.from_lists(lists, live), clusters.centre.shape[1]
    place, column, leaf = np.empty((3, len(clusters.size)), np.int64)
    place[live] = np.arange(len(live))
    # Each union's members are written anew after the rest, and the gaps closed now and then.
    listed = len(clusters.members)
    roomy = clusters._replace(members=np.tile(clusters.members, 4))
    workspace = Workspace.for_points(clusters.points, executor)
    while (left := len(live) - int(queue.done[0])) > keep:
        # Boxes only grow as the centres move, so the tree is built anew as it empties.
        tree = yield from kdtree.build(
            executor, clusters.centre, live[clusters.size[live] > 0], _LEAF
        )
        yield from kdtree.fit(executor, tree, clusters)
        table, stack = np.zeros((2 * d + 3, left + SHORT)), np.empty(DEPTH, np.int64)
        leaves = LeafTable(table, column, leaf, stack, workspace)
        table[-1] = np.arange(left + SHORT)
        _fill_leaf_table(tree, clusters, leaves)
        until = len(live) - max(left // 2 if left > 8 * _LEAF else 1, keep)
        while (first := int(queue.done[0])) < until:
            # Scoring two large clusters may take long enough to need watching.
            cost = float(clusters.size.max()) ** 2 if listed else 0.0
            yield from executor.map(
                _advance, 1, cost, queue, tree, roomy, leaves, live, place, until
            )
            yield queue.since(first, live)
            if listed:
                yield from merge_clusters(executor, roomy, live[:0], live[:0], np.empty(0), False)
    clusters.members[:] = roomy.members[:listed]


@routine
def _write_column(clusters: Clusters, leaves: LeafTable, slot: int, column: int) -> None:
    d, table = clusters.centre.shape[1], leaves.table
    for k in range(d):
        table[k, column] = clusters.centre[slot, k]
        table[d + k, column] = clusters.residue[slot, k]
    table[2 * d, column], table[2 * d + 1, column] = clusters.variance[slot], clusters.divisor[slot]
    leaves.column[slot] = column


@lean_kernel
def _fill_leaf_table(tree: KdTree, clusters: Clusters, leaves: LeafTable) -> None:
    for node in range(len(tree.nodes)):
        if tree.nodes[node, CHILD] == 0:
            for column in range(tree.nodes[node, START], tree.nodes[node, STOP]):
                _write_column(clusters, leaves, tree.slots[column], as_int64(column))
                leaves.leaf[tree.slots[column]] = node


@inline
def _update_tree(tree: KdTree, clusters: Clusters, leaves: LeafTable, a: int, b: int) -> None:
    """Take b out of its leaf, and stretch the boxes above a to its new centre."""
    tree.nodes[leaves.leaf[b], STOP] -= 1
    moved = tree.slots[leaves.column[b]] = tree.slots[tree.nodes[leaves.leaf[b], STOP]]
    _write_column(clusters, leaves, moved, leaves.column[b])
    _write_column(clusters, leaves, a, leaves.column[a])
    d, node, grown = clusters.centre.shape[1], leaves.leaf[a], True
    while grown and node >= 0:
        grown = False
        for k in range(d):
            value = clusters.centre[a, k]
            low, high = value - margin(value), value + margin(value)
            grown |= (low < tree.box[node, k]) | (high > tree.box[node, d + k])
            tree.box[node, k] = lesser(tree.box[node, k], low)
            tree.box[node, d + k] = greater(tree.box[node, d + k], high)
        node = tree.nodes[node, PARENT]


@inline
def _box_score(tree: KdTree, clusters: Clusters, node: int, slot: int) -> Any:
    """For at most SHORT columns."""
    d = clusters.centre.shape[1]
    centre = load_first(clusters.centre, slot * d, d)
    residue, at = load_first(clusters.residue, slot * d, d), node * (2 * d + 1)
    under = (load_first(tree.box, at, d) - centre) - residue
    over = (centre - load_first(tree.box, at + d, d)) + residue
    gap = greater(greater(under, over), 0.0)
    top = simd.lane_sum(gap * gap) + element(clusters.variance, slot)
    return top / (element(clusters.divisor, slot) + element(tree.box, at + 2 * d))


@inline
def _nearest(
    tree: KdTree, clusters: Clusters, leaves: LeafTable, slot: int
) -> tuple[int, float, int]:
    """The column of the nearest cluster, its score, and how many points were compared.

    For clusters of members, the distance between centres only says which are worth scoring.
    """
    d, table, width = clusters.centre.shape[1], leaves.table, leaves.table.shape[1]
    least, where = simd.splat(np.inf, SHORT), simd.splat(-1.0, SHORT)
    best, reach, nearest, depth, visits, own = np.inf, np.inf, -1, 1, 0, leaves.column[slot]
    leaves.stack[0] = 0
    while depth:
        depth -= 1
        node = element(leaves.stack, depth)
        if _box_score(tree, clusters, node, slot) >= reach:
            continue
        while tree.nodes[node, CHILD]:
            child = tree.nodes[node, CHILD]
            upper = clusters.centre[slot, tree.nodes[node, AXIS]] >= tree.split[node]
            leaves.stack[depth], node = child + (not upper), child + upper
            depth += 1
        stop = tree.nodes[node, STOP]
        for first in range(tree.nodes[node, START], stop, SHORT):
            total = load(table, 2 * d * width + first, SHORT) + element(clusters.variance, slot)
            for k in range(d):
                coarse = load(table, k * width + first, SHORT)
                coarse = coarse - element(clusters.centre, slot * d + k)
                fine = load(table, (d + k) * width + first, SHORT)
                difference = coarse + (fine - element(clusters.residue, slot * d + k))
                total = simd.fma(difference, difference, total)
            divisor = load(table, (2 * d + 1) * width + first, SHORT) + element(
                clusters.divisor, slot
            )
            column = load(table, (2 * d + 2) * width + first, SHORT)
            score = if_less(
                column, stop, simd.if_equal(column, own, np.inf, total / divisor), np.inf
            )
            where, least = if_less(score, least, column, where), lesser(score, least)
            visits += SHORT
            while clusters.by_members and simd.lane_min(score) < reach:
                lane = simd.lowest_bit(simd.not_above(score, simd.lane_min(score)))
                other, score = (
                    tree.slots[first + lane],
                    simd.if_equal(column, first + lane, np.inf, score),
                )
                value = member_score(clusters, slot, other, leaves.workspace)
                visits += clusters.size[slot] * clusters.size[other]
                if value < best:
                    best, nearest, reach = value, first + lane, _squared_reach(clusters, value)
        if not clusters.by_members:
            best = reach = simd.lane_min(least)
    if not clusters.by_members:
        nearest = int(simd.lane_max(simd.if_equal(least, best, where, -1.0)))
    return nearest, best, visits


@inline
def _squared_reach(clusters: Clusters, score: float) -> Any:
    """Centres with a squared distance of this or more belong to clusters that score no less."""
    if clusters.points.metric == SQEUCLIDEAN:
        return score
    stretch = clusters.centre.shape[1] if clusters.points.metric == CHEBYSHEV else 1
    return greater(score * score * stretch, 1e-290)  # below that, squares vanish


@inline
def _join(clusters: Clusters, a: int, b: int, score: float, end: int) -> int:
    """Merge, writing any members from `end` on; give the new end."""
    size_a, size_b = clusters.size[a], clusters.size[b]
    share_a, share_b = merge_pair(clusters, a, b, score)
    if not clusters.by_members:
        return end
    for i in range(size_a + size_b):
        point = clusters.members[
            clusters.start[a] + i if i < size_a else clusters.start[b] + i - size_a
        ]
        clusters.members[end + i] = point
        clusters.share[point] *= share_a if i < size_a else share_b
    clusters.start[a] = end
    return int(end + size_a + size_b)


@lean_kernel
def _advance(
    queue: MergeQueue,
    tree: KdTree,
    clusters: Clusters,
    leaves: LeafTable,
    live: Array,
    place: Array,
    until: int,
    first: int,
    last: int,
) -> None:
    if first == last:
        return
    build_tournament(queue)
    work, end = 0, len(clusters.share)
    while queue.done[0] < until and work < _VISITS_A_CALL and end <= 3 * len(clusters.share):
        a = queue.winner[1]
        b = partner(queue, a)
        if b >= 0:
            score = queue.key[1]
            if clusters.mass[live[b]] > clusters.mass[live[a]]:
                a, b = b, a  # the union lies nearer the heavier one's leaf
            record(queue, a, b, score)
            end = _join(clusters, live[a], live[b], score, end)
            _update_tree(tree, clusters, leaves, live[a], live[b])
        column, score, visits = _nearest(tree, clusters, leaves, live[a])
        set_nearest(queue, a, place[tree.slots[column]] if column >= 0 else -1, score)
        work += visits + _LEAF
