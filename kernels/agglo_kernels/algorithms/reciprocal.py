"""Ward, average, complete and weighted: merge all reciprocal nearest neighbours at once.

Under these linkages a union is never nearer to a third cluster than its nearer part was. So such a
pair merges in the end whatever happens elsewhere, and no merge brings an outsider within the radius
of a neighbour list (Bruynooghe 1978; Murtagh 1983).
"""

import math
from collections.abc import Generator

from agglo_kernels.algorithms.candidates import Search
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import Neighbours
from agglo_kernels.events import Found, Progress
from agglo_kernels.runtime.arrays import Array, select

NEAR_TIE = 1 + 1e-8
_UNDECIDED_FOR_EACH_MERGE = 8
_WASTEFUL, _SAMPLED = 4, 256
"""With more queries for each merge since the last search, one in so many joins the listed ones."""


class NeedsWholeRun(Exception):
    """A run that stops at a ceiling might give other groups than a cut of the whole tree."""


def rounds(search: Search, live: Array) -> Generator[Progress | Found, None, tuple[Route, Array]]:
    """Merge until the strategy names another loop; give that loop and the clusters left for it."""
    backend, clusters, lists = search.backend, search.clusters, search.lists
    partial, stall, merged = lists.ceiling < math.inf, _StallDetector(len(live)), 0
    searched_at = len(live)
    while len(live) > 1:
        undecided = select(live, lists.other[:, 0][live] < 0)
        if partial:
            undecided = select(undecided, lists.bound[:, 0][undecided] < lists.ceiling)
        # Searching later means fewer targets, so wait until the lists have little left to give.
        queries = undecided if len(undecided) > _UNDECIDED_FOR_EACH_MERGE * merged else live[:0]
        if not partial and len(queries) > _WASTEFUL * (searched_at - len(live)) > 0:
            queries = _listed_among(search, queries, live)
        if (stalled := stall.stalled(len(live), len(queries), partial)) and partial:
            raise NeedsWholeRun
        route = backend.strategy.loop(clusters, live, None if stalled else queries)
        if route is not Route.ROUNDS and not partial:
            return route, live
        if len(queries):
            searched_at = len(live)
            yield from search.refill(queries, live)
        backend.strategy.note(Route.ROUNDS)
        a, b, score = yield from backend.rounds.match(lists, live)
        if partial and _any_rival(lists, a, b, score):
            raise NeedsWholeRun
        yield from backend.rounds.merge(clusters, lists, live, a, b, score)
        live, merged = select(live, clusters.size[live] > 0), len(a)
        yield from backend.search.refine(clusters, lists, live)
        floors = lists.bound[:, 0][live]
        yield Found(a, b, score, float(floors.min()))
        live = select(live, floors < lists.ceiling) if partial else live
    return Route.ROUNDS, live


def _listed_among(search: Search, queries: Array, live: Array) -> Array:
    """Where all lists name the same few clusters, as with very unequal weights, most are used up
    before their owners can merge. So search for the clusters that others list, and a few more."""
    xp, lists = search.backend.xp, search.lists
    listed = xp.zeros(len(lists.other) + 1, bool)
    listed[lists.other[select(live, lists.other[:, 0][live] >= 0)]] = True
    listed[queries[::_SAMPLED]] = True
    return select(queries, listed[queries])


def _any_rival(lists: Neighbours, a: Array, b: Array, score: Array) -> bool:
    second = lists.bound[:, 1]
    return bool(((second[a] <= score * NEAR_TIE) | (second[b] <= score * NEAR_TIE)).any())


class _StallDetector:
    """Notices data, such as gaps that grow along a line, on which rounds merge very little."""

    _ROUND, _QUERY, _ALLOWED = 500, 16, 80  # work, counted in clusters that a round looks at

    def __init__(self, count: int) -> None:
        self._start = self._mark = count
        self._work = self._QUERY * count  # the first search

    def stalled(self, live: int, queries: int, partial: bool) -> bool:
        if live < 0.8 * self._mark:
            self._mark, self._work = live, 0
        self._work += live + self._ROUND + self._QUERY * queries
        return self._work > self._ALLOWED * (self._start if partial else self._mark)
