"""The CPU's side of `backend.Backend`, and its choices between algorithms."""

from typing import Any

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import components, descent, greedy_lists, greedy_tree, kdtree, row_supply
from agglo_kernels.cpu import lists as upkeep
from agglo_kernels.cpu.duplicates import first_equal_rows
from agglo_kernels.cpu.matrices import fill_distances, fill_scores
from agglo_kernels.cpu.merging import merge_clusters
from agglo_kernels.cpu.prim import spanning_tree
from agglo_kernels.cpu.products import bounded_search
from agglo_kernels.cpu.rough import roughened
from agglo_kernels.cpu.scan import scan_all
from agglo_kernels.cpu.schedule import Pairs
from agglo_kernels.cpu.scores import (
    UNUSED_BENCH,
    WORTH_A_TILE,
    Bench,
    as_points,
    pair_cost,
    point_cost,
)
from agglo_kernels.cpu.sketch import Sketch
from agglo_kernels.cpu.tasks import Crew
from agglo_kernels.events import Loop, Steps
from agglo_kernels.geometry import Geometry
from agglo_kernels.memory import FEW_ROWS
from agglo_kernels.state import (
    CENTROID,
    CHEBYSHEV,
    EUCLIDEAN,
    SINGLE,
    STORED,
    Clusters,
    Heads,
    Neighbours,
    Points,
)

_ALWAYS_TREE, _NEVER_TREE = 4, 16
"""Columns. Between the two, a trial on some of the rows decides."""


