"""The arrays that the merge loops keep on a device, and that every back end's kernels share.

A cluster lives in the slot of one of its rows. A *score* is a distance in the form that is
cheapest to compute, such as its square; `geometry.Units` turns scores into heights.
"""

from typing import Any, NamedTuple

from agglo_kernels.arrays import Array

# Linkage rules, in the order of options.METHODS.
SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN = range(7)

# How two points are compared. Up to CHEBYSHEV, a box around points bounds their distance.
SQUARES, EUCLIDEAN, CITYBLOCK, CHEBYSHEV, MINKOWSKI, HAMMING, JACCARD = range(7)
STORED, STORED_SQUARED = 7, 8

TIE = 1 + 2.0**-43
"""Scores within this ratio count as equal: (a, b) and (b, a) may round differently."""

SHARP = 1e23
"""A squared distance this many times the squared residues changes by under 1e-11 without them."""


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


class Clusters(NamedTuple):
    """score(a, b) = (base + spread[a] + spread[b]) / (slack[a] + slack[b]).

    The base is the distance between the centres or, `by_members`, the largest or the mean
    distance between the members.
    """

    rule: int
    by_members: bool
    points: Points
    """Unless `by_members`, its values are `centre` itself."""
    centre: Array
    """Rounded to float64. Has no rows when no search needs it."""
    residue: Array
    """What rounding took from the centre, so that data far from the origin loses no digits."""
    blur: Array
    """The squared length of the residue."""
    spread: Array
    slack: Array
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
        cls, xp: Any, rule: int, points: Points, mass: Array, by_members: bool, centre: Array
    ) -> "Clusters":
        n = points.total
        listed = n if by_members else 0
        return cls(
            rule,
            by_members,
            points,
            centre,
            residue=xp.zeros(centre.shape),
            blur=xp.zeros(n),
            spread=xp.zeros(n),
            slack=0.5 / mass if rule == WARD else xp.full(n, 0.5),
            mass=mass.copy(),
            size=xp.ones(n, "int64"),
            members=xp.arange(listed),
            start=xp.arange(listed),
            share=xp.ones(listed),
        )


class Neighbours(NamedTuple):
    """For each slot, its nearest candidates in order of a lower bound on their score.

    The last bound is the *radius*: no unlisted cluster scores less. Unused places come last,
    with index -1 and the radius as their bound. So bound[s, 0] is a floor under all of s's
    scores. A list is *settled* when its first entry, and any that tie with it, are exact.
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


class Heads(NamedTuple):
    """The first place of each list, side by side: far less to read than the lists themselves."""

    other: Array
    bound: Array
