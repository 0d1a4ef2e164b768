"""Single linkage is a minimum spanning tree: each round, every group takes its cheapest edge."""

import numpy as np

from agglo_kernels.algorithms.candidates import Search
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import ListHeads, Query
from agglo_kernels.events import Found, Loop, Steps
from agglo_kernels.runtime.arrays import Array, select, to_host, true_places

_PROBE_STRIDE = 64


def boruvka(search: Search, points: Array) -> Loop:
    yield from search.refill(points, points)
    search.backend.strategy.note(Route.BORUVKA)
    forest = _Forest(search, points)
    while forest.count > 1 and (found := (yield from forest.grow())):
        yield found


class _Forest:
    def __init__(self, search: Search, points: Array) -> None:
        self._search, self._backend, xp = search, search.backend, search.backend.xp
        self._points = self._listed = points  # the points whose lists are not yet empty
        self._groups, self.count = xp.arange(len(points), dtype="int32"), len(points)
        self._heads = ListHeads(xp.empty(len(points), "int32"), xp.empty(len(points)))

    def grow(self) -> Steps[Found | None]:
        """One round, unless no edge is left below the ceiling."""
        a, score = yield from self._choose()
        if not len(a):
            return None
        b = self._heads.other[a].astype("int64")
        # A cycle's edges all tie, so any one of them may go.
        kept = yield from self._backend.boruvka.link(self._groups, self.count, a, b)
        kept = true_places(kept)
        self.count -= len(kept)
        return Found(a[kept], b[kept], score[kept], float(score.min()))

    def _choose(self) -> Steps[tuple[Array, Array]]:
        """The point from which each group's cheapest edge starts, and its score."""
        xp, groups, ceiling = self._backend.xp, self._groups, self._search.lists.ceiling
        best, source, self._listed = yield from self._cheapest_edges(self._listed)
        # Every edge out of the largest group leads into another, so it can sit the round out.
        sample = to_host(groups[xp.arange(0, len(groups), len(groups) // 256 + 1)])
        sampled, times = np.unique(sample, return_counts=True)
        largest = int(sampled[times.argmax()])
        # A search for a few points first gives each group an edge that the others must beat.
        for stride in (_PROBE_STRIDE, 1) if self._backend.strategy.has_cells() else (1,):
            best[largest] = -1.0
            doubtful = yield from self._backend.boruvka.doubtful_points(self._heads, groups, best)
            if len(doubtful) > (stride - 1) * _PROBE_STRIDE:
                doubtful = doubtful[::stride].copy() if stride > 1 else doubtful
                renewed = yield from self._search.refill(doubtful, self._points, groups, best)
                everyone = len(renewed) == len(groups)
                self._listed = (
                    self._points if everyone else xp.concatenate([self._listed, doubtful])
                )
                holders = source[true_places((best >= 0) & (best < ceiling))]
                best, source, _ = yield from self._cheapest_edges(
                    xp.concatenate([holders, doubtful])
                )
        best[largest] = ceiling
        choosers = best < ceiling
        return select(source, choosers), select(best, choosers)

    def _cheapest_edges(self, points: Array) -> Steps[tuple[Array, Array, Array]]:
        query = Query(self._search.clusters, self._search.lists, points, self._points, self._groups)
        return self._backend.boruvka.cheapest_edges(query, self._heads, self.count)
