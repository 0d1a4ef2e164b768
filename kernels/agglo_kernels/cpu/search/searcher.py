"""The CPU's `SearchKernels`: they run the search that the strategy names, and keep its index."""

from functools import partial

import numpy as np

from agglo_kernels.algorithms.cells import residue_margin
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import SPARSE, Clusters, Neighbours, Points, Query
from agglo_kernels.cpu.distance.coarse import Coarse
from agglo_kernels.cpu.distance.quantized import Quantized
from agglo_kernels.cpu.distance.quantized_points import quantized_points
from agglo_kernels.cpu.distance.scores import TILE_MEMBERS, UNUSED_WORKSPACE, Workspace, point_cost
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.search import kdtree
from agglo_kernels.cpu.search.brute_force import scan_all
from agglo_kernels.cpu.search.cell_search import CellSearch
from agglo_kernels.cpu.search.centre_filter import CentreFilter, MemberMeans
from agglo_kernels.cpu.search.extremes import extremes_of
from agglo_kernels.cpu.search.kdtree_query import KdQuery
from agglo_kernels.cpu.search.lists import refine
from agglo_kernels.cpu.search.products import bounded_search
from agglo_kernels.cpu.search.schedule import Pairs
from agglo_kernels.cpu.strategy import CpuStrategy
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array


