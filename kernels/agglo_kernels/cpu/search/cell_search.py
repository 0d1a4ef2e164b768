"""A search that visits near cells first, and skips those that no query's list can reach."""

import numpy as np

from agglo_kernels.algorithms.state import Clusters, Neighbours, Points, Query
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.matrices import fill_distances
from agglo_kernels.cpu.distance.quantized import unmerged
from agglo_kernels.cpu.executor import Executor, aligned
from agglo_kernels.cpu.search.cells import (
    BATCH,
    Cells,
    Placed,
    Seeds,
    bound_cells,
    least_in_row,
)
from agglo_kernels.cpu.search.lists import radius
from agglo_kernels.cpu.search.schedule import Scan
from agglo_kernels.cpu.simd import PANEL, load, store
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import lean_kernel

_QUERIES = 128
_VISITS = (0, 16, 64, 1 << 30)
"""The queries' own cells come first, then so many more. Each visit shrinks the lists' radii."""
_PROBES, _NEIGHBOURS = 16, 12


class CellSearch:
    """One job's seeds, and the cell of each of its clusters."""

    def __init__(self, executor: Executor, seeds: Seeds, slots: int) -> None:
        self._executor, self._seeds = executor, seeds
        self._placed = Placed.blank(slots, len(seeds.apart))
        self._size_when_placed = np.zeros(slots, np.int64)
        self.share = 1.0
        """Of the pairs of queries and targets, that the last search or the trial met."""

    @classmethod
    def trial(cls, executor: Executor, points: Points, live: Array) -> Steps["CellSearch"]:
        """How many of a sample lie in cells that a few queries must visit."""
        seeds, sample = yield from Seeds.fitted(executor, points.values, live)
        search, probes = cls(executor, seeds, points.total), sample[-_PROBES:].copy()
        scores = np.empty((len(probes), len(live)))
        yield from fill_distances(executor, points, probes, live, scores)
        reach = np.partition(scores, _NEIGHBOURS, axis=1)[:, _NEIGHBOURS, None]
        alone = unmerged(points)
        groups = np.arange(points.total, dtype=np.int32)
        cells = yield from search._cells(alone, points.values, sample, groups, 0.0)
        bounds = np.empty((len(probes), len(cells.radius)))
        bound_cells(cells, alone, points.values, probes, groups, aligned(BATCH, PANEL), bounds)
        # The sample's extents fall short of the true ones, which the first search soon shows.
        search.share = float((bounds <= reach).mean(axis=0) @ np.diff(cells.starts)) / len(sample)
        search._size_when_placed[:], search._placed.home[:] = 0, -1  # rows may yet get other slots
        return search

    def order(self, points: Points, rows: Array) -> Steps[Array]:
        """These rows by cell. The caller makes that the order of the slots."""
        cell = yield from self._seeds.nearest(self._executor, points.values, rows)
        order = cell.astype(np.uint16).argsort(kind="stable")
        self._placed.home[: len(rows)] = cell[order]
        return rows[order]

    def _cells(
        self, clusters: Clusters, centres: Array, targets: Array, groups: Array, margin: float
    ) -> Steps[Cells]:
        changed = self._size_when_placed[targets] != clusters.size[targets]
        moved = targets[changed | (centres.shape[1] <= 2)]  # a hull may keep its size in a merge
        home = self._placed.home
        new = moved[home[moved] < 0]  # a union stays in the cell of its slot
        home[new] = yield from self._seeds.nearest(self._executor, centres, new)
        self._size_when_placed[moved] = clusters.size[moved]
        yield from self._seeds.stretch(self._executor, centres, moved, self._placed)
        return Cells.of(self._seeds, clusters, self._placed, targets, groups, margin)

    def run(
        self, query: Query, enough: Array, centres: Array, margin: float, scan: Scan, cost: float
    ) -> Steps[None]:
        """Fill the queries' cleared lists. `cost` is that of meeting every target."""
        clusters, lists, queries, targets, groups = query
        cells = yield from self._cells(clusters, centres, targets, groups, margin)
        if enough.min() < lists.ceiling:
            lists.bound[queries] = np.minimum(enough, lists.ceiling)[:, None]
        queries = queries[self._placed.home[queries].astype(np.uint16).argsort(kind="stable")]
        met, width = np.zeros(-(-len(queries) // _QUERIES)), len(cells.radius)

        def work(first: int, last: int) -> None:
            tile, bounds = aligned(BATCH, PANEL), aligned(_QUERIES + 2, width, make=np.empty)
            chosen, askers = np.empty(len(targets), np.int64), np.empty(_QUERIES, np.int64)
            for part in range(first, last):
                some = queries[part * _QUERIES :][:_QUERIES]
                if clusters.by_members:  # equal small ones share a panel
                    some = some[np.argsort(-np.minimum(clusters.size[some], 5), kind="stable")]
                bound_cells(cells, clusters, centres, some, groups, tile, bounds)
                for most in _VISITS:
                    count, asking = _next_targets(cells, lists, some, bounds, most, chosen, askers)
                    if count:
                        scan(askers[:asking], chosen[:count], False)
                        met[part] += (asking + -asking % 32) * count
                    elif most:
                        break

        yield from self._executor.run(_next_targets, work, len(met), cost * max(self.share, 0.05))
        if 16 * len(queries) >= len(targets):  # a few queries are seldom typical ones
            self.share = float(met.sum()) / (len(queries) * len(targets))


@lean_kernel
def _next_targets(
    cells: Cells,
    lists: Neighbours,
    queries: Array,
    bounds: Array,
    most: int,
    out: Array,
    askers: Array,
) -> tuple[int, int]:
    """List and count the targets in the `most` nearest cells that are still within a radius;
    likewise the queries that they are within the radius of.

    0 means the queries' own cells, and starts anew. The last two rows of `bounds` are for this.
    """
    width, key, visited, count = bounds.shape[1], bounds[-1], bounds[-2], 0
    if most == 0:
        visited[:] = 0.0
    for left in range(0, width, PANEL):
        store(key, left, simd.splat(np.inf, PANEL))
    for q in range(len(queries)):
        reach = radius(lists, queries[q]) if most else 0.0
        for left in range(0, width, PANEL):
            bound, held = load(bounds, q * width + left, PANEL), load(key, left, PANEL)
            store(key, left, simd.if_less(bound, reach, simd.lesser(bound, held), held))
    wanted = 0
    for cell in range(width):
        if visited[cell] or cells.starts[cell] == cells.starts[cell + 1]:
            key[cell] = np.inf
        wanted += key[cell] < np.inf
    everything, cell = most == 0 or wanted <= most, -1
    for _ in range(wanted if everything else most):
        if everything:
            cell += 1
            while key[cell] == np.inf:
                cell += 1
        else:
            cell = least_in_row(bounds, len(bounds) - 1)[0]
        key[cell], visited[cell] = np.inf, most + 1
        for i in range(cells.starts[cell], cells.starts[cell + 1]):
            out[count] = cells.targets[i]
            count += 1
    asking = 0
    for q in range(len(queries)):
        reach, hits = radius(lists, queries[q]), 0
        for left in range(0, width, PANEL):
            bound = simd.if_equal(
                load(visited, left, PANEL), most + 1, load(bounds, q * width + left, PANEL), np.inf
            )
            hits |= simd.not_above(simd.if_less(bound, reach, 0.0, 1.0), 0.0)
        askers[asking] = queries[q]
        asking += hits != 0
    return count, asking
