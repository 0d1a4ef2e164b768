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
        """Leave each query a settled list that has its nearest, or a radius of `enough`."""
        backend, clusters, lists = self.backend, self.clusters, self.lists
        groups = self._own_groups if groups is None else groups
        enough = backend.xp.full(len(queries), lists.ceiling) if enough is None else enough
        if self._bounds_decide and (
            yield from backend.quick_search(clusters, lists, queries, live, groups, enough)
        ):
            yield from backend.settle(clusters, lists, queries)
            undecided = lists.other[:, 0][queries] < 0
            asked, queries = len(queries), queries[undecided]
            queries = queries[lists.bound[:, 0][queries] < enough[undecided]]
            self._bounds_decide = len(queries) < max(0.75 * asked, len(live) / 8)
        if len(queries):
            yield from backend.exact_search(clusters, lists, queries, live, groups)
