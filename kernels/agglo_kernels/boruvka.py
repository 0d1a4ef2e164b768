"""Single linkage is a minimum spanning tree: each round, every group takes its cheapest edge."""

from agglo_kernels.events import Found, Loop
from agglo_kernels.search import Search


def boruvka(search: Search) -> Loop:
    backend, lists, xp = search.backend, search.lists, search.backend.xp
    # Most lists soon run dry, and later rounds then read only their radii.
    points = listed = xp.arange(search.clusters.points.total)
    groups, radii, count = points.astype("int32"), xp.empty(len(points)), len(points)
    yield from search.refill(points, points)
    while count > 1:
        best, source, listed = yield from backend.cheapest_edges(
            lists, groups, count, listed, radii
        )
        # Every edge out of the largest group leads into another, so it can sit the round out.
        sampled, times = xp.unique(groups[:: len(groups) // 256 + 1], return_counts=True)
        largest = sampled[times.argmax()]
        best[largest] = -1.0
        doubtful = yield from backend.doubtful_points(radii, groups, best)
        if len(doubtful):
            renewed = yield from search.refill(doubtful, points, groups, best)
            listed = points if len(renewed) == len(points) else xp.concatenate([listed, doubtful])
            holders = source[xp.flatnonzero((best >= 0) & (best < lists.ceiling))]
            rivals = xp.concatenate([holders, doubtful])
            best, source, _ = yield from backend.cheapest_edges(lists, groups, count, rivals, radii)
        best[largest] = lists.ceiling
        choosers = xp.flatnonzero(best < lists.ceiling)
        if not len(choosers):
            return
        a, score = source[choosers], best[choosers]
        b = lists.other[:, 0][a].astype("int64")
        kept = yield from backend.link(groups, count, a, b)  # a cycle's edges all tie: any may go
        found = Found(a[kept], b[kept], score[kept], float(score.min()))
        count -= len(found.a)
        yield found
        if count > 1 and (yield from backend.drop_within(lists, groups, listed)):
            yield from backend.settle(search.clusters, lists, listed)
