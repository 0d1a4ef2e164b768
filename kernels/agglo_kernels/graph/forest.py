"""Merges that need no adjacency, since they are made in the order of the edges."""

from typing import Any

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.cpu.distance.scores import centre_score
from agglo_kernels.cpu.merging import merge_pair
from agglo_kernels.cpu.simd import prefetch
from agglo_kernels.graph.merge_log import MergeLog, record
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, inline, lean_kernel


@inline
def _root(parent: Array, row: int) -> Any:
    row = as_int64(row)
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = as_int64(parent[row])
    return row


@inline
def _roots(parent: Array, edges: Array, edge: int) -> tuple[int, int]:
    a, b = _root(parent, edges[edge, 0]), _root(parent, edges[edge, 1])
    return min(a, b), max(a, b)


@lean_kernel
def kruskal(log: MergeLog, parent: Array, edges: Array, distances: Array) -> None:
    """Single linkage along edges that are in order of distance."""
    for edge in range(len(edges)):
        far, near = min(edge + 16, len(edges) - 1), min(edge + 8, len(edges) - 1)
        for end in range(2):  # in order of distance the rows are scattered
            prefetch(parent, as_int64(edges[far, end]))
            prefetch(parent, as_int64(parent[edges[near, end]]))
        kept, gone = _roots(parent, edges, edge)
        if kept != gone:
            parent[gone] = kept
            record(log, kept, gone, distances[edge])


@lean_kernel
def merge_equal_neighbours(log: MergeLog, parent: Array, edges: Array, clusters: Clusters) -> None:
    """Merge along the edges that score 0, and rename all ends after their clusters.

    These merges come first in any case, but one at a time they would each score the whole border
    of a flat region.
    """
    for edge in range(len(edges)):
        kept, gone = _roots(parent, edges, edge)
        if kept != gone and centre_score(clusters, kept, gone) == 0:
            parent[gone] = kept
            merge_pair(clusters, kept, gone, 0.0)
            record(log, kept, gone, 0.0)
    for edge in range(len(edges)):
        edges[edge, 0], edges[edge, 1] = _roots(parent, edges, edge)
