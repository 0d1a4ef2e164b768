"""Centroid and median: the generic loop on each of several blocks that lie far apart.

A centre stays within the convex hull of its block. So below the least gap between two hulls, each
block merges as if it were alone.
"""

import threading

import numpy as np

from agglo_kernels.algorithms.cells import Placed
from agglo_kernels.algorithms.state import Clusters, Neighbours
from agglo_kernels.cpu.blocks.partition import Blocks
from agglo_kernels.cpu.distance.quantized import Quantized
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.generic import on_lists
from agglo_kernels.cpu.search.cells import Seeds
from agglo_kernels.events import Found, Loop, Steps, result_of
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.memory import BLOCK_BYTES, block_bytes


def least_gap(executor: Executor, centres: Array, blocks: Blocks) -> Steps[float]:
    """The least squared gap between two hulls, along the line between their means."""
    count, parts = len(blocks.sizes), blocks.slots()
    seeds = Seeds.of(
        np.array([centres[slots[:: len(slots) // 256 + 1]].mean(0) for slots in parts])
    )
    placed = Placed.blank(len(centres), len(seeds.apart))
    placed.home[:] = blocks.of_slot
    yield from seeds.stretch(executor, centres, np.arange(len(centres)), placed)
    pairs = np.triu_indices(count, 1)
    rounding = 1e-10 * len(centres[0]) * (centres.max() - centres.min()) ** 2
    clear = -(placed.extent + placed.extent.T)[pairs] - rounding
    return (
        float((clear / (2 * seeds.apart[pairs])).min() ** 2 * (1 - 1e-9))
        if clear.min() > 0
        else 0.0
    )


def merges_below(
    executor: Executor, clusters: Clusters, lists: Neighbours, blocks: Blocks, gap: float
) -> Steps[Found]:
    """All merges up to the first that scores `gap` or more. No list names another block."""
    parts, place = blocks.slots(), np.full(len(lists.other) + 1, -1, np.int32)
    for slots in parts:
        place[slots] = np.arange(len(slots))
    merges: list[list[Found]] = [[] for _ in parts]

    room = threading.Semaphore(BLOCK_BYTES // block_bytes(len(parts[0]), clusters.centre.shape[1]))

    def merge(block: int) -> Steps[None]:
        slots = parts[block]
        own = Neighbours(place[lists.other[slots]], lists.bound[slots], lists.exact[slots], np.inf)
        for step in _alone(clusters, slots, own):
            if not isinstance(step, Found):
                yield step
                continue
            merges[block].append(Found(slots[step.a], slots[step.b], step.score, step.floor))
            if step.score.max(initial=0) >= gap or executor.halt[0]:
                return

    def work(first: int, last: int) -> None:
        for block in range(first, last):
            with room:
                if not executor.halt[0]:
                    result_of(merge(block))

    shared = len(parts) - (not on_lists.advance.overloads)  # type: ignore[attr-defined]
    if shared < len(parts):
        yield from merge(shared)  # compile in this thread, where Ctrl-C can stop it
    yield from executor.run(on_lists.advance, work, shared, 5000.0 * len(lists.other))
    scores = [np.concatenate([found.score for found in block] or [[]]) for block in merges]
    a, b = (np.concatenate([found[i] for block in merges for found in block]) for i in range(2))
    score = np.concatenate(scores)
    # A merge that is lower than an earlier one of its block follows that one at once.
    turn = np.concatenate([np.maximum.accumulate(each) for each in scores])
    order = turn.argsort(kind="stable")[: np.count_nonzero(turn < gap)]
    return Found(a[order], b[order], score[order], gap)


def _alone(clusters: Clusters, slots: Array, lists: Neighbours) -> Loop:
    """With 16-bit copies of its own, which tell the rows of a tight block apart."""
    points = clusters.points._replace(values=clusters.centre[slots], total=len(slots))
    own = Clusters.of_points(
        np, clusters.method, points, clusters.mass[slots], False, points.values
    )
    copies = Quantized.blank(points)
    yield from copies.refresh(Executor(alone=True), own)
    yield from on_lists.merge_all(own, copies, lists, np.arange(len(slots)))
