"""The greedy loop in many dimensions, where a scan of all centres for each merge costs too much.

The leaves (see `agenda`) never move, so each cluster keeps a list of lower
bounds on its nearest leaves and a radius, and Lance-Williams carries both through a merge. Only
the live unions, which are far fewer, are scanned each time. A large cluster, which tends to
swallow leaves one by one, gets a long list, so that it seldom has to scan the leaves again.
"""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu.agenda import Agenda, partner, prime, record, set_nearest
from agglo_kernels.cpu.merging import merge_pair
from agglo_kernels.cpu.rack import Rack, bound_all, put, take_off
from agglo_kernels.cpu.rules import lance_williams
from agglo_kernels.cpu.scores import centre_score
from agglo_kernels.cpu.simd import SHORT, greater, lesser, load, lowest_bit, not_above
from agglo_kernels.cpu.sketch import Sketch, sketch_slot
from agglo_kernels.cpu.tasks import announce
from agglo_kernels.events import Loop
from agglo_kernels.jit import inline, lean_kernel, routine, wide
from agglo_kernels.state import TIE, Clusters, Neighbours

_FOR_EACH_POINT, _LONGEST, _SAMPLED = 32, 4096, 8
_VALUES_A_CALL = 1_000_000_000
_FINITE = float(np.finfo(float).max)
_END, _WORK, _DISTRUST = range(3)
"""The last counts the scans that go straight to exact scores, since bounds have just failed."""


class Book(NamedTuple):
    """All by slot. The list of slot s is leaf[start[s] : stop[s]], with `bound` beside it."""

    leaf: Array
    bound: Array
    start: Array
    stop: Array
    radius: Array
    is_leaf: Array
    leaves: Rack
    unions: Rack
    counts: Array
    noted: Array
    """-1 between uses."""
    sample: Array
    lightest: float


