"""The arrays that the merge loops keep on a device, and that every back end's kernels share.

A cluster lives in the slot of one of its rows. A *score* is a distance in the form that is
cheapest to compute, such as its square; `transform.Units` turns scores into heights.
"""

from typing import Any, NamedTuple

from agglo_kernels.linkages import LINKAGE_TABLE, WARD, Linkage
from agglo_kernels.metrics import METRIC_TABLE, Metric
from agglo_kernels.runtime.arrays import Array, array_module

TIE = 1 + 2.0**-43
"""Scores within this ratio count as equal: (a, b) and (b, a) may round differently."""

RESIDUE_MATTERS_BELOW = 1e23
"""A squared distance this many times the squared residues changes by under 1e-11 without them."""

# Layouts of points. QUANTIZED rows are 16-bit copies, and GAPS are NaN.
PLAIN, QUANTIZED, IRREGULAR, GAPS, BITS, SPARSE = range(6)
_WHOLE_ROWS = (PLAIN, QUANTIZED, IRREGULAR)
_WITHOUT_BOUNDS = [
    m._replace(has_products=False, convex=False, box_power=None) for m in METRIC_TABLE
]


def condensed_start(rows: int, row: Any) -> Any:
    """Where, among condensed distances, that from this row to a later row 0 would be."""
    return (row * (2 * rows - row - 3) >> 1) - 1


class Points(NamedTuple):
    values: Array
    """float64 rows; stored distances are square, or condensed into a single row."""
    total: int
    metric: int
    parameter: float
    """Minkowski's p, or a power of two that multiplies stored distances."""
    squared: bool = False
    """Ward, centroid or median without centres: scores come from the members' squared distances."""
    layout: int = PLAIN

    @property
    def properties(self) -> Metric:
        """The metric's row. Only whole rows of numbers allow its faster routes."""
        return (
            METRIC_TABLE[self.metric]
            if self.layout in _WHOLE_ROWS
            else _WITHOUT_BOUNDS[self.metric]
        )

    @property
    def work(self) -> int:
        """For one distance, in squared differences."""
        each = 1 if self.layout == BITS else self.properties.cost + 3 * (self.layout == GAPS)
        return int(self.values.shape[1]) * each


class IrregularPoints(Points):
    """Numba compiles by type, so each kind of points has its own, and costs the others nothing."""


class BitPoints(Points):
    """A row is its 64-bit words, then the count of its ones."""


class SparsePoints(NamedTuple):
    """The fields of Points, then compressed rows. `values` has no rows, and a panel's width."""

    values: Array
    total: int
    metric: int
    parameter: float
    squared: bool
    layout: int
    starts: Array
    stops: Array
    columns: Array
    data: Array
    own: Array
    """Each row's distance from a row of zeros, squared if Euclidean."""
    room: int
    """More than the columns that the rows of a panel use."""

    @property
    def properties(self) -> Metric:
        return _WITHOUT_BOUNDS[self.metric]

    @property
    def work(self) -> int:
        return 2 * len(self.data) // self.total + 16

    def take(self, rows: Array) -> "SparsePoints":
        kept = {name: getattr(self, name)[rows] for name in ("starts", "stops", "own")}
        return self._replace(total=len(rows), **kept)


def points_of(values: Array, metric: int, parameter: float, layout: int) -> Points:
    """Points of the type that this layout has."""
    kind = {IRREGULAR: IrregularPoints, GAPS: IrregularPoints, BITS: BitPoints}.get(layout, Points)
    return kind(values, len(values), metric, parameter, False, layout)


class Clusters(NamedTuple):
    """score(a, b) = (base + variance[a] + variance[b]) / (divisor[a] + divisor[b]).

    The base is the distance between the centres or, `by_members`, the largest or the mean
    distance between the members.
    """

    method: int
    by_members: bool
    points: Points
    """Unless `by_members`, its values are `centre` itself."""
    centre: Array
    """Rounded to float64. Has no rows when no search needs it."""
    residue: Array
    """What rounding took from the centre, so that data far from the origin loses no digits."""
    residue_norm: Array
    """The squared length of the residue."""
    variance: Array
    divisor: Array
    mass: Array
    size: Array
    """Points in each slot; 0 once it is merged away."""
    members: Array
    """If `by_members`, slot s holds the points members[start[s] : start[s] + size[s]]."""
    start: Array
    share: Array
    """Each point's part in its cluster's mean."""

    @classmethod
    def of_points(
        cls, xp: Any, method: int, points: Points, mass: Array, by_members: bool, centre: Array
    ) -> "Clusters":
        n = points.total
        listed = n if by_members else 0
        return cls(
            method,
            by_members,
            points,
            centre,
            residue=xp.zeros(centre.shape),
            residue_norm=xp.zeros(n),
            variance=xp.zeros(n),
            divisor=0.5 / mass if method == WARD else xp.full(n, 0.5),
            mass=mass.copy(),
            size=xp.full(n, 1, "int64"),
            members=xp.arange(listed),
            start=xp.arange(listed),
            share=xp.full(listed, 1.0),
        )

    @property
    def linkage(self) -> Linkage:
        return LINKAGE_TABLE[self.method]

    def among(self, live: Array) -> "Clusters":
        """Before the first merge each cluster is one point, so there are no members to add up."""
        return self._replace(by_members=False) if len(live) == len(self.size) else self

    def count_points(self, slots: Array) -> int:
        """How many points a score with each of these clusters meets."""
        return int(self.size[slots].sum()) if self.by_members else len(slots)

    def members_of(self, slots: Array) -> tuple[Array, Array, Array]:
        """These clusters' points end to end, each one's index in `slots`, and where each ends."""
        xp, size = array_module(slots), self.size[slots]
        ends, places = xp.cumsum(size), xp.arange(int(size.sum()))
        which = xp.searchsorted(ends, places, side="right")
        return self.members[(self.start[slots] - (ends - size))[which] + places], which, ends


class Neighbours(NamedTuple):
    """For each slot, its nearest candidates in order of a lower bound on their score.

    The last bound is the *radius*: no unlisted cluster scores less. Unused places come last,
    with index -1 and the radius as their bound. So bound[s, 0] is a floor under all of s's
    scores. A list is *refined* when its first entry, and any that tie with it, are exact.
    """

    other: Array
    bound: Array
    exact: Array
    ceiling: float
    """No merge above this score is wanted."""

    @classmethod
    def empty(cls, xp: Any, slots: int, length: int, ceiling: float) -> "Neighbours":
        shape = (slots, length)
        return cls(xp.full(shape, -1, "int32"), xp.zeros(shape), xp.zeros(shape, bool), ceiling)


class Query(NamedTuple):
    """A search: for each of the queries, the nearest targets that are not in its group."""

    clusters: Clusters
    lists: Neighbours
    queries: Array
    targets: Array
    groups: Array


class ListHeads(NamedTuple):
    """The first place of each list, side by side: far less to read than the lists themselves."""

    other: Array
    bound: Array