class CpuSearch:
    def __init__(self, executor: Executor, strategy: CpuStrategy) -> None:
        self._executor, self._strategy = executor, strategy
        self.close()

    def close(self) -> None:
        self._tree: kdtree.KdTree | None = None
        self._tree_targets: Array = None
        self._centres: Quantized | None = None
        self._coarse: Coarse | None = None
        self._members: Points | None = None
        self._means: MemberMeans | None = None
        self._cells: CellSearch | None = None
        self._strategy.kd_tree_share = self._strategy.cell_share = None

    def nearby_order(self, points: Points, rows: Array) -> Steps[Array]:
        if not self._strategy.allows_kd_tree(points):
            cells = yield from self._try_cells(points, rows)
            return (yield from cells.order(points, rows)) if self._strategy.has_cells() else rows
        tree = yield from kdtree.build(self._executor, points.values, rows)
        self._tree = tree._replace(slots=np.arange(len(rows)))
        return tree.slots

    def bounded(self, query: Query, enough: Array) -> Steps[Array | None]:
        clusters, lists, queries, targets, groups = query
        strategy, executor, searched = self._strategy, self._executor, clusters.among(targets)
        if (route := strategy.search(searched)) is Route.KD_TREE:
            tree = yield from self._tree_over(clusters, targets)
            if clusters.linkage.spanning_tree:
                yield from kdtree.mark_groups(executor, tree, groups)
            in_tree = KdQuery(tree, clusters, lists, groups)
            if strategy.kd_tree_share is None:
                strategy.kd_tree_share = yield from in_tree.trial(executor, queries, enough)
            if (route := strategy.search(searched)) is Route.KD_TREE:
                strategy.note(route)
                yield from in_tree.run(executor, queries, enough, strategy.kd_tree_share)
                return queries
        if route is Route.BRUTE_FORCE:
            return None
        return (yield from self._among_all(route, query, enough))

    def exact(self, query: Query) -> Steps[Array]:
        clusters, lists, filled, targets, groups = query
        if self._strategy.takes_extremes(clusters, targets):
            self._strategy.note(Route.EXTREMES)
            few = yield from extremes_of(self._executor, clusters)
            query = query._replace(clusters=few)
            filled = yield from self._scan(
                Route.BRUTE_FORCE, query, Pairs.covering(filled, targets)
            )
            lists.exact[filled] = False
            yield from self.refine(clusters, lists, filled)
            left = filled[(lists.other[filled, 0] < 0) & (lists.bound[filled, 0] < lists.ceiling)]
            if len(left) == 0:
                return filled
            query = Query(clusters, lists, left, targets, groups)
        enough = np.full(len(query.queries), lists.ceiling)
        return max(filled, (yield from self._among_all(Route.BRUTE_FORCE, query, enough)), key=len)

    def _among_all(self, route: Route, query: Query, enough: Array) -> Steps[Array]:
        """Scan all the targets, but for any cells that can be skipped."""
        query = query._replace(clusters=query.clusters.among(query.targets))
        (clusters, _, queries, targets, _), strategy = query, self._strategy
        yield from self._try_cells_for(query)
        if self._cells is None or not strategy.skips_cells(clusters, queries, targets):
            return (yield from self._scan(route, query, Pairs.covering(queries, targets)))
        strategy.note(Route.CELLS)
        centres, margin = clusters.points.values, residue_margin(clusters)
        if sieve := (yield from self._centre_filter(clusters)) if clusters.by_members else None:
            centres, margin = sieve.centres.values, sieve.margin
        by_cells = partial(self._cells.run, query, enough, centres, margin)
        yield from self._scan(route, query, Pairs(queries, targets, False, by_cells), sieve)
        strategy.cell_share = self._cells.share
        return queries

    def both_ways(self, query: Query, exact: bool) -> Steps[bool]:
        if not exact and self._strategy.allows_kd_tree(query.clusters.points):
            return False
        yield from self._try_cells_for(query)
        if self._strategy.has_cells():
            return False
        route = Route.BRUTE_FORCE if exact else self._strategy.search(query.clusters)
        yield from self._scan(route, query, Pairs(query.queries, query.targets, True))
        return True

    def refine(self, clusters: Clusters, lists: Neighbours, slots: Array) -> Steps[None]:
        cost = len(slots) * (5 + 8 * point_cost(clusters.points))
        largest = int(clusters.size.max()) if clusters.by_members else 0
        cost += 8 * point_cost(clusters.points) * len(clusters.size) * largest

        def work(first: int, last: int) -> None:
            workspace = UNUSED_WORKSPACE
            if largest >= TILE_MEMBERS or clusters.points.layout == SPARSE:
                workspace = Workspace.for_points(clusters.points, self._executor)
            refine(clusters, lists, slots, workspace, first, last)

        return self._executor.run(refine, work, len(slots), cost)

    def quantized_centres(self, clusters: Clusters) -> Steps[Quantized]:
        self._centres = self._centres or Quantized.blank(clusters.points)
        yield from self._centres.refresh(self._executor, clusters)
        return self._centres

    def _scan(
        self,
        route: Route,
        query: Query,
        pairs: Pairs,
        sieve: CentreFilter | None = None,
    ) -> Steps[Array]:
        """Compare every query with every target."""
        (clusters, lists, _, _, groups), executor = query, self._executor
        points = clusters.points
        self._strategy.note(route)
        if route is Route.PRODUCTS:
            centres = yield from self.quantized_centres(clusters)
            if self._strategy.sifts(points):
                self._strategy.note(Route.BYTE_FILTER)
                self._coarse = self._coarse or Coarse.blank(centres)
                yield from self._coarse.refresh(executor, centres)
            yield from bounded_search(
                executor, clusters, centres, self._coarse, lists, pairs, groups
            )
            return pairs.queries
        if route is Route.MEMBER_BOUNDS and self._members is None:
            # Before the first merge, the centres were the points themselves.
            self._members = yield from quantized_points(executor, points, self._centres)
            self._centres = self._coarse = None
        centre_filter = None
        if not pairs.mutual and self._strategy.filters_by_centres(clusters):
            self._strategy.note(Route.CENTRE_FILTER)
            centre_filter = sieve or (yield from self._centre_filter(clusters))
        members = self._members if route is Route.MEMBER_BOUNDS else None
        yield from scan_all(executor, clusters, lists, pairs, groups, members, centre_filter)
        return pairs.queries

    def _try_cells_for(self, query: Query) -> Steps[None]:
        points = query.clusters.points
        if self._strategy.tries_cells(query.clusters, query.queries):
            yield from self._try_cells(points, np.arange(points.total))

    def _try_cells(self, points: Points, rows: Array) -> Steps[CellSearch]:
        self._cells = CellSearch(self._executor)
        yield from self._cells.trial(points, rows)
        self._strategy.cell_share = self._cells.share
        return self._cells

    def _centre_filter(self, clusters: Clusters) -> Steps[CentreFilter]:
        self._means = self._means or MemberMeans(clusters.points)
        return self._means.filter(self._executor, clusters)

    def _tree_over(self, clusters: Clusters, targets: Array) -> Steps[kdtree.KdTree]:
        if targets is not self._tree_targets or self._tree is None:
            still_in_order = self._tree_targets is None and len(targets) == len(clusters.size)
            if self._tree is None or not still_in_order:
                self._tree = yield from kdtree.build(self._executor, clusters.centre, targets)
            yield from kdtree.fit(self._executor, self._tree, clusters)
            self._tree_targets = targets
        return self._tree
