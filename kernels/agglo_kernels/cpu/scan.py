"""Neighbour search by comparing every query with every target: the schedule, and exact tiles."""

from collections.abc import Callable
from typing import Any

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.lists import clear, offer, radius
from agglo_kernels.cpu.scores import BLOCK_ROWS, Bench, block, pair_cost
from agglo_kernels.cpu.simd import PANEL, load
from agglo_kernels.cpu.tasks import Crew
from agglo_kernels.events import COMPILING, SEARCHING, Progress, Steps
from agglo_kernels.jit import lean_kernel
from agglo_kernels.state import Clusters, Neighbours
from agglo_kernels.threads import thread_count

Scan = Callable[[Array, Array, bool], None]
"""Offers the targets to the queries' lists and, if the flag is set, the queries to the targets'."""


def scan_all(
    crew: Crew, kernel: Any, scan: Scan, lanes: int, queries: Array, targets: Array, cost: float
) -> Steps[None]:
    """Run the scan over all pairs; once for each pair if the queries are the targets."""
    mutual = queries is targets
    # In sorted data each next target would be nearer than the last, and displace it.
    targets = targets[np.argsort((targets >> 5) * 0x9E3779B1 & 0xFFFFFFFF, kind="stable")]
    if not mutual:

        def panels(first: int, last: int) -> None:
            scan(queries[first * lanes : last * lanes], targets, False)

        yield from crew.run(kernel, panels, -(-len(queries) // lanes), cost)
        return

    # A round-robin: in each turn every part meets one other, so no two threads share a list.
    turns = 2 * max(2 * thread_count(), min(len(targets) // 8192, 64)) - 1 if cost > 1e6 else 1
    length = -(-len(targets) // (turns * lanes)) * lanes
    parts = [targets[i * length : (i + 1) * length] for i in range(turns)]
    for turn in range(turns):

        def meetings(first: int, last: int, turn: int = turn) -> None:
            scan(targets[:0], targets[:0], True)
            for i in range(first, last):
                step = turns // 2 - i  # the part that meets itself has least to do, so it is last
                own, other = parts[(turn + step) % turns], parts[(turn - step) % turns]
                for at in range(0, len(own) if step == 0 else 0, 4 * lanes):
                    strip = own[at : at + 4 * lanes]
                    scan(strip, strip, False)
                    scan(strip, own[:at], True)
                if step:
                    scan(own, other, True)

        for tick in crew.run(kernel, meetings, turns // 2 + 1, cost / turns / 2):
            yield tick if tick.stage == COMPILING else Progress(SEARCHING, turn, turns)
        yield Progress(SEARCHING, turn + 1, turns)


def exact_search(
    crew: Crew, clusters: Clusters, lists: Neighbours, queries: Array, targets: Array, groups: Array
) -> Steps[None]:
    def scan(queries: Array, targets: Array, mutual: bool) -> None:
        bench = Bench.for_points(clusters.points, crew.halt)
        lanes = np.zeros(PANEL), np.zeros(PANEL, np.int32)
        _scan(clusters, lists, queries, targets, groups, mutual, bench, *lanes)

    clear(lists, queries, True)
    yield from scan_all(
        crew, _scan, scan, PANEL, queries, targets, pair_cost(clusters, queries, targets)
    )


@lean_kernel
def _scan(
    clusters: Clusters,
    lists: Neighbours,
    queries: Array,
    targets: Array,
    groups: Array,
    mutual: bool,
    bench: Bench,
    limits: Array,
    lane_groups: Array,
) -> None:
    for at in range(0, len(queries), PANEL):
        columns = queries[at : at + PANEL]
        for lane in range(len(columns)):
            limits[lane], lane_groups[lane] = radius(lists, columns[lane]), groups[columns[lane]]
        for first in range(0, len(targets), BLOCK_ROWS):
            if simd.is_set(bench.halt):
                return
            rows = targets[first : first + BLOCK_ROWS]
            block(clusters, rows, columns, bench)
            for r in range(len(rows)):
                row = rows[r]
                limit = simd.greater(load(limits, 0, PANEL), radius(lists, row) if mutual else -1.0)
                near = simd.not_above(load(bench.out, r * PANEL, PANEL), limit)
                near &= simd.differing(load(lane_groups, 0, PANEL), groups[row])
                near &= (1 << len(columns)) - 1
                while near:
                    lane = simd.lowest_bit(near)
                    near &= near - 1
                    offer(lists, columns[lane], row, bench.out[r, lane])
                    limits[lane] = radius(lists, columns[lane])
                    if mutual:
                        offer(lists, row, columns[lane], bench.out[r, lane])
