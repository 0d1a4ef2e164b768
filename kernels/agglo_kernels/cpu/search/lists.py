"""Upkeep of the neighbour lists that `state.Neighbours` describes."""

import numpy as np

from agglo_kernels.algorithms.state import TIE, Clusters, ListHeads, Neighbours
from agglo_kernels.cpu.distance.scores import Workspace, score
from agglo_kernels.cpu.lance_williams import lance_williams
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, inline, lean_kernel


@inline
def _tie_rank(slot: int, other: int) -> int:
    """A symmetric hash: ranked by index, all rows of a tie would list the same few."""
    mixed = (min(slot, other) * 0x2545F4914F6CDD1D + max(slot, other)) * 0x5851F42D4C957F2D
    return (mixed ^ (mixed >> 29)) * 0x27BB2EE687B0B0FD


@inline
def _precedes(lists: Neighbours, slot: int, other: int, bound: float, place: int) -> bool:
    if bound != lists.bound[slot, place]:
        return bool(bound < lists.bound[slot, place])
    listed = as_int64(lists.other[slot, place])
    return bool(listed < 0 or _tie_rank(slot, other) < _tie_rank(slot, listed))


@inline
def insert(lists: Neighbours, slot: int, other: int, bound: float) -> None:
    """List `other` if it is near enough. The outcome does not depend on the order of calls."""
    place = lists.other.shape[1] - 1
    if not _precedes(lists, slot, other, bound, place):
        return
    while place > 0 and _precedes(lists, slot, other, bound, place - 1):
        lists.other[slot, place] = lists.other[slot, place - 1]
        lists.bound[slot, place] = lists.bound[slot, place - 1]
        place -= 1
    lists.other[slot, place], lists.bound[slot, place] = other, bound


@inline
def radius(lists: Neighbours, slot: int) -> float:
    last: float = lists.bound[slot, lists.bound.shape[1] - 1]
    return last


@inline
def _put(lists: Neighbours, slot: int, place: int, other: int, bound: float, exact: bool) -> None:
    lists.other[slot, place], lists.bound[slot, place] = other, bound
    lists.exact[slot, place] = exact


@inline
def _move(lists: Neighbours, slot: int, source: int, place: int) -> None:
    other, bound = as_int64(lists.other[slot, source]), lists.bound[slot, source]
    _put(lists, slot, place, other, bound, lists.exact[slot, source])


@inline
def _cut(lists: Neighbours, slot: int, length: int, reach: float, exact: bool) -> None:
    for place in range(length, lists.other.shape[1]):
        _put(lists, slot, place, -1, reach, exact)


@inline
def narrow(lists: Neighbours, slot: int, reach: float) -> None:
    """Lower the radius to `reach`, and drop the entries beyond it."""
    if reach < radius(lists, slot):
        within = 0
        while lists.bound[slot, within] <= reach:
            within += 1
        _cut(lists, slot, within, reach, False)


@lean_kernel
def clear(lists: Neighbours, slots: Array, exact: bool) -> None:
    """Make ready for a search, whose entries will all be exact or all be bounds."""
    for slot in slots:
        _cut(lists, slot, 0, lists.ceiling, exact)


@lean_kernel
def combine(lists: Neighbours, slots: Array, others: Array, bounds: Array) -> None:
    """Insert entries from the lists of partial searches. One with other = -1 is such a radius."""
    for i in range(len(slots)):
        if others[i] >= 0:
            insert(lists, as_int64(slots[i]), as_int64(others[i]), bounds[i])
        else:
            narrow(lists, as_int64(slots[i]), bounds[i])


@lean_kernel
def refine(
    clusters: Clusters, lists: Neighbours, slots: Array, workspace: Workspace, first: int, last: int
) -> None:
    """Score entries exactly, lowest bound first, until none that is left could be the nearest."""
    length = lists.other.shape[1]
    for slot in slots[first:last]:
        place, limit = 0, np.inf
        while place < length and lists.other[slot, place] >= 0:
            other = as_int64(lists.other[slot, place])
            if lists.bound[slot, place] > limit:
                break
            if lists.exact[slot, place]:
                limit = min(limit, lists.bound[slot, place] * TIE)
                place += 1
                continue
            value, reach, to = score(clusters, slot, other, workspace), radius(lists, slot), place
            if value > reach * TIE:
                other, value = -1, reach
            while to + 1 < length and lists.other[slot, to + 1] >= 0:
                if other >= 0 and lists.bound[slot, to + 1] >= value:
                    break
                _move(lists, slot, to + 1, to)
                to += 1
            _put(lists, slot, to, other, value, True)


