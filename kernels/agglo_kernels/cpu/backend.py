"""The CPU's `Backend`: its kernels, by the loop that calls them. `strategy` chooses among them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import Clusters, Neighbours, Points
from agglo_kernels.cpu.blocks.merges import merge_in_blocks
from agglo_kernels.cpu.boruvka import CpuBoruvka
from agglo_kernels.cpu.distance.gram import fill_by_products
from agglo_kernels.cpu.distance.matrices import fill_distances, fill_scores
from agglo_kernels.cpu.duplicates import first_equal_rows
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.generic import matrix_sources, on_kdtree, on_lists
from agglo_kernels.cpu.hulls import keep_corners
from agglo_kernels.cpu.merging import merge_clusters
from agglo_kernels.cpu.prim import spanning_tree
from agglo_kernels.cpu.search.lists import match, rename, unite
from agglo_kernels.cpu.search.searcher import CpuSearch
from agglo_kernels.cpu.strategy import CpuStrategy
from agglo_kernels.events import Loop, Steps
from agglo_kernels.linkages import LINKAGE_TABLE
from agglo_kernels.runtime.arrays import Array


def cpu_backend() -> Backend:
    executor, strategy = Executor(), CpuStrategy()
    search = CpuSearch(executor, strategy)
    loops = (
        _Rounds(executor, strategy),
        CpuBoruvka(executor, search),
        _Generic(executor, strategy, search),
    )
    return Backend("cpu", np, strategy, _Points(executor, strategy), search, *loops)


class _Points(NamedTuple):
    executor: Executor
    strategy: CpuStrategy

    def fill(self, points: Points, rows: Array, columns: Array, out: Array) -> Steps[None]:
        if not self.strategy.uses_gram(points):
            return fill_distances(self.executor, points, rows, columns, out)
        self.strategy.note(Route.GRAM)
        return fill_by_products(self.executor, points, rows, columns, out)

    def distances(self, points: Points, rows: Array, columns: Array) -> Steps[Array]:
        out = np.empty((len(rows), len(columns)))
        yield from self.fill(points, rows, columns, out)
        return out

    def scores(self, clusters: Clusters, rows: Array, columns: Array) -> Steps[Array]:
        out, at = np.empty((len(rows), len(columns))), np.arange(len(rows))
        slots = rows if rows is columns else np.concatenate([columns, rows])
        places = (at, at) if rows is columns else (len(columns) + at, np.arange(len(columns)))
        yield from fill_scores(self.executor, clusters, slots, *places, out, at)
        return out

    def first_equal_rows(self, points: Points) -> Steps[Array]:
        return first_equal_rows(self.executor, points)

    def sum_by(self, index: Array, values: Array) -> Array:
        return np.bincount(index, values)


class _Rounds(NamedTuple):
    executor: Executor
    strategy: CpuStrategy

    def match(self, lists: Neighbours, live: Array) -> Steps[tuple[Array, Array, Array]]:
        pairs, scores = np.empty((2, len(live)), np.int64), np.empty(len(live))
        taken = np.zeros(len(lists.other), bool)
        count = yield from self.executor.call(match, lists, live, taken, pairs, scores)
        return pairs[0, :count], pairs[1, :count], scores[:count]

    def merge(
        self, clusters: Clusters, lists: Neighbours, live: Array, a: Array, b: Array, score: Array
    ) -> Steps[None]:
        length, union = lists.other.shape[1], np.full(len(lists.other), -1, np.int32)
        union[a] = union[b] = a
        yield from self.executor.map(rename, len(live), 3 * length * len(live), lists, live, union)
        lightest = float(clusters.mass[live].min())

        def work(first: int, last: int) -> None:
            spare = Neighbours.empty(np, 1, length, 0.0)
            unite(clusters, lists, (a, b, score), lightest, spare, first, last)

        yield from self.executor.run(unite, work, len(a), 30 * length * len(a))
        yield from merge_clusters(self.executor, clusters, a, b, score, disjoint=True)
        if self.strategy.keeps_hulls(clusters):
            self.strategy.note(Route.HULLS)
            room, cost = np.empty_like(clusters.members), 40 * clusters.count_points(a)
            yield from self.executor.map(keep_corners, len(a), cost, clusters, a, room)


class _Generic(NamedTuple):
    executor: Executor
    strategy: CpuStrategy
    search: CpuSearch

    def on_few_points(self, method: int, points: Points, mass: Array) -> Loop:
        everyone, single = np.arange(points.total), LINKAGE_TABLE[method].spanning_tree
        fill = partial(_Points(self.executor, self.strategy).fill, points, everyone, everyone)
        self.strategy.note(Route.PRIM if single else Route.GENERIC_MATRIX)
        if single:
            return spanning_tree(self.executor, points.total, fill)
        return matrix_sources.from_points(method, mass, fill)

    def run(self, route: Route, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
        executor, strategy = self.executor, self.strategy
        if route in (Route.BLOCK_MATRICES, Route.SEPARATED_BLOCKS):
            yield from merge_in_blocks(executor, strategy, self.search, clusters, lists)
        elif route is Route.GENERIC_STORED:
            yield from matrix_sources.from_stored(clusters)
        elif route is Route.GENERIC_MATRIX:
            yield from matrix_sources.from_clusters(executor, clusters, live)
        elif route is Route.GENERIC_ROWS:
            room = min(strategy.matrix_rows(clusters, len(live)), len(live) - 1)
            yield from matrix_sources.on_demand(executor, clusters, lists, live, room)
        elif route is Route.GENERIC_LISTS:
            centres = yield from self.search.quantized_centres(clusters)
            yield from on_lists.merge_all(clusters, centres, lists, live)
        elif route is Route.GENERIC_KD_TREE:
            left = strategy.left_for_matrix(clusters)
            yield from on_kdtree.merge_until(executor, clusters, lists, live, left)
            if left > 1:
                strategy.note(Route.GENERIC_MATRIX)
                yield from self.run(
                    Route.GENERIC_MATRIX, clusters, lists, live[clusters.size[live] > 0]
                )
        else:
            raise NotImplementedError(f"the CPU has no {route}")
