"""Carry out merges on the device."""

import cupy

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.cuda.arrays import write_starts
from agglo_kernels.cuda.launch import WARP, launch
from agglo_kernels.runtime.arrays import Array


def merge_clusters(clusters: Clusters, a: Array, b: Array, score: Array, in_turn: bool) -> None:
    """Merge disjoint pairs all at once or, if one may use another's union, in turn."""
    count, slots, old = len(a), clusters.points.total, clusters
    if not count:
        return
    run = count if in_turn else 1
    notes = cupy.empty((count, 2)), cupy.empty(count, "int64"), cupy.full(slots, -1, "int64")
    merges = a, b, score, count, run, *notes
    if clusters.by_members:
        lists = clusters.members.copy(), clusters.start.copy(), clusters.size.copy()
        old = clusters._replace(members=lists[0], start=lists[1], size=lists[2])
    launch("merge_pairs", WARP * (count // run), clusters, merges)
    if clusters.by_members:
        write_starts(clusters.size, clusters.start)
        launch("regroup", WARP * slots, clusters, old, merges)
