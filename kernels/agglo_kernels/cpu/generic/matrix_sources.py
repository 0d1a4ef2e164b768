"""Feed the generic loop its rows: stored ones, a small matrix at once, or a batch at a time."""

from collections.abc import Callable

import numpy as np

from agglo_kernels.algorithms.state import Clusters, Neighbours
from agglo_kernels.cpu.distance.large_pairs import fill_large_pairs
from agglo_kernels.cpu.distance.matrices import fill_scores
from agglo_kernels.cpu.executor import Executor, announce
from agglo_kernels.cpu.generic.on_matrix import Rows, advance, advance_on_stored, release
from agglo_kernels.cpu.generic.queue import NEAREST, MergeQueue
from agglo_kernels.cpu.merging import merge_clusters
from agglo_kernels.events import Loop, Steps
from agglo_kernels.linkages import WARD
from agglo_kernels.runtime.arrays import Array

_BATCH = 32
LEAST_ROWS = 2 * _BATCH


def from_stored(clusters: Clusters) -> Loop:
    count = clusters.points.total
    queue, slots = MergeQueue.start(count), np.arange(count)
    rows = Rows.blank(clusters.method, clusters.mass, count // 2 + 2)  # every union has two leaves
    yield from announce(advance_on_stored)
    while (first := int(queue.done[0])) < count - 1:
        advance_on_stored(clusters.points, queue, rows)
        yield queue.since(first, slots)


def from_points(method: int, mass: Array, fill: Callable[[Array], Steps[None]]) -> Loop:
    """`fill` writes the distances into a matrix."""
    slots, rows = np.arange(len(mass)), Rows.blank(method, mass, len(mass))
    yield from fill(rows.scores)
    if method == WARD and (mass != 1).any():
        for row, own in zip(rows.scores, 0.5 / mass, strict=True):
            row[: len(mass)] /= own + 0.5 / mass
    yield from _on_matrix(MergeQueue.start(len(slots)), rows, slots)


def from_clusters(executor: Executor, clusters: Clusters, live: Array) -> Loop:
    slots = live[np.argsort(-clusters.size[live], kind="stable")]  # the longest tasks start first
    rows = Rows.blank(clusters.method, clusters.mass[slots], len(live))
    clusters, everyone = clusters.among(live), np.arange(len(live))
    known = yield from fill_large_pairs(executor, clusters, slots, rows.scores)
    yield from fill_scores(
        executor, clusters, slots, everyone, everyone, rows.scores, everyone, known
    )
    yield from _on_matrix(MergeQueue.start(len(live)), rows, slots)


def _on_matrix(queue: MergeQueue, rows: Rows, slots: Array) -> Loop:
    yield from announce(advance)
    while (first := int(queue.done[0])) < len(slots) - 1:
        advance(queue, rows)
        yield queue.since(first, slots)


def on_demand(
    executor: Executor, clusters: Clusters, lists: Neighbours, live: Array, room: int
) -> Loop:
    queue = MergeQueue.from_lists(lists, live)
    rows = Rows.blank(clusters.method, clusters.mass[live], room)
    yield from announce(advance)
    while (first := int(queue.done[0])) < len(live) - 1:
        lacks_row = advance(queue, rows)
        found = queue.since(first, live)
        yield found
        yield from merge_clusters(executor, clusters, found.a, found.b, found.score, disjoint=False)
        if lacks_row:
            yield from _fetch(executor, clusters, queue, rows, live)


def _fetch(
    executor: Executor, clusters: Clusters, queue: MergeQueue, rows: Rows, live: Array
) -> Steps[None]:
    """Compute the rows that seem to be needed soonest, in place of those that seem needed last."""
    alive = np.flatnonzero(queue.created[: len(live)] < np.inf)
    expected, has_row = _expected_score(queue, alive), rows.row_of[alive] >= 0
    held, wanted = alive[has_row], alive[~has_row]
    if len(wanted) > _BATCH:
        wanted = np.sort(wanted[np.argpartition(expected[wanted], _BATCH)[:_BATCH]])
    if (excess := len(wanted) - rows.free[-1]) > 0:
        # A large cluster's row costs the most to compute again.
        spare = np.lexsort(
            (-expected[held], clusters.size[live[held]] // _BATCH, expected[held] < 0)
        )
        for item in held[spare[:excess]]:
            older = held[(queue.created[held] < queue.created[item]) & (rows.row_of[held] >= 0)]
            rows.scores[rows.row_of[older], item] = rows.scores[rows.row_of[item], older]
            release.py_func(rows, item)  # type: ignore[attr-defined]
    rows.free[-1] -= len(wanted)
    rows.row_of[wanted] = at = rows.free[rows.free[-1] :][: len(wanted)].copy()
    rows.seen[wanted] = queue.done[0]
    yield from fill_scores(executor, clusters, live, wanted, alive, rows.scores, at)


def _expected_score(queue: MergeQueue, alive: Array) -> Array:
    """A guess at the score at which each cluster merges; -1 for those needed now."""
    keys, nearest = queue.key[len(queue.key) // 2 :], queue.links[NEAREST]
    expected: Array = np.append(keys, np.inf)
    np.minimum.at(expected, nearest[alive], keys[alive])
    expected[[queue.winner[1], nearest[queue.winner[1]]]] = -1.0
    return expected
