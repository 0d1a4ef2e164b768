"""Scores between large clusters of members, a pair of clusters to a task.

Complete linkage needs only the farthest members. No two are farther apart than by way of the point
midway between the clusters, and few are far enough from that point to beat the two that are
farthest from it.
"""

from typing import Any

import numpy as np

from agglo_kernels.algorithms.state import PLAIN, Clusters
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.metrics import squared_distance
from agglo_kernels.cpu.distance.scores import Workspace, adds_members, member_score, pair_cost
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.merging import fill_means, span
from agglo_kernels.cpu.simd import SHORT, load_first
from agglo_kernels.events import Steps
from agglo_kernels.linkages import COMPLETE
from agglo_kernels.metrics import HAVERSINE, SQEUCLIDEAN
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, lean_kernel, routine

_LARGE, _WORTH_PRUNING = 256, 48
_WORTH_A_KERNEL = 1e7  # pairs of members; a small job need not wait for this to be compiled


def prunes_members(clusters: Clusters) -> bool:
    points = clusters.points
    euclidean = points.metric == SQEUCLIDEAN and points.layout == PLAIN
    return clusters.method == COMPLETE and (euclidean or points.metric == HAVERSINE)  # by chords


def fill_large_pairs(
    executor: Executor, clusters: Clusters, slots: Array, out: Array
) -> Steps[int]:
    """The slots come largest first. Fill out[:k, :k] for as many as are large, and give that k."""
    prunes = prunes_members(clusters)
    large = slots[clusters.size[slots] >= (_WORTH_PRUNING if prunes else _LARGE)]
    if (
        not clusters.by_members
        or adds_members(clusters)
        or clusters.count_points(large) ** 2 < _WORTH_A_KERNEL
    ):
        return 0
    means = np.empty((len(large) if prunes else 0, clusters.points.values.shape[1]))
    if prunes:
        yield from fill_means(executor, clusters, large, means, np.arange(len(means)))
    room = 2 * int(clusters.size[large[0]])

    def work(first: int, last: int) -> None:
        start, size = np.zeros((2, 2), np.int64)
        outer = clusters._replace(members=np.empty(room, np.int64), start=start, size=size)
        spare = np.empty(means.shape[1]), np.empty(room)
        workspace = Workspace.for_points(clusters.points, executor)
        _score_pairs(clusters, large, means, outer, spare, workspace, out, first, last)

    cost = pair_cost(clusters, large, large) / (20 if prunes else 2)
    yield from executor.run(_score_pairs, work, len(large) ** 2, cost)
    return len(large)


@routine
def _measure(values: Array, members: Array, middle: Array, reach: Array) -> Any:
    """Each member's distance from the middle; give the place of the largest."""
    d, farthest = len(middle), 0
    for i in range(len(members)):
        total = simd.splat(0.0, SHORT)
        for k in range(0, d, SHORT):
            apart = load_first(values, members[i] * d + k, d - k) - load_first(middle, k, d - k)
            total = simd.fma(apart, apart, total)
        reach[i] = simd.root(simd.lane_sum(total))
        farthest = i if reach[i] > reach[farthest] else farthest
    return farthest


@routine
def _keep(members: Array, reach: Array, least: float, outer: Clusters, side: int) -> None:
    outer.start[side] = end = outer.size[0] * side
    for i in range(len(members)):
        outer.members[end] = members[i]
        end += reach[i] >= least
    outer.size[side] = end - outer.start[side]


@lean_kernel
def _score_pairs(
    clusters: Clusters,
    slots: Array,
    means: Array,
    outer: Clusters,
    spare: tuple[Array, Array],
    workspace: Workspace,
    out: Array,
    first: int,
    last: int,
) -> None:
    """Given `means`, slots 0 and 1 of `outer` get the members that may be the farthest."""
    (middle, reach), values = spare, clusters.points.values
    for task in range(first, last):
        i, j = task // len(slots), task % len(slots)
        a, b = slots[i], slots[j]
        if j <= i or simd.is_set(workspace.halt):
            continue
        if len(means) == 0:
            out[i, j] = out[j, i] = member_score(clusters, a, b, workspace)
            continue
        for k in range(len(middle)):
            middle[k] = (means[i, k] + means[j, k]) / 2
        ours, theirs = clusters.members[span(clusters, a)], clusters.members[span(clusters, b)]
        beyond = reach[len(ours) :]
        x, y = _measure(values, ours, middle, reach), _measure(values, theirs, middle, beyond)
        # A little less, for rounding and for squares that vanish.
        known = simd.root(squared_distance(values, ours[x], theirs[y])) * (1 - 1e-10) - 1e-150
        _keep(ours, reach, known - beyond[y], outer, as_int64(0))
        _keep(theirs, beyond, known - reach[x], outer, as_int64(1))
        out[i, j] = out[j, i] = member_score(outer, as_int64(0), as_int64(1), workspace)
