"""Refill neighbour lists: by cheap bounds where those decide, and exactly where they do not."""

from agglo_kernels.arrays import Array
from agglo_kernels.backend import Backend
from agglo_kernels.events import Steps
from agglo_kernels.state import Clusters, Neighbours


class Search:
    def __init__(self, backend: Backend, clusters: Clusters, ceiling: float) -> None:
        self.backend, self.clusters = backend, clusters
        slots, length = clusters.points.total, backend.list_length(clusters)
        self.lists = Neighbours.empty(backend.xp, slots, length, ceiling)
        self._own_groups = backend.xp.arange(slots, dtype="int32")
        self._bounds_decide = True

    def refill(
        self, queries: Array, live: Array, groups: Array = None, enough: Array = None
    ) -> Steps[None]:
        """Leave each query a settled list that has its nearest, or a radius of enough[group]."""
        backend, clusters, lists = self.backend, self.clusters, self.lists
        groups = self._own_groups if groups is None else groups

        def wanted(slots: Array) -> Array:
            if enough is None:
                return backend.xp.full(len(slots), lists.ceiling)
            return enough[groups[slots]]

        if self._bounds_decide and (
            yield from backend.quick_search(clusters, lists, queries, live, groups, wanted(queries))
        ):
            yield from backend.settle(clusters, lists, queries)
            # A search for most of the clusters may have replaced the lists of all.
            renewed = live if 2 * len(queries) > len(live) else queries
            queries = renewed[lists.other[:, 0][renewed] < 0]
            queries = queries[lists.bound[:, 0][queries] < wanted(queries)]
            self._bounds_decide = len(queries) < max(0.75 * len(renewed), len(live) / 8)
        if len(queries):
            yield from backend.exact_search(clusters, lists, queries, live, groups)
