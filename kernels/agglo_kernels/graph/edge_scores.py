"""The score of two clusters of which only some pairs of rows have a listed distance.

Where absent pairs have a distance, a merge changes the score of every edge of the union. A hub
could not afford that, so an edge keeps its `distance` as last written, and a `stamp` of its
clusters at that time, from which its score follows at any later time. Where absent pairs are
skipped, the stamp is the mass of the listed pairs.
"""

import math
from typing import Any, NamedTuple

from agglo_kernels.cpu.lance_williams import shares
from agglo_kernels.linkages import AVERAGE, COMPLETE, SINGLE, WEIGHTED
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline


class Rule(NamedTuple):
    method: int
    skip: bool
    absent: float
    """Infinite if absent pairs are skipped."""
    by_size: bool
    mass: Array
    """By slot. They add up to at most 1, and one that is merged away keeps its last."""
    merges: Array
    """How often each slot has merged."""


@inline
def stamp_of(rule: Rule, a: int, b: int) -> Any:
    if rule.method == AVERAGE:
        return rule.mass[a] * rule.mass[b]
    return float(rule.merges[a] + rule.merges[b])


@inline
def score_of(rule: Rule, edge: Any) -> Any:
    if rule.skip:
        return edge.distance
    stamp = stamp_of(rule, edge.a, edge.b)
    if stamp == edge.stamp:
        return edge.distance
    if rule.method == SINGLE:
        return min(edge.distance, rule.absent)
    if rule.method == COMPLETE or rule.absent == math.inf:
        return max(edge.distance, rule.absent)
    if rule.method == WEIGHTED:
        known = math.ldexp(1.0, int(edge.stamp - stamp))
        return known * edge.distance + (1 - known) * rule.absent
    return edge.stamp / stamp * edge.distance + (stamp - edge.stamp) / stamp * rule.absent


@inline
def union_score(rule: Rule, one: float, other: float, weight: float, other_weight: float) -> Any:
    """From the scores of the union's two parts with a third cluster."""
    if rule.method == SINGLE:
        return min(one, other)
    if rule.method == COMPLETE or one == other:  # rounding must not break a tie
        return max(one, other)
    p, q = shares(rule.method, weight, other_weight)
    return p * one + q * other