@lean_kernel
def match(lists: Neighbours, live: Array, taken: Array, pairs: Array, scores: Array) -> int:
    """Find disjoint listed pairs whose score is the least of both, and count them."""
    count = 0
    for a in live:
        for place in range(0 if taken[a] else lists.other.shape[1]):
            b, value = lists.other[a, place], lists.bound[a, place]
            if b < 0 or value > lists.bound[a, 0] * TIE:
                break
            if not taken[b] and value <= lists.bound[b, 0] * TIE:
                taken[a] = taken[b] = True
                pairs[0, count], pairs[1, count], scores[count] = min(a, b), max(a, b), value
                count += 1
                break
    return count


@inline
def _find(lists: Neighbours, slot: int, other: int, length: int) -> int:
    for place in range(length):
        if lists.other[slot, place] == other:
            return place
    return -1


@lean_kernel
def rename(lists: Neighbours, slots: Array, union: Array, first: int, last: int) -> None:
    """Point entries at union[entry] where that is not -1.

    A union is no nearer than its nearer part, so the lower of its parts' bounds still holds.
    """
    for slot in slots[first:last]:
        kept, reach = 0, radius(lists, slot)
        for place in range(lists.other.shape[1]):
            other = as_int64(lists.other[slot, place])
            if other < 0:
                break
            joined = as_int64(union[other])
            if joined < 0:
                if kept != place:
                    _move(lists, slot, place, kept)
                kept += 1
            elif joined != union[slot] and _find(lists, slot, joined, kept) < 0:
                _put(lists, slot, kept, joined, lists.bound[slot, place], False)
                kept += 1
        if kept < lists.other.shape[1] and lists.other[slot, kept] >= 0:
            _cut(lists, slot, kept, reach, False)


@lean_kernel
def unite(
    clusters: Clusters,
    lists: Neighbours,
    merges: tuple[Array, Array, Array],
    lightest: float,
    spare: Neighbours,
    first: int,
    last: int,
) -> None:
    """Give each union one list. Lance-Williams grows with its distances and the third mass, so
    bounds on those give a bound."""
    length, method = lists.other.shape[1], clusters.method
    for i in range(first, last):
        a, b, between = merges[0][i], merges[1][i], merges[2][i]
        mass_a, mass_b = clusters.mass[a], clusters.mass[b]
        reach_a, reach_b = radius(lists, a), radius(lists, b)
        for place in range(length):
            spare.other[0, place] = lists.other[a, place]
            spare.bound[0, place] = lists.bound[a, place]
        reach = lance_williams(method, reach_a, reach_b, between, mass_a, mass_b, lightest)
        _cut(lists, a, 0, reach, False)
        for place in range(2 * length):
            if place < length:
                other, to_a = as_int64(spare.other[0, place]), spare.bound[0, place]
                in_b = _find(lists, b, other, length)
                to_b = reach_b if in_b < 0 else lists.bound[b, in_b]
            else:
                other = as_int64(lists.other[b, place - length])
                to_a, to_b = reach_a, lists.bound[b, place - length]
                if _find(spare, 0, other, length) >= 0:
                    continue
            if other >= 0:
                bound = lance_williams(method, to_a, to_b, between, mass_a, mass_b, lightest)
                insert(lists, a, other, bound)


@lean_kernel
def drop_within(
    lists: Neighbours,
    heads: ListHeads,
    groups: Array,
    slots: Array,
    unrefined: Array,
    first: int,
    last: int,
) -> None:
    """Remove the entries in their slot's own group, unless an exact first entry stays anyway."""
    for slot in slots[first:last]:
        head = lists.other[slot, 0]
        if head >= 0 and not (lists.exact[slot, 0] and groups[head] != groups[slot]):
            kept, reach = as_int64(0), radius(lists, slot)
            for place in range(lists.other.shape[1]):
                other = as_int64(lists.other[slot, place])
                _move(lists, slot, place, kept)
                kept += (other >= 0) & (groups[max(other, 0)] != groups[slot])
            _cut(lists, slot, kept, reach, False)
            if kept and not lists.exact[slot, 0]:
                unrefined[0] = True
        heads.other[slot], heads.bound[slot] = lists.other[slot, 0], lists.bound[slot, 0]
