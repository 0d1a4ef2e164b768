"""The search by products, in which each panel of queries skips the cells beyond its radii."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cupy

from agglo_kernels.algorithms.cells import CellIndex, Cells, residue_margin
from agglo_kernels.algorithms.state import Clusters, Neighbours, Points, Query
from agglo_kernels.cuda import products, tiles
from agglo_kernels.cuda.launch import WARP, WorkMeter, launch
from agglo_kernels.cuda.source import PANEL, THREADS
from agglo_kernels.events import Steps, result_of
from agglo_kernels.metrics import EUCLIDEAN, SQEUCLIDEAN
from agglo_kernels.runtime.arrays import Array, Floats

SLAB_VALUES = 1 << 26
"""Of the centres of one launch, and their squares to the seeds."""
_THINNED = 4  # the trial's probes meet one in so many rows


class Seeds(NamedTuple):
    values: Array
    apart: Array


class CudaCells(CellIndex):
    def __init__(self, meter: WorkMeter, frame: products.Frame) -> None:
        self._meter, self._frame = meter, frame

    def run(self, query: Query, enough: Array) -> Steps[None]:
        clusters, lists, queries, _, groups = query
        centres, rooted = clusters.points.values, clusters.points.metric == EUCLIDEAN
        launch("clear_lists", WARP * len(queries), lists, queries, len(queries))
        cells, queries = yield from self._begin(query, enough, centres, residue_margin(clusters))
        offered = products.in_panels(query, self._frame, cells.targets)
        turns = cupy.zeros(1, "int64")
        for first, some in _slabs(self._seeds, queries):
            self._meter.done, self._meter.total = first, len(queries)
            bounds = yield from self._bounds(cells, clusters, some, groups)
            asked = products.in_panels(query, self._frame, some)
            found = products.no_candidates(asked, PANEL + lists.other.shape[1])
            height, width = len(asked.panels), len(offered.panels)
            keys = cupy.zeros((height, bounds.shape[1]), "int64")
            walk = bounds, keys, cupy.zeros((height, width), bool), cells.starts, turns
            search = asked, offered, found, lists, self._frame, rooted
            launch("filter_cells", height * THREADS, *search, walk)
            launch("collect", len(asked.rows), *search)
            del bounds, walk  # the next slab takes their memory
            yield from self._meter.spend(math.ceil(self.share * width) * asked.turn_cost())
        self._note_met(query, int(turns[0]) * PANEL * PANEL)

    def _seeds_at(self, values: Floats) -> Seeds:
        seeds, each = cupy.asarray(values), cupy.arange(len(values))
        points = Points(seeds, len(seeds), EUCLIDEAN, 1.0)
        return Seeds(seeds, result_of(tiles.distances(self._meter, points, each, each)))

    def _squares(self, seeds: Seeds, centres: Array, slots: Array) -> Steps[Array]:
        count = len(seeds.values)
        both = cupy.empty((count + len(slots), centres.shape[1]))
        both[:count] = seeds.values
        launch("copy_rows", WARP * len(slots), centres, slots, both[count:])
        points, each = Points(both, len(both), SQEUCLIDEAN, 1.0), cupy.arange(len(both))
        return tiles.distances(self._meter, points, each[count:], each[:count])

    def _nearest(self, seeds: Seeds, centres: Array, slots: Array) -> Steps[Array]:
        found = cupy.empty(len(slots), "int64")
        for first, some in _slabs(seeds, slots):
            squares = yield from self._squares(seeds, centres, some)
            launch("nearest_seeds", WARP * len(some), squares, found[first:])
            del squares
        return found

    def _stretch(self, centres: Array, slots: Array) -> Steps[None]:
        slots, starts = (placed := self._placed).by_cell(slots)
        for first, some in _slabs(self._seeds, slots):
            squares = yield from self._squares(self._seeds, centres, some)
            launch("stretch_cells", placed.extent.size, squares, first, slots, starts, placed)
            del squares

    def _largest(self, values: Array, starts: Array) -> Array:
        out = cupy.empty(len(starts) - 1)
        launch("largest_in_runs", WARP * len(out), values, starts, len(out), out)
        return out

    def _reach(self, alone: Clusters, probes: Array, live: Array, rank: int) -> Steps[Array]:
        total = alone.points.total
        lists = Neighbours.empty(cupy, total, rank // _THINNED, math.inf)
        query = Query(
            alone, lists, probes, live[::_THINNED].copy(), cupy.arange(total, dtype="int32")
        )
        yield from products.bounded_search(self._meter, query, self._frame)
        return lists.bound[:, -1][probes]

    def _bounds(
        self, cells: Cells, clusters: Clusters, queries: Array, groups: Array
    ) -> Steps[Array]:
        out = yield from self._squares(cells.seeds, clusters.points.values, queries)
        launch("bound_cells", WARP * len(queries), cells, clusters, queries, groups, out)
        return out


def _slabs(seeds: Seeds, slots: Array) -> Iterator[tuple[int, Array]]:
    """Where each starts, and its slots."""
    step = (SLAB_VALUES // sum(seeds.values.shape) // PANEL + 1) * PANEL
    return ((first, slots[first : first + step]) for first in range(0, len(slots), step))
