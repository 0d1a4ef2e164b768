"""The generic loop in many dimensions, where a scan of all centres for each merge costs too much.

The leaves (see `queue`) never move, so each cluster keeps a list of lower bounds on its nearest
leaves and a radius, and Lance-Williams carries both through a merge. Only the live unions, which
are far fewer, are scanned each time. A large cluster tends to take in leaves one by one, so it
gets a long list, and seldom has to scan the leaves again.
"""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import TIE, Clusters, Neighbours
from agglo_kernels.cpu.distance.quantized import Quantized, quantize_slot
from agglo_kernels.cpu.distance.scores import centre_score
from agglo_kernels.cpu.executor import announce
from agglo_kernels.cpu.generic.column_store import ColumnStore, bound_all, put, remove_column
from agglo_kernels.cpu.generic.queue import (
    MergeQueue,
    build_tournament,
    partner,
    record,
    set_nearest,
)
from agglo_kernels.cpu.lance_williams import lance_williams
from agglo_kernels.cpu.merging import merge_pair
from agglo_kernels.cpu.simd import SHORT, greater, lesser, load, lowest_bit, not_above
from agglo_kernels.events import Loop
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, inline, lean_kernel, routine

_FOR_EACH_POINT, _LONGEST, _SAMPLED = 32, 4096, 8
_VALUES_A_CALL = 1_000_000_000
_FINITE = float(np.finfo(float).max)
_END, _WORK, _EXACT_SCANS = range(3)
"""The last counts the scans that go straight to exact scores, since bounds have just failed."""


class LeafLists(NamedTuple):
    """All by slot. The list of slot s is leaf[start[s] : stop[s]], with `bound` beside it."""

    leaf: Array
    bound: Array
    start: Array
    stop: Array
    radius: Array
    leaves: ColumnStore
    unions: ColumnStore
    counts: Array
    noted: Array
    """-1 between uses."""
    sample: Array
    lightest: float