def greedy(clusters: Clusters, sketch: Sketch, lists: Neighbours, live: Array) -> Loop:
    yield from announce(_advance)
    agenda = Agenda.from_lists(lists, live)
    slots, length = lists.other.shape
    room = (max(_FOR_EACH_POINT, length) + 8) * slots + 4 * _LONGEST
    start, place = np.arange(slots) * length, np.zeros(slots, np.int64)
    place[live] = np.arange(len(live))
    book = Book(
        np.empty(room, np.int32),
        np.empty(room),
        start,
        start + (lists.other >= 0).sum(axis=1),
        lists.bound[:, -1].copy(),
        np.isin(np.arange(slots), live),
        Rack.of(sketch, clusters, live, len(live)),
        Rack.of(sketch, clusters, live[:0], len(live) // 2),
        np.array([lists.other.size, 0, 0]),
        np.full(slots, -1.0),
        np.empty(_SAMPLED),
        float(clusters.mass[live].min()),
    )
    book.leaf[: slots * length], book.bound[: slots * length] = lists.other.flat, lists.bound.flat
    while (first := int(agenda.done[0])) < len(live) - 1:
        if book.counts[_END] > room - 2 * _LONGEST:
            _close_gaps(book, live[clusters.size[live] > 0])
        _advance(agenda, clusters, sketch, book, live, place)
        yield agenda.since(first, live)


def _close_gaps(book: Book, live: Array) -> None:
    lengths = book.stop[live] - book.start[live]
    stop = np.cumsum(lengths)
    source = np.repeat(book.stop[live] - stop, lengths) + np.arange(stop[-1])
    book.leaf[: stop[-1]], book.bound[: stop[-1]] = book.leaf[source], book.bound[source]
    book.start[live], book.stop[live], book.counts[_END] = stop - lengths, stop, stop[-1]


@inline
def _append(book: Book, slot: int, leaf: int, bound: float, most: int) -> None:
    """Add to the list at the end of the book."""
    if bound <= book.radius[slot] and book.is_leaf[leaf]:
        if book.counts[_END] - book.start[slot] < most:
            book.leaf[book.counts[_END]], book.bound[book.counts[_END]] = leaf, bound
            book.counts[_END] += 1
        else:
            book.radius[slot] = bound


@routine
def _join(clusters: Clusters, book: Book, a: int, b: int, score: float) -> None:
    rule, mass_a, mass_b, mass = clusters.rule, clusters.mass[a], clusters.mass[b], book.lightest
    reach_a, reach_b, first = book.radius[a], book.radius[b], book.start[a]
    book.radius[a] = lance_williams(rule, reach_a, reach_b, score, mass_a, mass_b, mass)
    take_off(book.leaves if book.is_leaf[a] else book.unions, a)
    take_off(book.leaves if book.is_leaf[b] else book.unions, b)
    book.is_leaf[a], book.is_leaf[b], book.start[a] = False, False, book.counts[_END]
    for i in range(book.start[b], book.stop[b]):
        book.noted[book.leaf[i]] = book.bound[i]
    for i in range(first, book.stop[a]):
        leaf = wide(book.leaf[i])
        to_b = reach_b if book.noted[leaf] == -1 else book.noted[leaf]
        bound = lance_williams(rule, book.bound[i], to_b, score, mass_a, mass_b, mass)
        _append(book, a, leaf, greater(bound, 0.0), _LONGEST)
        book.noted[leaf] = -1
    for i in range(book.start[b], book.stop[b]):
        if book.noted[book.leaf[i]] != -1:
            bound = lance_williams(rule, reach_a, book.bound[i], score, mass_a, mass_b, mass)
            _append(book, a, wide(book.leaf[i]), greater(bound, 0.0), _LONGEST)
            book.noted[book.leaf[i]] = -1
    book.stop[a], book.radius[a] = book.counts[_END], greater(book.radius[a], 0.0)


@routine
def _relist(clusters: Clusters, sketch: Sketch, book: Book, slot: int, exact: bool) -> None:
    """Scan the leaves. A sample of their scores sets a radius for a list of the right size."""
    most = min(_FOR_EACH_POINT * clusters.size[slot], _LONGEST // 2)
    rack, sample, stride, nearest = book.leaves, book.sample, most // (2 * _SAMPLED), -1
    found, count, least = rack.bounds, bound_all(rack, sketch, clusters, slot), np.inf
    sample[:] = np.inf
    for at in range(0, count, SHORT):
        near = not_above(load(found, at, SHORT), lesser(sample[_SAMPLED - 1], _FINITE))
        while near:
            i = at + lowest_bit(near)
            near &= near - 1
            if exact:
                found[i] = centre_score(clusters, slot, wide(rack.slots[i]))
            value = found[i]
            nearest, least = i if value < least else nearest, lesser(value, least)
            for j in range(0 if i % stride else _SAMPLED):
                sample[j], value = lesser(sample[j], value), greater(sample[j], value)
    book.radius[slot], book.start[slot] = sample[_SAMPLED - 1], book.counts[_END]
    if nearest >= 0:  # first, so that it is never cut
        _append(book, slot, wide(rack.slots[nearest]), least, most)
        found[nearest] = np.inf
    for at in range(0, count, SHORT):
        near = not_above(load(found, at, SHORT), lesser(book.radius[slot], _FINITE))
        while near:
            i = at + lowest_bit(near)
            near &= near - 1
            _append(book, slot, wide(rack.slots[i]), found[i], most)
    book.stop[slot] = book.counts[_END]
    book.counts[_WORK] += count * (8 if exact else 1)


@routine
def _nearest_listed(clusters: Clusters, book: Book, slot: int) -> tuple[int, Any]:
    lowest, least = -1, np.inf
    for i in range(book.start[slot], book.stop[slot]):
        if book.bound[i] < least and book.is_leaf[book.leaf[i]]:
            lowest, least = i, book.bound[i]
    if lowest < 0:
        return -1, np.inf
    best = book.bound[lowest] = centre_score(clusters, slot, wide(book.leaf[lowest]))
    for i in range(book.start[slot], book.stop[slot]):
        if book.bound[i] < best and book.is_leaf[book.leaf[i]]:
            book.bound[i] = centre_score(clusters, slot, wide(book.leaf[i]))
            lowest, best = i if book.bound[i] < best else lowest, lesser(book.bound[i], best)
    book.counts[_WORK] += 4 * (book.stop[slot] - book.start[slot])
    return wide(book.leaf[lowest]), best


@routine
def _nearest_union(
    clusters: Clusters, sketch: Sketch, book: Book, slot: int, best: float
) -> tuple[int, float]:
    """The one that beats `best` (or -1), and the best score then."""
    rack, nearest = book.unions, -1
    count = bound_all(rack, sketch, clusters, slot)
    for at in range(0, count, SHORT):
        near = not_above(load(rack.bounds, at, SHORT), lesser(best, _FINITE))
        while near:
            i = at + lowest_bit(near)
            near &= near - 1
            score = centre_score(clusters, slot, wide(rack.slots[i]))
            nearest, best = wide(rack.slots[i]) if score < best else nearest, lesser(score, best)
            book.counts[_WORK] += 8
    book.counts[_WORK] += count
    return nearest, best


@lean_kernel
def _advance(
    agenda: Agenda, clusters: Clusters, sketch: Sketch, book: Book, live: Array, place: Array
) -> None:
    prime(agenda)
    book.counts[_WORK], allowed = 0, _VALUES_A_CALL // (clusters.centre.shape[1] + 32)
    while agenda.done[0] < len(live) - 1 and book.counts[_WORK] <= allowed:
        if book.counts[_END] > len(book.leaf) - 2 * _LONGEST:
            return
        a, key = agenda.winner[1], agenda.key[1]
        b, slot = partner(agenda, a), live[a]
        if b >= 0:
            record(agenda, a, b, key)
            _join(clusters, book, slot, live[b], key)
            merge_pair(clusters, slot, live[b], key)
            sketch_slot(clusters, sketch, slot)
            put(book.unions, sketch, clusters, slot)
        nearest, best = _nearest_listed(clusters, book, slot)
        for attempt in range(0 if b >= 0 else 2):  # by bounds, then exactly
            if best > book.radius[slot] * TIE and book.radius[slot] <= key * TIE:
                book.counts[_DISTRUST] = 16 if attempt else max(book.counts[_DISTRUST] - 1, 0)
                _relist(clusters, sketch, book, slot, book.counts[_DISTRUST] > 0)
                nearest, best = _nearest_listed(clusters, book, slot)
        nearest = place[nearest] if nearest >= 0 else -1
        if best > book.radius[slot] * TIE:
            nearest, best = -1, book.radius[slot]
        if not book.is_leaf[slot]:
            union, best = _nearest_union(clusters, sketch, book, slot, best)
            nearest = place[union] if union >= 0 else nearest
        set_nearest(agenda, a, nearest, best)
        book.counts[_WORK] += 1
