"""What a device provides, in one part for each loop. One Backend serves one job.

Slot arrays are int64, and ascending in searches. Groups are int32. All arrays live on the device.
"""

from typing import Any, NamedTuple, Protocol

from agglo_kernels.algorithms.routes import Route, Strategy
from agglo_kernels.algorithms.state import Clusters, ListHeads, Neighbours, Points, Query
from agglo_kernels.events import Loop, Steps
from agglo_kernels.runtime.arrays import Array


class PointKernels(Protocol):
    def distances(self, points: Points, rows: Array, columns: Array) -> Steps[Array]:
        """The matrix from points[rows] to points[columns]."""

    def scores(self, clusters: Clusters, rows: Array, columns: Array) -> Steps[Array]:
        """The matrix of exact scores. If `rows` is `columns`, each pair is computed once."""

    def first_equal_rows(self, points: Points) -> Steps[Array]:
        """For each row, the lowest index of a row with the same values."""

    def sum_by(self, index: Array, values: Array) -> Array:
        """out[i] = the sum of the values whose index is i, added in a fixed order."""


class SearchKernels(Protocol):
    def close(self) -> None:
        """Give back what the searches held. The job may then start another run."""

    def nearby_order(self, points: Points, rows: Array) -> Steps[Array]:
        """These rows with nearby points together. The caller makes that the order of the slots."""

    def bounded(self, query: Query, enough: Array) -> Steps[Array | None]:
        """Fill the queries' lists by any valid lower bounds; None if this data has none.

        Scores of enough[i] or more may be left out of the list of queries[i]. Gives the slots whose
        lists it filled, which are all the targets if comparing each pair once was less work.
        """

    def exact(self, query: Query) -> Steps[Array]:
        """The same by exact scores, with ties in an order that differs from query to query."""

    def both_ways(self, query: Query, exact: bool) -> Steps[bool]:
        """Also fill the targets' lists, comparing each pair once; False if that saves nothing."""

    def refine(self, clusters: Clusters, lists: Neighbours, slots: Array) -> Steps[None]:
        """Refine these lists, dropping the entries that turn out to lie beyond the radius."""


class RoundKernels(Protocol):
    def match(self, lists: Neighbours, live: Array) -> Steps[tuple[Array, Array, Array]]:
        """Disjoint listed pairs (a, b, score) whose score ties with the least of both."""

    def merge(
        self, clusters: Clusters, lists: Neighbours, live: Array, a: Array, b: Array, score: Array
    ) -> Steps[None]:
        """Put each union in slot a, and bring all live lists up to date but for refining."""


class BoruvkaKernels(Protocol):
    def cheapest_edges(
        self, query: Query, heads: ListHeads, count: int
    ) -> Steps[tuple[Array, Array, Array]]:
        """Make the queries' lists start with an exact entry of another group, or be empty.

        Gives, for each of `count` groups, the least of these scores (or the ceiling) and a point
        that has it; then the queries that still list any. Copies the first entries to `heads`.
        """

    def doubtful_points(self, heads: ListHeads, groups: Array, best: Array) -> Steps[Array]:
        """The points with an empty list and a radius below their group's best score."""

    def link(self, groups: Array, count: int, a: Array, b: Array) -> Steps[Array]:
        """Join the groups of these edges and number them from 0 again, in place; mark all edges
        but one of each cycle."""


class GenericKernels(Protocol):
    def on_few_points(self, method: int, points: Points, mass: Array) -> Loop:
        """All merges, from the whole matrix."""

    def run(self, route: Route, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
        """All remaining merges, one closest pair at a time, starting from refined lists."""


class Backend(NamedTuple):
    name: str
    xp: Any
    """NumPy or CuPy."""
    strategy: Strategy
    points: PointKernels
    search: SearchKernels
    rounds: RoundKernels
    boruvka: BoruvkaKernels
    generic: GenericKernels
