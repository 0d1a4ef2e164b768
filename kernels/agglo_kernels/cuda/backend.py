"""A GPU's `Backend`. Its methods need the device to be current: see `session.on_device`."""

import math
from functools import partial
from typing import NamedTuple

import cupy

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import Clusters, ListHeads, Neighbours, Points, Query
from agglo_kernels.cuda import generic, tiles
from agglo_kernels.cuda.arrays import select, true_places
from agglo_kernels.cuda.launch import WorkMeter, launch
from agglo_kernels.cuda.merging import merge_clusters
from agglo_kernels.cuda.searcher import CudaSearch
from agglo_kernels.cuda.strategy import CudaStrategy
from agglo_kernels.events import Loop, Steps
from agglo_kernels.runtime.arrays import Array

_MATCHING_TURNS = 2  # the second pairs off some of what ties left over
_NO_BID = 2**63 - 1


def cuda_backend(index: int) -> Backend:
    meter, strategy = WorkMeter(), CudaStrategy()
    search = CudaSearch(meter, strategy)
    loops = _Rounds(meter), _Boruvka(meter, search), _Generic(meter, strategy)
    return Backend(f"cuda:{index}", cupy, strategy, _Points(meter), search, *loops)


class _Points(NamedTuple):
    meter: WorkMeter

    def distances(self, points: Points, rows: Array, columns: Array) -> Steps[Array]:
        return tiles.distances(self.meter, points, rows, columns)

    def scores(self, clusters: Clusters, rows: Array, columns: Array) -> Steps[Array]:
        out = cupy.empty((len(rows), len(columns)))
        places = cupy.arange(len(rows)), cupy.arange(len(columns))
        yield from tiles.fill_scores(self.meter, clusters, (rows, columns), places, out)
        return out

    def first_equal_rows(self, points: Points) -> Steps[Array]:
        values = points.values
        table = cupy.full(2 << len(values).bit_length(), -1, "int32")
        places = cupy.empty(len(values), "int64")
        launch("find_places", len(values), points, table, len(table), places)
        launch("read_places", len(values), table, places, len(values))
        yield from self.meter.spend(values.size)
        return places

    def sum_by(self, index: Array, values: Array) -> Array:
        order, out = index.argsort(), cupy.zeros(int(index.max()) + 1)  # CuPy's sorts are stable
        launch("sum_runs", len(index), index[order], values[order], len(index), out)
        return out


class _Rounds(NamedTuple):
    meter: WorkMeter

    def match(self, lists: Neighbours, live: Array) -> Steps[tuple[Array, Array, Array]]:
        slots = len(lists.other)
        partner, score = cupy.full(slots, -1, "int64"), cupy.full(slots, math.inf)
        matching = cupy.zeros(slots, bool), partner, score
        for _ in range(_MATCHING_TURNS):
            bids = cupy.full(slots, _NO_BID, "int64")
            for bidding in (True, False):
                launch("match", len(live), lists, live, len(live), matching, bids, bidding)
        yield from self.meter.spend(lists.other.size)
        a = true_places(partner > 0)  # the higher slot of a pair
        return a, partner[a], score[a]

    def merge(
        self, clusters: Clusters, lists: Neighbours, live: Array, a: Array, b: Array, score: Array
    ) -> Steps[None]:
        unions = cupy.full(len(lists.other), -1, "int64")
        launch("name_unions", len(a), a, b, len(a), unions)
        launch("rename_entries", len(live), lists, live, len(live), unions)
        lightest = clusters.mass[live].min()
        launch("unite_lists", len(a), clusters, lists, a, b, score, len(a), lightest)
        merge_clusters(clusters, a, b, score, in_turn=False)
        return self.meter.spend(lists.other.size)


class _Boruvka(NamedTuple):
    meter: WorkMeter
    search: CudaSearch

    def cheapest_edges(
        self, query: Query, heads: ListHeads, count: int
    ) -> Steps[tuple[Array, Array, Array]]:
        clusters, lists, points, _, groups = query
        launch("drop_within", len(points), lists, groups, points, len(points))
        yield from self.search.refine(clusters, lists, points)
        best, source = cupy.full(count, lists.ceiling), cupy.full(count, len(groups), "int64")
        lists_any = cupy.empty(len(points), bool)
        job = lists, heads, groups, points, len(points), best, source, lists_any
        for naming in (False, True):
            launch("cheapest_edges", len(points), *job, naming)
        return best, source, select(points, lists_any)

    def doubtful_points(self, heads: ListHeads, groups: Array, best: Array) -> Steps[Array]:
        doubtful = cupy.empty(len(groups), bool)
        launch("mark_doubtful", len(groups), heads, groups, len(groups), best, doubtful)
        yield from self.meter.spend(len(groups))
        return true_places(doubtful)

    def link(self, groups: Array, count: int, a: Array, b: Array) -> Steps[Array]:
        each = partial(cupy.arange, count, dtype="int32")
        paths, spare = (each(), each()), (each(), each())
        launch("begin_paths", len(a), groups, a, b, len(a), paths)
        for _ in range(len(a).bit_length()):
            launch("double_paths", count, paths, count, spare)
            paths, spare = spare, paths
        is_root, kept = cupy.empty(count, bool), cupy.empty(len(a), bool)
        launch("mark_roots", count, paths, count, is_root, groups, a, len(a), kept)
        roots = true_places(is_root)
        launch("renumber_groups", len(groups), paths, roots, len(roots), groups, len(groups))
        yield from self.meter.spend(len(groups))
        return kept


class _Generic(NamedTuple):
    meter: WorkMeter
    strategy: CudaStrategy

    def on_few_points(self, method: int, points: Points, mass: Array) -> Loop:
        self.strategy.note(Route.GENERIC_MATRIX)
        clusters = Clusters.of_points(cupy, method, points, mass, False, points.values[:0])
        lists = Neighbours.empty(cupy, points.total, 1, math.inf)
        return self.run(Route.GENERIC_MATRIX, clusters, lists, cupy.arange(points.total))

    def run(self, route: Route, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
        rows = min(self.strategy.matrix_rows(len(live)), len(live) - 1)
        return generic.merge_all(self.meter, clusters, lists, live, route, rows)
