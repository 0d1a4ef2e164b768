"""The greedy loop on rows of scores, which Lance-Williams keeps current.

Only rows are ever walked: a row catches up on the merges that it missed when it is next needed.
"""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.agenda import Agenda, partner, prime, record, set_nearest, skip_merged
from agglo_kernels.cpu.rules import lance_williams
from agglo_kernels.cpu.simd import SHORT, element, if_less, load, store
from agglo_kernels.cpu.tasks import aligned
from agglo_kernels.jit import inline, lean_kernel, routine

_SCORES_A_CALL = 50_000_000
_LANES = np.arange(float(SHORT))


class Rows(NamedTuple):
    rule: int
    scores: Array
    """Meaningless for a cluster itself, for those merged away, and in the padding."""
    row_of: Array
    """Each cluster's row, or -1 if it has none now."""
    seen: Array
    """How many merges each cluster's row accounts for."""
    mass: Array
    merged_masses: Array
    lanes: Array

    @classmethod
    def blank(cls, rule: int, mass: Array, room: int) -> "Rows":
        """With room for every cluster each has its row, which the caller must fill."""
        count = len(mass)
        width = count + -count % SHORT
        scores, masses = aligned(room, width), np.ones(width)
        masses[:count] = mass
        row_of = np.arange(count) if room == count else np.full(count, -1)
        seen, merged = np.zeros(count, np.int64), np.empty((count, 2))
        return cls(rule, scores, row_of, seen, masses, merged, _LANES)


@routine
def _catch_up(agenda: Agenda, rows: Rows, item: int) -> None:
    row, mass = rows.scores[rows.row_of[item]], rows.mass[item]
    for step in range(rows.seen[item], agenda.done[0]):
        a, b = (
            np.uint64(element(agenda.pairs, 2 * step)),
            np.uint64(element(agenda.pairs, 2 * step + 1)),
        )
        mass_a, mass_b = (
            element(rows.merged_masses, 2 * step),
            element(rows.merged_masses, 2 * step + 1),
        )
        between = element(agenda.scores, step)
        row[a] = lance_williams(rows.rule, row[a], row[b], between, mass_a, mass_b, mass)
    rows.seen[item] = agenda.done[0]


@inline
def _nearest_older(agenda: Agenda, rows: Rows, item: int) -> tuple[int, Any]:
    at, born = rows.row_of[item] * rows.scores.shape[1], agenda.born[item]
    least, where = simd.splat(np.inf, SHORT), simd.splat(-1.0, SHORT)
    for first in range(0, min(int(born), len(agenda.nearest)), SHORT):
        values = load(rows.scores, at + first, SHORT)
        values = if_less(load(agenda.born, first, SHORT), born, values, np.inf)
        where, least = (
            if_less(values, least, load(rows.lanes, 0, SHORT) + first, where),
            simd.lesser(values, least),
        )
    score = simd.lane_min(least)
    return int(simd.lane_max(simd.if_equal(least, score, where, -1.0))), score


@inline
def _join(agenda: Agenda, rows: Rows, a: int, b: int, score: float) -> None:
    width, mass_a, mass_b = rows.scores.shape[1], rows.mass[a], rows.mass[b]
    at_a, at_b = rows.row_of[a] * width, rows.row_of[b] * width
    for first in range(0, width, SHORT):
        to_a, to_b = load(rows.scores, at_a + first, SHORT), load(rows.scores, at_b + first, SHORT)
        mass = load(rows.mass, first, SHORT)
        joined = lance_williams(rows.rule, to_a, to_b, score, mass_a, mass_b, mass)
        store(rows.scores, at_a + first, joined)
    step = agenda.done[0]
    rows.merged_masses[step, 0], rows.merged_masses[step, 1] = mass_a, mass_b
    rows.mass[a], rows.seen[a], rows.row_of[b] = mass_a + mass_b, step + 1, -1
    record(agenda, a, b, score)


@lean_kernel
def advance(agenda: Agenda, rows: Rows) -> bool:
    """Merge for a while. True if it stopped because the next step needs a row that is missing."""
    prime(agenda)
    for _ in range(_SCORES_A_CALL // len(rows.row_of) + 1):
        if agenda.done[0] == len(rows.row_of) - 1:
            break
        a = agenda.winner[1]
        b = partner(agenda, a)
        if b < 0 and rows.row_of[a] < 0 and skip_merged(agenda, a):
            continue
        if rows.row_of[a] < 0 or (b >= 0 and rows.row_of[b] < 0):
            return True
        _catch_up(agenda, rows, a)
        if b >= 0:
            _catch_up(agenda, rows, b)
            _join(agenda, rows, a, b, rows.scores[rows.row_of[a], b])
        nearest, score = _nearest_older(agenda, rows, a)
        set_nearest(agenda, a, nearest, score)
    return False
