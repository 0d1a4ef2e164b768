"""What a device must provide for the merge loops. One instance serves one job.

Slot arrays are int64, and ascending in searches. Groups are int32. All arrays live on the device.
"""

from typing import Any, Protocol

from agglo_kernels.arrays import Array
from agglo_kernels.events import Loop, Steps
from agglo_kernels.geometry import Geometry
from agglo_kernels.state import Clusters, Heads, Neighbours, Points


class Backend(Protocol):
    name: str
    xp: Any
    few_rows: int
    """Up to this many rows go straight to `cluster_few`."""

    def close(self) -> None:
        """Give back what the run held. The job may then start another run."""

    def distances(self, points: Points, rows: Array, others: Points) -> Steps[Array]:
        """The matrix from points[rows] to all the others."""

    def cluster_few(self, geometry: Geometry) -> Loop:
        """All merges, from the whole matrix."""

    def first_equal_rows(self, values: Array) -> Steps[Array]:
        """For each row, the lowest index of a row with the same values."""

    def sum_by(self, index: Array, values: Array) -> Array:
        """out[i] = the sum of the values whose index is i, added in a fixed order."""

    def arrange(self, points: Points) -> Steps[Array | None]:
        """An order of the points that speeds up the search, which the caller then adopts."""

    def needs_centres(self, points: Points) -> bool:
        """Whether the search would bound scores between members by those between centres."""

    def list_length(self, clusters: Clusters) -> int: ...

    def quick_search(
        self,
        clusters: Clusters,
        lists: Neighbours,
        queries: Array,
        targets: Array,
        groups: Array,
        enough: Array,
    ) -> Steps[Array | None]:
        """Fill the queries' lists with targets of other groups, by any valid lower bounds.

        Scores of enough[i] or more may be left out of the list of queries[i]. The queries are all
        among the targets, or none is. Gives the slots whose lists it filled, which are all the
        targets if comparing each pair once was less work; None if this data has no such search.
        """

    def exact_search(
        self, clusters: Clusters, lists: Neighbours, queries: Array, targets: Array, groups: Array
    ) -> Steps[Array]:
        """The same by exact scores, with ties in an order that differs from query to query."""

    def search_between(
        self,
        clusters: Clusters,
        lists: Neighbours,
        sides: tuple[Array, Array],
        groups: Array,
        exact: bool,
    ) -> Steps[bool]:
        """Fill the lists of each side from the other, comparing each pair once.

        By any valid lower bounds unless `exact`. False if two one-way searches are as quick.
        """

    def scores(self, clusters: Clusters, rows: Array, columns: Array) -> Steps[Array]:
        """The matrix of exact scores. If `rows` is `columns`, each pair is computed once."""

    def settle(self, clusters: Clusters, lists: Neighbours, slots: Array) -> Steps[None]:
        """Settle these lists, dropping the entries that turn out to lie beyond the radius."""

    def match(self, lists: Neighbours, live: Array) -> Steps[tuple[Array, Array, Array]]:
        """Disjoint listed pairs (a, b, score) whose score ties with the floors of both."""

    def merge(
        self, clusters: Clusters, lists: Neighbours, live: Array, a: Array, b: Array, score: Array
    ) -> Steps[None]:
        """Put each union in slot a, and bring all live lists up to date but for settling."""

    def prefers_matrix(self, clusters: Clusters, live: Array, queries: Array) -> bool:
        """Whether `greedy` would finish sooner than searching for these queries and going on."""

    def greedy(self, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
        """All remaining merges, one closest pair at a time, starting from settled lists."""

    def cheapest_edges(
        self,
        clusters: Clusters,
        lists: Neighbours,
        heads: Heads,
        groups: Array,
        count: int,
        points: Array,
    ) -> Steps[tuple[Array, Array, Array]]:
        """Make these lists start with an exact entry of another group, or none; note their heads.

        Gives, for each of `count` groups, the least of these scores (or the ceiling) and a point
        that has it; then the points that still list any.
        """

    def doubtful_points(self, heads: Heads, groups: Array, best: Array) -> Steps[Array]:
        """The points with an empty list and a radius below their group's best score."""

    def link(self, groups: Array, count: int, a: Array, b: Array) -> Steps[Array]:
        """Join the groups of these edges and number them from 0 again, in place; mark all edges
        but one of each cycle."""
