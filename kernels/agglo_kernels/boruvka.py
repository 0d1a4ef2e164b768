"""Single linkage is a minimum spanning tree: each round, every group takes its cheapest edge."""

from functools import partial

from agglo_kernels.events import Found, Loop
from agglo_kernels.search import Search
from agglo_kernels.state import Heads


def boruvka(search: Search) -> Loop:
    backend, lists, xp = search.backend, search.lists, search.backend.xp
    count = search.clusters.points.total
    points = listed = xp.arange(count)  # most lists soon run dry, and are then left alone
    groups, heads = points.astype("int32"), Heads(xp.empty(count, "int32"), xp.empty(count))
    cheapest_edges = partial(backend.cheapest_edges, search.clusters, lists, heads, groups)
    yield from search.refill(points, points)
    while count > 1:
        best, source, listed = yield from cheapest_edges(count, listed)
        # Every edge out of the largest group leads into another, so it can sit the round out.
        sampled, times = xp.unique(groups[:: len(groups) // 256 + 1], return_counts=True)
        largest = sampled[times.argmax()]
        best[largest] = -1.0
        doubtful = yield from backend.doubtful_points(heads, groups, best)
        if len(doubtful):
            renewed = yield from search.refill(doubtful, points, groups, best)
            listed = points if len(renewed) == len(points) else xp.concatenate([listed, doubtful])
            holders = source[xp.flatnonzero((best >= 0) & (best < lists.ceiling))]
            best, source, _ = yield from cheapest_edges(count, xp.concatenate([holders, doubtful]))
        best[largest] = lists.ceiling
        choosers = xp.flatnonzero(best < lists.ceiling)
        if not len(choosers):
            return
        a, score = source[choosers], best[choosers]
        b = heads.other[a].astype("int64")
        # A cycle's edges all tie, so any one of them may go.
        kept = xp.flatnonzero((yield from backend.link(groups, count, a, b)))
        count -= len(kept)
        yield Found(a[kept], b[kept], score[kept], float(score.min()))
