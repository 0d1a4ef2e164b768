"""Refill neighbour lists: by cheap bounds where those decide, and exactly where they do not."""

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.state import Clusters, Neighbours, Query
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array, select


class Search:
    def __init__(self, backend: Backend, clusters: Clusters, ceiling: float) -> None:
        self.backend, self.clusters = backend, clusters
        slots, length = clusters.points.total, backend.strategy.list_length(clusters)
        self.lists = Neighbours.empty(backend.xp, slots, length, ceiling)
        self._own_groups = backend.xp.arange(slots, dtype="int32")
        self._bounds_decide = True

    def refill(
        self, queries: Array, live: Array, groups: Array = None, enough: Array = None
    ) -> Steps[Array]:
        """Leave each query a refined list that has its nearest, or a radius of enough[group].

        Gives the slots with new lists: the queries, or all the live ones.
        """
        backend, clusters, lists = self.backend, self.clusters, self.lists
        groups = self._own_groups if groups is None else groups

        def wanted(slots: Array) -> Array:
            if enough is None:
                return backend.xp.full(len(slots), lists.ceiling)
            return enough[groups[slots]]

        bounded = None
        if self._bounds_decide:
            query = Query(clusters, lists, queries, live, groups)
            bounded = yield from backend.search.bounded(query, wanted(queries))
        if bounded is not None:
            yield from backend.search.refine(clusters, lists, bounded)
            queries = select(bounded, lists.other[:, 0][bounded] < 0)
            queries = select(queries, lists.bound[:, 0][queries] < wanted(queries))
            self._bounds_decide = len(queries) < max(0.75 * len(bounded), len(live) / 8)
        if len(queries):
            queries = yield from backend.search.exact(Query(clusters, lists, queries, live, groups))
        return queries if bounded is None else max(bounded, queries, key=len)
