"""The GPU's side of `backend.Backend`, and its choices between algorithms."""

import math
from typing import Any

import cupy

from agglo_kernels.arrays import Array
from agglo_kernels.cuda import greedy, kdtree, products, tiles
from agglo_kernels.cuda.launch import WARP, Meter, launch
from agglo_kernels.cuda.merging import merge_clusters
from agglo_kernels.cuda.source import LONG_LIST, SHORT_LIST, TREE_COLUMNS
from agglo_kernels.events import Found, Loop, Steps
from agglo_kernels.geometry import Geometry
from agglo_kernels.rounds import rounds
from agglo_kernels.search import Search
from agglo_kernels.state import (
    CENTROID,
    CHEBYSHEV,
    EUCLIDEAN,
    STORED,
    WARD,
    Clusters,
    Heads,
    Neighbours,
    Points,
)

WARP_WORK = 1 << 23
"""The most that one warp spends on a score between members, in the units of launch.SLICE."""
_SETTLED_AT_ONCE = 1 << 14
_MATCHING_TURNS = 2  # the second pairs off some of what ties left over
_NO_BID = 2**63 - 1


class CudaBackend:
    """Its methods need their device to be current, which `session.confined` sees to."""

    xp: Any = cupy
    few_rows = 512

    def __init__(self, index: int) -> None:
        self.name = f"cuda:{index}"
        self._meter = Meter()
        self._frame: products.Frame | None = None
        self._arranged = False

    def close(self) -> None:
        self._frame, self._arranged = None, False

    def distances(self, points: Points, rows: Array, others: Points) -> Steps[Array]:
        return tiles.distances(self._meter, points, rows, others, cupy.arange(others.total))

    def cluster_few(self, geometry: Geometry) -> Loop:
        rule, points, mass, _ = geometry
        clusters = Clusters.of_points(cupy, rule, points, mass, False, points.values[:0])
        lists = Neighbours.empty(cupy, points.total, 1, math.inf)
        return greedy.greedy(self._meter, clusters, lists, cupy.arange(points.total))

    def first_equal_rows(self, values: Array) -> Steps[Array]:
        table = cupy.full(2 << len(values).bit_length(), -1, "int32")
        places = cupy.empty(len(values), "int64")
        launch("find_places", len(values), values, table, len(table), places)
        yield from self._meter.spend(values.size)
        return table[places].astype("int64")

    def sum_by(self, index: Array, values: Array) -> Array:
        order, out = index.argsort(), cupy.zeros(int(index.max()) + 1)  # CuPy's sorts are stable
        launch("sum_runs", len(index), index[order], values[order], len(index), out)
        return out

    def arrange(self, points: Points) -> Steps[Array | None]:
        if not self.needs_centres(points):
            return None
        self._arranged = True
        return (yield from kdtree.tree_order(self._meter, points.values))

    def needs_centres(self, points: Points) -> bool:
        return bool(points.metric <= CHEBYSHEV and points.values.shape[1] <= TREE_COLUMNS)

    def list_length(self, clusters: Clusters) -> int:
        """Long where each refill is a pass over all the members."""
        return LONG_LIST if clusters.by_members and not len(clusters.centre) else SHORT_LIST

    def quick_search(
        self,
        clusters: Clusters,
        lists: Neighbours,
        queries: Array,
        targets: Array,
        groups: Array,
        enough: Array,
    ) -> Steps[Array | None]:
        points, slots = clusters.points, (queries, targets, groups)
        if self._arranged and self.needs_centres(points):
            yield from kdtree.tree_search(self._meter, clusters, lists, *slots, enough)
            return queries
        has_products = (
            points.metric <= EUCLIDEAN and points.values.shape[1] <= products.MOST_COLUMNS
        )
        if not has_products or (clusters.by_members and len(targets) < points.total):
            return None
        self._frame = self._frame or products.Frame.around(points)
        yield from products.bounded_search(self._meter, clusters, self._frame, lists, *slots)
        return queries

    def exact_search(
        self, clusters: Clusters, lists: Neighbours, queries: Array, targets: Array, groups: Array
    ) -> Steps[Array]:
        yield from tiles.exact_search(self._meter, clusters, lists, queries, targets, groups)
        return queries

    def search_between(
        self,
        clusters: Clusters,
        lists: Neighbours,
        sides: tuple[Array, Array],
        groups: Array,
        exact: bool,
    ) -> Steps[bool]:
        yield from ()
        return False

    def scores(self, clusters: Clusters, rows: Array, columns: Array) -> Steps[Array]:
        out = cupy.empty((len(rows), len(columns)))
        places = cupy.arange(len(rows)), cupy.arange(len(columns))
        yield from tiles.fill_scores(self._meter, clusters, (rows, columns), places, out)
        return out

    def settle(self, clusters: Clusters, lists: Neighbours, slots: Array) -> Steps[None]:
        cost = tiles.point_cost(clusters.points)
        most_pairs = max(1, WARP_WORK // cost)
        # Scores between members cost more as clusters grow, but no more than all pairs in all.
        each = min(most_pairs, clusters.points.total) * cost if clusters.by_members else WARP * cost
        step = _SETTLED_AT_ONCE if clusters.by_members else max(len(slots), 1)
        for first in range(0, len(slots), step):
            some = slots[first : first + step]
            launch("settle", WARP * len(some), clusters, lists, some, len(some), most_pairs)
            yield from self._meter.spend(each * len(some))

    def match(self, lists: Neighbours, live: Array) -> Steps[tuple[Array, Array, Array]]:
        slots = len(lists.other)
        partner, score = cupy.full(slots, -1, "int64"), cupy.full(slots, math.inf)
        matching = cupy.zeros(slots, bool), partner, score
        for _ in range(_MATCHING_TURNS):
            bids = cupy.full(slots, _NO_BID, "int64")
            for bidding in (True, False):
                launch("match", len(live), lists, live, len(live), matching, bids, bidding)
        yield from self._meter.spend(lists.other.size)
        a = cupy.flatnonzero(partner >= 0)
        return a, partner[a], score[a]

    def merge(
        self, clusters: Clusters, lists: Neighbours, live: Array, a: Array, b: Array, score: Array
    ) -> Steps[None]:
        unions = cupy.full(len(lists.other), -1, "int64")
        unions[a] = unions[b] = a
        launch("rename_entries", len(live), lists, live, len(live), unions)
        lightest = clusters.mass[live].min()
        launch("unite_lists", len(a), clusters, lists, a, b, score, len(a), lightest)
        merge_clusters(clusters, a, b, score, in_turn=False)
        return self._meter.spend(lists.other.size)

    def prefers_matrix(self, clusters: Clusters, live: Array, queries: Array) -> bool:
        count = len(live)
        if clusters.rule >= CENTROID:
            return greedy.room_for(count) == count
        return count <= self.few_rows or self._condenses(clusters, count)

    def _condenses(self, clusters: Clusters, count: int) -> bool:
        """Whether to go on with rounds on the matrix of scores between clusters."""
        shrunk = self.few_rows < count <= clusters.points.total // 4
        fits = greedy.room_for(count) == count
        return clusters.by_members and clusters.rule < WARD and shrunk and fits

    def greedy(self, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
        if not self._condenses(clusters, count := len(live)):
            yield from greedy.greedy(self._meter, clusters, lists, live)
            return
        matrix = yield from self.scores(clusters, live, live)
        points, mass = Points(matrix, count, STORED, 1.0), clusters.mass[live]
        condensed = Clusters.of_points(cupy, clusters.rule, points, mass, True, matrix[:0])
        for step in rounds(Search(self, condensed, math.inf)):
            yield step._replace(a=live[step.a], b=live[step.b]) if isinstance(step, Found) else step

    def cheapest_edges(
        self,
        clusters: Clusters,
        lists: Neighbours,
        heads: Heads,
        groups: Array,
        count: int,
        points: Array,
    ) -> Steps[tuple[Array, Array, Array]]:
        launch("drop_within", len(points), lists, groups, points, len(points))
        yield from self.settle(clusters, lists, points)
        heads.other[points] = other = lists.other[:, 0][points]
        heads.bound[points] = lists.bound[:, 0][points]
        best, source = cupy.full(count, lists.ceiling), cupy.full(count, len(groups), "int64")
        job = lists, groups, points, len(points), best, source
        for naming in (False, True):
            launch("cheapest_edges", len(points), *job, naming)
        return best, source, points[other >= 0]

    def doubtful_points(self, heads: Heads, groups: Array, best: Array) -> Steps[Array]:
        yield from self._meter.spend(len(groups))
        return cupy.flatnonzero((heads.other < 0) & (heads.bound < best[groups]))

    def link(self, groups: Array, count: int, a: Array, b: Array) -> Steps[Array]:
        """No group has two edges out, so following them ends in a cycle: its lowest is the root."""
        choosers, each = groups[a], cupy.arange(count, dtype="int32")
        lowest, ahead = each, each.copy()
        ahead[choosers] = groups[b]
        for _ in range(len(a).bit_length()):
            lowest, ahead = cupy.minimum(lowest, lowest[ahead]), ahead[ahead]
        roots = lowest[ahead]
        groups[:] = (cupy.cumsum(roots == each) - 1).astype("int32")[roots][groups]
        yield from self._meter.spend(len(groups))
        return roots[choosers] != choosers
