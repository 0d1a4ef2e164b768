"""The generic loop on rows of scores, from which Lance-Williams makes each union's row.

No column is ever written: a row fetches its scores with younger unions from their rows when it is
next needed. Stored distances are read where they are, so only unions hold rows.
"""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Points
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.metrics import from_stored, row_start
from agglo_kernels.cpu.executor import aligned
from agglo_kernels.cpu.generic.queue import (
    OLDER,
    MergeQueue,
    build_tournament,
    partner,
    record,
    set_nearest,
)
from agglo_kernels.cpu.lance_williams import lance_williams
from agglo_kernels.cpu.simd import SHORT, element, if_less, load, store
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel, routine

_SCORES_A_CALL = 50_000_000
_LANES = np.arange(float(SHORT))


class Rows(NamedTuple):
    method: int
    scores: Array
    """Meaningless for a cluster itself, for those merged away, and in the padding."""
    row_of: Array
    """Each cluster's row, or -1 if it has none now."""
    seen: Array
    """How many merges each cluster's row accounts for."""
    free: Array
    """A stack of the unused rows; its last entry is their count."""
    mass: Array
    lanes: Array

    @classmethod
    def blank(cls, method: int, mass: Array, room: int) -> "Rows":
        """With room for just every cluster each has its row, which the caller must fill."""
        count = len(mass)
        masses = np.empty(count + -count % SHORT)
        masses[:count], masses[count:] = mass, 1.0
        row_of = np.arange(count) if room == count else np.full(count, -1)
        free = np.arange(room - 1, -2, -1)
        free[-1] = 0 if room == count else room
        scores = aligned(room, len(masses))
        return cls(method, scores, row_of, np.zeros(count, np.int64), free, masses, _LANES)


@inline
def release(rows: Rows, item: int) -> None:
    rows.free[rows.free[-1]], rows.row_of[item] = rows.row_of[item], -1
    rows.free[-1] += 1


@routine
def catch_up(queue: MergeQueue, rows: Rows, item: int) -> None:
    row, width, ring = rows.scores[rows.row_of[item]], rows.scores.shape[1], len(rows.row_of)
    seen, older = rows.seen[item], queue.links[OLDER]
    union = element(older, ring)
    while union != ring and element(queue.created, union) >= seen:
        if element(rows.row_of, union) >= 0:  # else it left its scores behind
            row[np.uint64(union)] = element(rows.scores, element(rows.row_of, union) * width + item)
        union = element(older, union)
    rows.seen[item] = queue.done[0]


@routine
def _nearest_older(queue: MergeQueue, rows: Rows, item: int) -> tuple[int, Any]:
    at, created = rows.row_of[item] * rows.scores.shape[1], queue.created[item]
    least, where = simd.splat(np.inf, SHORT), simd.splat(-1.0, SHORT)
    for first in range(item - item % SHORT if created < 0 else 0, len(rows.row_of), SHORT):
        values = load(rows.scores, at + first, SHORT)
        values = if_less(load(queue.created, first, SHORT), created, values, np.inf)
        where = if_less(values, least, load(rows.lanes, 0, SHORT) + first, where)
        least = simd.lesser(values, least)
    score = simd.lane_min(least)
    return int(simd.lane_max(simd.if_equal(least, score, where, -1.0))), score


@routine
def step(queue: MergeQueue, rows: Rows, a: int, b: int) -> None:
    """Merge b into a, unless b is -1; then find a's nearest."""
    if b >= 0:
        catch_up(queue, rows, a)
        catch_up(queue, rows, b)
        width, mass_a, mass_b = rows.scores.shape[1], rows.mass[a], rows.mass[b]
        at_a, at_b = rows.row_of[a] * width, rows.row_of[b] * width
        score = element(rows.scores, at_a + b)
        for at in range(0, width, SHORT):
            to_a, to_b = load(rows.scores, at_a + at, SHORT), load(rows.scores, at_b + at, SHORT)
            mass = load(rows.mass, at, SHORT)
            joined = lance_williams(rows.method, to_a, to_b, score, mass_a, mass_b, mass)
            store(rows.scores, at_a + at, joined)
        record(queue, a, b, score)
        rows.mass[a], rows.seen[a] = mass_a + mass_b, queue.done[0]
        release(rows, b)
    nearest, score = _nearest_older(queue, rows, a)
    set_nearest(queue, a, nearest, score)


@lean_kernel
def advance(queue: MergeQueue, rows: Rows) -> bool:
    """Merge for a while. True if it stopped because the next step needs a row that is missing."""
    build_tournament(queue)
    for _ in range(_SCORES_A_CALL // len(rows.row_of) + 1):
        if queue.done[0] == len(rows.row_of) - 1:
            break
        a = queue.winner[1]
        b = partner(queue, a)
        if rows.row_of[a] < 0 or (b >= 0 and rows.row_of[b] < 0):
            return True
        step(queue, rows, a, b)
    return False


@routine
def _read_row(points: Points, queue: MergeQueue, rows: Rows, item: int, whole: bool) -> None:
    """A leaf's scores with the older leaves, which lie side by side, or with all leaves."""
    rows.free[-1] -= 1
    rows.row_of[item], rows.seen[item] = rows.free[rows.free[-1]], 0
    row, count, start = rows.scores[rows.row_of[item]], points.total, row_start(points, item)
    for other in range(item + 1, count):
        row[np.uint64(other)] = element(points.values, start + other)
    for other in range(item if whole else 0):  # a cache miss each, so only for the live leaves
        ahead = min(other + 96, item - 1)
        place = row_start(points, ahead) + item
        simd.prefetch(points.values, place * (element(queue.created, ahead) < 0))
        place = (row_start(points, other) + item) * (element(queue.created, other) < 0)
        row[np.uint64(other)] = element(points.values, place)
    for at in range(0 if whole else item - item % SHORT, count, SHORT):
        store(row, at, from_stored(points, load(row, at, SHORT)))


@lean_kernel
def advance_on_stored(points: Points, queue: MergeQueue, rows: Rows) -> None:
    """For centroid and median, under which the leaves' masses do not change their scores."""
    build_tournament(queue)
    for _ in range(_SCORES_A_CALL // len(rows.row_of) + 1):
        if queue.done[0] == len(rows.row_of) - 1:
            break
        a = queue.winner[1]
        b = partner(queue, a)
        for item in (a, b):
            if item >= 0 and rows.row_of[item] < 0:
                _read_row(points, queue, rows, item, b >= 0)
        step(queue, rows, a, b)
        if queue.created[a] < 0:
            release(rows, a)
