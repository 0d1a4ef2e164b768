"""Drive the generic loop of generic.cu.

It gets all its rows of scores at once if they fit. If not, it needs none for clusters that have
centres, and gets them a batch at a time for those that have only members.
"""

from typing import NamedTuple

import cupy
import numpy as np

from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import Clusters, Neighbours
from agglo_kernels.cuda.arrays import scatter
from agglo_kernels.cuda.launch import SLICE, WARP, WorkMeter, launch
from agglo_kernels.cuda.merging import merge_clusters
from agglo_kernels.cuda.products import Frame, padded_depth, records
from agglo_kernels.cuda.source import CONTROL_WORDS, SHORT_LIST, THREADS
from agglo_kernels.cuda.tiles import fill_scores, point_cost
from agglo_kernels.events import Found, Loop, Steps
from agglo_kernels.runtime.arrays import Array, to_host

BATCH = 256
STEPS = 4096
COLUMNS_A_BLOCK = THREADS
_LEAST_COPIED_COLUMNS = 32


class _CentreFilter(NamedTuple):
    frame: Frame
    copies: Array
    traits: Array
    bounds: Array
    known: Array
    hints: Array
    radius: Array

    @classmethod
    def blank(cls, clusters: Clusters, count: int, rows: int) -> "_CentreFilter":
        """For that many centres, or for none."""
        points = clusters.points
        return cls(
            Frame.around(points) if count else Frame(cupy.empty(0), 1.0),
            copies=records(16, count, padded_depth(points) // 8),
            traits=records(8, count),
            bounds=cupy.zeros((rows, count), "int32"),
            known=cupy.empty(count, "int64"),
            hints=records(8, count, SHORT_LIST),
            radius=cupy.empty(count),
        )


class _MergeQueue(NamedTuple):
    clusters: Clusters
    slots: Array
    scores: Array
    row_of: Array
    nearest: Array
    created: Array
    key: Array
    mass: Array
    merged_a: Array
    merged_b: Array
    merged_score: Array
    filter: _CentreFilter

    @classmethod
    def blank(cls, clusters: Clusters, live: Array, route: Route, rows: int) -> "_MergeQueue":
        count = len(live)
        room = {Route.GENERIC_MATRIX: count, Route.GENERIC_ROWS: rows, Route.GENERIC_CENTRES: 0}
        wide = not room[route] and clusters.points.values.shape[1] >= _LEAST_COPIED_COLUMNS
        return cls(
            clusters,
            live,
            cupy.empty((room[route], count)),
            row_of=cupy.full(count, -1, "int64"),
            nearest=cupy.empty(count, "int64"),
            created=cupy.arange(count),
            key=cupy.empty(count),
            mass=clusters.mass[live],
            merged_a=cupy.empty(count, "int64"),
            merged_b=cupy.empty(count, "int64"),
            merged_score=cupy.empty(count),
            filter=_CentreFilter.blank(clusters, count if wide else 0, rows),
        )


def merge_all(
    meter: WorkMeter, clusters: Clusters, lists: Neighbours, live: Array, route: Route, rows: int
) -> Loop:
    """Short of the whole matrix, it holds that many rows of scores or of bounds."""
    queue, count, done = _MergeQueue.blank(clusters, live, route, rows), len(live), 0
    launch("start_queue", count, queue, lists)
    launch("copy_centres", WARP * len(queue.filter.copies), queue)
    whole = len(queue.scores) == count
    if whole:
        everyone = cupy.arange(count)
        yield from _fill(meter, queue, everyone, everyone, everyone)
    blocks = min(-(-count // COLUMNS_A_BLOCK), THREADS)
    steps = min(STEPS, SLICE // count // point_cost(clusters.points) + 1)
    control, results = cupy.zeros(CONTROL_WORDS, "int64"), cupy.empty(4 * blocks)
    while done < count - 1:
        control[2:] = 0
        launch("advance", blocks * THREADS, queue, control, results, steps)
        report, first = to_host(control), done
        done, needs_rows, floor = int(report[0]), report[2], float(report.view(np.float64)[3])
        a, b = live[queue.merged_a[first:done]], live[queue.merged_b[first:done]]
        score = queue.merged_score[first:done]
        yield Found(a, b, score, floor)
        if clusters.by_members and not whole:
            merge_clusters(clusters, a, b, score, in_turn=True)
        if needs_rows:
            yield from _fetch(meter, queue, control, count - done)


def _fetch(meter: WorkMeter, queue: _MergeQueue, control: Array, left: int) -> Steps[None]:
    """Compute the rows that seem to be needed soonest, in place of those that seem needed last."""
    room, count = queue.scores.shape
    expected = cupy.full(count, np.inf)
    launch("guess_merge_scores", count, queue, control, expected)
    ranked = expected.argsort()[:left]
    has_row = queue.row_of[ranked] >= 0
    held, wanted = ranked[has_row], ranked[~has_row][: min(BATCH, room // 2)]
    queue.row_of[held[room - len(wanted) :]] = -1
    free = cupy.ones(room, bool)
    free[queue.row_of[held[: room - len(wanted)]]] = False
    at, alive = cupy.flatnonzero(free)[: len(wanted)], cupy.flatnonzero(queue.created >= 0)
    return _fill(meter, queue, wanted, at, alive)


def _fill(
    meter: WorkMeter, queue: _MergeQueue, items: Array, at: Array, alive: Array
) -> Steps[None]:
    scatter(queue.row_of, items, at)
    rows = queue.slots[items]
    slots = rows, (rows if alive is items else queue.slots[alive])
    yield from fill_scores(meter, queue.clusters, slots, (at, alive), queue.scores)
    launch("find_nearest", len(items) * THREADS, queue, items)