class CpuBackend:
    name = "cpu"
    xp: Any = np
    few_rows = FEW_ROWS

    def __init__(self) -> None:
        self._crew = Crew()
        self._tree: kdtree.KdTree | None = None
        self._tree_targets: Array = None
        self._tree_share: float | None = None
        self._sketch: Sketch | None = None
        self._rough: Points | None = None

    def close(self) -> None:
        self._tree = self._tree_targets = self._tree_share = self._sketch = self._rough = None

    def distances(self, points: Points, rows: Array, others: Points) -> Steps[Array]:
        out = np.empty((len(rows), others.total))
        yield from fill_distances(self._crew, points, rows, others, out)
        return out

    def cluster_few(self, geometry: Geometry) -> Loop:
        if geometry.rule == SINGLE:
            return spanning_tree(self._crew, geometry.points)
        return row_supply.from_points(self._crew, geometry)

    def first_equal_rows(self, values: Array) -> Steps[Array]:
        return first_equal_rows(self._crew, values)

    def sum_by(self, index: Array, values: Array) -> Array:
        return np.bincount(index, values)

    def arrange(self, points: Points) -> Steps[Array | None]:
        if not self.needs_centres(points):
            return None
        tree = yield from kdtree.build(self._crew, points.values, np.arange(points.total))
        self._tree = tree._replace(slots=np.arange(points.total))
        return tree.slots

    def needs_centres(self, points: Points) -> bool:
        return bool(points.metric <= CHEBYSHEV and points.values.shape[1] <= _NEVER_TREE)

    def list_length(self, clusters: Clusters) -> int:
        few_columns = len(clusters.centre) > 0 and clusters.centre.shape[1] <= _ALWAYS_TREE
        if clusters.rule >= CENTROID:
            return 1 if few_columns else 16
        if clusters.rule == SINGLE:
            return 7 if few_columns else 8
        if clusters.by_members:
            return 8 if few_columns else 16
        return 6 if few_columns else 12

    def quick_search(
        self,
        clusters: Clusters,
        lists: Neighbours,
        queries: Array,
        targets: Array,
        groups: Array,
        enough: Array,
    ) -> Steps[Array | None]:
        if self._tree_pays(clusters):
            tree = yield from self._tree_over(clusters, targets)
            if clusters.rule == SINGLE:
                yield from kdtree.mark_groups(self._crew, tree, groups)
            walk = descent.Walk(tree, clusters, lists, groups)
            if self._tree_share is None:
                self._tree_share = yield from walk.trial(self._crew, queries, enough)
            if self._tree_pays(clusters):
                yield from walk.run(self._crew, queries, enough, self._tree_share)
                return queries
        if clusters.points.metric > EUCLIDEAN:
            return None
        pairs = Pairs.covering(queries, targets)
        yield from self._bounded_search(as_points(clusters, targets), lists, pairs, groups)
        return pairs.queries

    def _bounded_search(
        self, clusters: Clusters, lists: Neighbours, pairs: Pairs, groups: Array
    ) -> Steps[None]:
        if clusters.by_members:
            self._sketch = None
            self._rough = self._rough or (yield from roughened(self._crew, clusters.points))
            yield from scan_all(self._crew, clusters, lists, pairs, groups, self._rough)
        else:
            sketch = yield from self._sketched(clusters)
            yield from bounded_search(self._crew, clusters, sketch, lists, pairs, groups)

    def _sketched(self, clusters: Clusters) -> Steps[Sketch]:
        self._sketch = self._sketch or Sketch.blank(clusters.points)
        yield from self._sketch.refresh(self._crew, clusters)
        return self._sketch

    def _tree_pays(self, clusters: Clusters) -> bool:
        # A centre met in the tree costs about as much as this many pairs met otherwise.
        pairs = 12 if clusters.points.metric <= EUCLIDEAN else 5
        pays = clusters.centre.shape[1] <= _ALWAYS_TREE or (self._tree_share or 0) * pairs < 1
        return bool(pays and self.needs_centres(clusters.points) and len(clusters.centre))

    def _tree_over(self, clusters: Clusters, targets: Array) -> Steps[kdtree.KdTree]:
        if targets is not self._tree_targets or self._tree is None:
            arranged = self._tree_targets is None and len(targets) == len(clusters.size)
            if self._tree is None or not arranged:
                self._tree = yield from kdtree.build(self._crew, clusters.centre, targets)
            yield from kdtree.fit(self._crew, self._tree, clusters)
            self._tree_targets = targets
        return self._tree

    def exact_search(
        self, clusters: Clusters, lists: Neighbours, queries: Array, targets: Array, groups: Array
    ) -> Steps[Array]:
        pairs = Pairs.covering(queries, targets)
        yield from scan_all(self._crew, as_points(clusters, targets), lists, pairs, groups)
        return pairs.queries

    def search_between(
        self,
        clusters: Clusters,
        lists: Neighbours,
        sides: tuple[Array, Array],
        groups: Array,
        exact: bool,
    ) -> Steps[bool]:
        if not exact and self.needs_centres(clusters.points):
            return False  # the tree may pay
        if exact or clusters.points.metric > EUCLIDEAN:
            yield from scan_all(self._crew, clusters, lists, Pairs(*sides, True), groups)
        else:
            yield from self._bounded_search(clusters, lists, Pairs(*sides, True), groups)
        return True

    def scores(self, clusters: Clusters, rows: Array, columns: Array) -> Steps[Array]:
        out, at = np.empty((len(rows), len(columns))), np.arange(len(rows))
        slots = rows if rows is columns else np.concatenate([columns, rows])
        places = (at, at) if rows is columns else (len(columns) + at, np.arange(len(columns)))
        yield from fill_scores(self._crew, clusters, slots, *places, out, at)
        return out

    def settle(self, clusters: Clusters, lists: Neighbours, slots: Array) -> Steps[None]:
        cost = len(slots) * (5 + 8 * point_cost(clusters.points))
        largest = int(clusters.size.max()) if clusters.by_members else 0
        cost += 8 * point_cost(clusters.points) * len(clusters.size) * largest

        def work(first: int, last: int) -> None:
            tiled = largest >= WORTH_A_TILE
            bench = Bench.for_points(clusters.points, self._crew.halt) if tiled else UNUSED_BENCH
            upkeep.settle(clusters, lists, slots, bench, first, last)

        return self._crew.run(upkeep.settle, work, len(slots), cost)

    def match(self, lists: Neighbours, live: Array) -> Steps[tuple[Array, Array, Array]]:
        pairs, scores = np.empty((2, len(live)), np.int64), np.empty(len(live))
        taken = np.zeros(len(lists.other), bool)
        count = yield from self._crew.call(upkeep.match, lists, live, taken, pairs, scores)
        return pairs[0, :count], pairs[1, :count], scores[:count]

    def merge(
        self, clusters: Clusters, lists: Neighbours, live: Array, a: Array, b: Array, score: Array
    ) -> Steps[None]:
        length, union = lists.other.shape[1], np.full(len(lists.other), -1, np.int32)
        union[a] = union[b] = a
        yield from self._crew.map(
            upkeep.rename, len(live), 3 * length * len(live), lists, live, union
        )
        lightest = float(clusters.mass[live].min())

        def unite(first: int, last: int) -> None:
            spare = Neighbours.empty(np, 1, length, 0.0)
            upkeep.unite(clusters, lists, (a, b, score), lightest, spare, first, last)

        yield from self._crew.run(upkeep.unite, unite, len(a), 30 * length * len(a))
        yield from merge_clusters(self._crew, clusters, a, b, score, disjoint=True)

    def prefers_matrix(self, clusters: Clusters, live: Array, queries: Array) -> bool:
        count = len(live)
        if self._is_small(clusters, count) or _read_in_place(clusters):
            return True
        if not clusters.by_members or row_supply.room_for(clusters, count) < count:
            return False
        if count == len(clusters.size):  # very wide points cost more to meet twice than to store
            return point_cost(clusters.points) > 12
        if self._tree_pays(clusters):
            return count <= _few_enough(clusters)
        search = pair_cost(clusters, queries, live) / (2 if 2 * len(queries) > count else 1)
        by_bounds = clusters.points.metric <= EUCLIDEAN
        return search > (9.0 if by_bounds else 3.0) * count * count

    def _is_small(self, clusters: Clusters, count: int) -> bool:
        """Whether so few clusters are quicker on their matrix than on lists."""
        if self._tree_pays(clusters):
            return count <= 0.6 * self.few_rows
        wide_points = count == len(clusters.size) and point_cost(clusters.points) > 6
        return count <= self.few_rows * (2 if wide_points else 1)

    def greedy(self, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
        count, crew = len(live), self._crew
        by_tree, fits = self._tree_pays(clusters), row_supply.room_for(clusters, count) == count
        if _read_in_place(clusters):
            yield from row_supply.from_stored(clusters)
        elif self._is_small(clusters, count) or (clusters.by_members and fits and not by_tree):
            yield from row_supply.from_matrix(crew, clusters, live)
        elif by_tree and clusters.by_members:
            yield from greedy_tree.greedy(crew, clusters, lists, live, _few_enough(clusters))
            yield from row_supply.from_matrix(crew, clusters, live[clusters.size[live] > 0])
        elif by_tree:
            yield from greedy_tree.greedy(crew, clusters, lists, live, 1)
        elif not clusters.by_members:
            sketch = yield from self._sketched(clusters)
            yield from greedy_lists.greedy(clusters, sketch, lists, live)
        else:
            yield from row_supply.on_demand(crew, clusters, lists, live)

    def cheapest_edges(
        self,
        clusters: Clusters,
        lists: Neighbours,
        heads: Heads,
        groups: Array,
        count: int,
        points: Array,
    ) -> Steps[tuple[Array, Array, Array]]:
        unsettled, cost = np.zeros(1, bool), 2 * len(points) * lists.other.shape[1]
        job = upkeep.drop_within, len(points), cost, lists, heads, groups, points, unsettled
        yield from self._crew.map(*job)
        if unsettled[0]:
            yield from self.settle(clusters, lists, points)
            yield from self._crew.map(*job)
        out = np.full(count, lists.ceiling), np.empty(count, np.int64), np.empty_like(points)
        listed = yield from self._crew.call(components.cheapest_edges, heads, groups, points, out)
        return out[0], out[1], out[2][:listed]

    def doubtful_points(self, heads: Heads, groups: Array, best: Array) -> Steps[Array]:
        out = np.empty(len(groups), np.int64)
        count = yield from self._crew.call(components.doubtful_points, heads, groups, best, out)
        return out[:count]

    def link(self, groups: Array, count: int, a: Array, b: Array) -> Steps[Array]:
        parent, kept = np.arange(count, dtype=np.int32), np.empty(len(a), bool)
        yield from self._crew.call(components.link, groups, a, b, parent, kept)
        return kept


def _read_in_place(clusters: Clusters) -> bool:
    return clusters.points.metric >= STORED and clusters.rule >= CENTROID


def _few_enough(clusters: Clusters) -> int:
    """With so few clusters left, all pairs of points in tiles cost less than some one by one."""
    return min(len(clusters.size) // 16, 2000) + 1
