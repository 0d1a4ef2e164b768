"""Groups of points, for Borůvka's loop. The groups are numbered from 0, with no gaps."""

from typing import NamedTuple

import numpy as np

from agglo_kernels.algorithms.backend import SearchKernels
from agglo_kernels.algorithms.state import ListHeads, Query
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.search.lists import drop_within
from agglo_kernels.cpu.simd import element
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel


class CpuBoruvka(NamedTuple):
    executor: Executor
    search: SearchKernels

    def cheapest_edges(
        self, query: Query, heads: ListHeads, count: int
    ) -> Steps[tuple[Array, Array, Array]]:
        clusters, lists, points, _, groups = query
        unrefined, cost = np.zeros(1, bool), 2 * len(points) * lists.other.shape[1]
        job = drop_within, len(points), cost, lists, heads, groups, points, unrefined
        yield from self.executor.map(*job)
        if unrefined[0]:
            yield from self.search.refine(clusters, lists, points)
            yield from self.executor.map(*job)
        out = np.full(count, lists.ceiling), np.empty(count, np.int64), np.empty_like(points)
        listed = yield from self.executor.call(_cheapest_edges, heads, groups, points, out)
        return out[0], out[1], out[2][:listed]

    def doubtful_points(self, heads: ListHeads, groups: Array, best: Array) -> Steps[Array]:
        out = np.empty(len(groups), np.int64)
        return out[: (yield from self.executor.call(_doubtful_points, heads, groups, best, out))]

    def link(self, groups: Array, count: int, a: Array, b: Array) -> Steps[Array]:
        parent, kept = np.arange(count, dtype=np.int32), np.empty(len(a), bool)
        yield from self.executor.call(_link, groups, a, b, parent, kept)
        return kept


@inline
def root_of(parent: Array, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@lean_kernel
def _cheapest_edges(
    heads: ListHeads, groups: Array, points: Array, out: tuple[Array, Array, Array]
) -> int:
    """Lower each group's best score to its least listed one; count the points with a list."""
    (best, source, listed), count = out, 0
    for point in points:
        score, group = element(heads.bound, point), np.uint64(element(groups, point))
        has_entry, held = element(heads.other, point) >= 0, best[group]
        better = (score < held) & has_entry  # no `if`: the CPU could not predict it
        best[group], source[group] = score if better else held, point if better else source[group]
        listed[np.uint64(count)] = point
        count += has_entry
    return count


@lean_kernel
def _doubtful_points(heads: ListHeads, groups: Array, best: Array, out: Array) -> int:
    count = 0
    for point in range(len(groups)):
        if (heads.other[point] < 0) & (heads.bound[point] < element(best, groups[point])):
            out[count] = point
            count += 1
    return count


@lean_kernel
def _link(groups: Array, a: Array, b: Array, parent: Array, kept: Array) -> None:
    """`parent` starts as each group itself."""
    for i in range(len(a)):
        root_a, root_b = root_of(parent, groups[a[i]]), root_of(parent, groups[b[i]])
        kept[i] = root_a != root_b
        parent[max(root_a, root_b)] = min(root_a, root_b)
    roots = 0
    for group in range(len(parent)):  # a parent has a lower index, so it has its new number
        is_root = parent[group] == group
        parent[group] = roots if is_root else element(parent, parent[group])
        roots += is_root
    for point in range(len(groups)):
        groups[point] = element(parent, groups[point])
