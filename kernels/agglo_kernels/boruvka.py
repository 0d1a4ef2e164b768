"""Single linkage is a minimum spanning tree: each round, every group takes its cheapest edge."""

from agglo_kernels.events import Found, Loop
from agglo_kernels.search import Search


def boruvka(search: Search) -> Loop:
    backend, lists, xp = search.backend, search.lists, search.backend.xp
    points = xp.arange(search.clusters.points.total)
    groups, count = points.astype("int32"), len(points)
    yield from search.refill(points, points)
    while count > 1:
        best, source = yield from backend.cheapest_edges(lists, groups, points)
        # Every edge out of the largest group leads into another, so it can sit the round out.
        sampled, times = xp.unique(groups[:: len(groups) // 256 + 1], return_counts=True)
        largest = sampled[times.argmax()]
        best[largest] = -1.0
        doubtful = yield from backend.doubtful_points(lists, groups, best)
        if len(doubtful):
            yield from search.refill(doubtful, points, groups, best)
            holders = source[xp.flatnonzero((best >= 0) & (best < lists.ceiling))]
            rivals = xp.concatenate([holders, doubtful])
            best, source = yield from backend.cheapest_edges(lists, groups, rivals)
        best[largest] = lists.ceiling
        choosers = xp.flatnonzero(best < lists.ceiling)
        if not len(choosers):
            return
        a, score = source[choosers], best[choosers]
        b = lists.other[:, 0][a].astype("int64")
        kept = yield from backend.link(groups, a, b)  # a cycle's edges all tie: any one may go
        found = Found(a[kept], b[kept], score[kept], float(score.min()))
        count -= len(found.a)
        yield found
        if count > 1 and (yield from backend.drop_within(lists, groups)):
            yield from backend.settle(search.clusters, lists, points)
