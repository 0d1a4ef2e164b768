"""Feed the greedy loop its rows: stored ones, a small matrix at once, or a batch at a time."""

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu.agenda import NEAREST, Agenda
from agglo_kernels.cpu.greedy_rows import Rows, advance, advance_on_stored
from agglo_kernels.cpu.matrices import fill_distances, fill_scores
from agglo_kernels.cpu.merging import merge_clusters
from agglo_kernels.cpu.scores import as_points
from agglo_kernels.cpu.tasks import Crew, announce
from agglo_kernels.events import Loop, Steps
from agglo_kernels.geometry import Geometry
from agglo_kernels.memory import ROW_BYTES
from agglo_kernels.state import STORED, WARD, Clusters, Neighbours

_BATCH = 32


def room_for(clusters: Clusters, count: int) -> int:
    """How many rows of this length may be held."""
    allowed = ROW_BYTES // 8
    if clusters.points.metric >= STORED:  # no more than a condensed copy of the input
        allowed = min(allowed, clusters.points.total**2 // 2)
    return min(count, max(allowed // count, 2 * _BATCH))


def from_stored(clusters: Clusters) -> Loop:
    count = clusters.points.total
    agenda, slots = Agenda.start(count), np.arange(count)
    rows = Rows.blank(clusters.rule, clusters.mass, count // 2 + 2)  # every union has two leaves
    yield from announce(advance_on_stored)
    while (first := int(agenda.done[0])) < count - 1:
        advance_on_stored(clusters.points, agenda, rows)
        yield agenda.since(first, slots)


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
    rows = Rows.blank(clusters.rule, clusters.mass[live], room_for(clusters, len(live)))
    yield from announce(advance)
    while (first := int(agenda.done[0])) < len(live) - 1:
        lacks_row = advance(agenda, rows)
        found = agenda.since(first, live)
        yield found
        yield from merge_clusters(crew, clusters, found.a, found.b, found.score, disjoint=False)
        if lacks_row:
            yield from _fetch(crew, clusters, agenda, rows, live)


def _fetch(crew: Crew, clusters: Clusters, agenda: Agenda, rows: Rows, live: Array) -> Steps[None]:
    """Compute the rows that seem to be needed soonest, in place of those that seem needed last."""
    alive = np.flatnonzero(agenda.born[: len(live)] < np.inf)
    urgency, has_row = _urgency(agenda, alive), rows.row_of[alive] >= 0
    held, wanted = alive[has_row], alive[~has_row]
    if len(wanted) > _BATCH:
        wanted = np.sort(wanted[np.argpartition(urgency[wanted], _BATCH)[:_BATCH]])
    if (excess := len(wanted) - rows.free[-1]) > 0:
        # A large cluster's row costs the most to compute again.
        spare = np.lexsort((-urgency[held], clusters.size[live[held]] // _BATCH, urgency[held] < 0))
        for item in held[spare[:excess]]:
            older = held[(agenda.born[held] < agenda.born[item]) & (rows.row_of[held] >= 0)]
            rows.scores[rows.row_of[older], item] = rows.scores[rows.row_of[item], older]
            rows.free[rows.free[-1]], rows.row_of[item] = rows.row_of[item], -1
            rows.free[-1] += 1
    rows.free[-1] -= len(wanted)
    rows.row_of[wanted] = at = rows.free[rows.free[-1] :][: len(wanted)].copy()
    rows.seen[wanted] = agenda.done[0]
    yield from fill_scores(crew, clusters, live, wanted, alive, rows.scores, at)


def _urgency(agenda: Agenda, alive: Array) -> Array:
    """A guess at the score at which each cluster merges; -1 for those needed now."""
    keys, nearest = agenda.key[len(agenda.key) // 2 :], agenda.links[NEAREST]
    urgency: Array = np.append(keys, np.inf)
    np.minimum.at(urgency, nearest[alive], keys[alive])
    urgency[[agenda.winner[1], nearest[agenda.winner[1]]]] = -1.0
    return urgency
