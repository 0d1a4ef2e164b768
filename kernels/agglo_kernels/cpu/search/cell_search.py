"""A search that visits near cells first, and skips those that no query's list can reach."""

import numpy as np

from agglo_kernels.algorithms.cells import CellIndex, Cells
from agglo_kernels.algorithms.state import Clusters, Neighbours, Points, Query
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.matrices import fill_distances
from agglo_kernels.cpu.executor import Executor, aligned
from agglo_kernels.cpu.search.cells import BATCH, Seeds, bound_cells, least_in_row
from agglo_kernels.cpu.search.lists import radius
from agglo_kernels.cpu.search.schedule import Scan
from agglo_kernels.cpu.simd import PANEL, load, store
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array, Floats
from agglo_kernels.runtime.jit import lean_kernel

_QUERIES = 128
_VISITS = (0, 16, 64, 1 << 30)
"""The queries' own cells come first, then so many more. Each visit shrinks the lists' radii."""


class CellSearch(CellIndex):
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def order(self, points: Points, rows: Array) -> Steps[Array]:
        """These rows by cell. The caller makes that the order of the slots."""
        cell = yield from self._seeds.nearest(self._executor, points.values, rows)
        order = cell.astype(np.uint16).argsort(kind="stable")
        self._placed.home[: len(rows)] = cell[order]
        return rows[order]

    def run(
        self, query: Query, enough: Array, centres: Array, margin: float, scan: Scan, cost: float
    ) -> Steps[None]:
        """Fill the queries' cleared lists. `cost` is that of meeting every target."""
        clusters, lists, _, targets, groups = query
        cells, queries = yield from self._begin(query, enough, centres, margin)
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
        self._note_met(query, float(met.sum()))

    def _seeds_at(self, values: Floats) -> Seeds:
        return Seeds.of(values)

    def _nearest(self, seeds: Seeds, centres: Array, slots: Array) -> Steps[Array]:
        return seeds.nearest(self._executor, centres, slots)

    def _stretch(self, centres: Array, slots: Array) -> Steps[None]:
        yield from self._seeds.stretch(self._executor, centres, slots, self._placed)

    def _largest(self, values: Array, starts: Array) -> Array:
        out, used = np.zeros(len(starts) - 1), np.flatnonzero(np.diff(starts))
        out[used] = np.maximum.reduceat(values, starts[used])
        return out

    def _reach(self, alone: Clusters, probes: Array, live: Array, rank: int) -> Steps[Array]:
        scores = np.empty((len(probes), len(live)))
        yield from fill_distances(self._executor, alone.points, probes, live, scores)
        return np.partition(scores, rank, axis=1)[:, rank]

    def _bounds(
        self, cells: Cells, clusters: Clusters, queries: Array, groups: Array
    ) -> Steps[Array]:
        out, tile = np.empty((len(queries), len(cells.radius))), aligned(BATCH, PANEL)
        job = cells, clusters, clusters.points.values, queries, groups, tile, out
        yield from self._executor.call(bound_cells, *job)
        return out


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