def merge_all(clusters: Clusters, quantized: Quantized, lists: Neighbours, live: Array) -> Loop:
    yield from announce(advance)
    queue = MergeQueue.from_lists(lists, live)
    slots, length = lists.other.shape
    room = (max(_FOR_EACH_POINT, length) + 8) * slots + 4 * _LONGEST
    start, place = np.arange(slots) * length, np.zeros(slots, np.int64)
    place[live] = np.arange(len(live))
    near = LeafLists(
        np.empty(room, np.int32),
        np.empty(room),
        start,
        start + (lists.other >= 0).sum(axis=1),
        lists.bound[:, -1].copy(),
        ColumnStore.of(quantized, clusters, live, len(live)),
        ColumnStore.of(quantized, clusters, live[:0], len(live) // 2),
        np.array([lists.other.size, 0, 0]),
        np.full(slots, -1.0),
        np.empty(_SAMPLED),
        float(clusters.mass[live].min()),
    )
    near.leaf[: slots * length], near.bound[: slots * length] = (lists.other.flat, lists.bound.flat)
    while (first := int(queue.done[0])) < len(live) - 1:
        if near.counts[_END] > room - 2 * _LONGEST:
            _close_gaps(near, live[clusters.size[live] > 0])
        advance(queue, clusters, quantized, near, live, place)
        yield queue.since(first, live)


def _close_gaps(near: LeafLists, live: Array) -> None:
    lengths = near.stop[live] - near.start[live]
    stop = np.cumsum(lengths)
    source = np.repeat(near.stop[live] - stop, lengths) + np.arange(stop[-1])
    near.leaf[: stop[-1]], near.bound[: stop[-1]] = (near.leaf[source], near.bound[source])
    near.start[live], near.stop[live], near.counts[_END] = (stop - lengths, stop, stop[-1])


@inline
def _is_leaf(near: LeafLists, slot: int) -> Any:
    return near.leaves.column[slot] >= 0


@inline
def _append(near: LeafLists, slot: int, leaf: int, bound: float, most: int) -> None:
    """Add to the slot's list, which is the last in the arrays."""
    if bound <= near.radius[slot] and _is_leaf(near, leaf):
        if near.counts[_END] - near.start[slot] < most:
            near.leaf[near.counts[_END]], near.bound[near.counts[_END]] = (leaf, bound)
            near.counts[_END] += 1
        else:
            near.radius[slot] = bound


@routine
def _join(clusters: Clusters, near: LeafLists, a: int, b: int, score: float) -> None:
    method, mass_a, mass_b, mass = (
        clusters.method,
        clusters.mass[a],
        clusters.mass[b],
        near.lightest,
    )
    reach_a, reach_b, first = near.radius[a], near.radius[b], near.start[a]
    near.radius[a] = lance_williams(method, reach_a, reach_b, score, mass_a, mass_b, mass)
    remove_column(near.leaves if _is_leaf(near, a) else near.unions, a)
    remove_column(near.leaves if _is_leaf(near, b) else near.unions, b)
    near.start[a] = near.counts[_END]
    for i in range(near.start[b], near.stop[b]):
        near.noted[near.leaf[i]] = near.bound[i]
    for i in range(first, near.stop[a]):
        leaf = as_int64(near.leaf[i])
        to_b = reach_b if near.noted[leaf] == -1 else near.noted[leaf]
        bound = lance_williams(method, near.bound[i], to_b, score, mass_a, mass_b, mass)
        _append(near, a, leaf, greater(bound, 0.0), _LONGEST)
        near.noted[leaf] = -1
    for i in range(near.start[b], near.stop[b]):
        if near.noted[near.leaf[i]] != -1:
            bound = lance_williams(method, reach_a, near.bound[i], score, mass_a, mass_b, mass)
            _append(near, a, as_int64(near.leaf[i]), greater(bound, 0.0), _LONGEST)
            near.noted[near.leaf[i]] = -1
    near.stop[a], near.radius[a] = (near.counts[_END], greater(near.radius[a], 0.0))


@routine
def _relist(
    clusters: Clusters, quantized: Quantized, near: LeafLists, slot: int, exact: bool
) -> None:
    """Scan the leaves. A sample of their scores sets a radius for a list of the right size."""
    most = min(_FOR_EACH_POINT * clusters.size[slot], _LONGEST // 2)
    store, sample, stride, nearest = (near.leaves, near.sample, most // (2 * _SAMPLED), -1)
    found, count, least = store.bounds, bound_all(store, quantized, clusters, slot), np.inf
    sample[:] = np.inf
    for at in range(0, count, SHORT):
        hits = not_above(load(found, at, SHORT), lesser(sample[_SAMPLED - 1], _FINITE))
        while hits:
            i = at + lowest_bit(hits)
            hits &= hits - 1
            if exact:
                found[i] = centre_score(clusters, slot, as_int64(store.slots[i]))
            value = found[i]
            nearest, least = i if value < least else nearest, lesser(value, least)
            for j in range(0 if i % stride else _SAMPLED):
                sample[j], value = lesser(sample[j], value), greater(sample[j], value)
    near.radius[slot], near.start[slot] = sample[_SAMPLED - 1], near.counts[_END]
    if nearest >= 0:  # first, so that it is never cut
        _append(near, slot, as_int64(store.slots[nearest]), least, most)
        found[nearest] = np.inf
    for at in range(0, count, SHORT):
        hits = not_above(load(found, at, SHORT), lesser(near.radius[slot], _FINITE))
        while hits:
            i = at + lowest_bit(hits)
            hits &= hits - 1
            _append(near, slot, as_int64(store.slots[i]), found[i], most)
    near.stop[slot] = near.counts[_END]
    near.counts[_WORK] += count * (8 if exact else 1)


@routine
def _nearest_listed(clusters: Clusters, near: LeafLists, slot: int) -> tuple[int, Any]:
    lowest, least = -1, np.inf
    for i in range(near.start[slot], near.stop[slot]):
        if near.bound[i] < least and _is_leaf(near, near.leaf[i]):
            lowest, least = i, near.bound[i]
    if lowest < 0:
        return -1, np.inf
    best = near.bound[lowest] = centre_score(clusters, slot, as_int64(near.leaf[lowest]))
    for i in range(near.start[slot], near.stop[slot]):
        if near.bound[i] < best and _is_leaf(near, near.leaf[i]):
            near.bound[i] = centre_score(clusters, slot, as_int64(near.leaf[i]))
            lowest, best = (i if near.bound[i] < best else lowest, lesser(near.bound[i], best))
    near.counts[_WORK] += 4 * (near.stop[slot] - near.start[slot])
    return as_int64(near.leaf[lowest]), best


@routine
def _nearest_union(
    clusters: Clusters, quantized: Quantized, near: LeafLists, slot: int, best: float
) -> tuple[int, float]:
    """The one that beats `best` (or -1), and the best score then."""
    store, nearest = near.unions, -1
    count = bound_all(store, quantized, clusters, slot)
    for at in range(0, count, SHORT):
        hits = not_above(load(store.bounds, at, SHORT), lesser(best, _FINITE))
        while hits:
            i = at + lowest_bit(hits)
            hits &= hits - 1
            score = centre_score(clusters, slot, as_int64(store.slots[i]))
            nearest, best = (
                as_int64(store.slots[i]) if score < best else nearest,
                lesser(score, best),
            )
            near.counts[_WORK] += 8
    near.counts[_WORK] += count
    return nearest, best


@lean_kernel
def advance(
    queue: MergeQueue,
    clusters: Clusters,
    quantized: Quantized,
    near: LeafLists,
    live: Array,
    place: Array,
) -> None:
    build_tournament(queue)
    near.counts[_WORK], allowed = 0, _VALUES_A_CALL // (clusters.centre.shape[1] + 32)
    while queue.done[0] < len(live) - 1 and near.counts[_WORK] <= allowed:
        if near.counts[_END] > len(near.leaf) - 2 * _LONGEST:
            return
        a, key = queue.winner[1], queue.key[1]
        b, slot = partner(queue, a), live[a]
        if b >= 0:
            record(queue, a, b, key)
            _join(clusters, near, slot, live[b], key)
            merge_pair(clusters, slot, live[b], key)
            quantize_slot(clusters, quantized, slot)
            put(near.unions, quantized, clusters, slot)
        nearest, best = _nearest_listed(clusters, near, slot)
        for attempt in range(0 if b >= 0 else 2):  # by bounds, then exactly
            if best > near.radius[slot] * TIE and near.radius[slot] <= key * TIE:
                near.counts[_EXACT_SCANS] = 16 if attempt else max(near.counts[_EXACT_SCANS] - 1, 0)
                _relist(clusters, quantized, near, slot, near.counts[_EXACT_SCANS] > 0)
                nearest, best = _nearest_listed(clusters, near, slot)
        nearest = place[nearest] if nearest >= 0 else -1
        if best > near.radius[slot] * TIE:
            nearest, best = -1, near.radius[slot]
        if not _is_leaf(near, slot):
            union, best = _nearest_union(clusters, quantized, near, slot, best)
            nearest = place[union] if union >= 0 else nearest
        set_nearest(queue, a, nearest, best)
        near.counts[_WORK] += 1
