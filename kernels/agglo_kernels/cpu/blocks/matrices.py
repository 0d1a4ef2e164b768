"""Reducible linkages of members: the generic loop on each block's own matrix.

Lists are soon used up where clusters grow, and each new search meets all their members. A block's
matrix is met once. Every cluster carries a bound on its scores outside the block. A closest pair
within both bounds is reciprocal, and merges. A cluster whose bound is passed leaves the block,
and so lowers the bounds of the others.
"""

import numpy as np

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.cpu.blocks.partition import Blocks
from agglo_kernels.cpu.distance.matrices import fill_scores
from agglo_kernels.cpu.executor import Executor, aligned
from agglo_kernels.cpu.generic.on_matrix import Rows, catch_up, release, step
from agglo_kernels.cpu.generic.queue import MergeQueue, build_tournament, partner, set_nearest
from agglo_kernels.cpu.lance_williams import lance_williams
from agglo_kernels.cpu.merging import merge_clusters
from agglo_kernels.cpu.simd import SHORT, lesser
from agglo_kernels.events import SEARCHING, Found, Loop, Progress
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import lean_kernel
from agglo_kernels.runtime.memory import MATRIX_BYTES
from agglo_kernels.runtime.threads import thread_count


def merge_in_matrices(
    executor: Executor, clusters: Clusters, blocks: Blocks, outside: Array
) -> Loop:
    """Before any other merge. No row scores below `outside` with a row of another block."""
    cells, lightest = int(blocks.sizes[0] + SHORT) ** 2, float(clusters.mass.min())
    at_once = max(min(thread_count(), MATRIX_BYTES // (8 * cells)), 1)
    rooms = [aligned(1, cells)[0] for _ in range(at_once)]
    waiting, rows_alone = blocks.slots(), clusters._replace(by_members=False)
    jobs: list[tuple[MergeQueue, Rows, Array]] = []
    merges, floors = [], []

    def work(first: int, last: int) -> None:
        if first == last:  # only to compile
            _merge_within_bounds(
                MergeQueue.start(1),
                Rows.blank(clusters.method, np.ones(1), 1),
                np.zeros(1),
                lightest,
            )
        floors.extend([_merge_within_bounds(*job, lightest) for job in jobs[first:last]])

    for start in range(0, len(waiting), at_once):
        batch = waiting[start : start + at_once]
        jobs.clear()
        for slots, room in zip(batch, rooms, strict=False):
            rows = Rows.blank(clusters.method, clusters.mass[slots], len(slots))
            rows = rows._replace(scores=room[: rows.scores.size].reshape(rows.scores.shape))
            places = np.arange(len(slots))
            yield from fill_scores(executor, rows_alone, slots, places, places, rows.scores, places)
            jobs.append((MergeQueue.start(len(slots)), rows, outside[slots]))
        cost = 2.0 * len(jobs) * len(batch[0]) ** 2
        yield from executor.run(_merge_within_bounds, work, len(jobs), cost)
        merges += [queue.since(0, slots) for (queue, _, _), slots in zip(jobs, batch, strict=True)]
        yield Progress(SEARCHING, start + len(batch), len(waiting))
    a, b, score = (np.concatenate([found[i] for found in merges]) for i in range(3))
    yield Found(a, b, score, min(floors))
    yield from merge_clusters(executor, clusters, a, b, score, disjoint=False)


@lean_kernel
def _merge_within_bounds(queue: MergeQueue, rows: Rows, outside: Array, lightest: float) -> float:
    """Gives a score below which none of the clusters that are left can merge."""
    build_tournament(queue)
    floor = np.inf
    while queue.key[1] < np.inf:
        a, score = queue.winner[1], queue.key[1]
        b = partner(queue, a)
        leaving = b if b >= 0 and outside[b] < outside[a] else a
        if outside[leaving] < score:
            floor = min(floor, outside[leaving])
            catch_up(queue, rows, leaving)
            row = rows.scores[rows.row_of[leaving]]
            for item in range(len(outside)):
                outside[item] = lesser(row[item], outside[item])
            release(rows, leaving)
            queue.created[leaving] = np.inf
            set_nearest(queue, leaving, -1, np.inf)
            continue
        if b >= 0:
            outside[a] = lance_williams(
                rows.method, outside[a], outside[b], score, rows.mass[a], rows.mass[b], lightest
            )
        step(queue, rows, a, b)
    for item in range(len(outside)):
        floor = min(floor, outside[item]) if queue.created[item] < np.inf else floor
    return floor
