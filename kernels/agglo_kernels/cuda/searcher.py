"""A GPU's `SearchKernels`: they run the search that the strategy names."""

import cupy

from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import Clusters, Neighbours, Points, Query
from agglo_kernels.cuda import kdtree, members, products, tiles
from agglo_kernels.cuda.cells import CudaCells
from agglo_kernels.cuda.launch import WARP, WorkMeter, launch
from agglo_kernels.cuda.strategy import CudaStrategy
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array

WARP_WORK = 1 << 23
"""The most that one warp spends on a score between members, in the units of launch.SLICE."""
_REFINED_AT_ONCE = 1 << 14


class CudaSearch:
    def __init__(self, meter: WorkMeter, strategy: CudaStrategy) -> None:
        self._meter, self._strategy = meter, strategy
        self._frame: products.Frame | None = None
        self._cells: CudaCells | None = None

    def close(self) -> None:
        self._frame, self._strategy.in_kd_order = None, False
        self._cells = self._strategy.cell_share = None

    def nearby_order(self, points: Points, rows: Array) -> Steps[Array]:
        self._strategy.in_kd_order = True
        return rows[(yield from kdtree.tree_order(self._meter, points.values[rows]))]

    def bounded(self, query: Query, enough: Array) -> Steps[Array | None]:
        route = self._strategy.search(query.clusters.among(query.targets))
        if route is Route.BRUTE_FORCE:
            return None
        self._strategy.note(route)
        if route is Route.KD_TREE:
            yield from kdtree.tree_search(self._meter, query, enough)
            return query.queries
        self._frame = self._frame or products.Frame.around(query.clusters.points)
        if route is Route.PRODUCTS:
            yield from self._by_products(query, enough, self._frame)
        else:
            yield from members.bounded_search(self._meter, query, self._frame)
        return query.queries

    def _by_products(self, query: Query, enough: Array, frame: products.Frame) -> Steps[None]:
        """Among all the targets, but for any cells that can be skipped."""
        strategy, clusters = self._strategy, query.clusters.among(query.targets)
        if strategy.tries_cells(clusters, query.queries):
            self._cells = CudaCells(self._meter, frame)
            yield from self._cells.trial(clusters.points, cupy.arange(clusters.points.total))
            strategy.cell_share = self._cells.share
        if self._cells and strategy.skips_cells(clusters, query.queries, query.targets):
            strategy.note(Route.CELLS)
            yield from self._cells.run(query, enough)
            strategy.cell_share = self._cells.share
        else:
            yield from products.bounded_search(self._meter, query, frame)

    def exact(self, query: Query) -> Steps[Array]:
        self._strategy.note(Route.BRUTE_FORCE)
        yield from tiles.exact_search(self._meter, query)
        return query.queries

    def both_ways(self, query: Query, exact: bool) -> Steps[bool]:
        yield from ()
        return False

    def refine(self, clusters: Clusters, lists: Neighbours, slots: Array) -> Steps[None]:
        cost = tiles.point_cost(clusters.points)
        most_pairs = max(1, WARP_WORK // cost)
        # Scores between members cost more as clusters grow, but no more than all pairs in all.
        each = min(most_pairs, clusters.points.total) * cost if clusters.by_members else WARP * cost
        step = _REFINED_AT_ONCE if clusters.by_members else max(len(slots), 1)
        for first in range(0, len(slots), step):
            some = slots[first : first + step]
            launch("refine", WARP * len(some), clusters, lists, some, len(some), most_pairs)
            yield from self._meter.spend(each * len(some))
