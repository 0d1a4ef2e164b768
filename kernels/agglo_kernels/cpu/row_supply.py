"""Feed the greedy loop its rows: all at once if the matrix is small, else a batch at a time."""

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu.agenda import Agenda, partner, skip_merged
from agglo_kernels.cpu.greedy_rows import Rows, advance
from agglo_kernels.cpu.matrices import fill_distances, fill_scores
from agglo_kernels.cpu.merging import merge_clusters
from agglo_kernels.cpu.scores import as_points
from agglo_kernels.cpu.simd import lesser
from agglo_kernels.cpu.tasks import Crew, announce
from agglo_kernels.events import Loop, Steps
from agglo_kernels.geometry import Geometry
from agglo_kernels.jit import lean_kernel
from agglo_kernels.memory import ROW_BYTES
from agglo_kernels.state import STORED, WARD, Clusters, Neighbours

_BATCH = 64


def room_for(clusters: Clusters, count: int) -> int:
    """How many rows of this length may be held."""
    allowed = ROW_BYTES // 8
    if clusters.points.metric >= STORED:  # no more than a condensed copy of the input
        allowed = min(allowed, clusters.points.total**2 // 2)
    return min(count, max(allowed // count, 2 * _BATCH))


def from_points(crew: Crew, geometry: Geometry) -> Loop:
    rule, points, mass, _ = geometry
    slots, rows = np.arange(points.total), Rows.blank(rule, mass, points.total)
    yield from fill_distances(crew, points, slots, points, rows.scores)
    if rule == WARD and (mass != 1).any():
        rows.scores[:, : len(mass)] /= np.add.outer(0.5 / mass, 0.5 / mass)
    yield from _on_matrix(Agenda.start(len(slots)), rows, slots)


def from_matrix(crew: Crew, clusters: Clusters, live: Array) -> Loop:
    slots = live[np.argsort(-clusters.size[live], kind="stable")]  # the longest tasks start first
    rows, everyone = (
        Rows.blank(clusters.rule, clusters.mass[slots], len(live)),
        np.arange(len(live)),
    )
    clusters = as_points(clusters, live)
    yield from fill_scores(crew, clusters, slots, everyone, everyone, rows.scores, everyone)
    yield from _on_matrix(Agenda.start(len(live)), rows, slots)


def _on_matrix(agenda: Agenda, rows: Rows, slots: Array) -> Loop:
    yield from announce(advance)
    while (first := int(agenda.done[0])) < len(slots) - 1:
        advance(agenda, rows)
        yield agenda.since(first, slots)


def on_demand(crew: Crew, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
    agenda = Agenda.from_lists(lists, live)
    rows = Rows.blank(
        clusters.rule, clusters.mass[live], min(room_for(clusters, len(live)), len(live) - 1)
    )
    yield from announce(advance)
    while (first := int(agenda.done[0])) < len(live) - 1:
        lacks_row = advance(agenda, rows)
        found = agenda.since(first, live)
        yield found
        yield from merge_clusters(crew, clusters, found.a, found.b, found.score)
        if lacks_row:
            yield from _fetch(crew, clusters, agenda, rows, live)


def _fetch(crew: Crew, clusters: Clusters, agenda: Agenda, rows: Rows, live: Array) -> Steps[None]:
    """Compute the rows that seem to be needed soonest, in place of those that seem needed last."""
    urgency = np.empty(len(live))
    yield from crew.call(_urgency, agenda, rows, urgency)
    alive = np.flatnonzero(agenda.born[: len(live)] < np.inf)
    has_row = rows.row_of[alive] >= 0
    held, wanted = alive[has_row], alive[~has_row]
    if len(wanted) > _BATCH:
        wanted = np.sort(wanted[np.argpartition(urgency[wanted], _BATCH)[:_BATCH]])
    if (excess := len(held) + len(wanted) - len(rows.scores)) > 0:
        leaving = held[np.argpartition(urgency[held], -excess)[-excess:]]
        rows.row_of[leaving] = -1
    free = np.ones(len(rows.scores) + 1, bool)
    free[rows.row_of[held]] = False
    rows.row_of[wanted] = at = np.flatnonzero(free)[: len(wanted)]
    rows.seen[wanted] = agenda.done[0]
    yield from fill_scores(crew, clusters, live, wanted, alive, rows.scores, at)


@lean_kernel
def _urgency(agenda: Agenda, rows: Rows, out: Array) -> None:
    """A guess at the score at which each cluster merges."""
    count, width = len(out), len(agenda.key) // 2
    for item in range(count):
        if rows.row_of[item] < 0 and partner(agenda, item) < 0:
            skip_merged(agenda, item)
        out[item] = agenda.key[width + item]
    if agenda.done[0]:  # the last union often goes on to swallow its neighbours
        row = rows.row_of[agenda.pairs[agenda.done[0] - 1, 0]]
        if row >= 0:
            for item in range(count):
                out[item] = lesser(out[item], rows.scores[row, item])
    for item in range(count):
        nearest = partner(agenda, item) if rows.row_of[item] >= 0 else -1
        if nearest >= 0:
            out[nearest] = lesser(out[nearest], agenda.key[width + item])
    top = agenda.winner[1]
    out[top] = -1.0
    if partner(agenda, top) >= 0:
        out[partner(agenda, top)] = -1.0
