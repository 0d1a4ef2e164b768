"""Drive the greedy loop of greedy.cu.

It gets all its rows of scores at once if they fit. If not, it needs none for clusters that have
centres, and gets them a batch at a time for those that have only members.
"""

from typing import NamedTuple

import cupy
import numpy as np

from agglo_kernels.arrays import Array, to_host
from agglo_kernels.cuda.launch import SLICE, Meter, launch
from agglo_kernels.cuda.merging import merge_clusters
from agglo_kernels.cuda.source import THREADS
from agglo_kernels.cuda.tiles import fill_scores, point_cost
from agglo_kernels.events import Found, Loop, Steps
from agglo_kernels.memory import ROW_BYTES
from agglo_kernels.state import Clusters, Neighbours

BATCH = 256
STEPS = 4096
COLUMNS_A_BLOCK = THREADS
_CONTROL_WORDS = 18


def room_for(count: int) -> int:
    """How many rows of this length may be held."""
    return min(count, max(ROW_BYTES // 8 // count, 8))


class _Agenda(NamedTuple):
    clusters: Clusters
    slots: Array
    scores: Array
    row_of: Array
    nearest: Array
    born: Array
    key: Array
    mass: Array
    merged_a: Array
    merged_b: Array
    merged_score: Array

    @classmethod
    def start(cls, clusters: Clusters, lists: Neighbours, live: Array) -> "_Agenda":
        count, place = len(live), cupy.full(len(lists.other) + 1, -1, "int64")
        place[live] = cupy.arange(count)
        room = room_for(count)
        return cls(
            clusters,
            live,
            cupy.empty((room if room == count or clusters.by_members else 0, count)),
            row_of=cupy.full(count, -1, "int64"),
            nearest=place[lists.other[:, 0][live]],
            born=cupy.arange(count),
            key=lists.bound[:, 0][live],
            mass=clusters.mass[live],
            merged_a=cupy.empty(count, "int64"),
            merged_b=cupy.empty(count, "int64"),
            merged_score=cupy.empty(count),
        )


def greedy(meter: Meter, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
    agenda, count, done = _Agenda.start(clusters, lists, live), len(live), 0
    whole = len(agenda.scores) == count
    if whole:
        everyone = cupy.arange(count)
        yield from _fill(meter, agenda, everyone, everyone, everyone)
    blocks = min(-(-count // COLUMNS_A_BLOCK), THREADS)
    steps = min(STEPS, SLICE // count // point_cost(clusters.points) + 1)
    control, results = cupy.zeros(_CONTROL_WORDS, "int64"), cupy.empty(4 * blocks)
    while done < count - 1:
        control[1:] = 0
        launch("advance", blocks * THREADS, agenda, control, results, steps)
        report, first = to_host(control), done
        done, needs_rows, floor = int(report[0]), report[1], float(report.view(np.float64)[2])
        a, b = live[agenda.merged_a[first:done]], live[agenda.merged_b[first:done]]
        score = agenda.merged_score[first:done]
        yield Found(a, b, score, floor)
        if clusters.by_members and not whole:
            merge_clusters(clusters, a, b, score, in_turn=True)
        if needs_rows:
            yield from _fetch(meter, agenda, control, count - done)


def _fetch(meter: Meter, agenda: _Agenda, control: Array, left: int) -> Steps[None]:
    """Compute the rows that seem to be needed soonest, in place of those that seem needed last."""
    room, count = agenda.scores.shape
    urgency = cupy.full(count, np.inf)
    launch("guess_urgency", count, agenda, control, urgency)
    ranked = urgency.argsort()[:left]
    has_row = agenda.row_of[ranked] >= 0
    held, wanted = ranked[has_row], ranked[~has_row][: min(BATCH, room // 2)]
    agenda.row_of[held[room - len(wanted) :]] = -1
    free = cupy.ones(room, bool)
    free[agenda.row_of[held[: room - len(wanted)]]] = False
    at, alive = cupy.flatnonzero(free)[: len(wanted)], cupy.flatnonzero(agenda.born >= 0)
    return _fill(meter, agenda, wanted, at, alive)


def _fill(meter: Meter, agenda: _Agenda, items: Array, at: Array, alive: Array) -> Steps[None]:
    agenda.row_of[items], slots = at, (agenda.slots[items], agenda.slots[alive])
    yield from fill_scores(meter, agenda.clusters, slots, (at, alive), agenda.scores)
    launch("find_nearest", len(items) * THREADS, agenda, items)
