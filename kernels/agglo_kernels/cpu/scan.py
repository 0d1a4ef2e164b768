"""Neighbour search by the scores between every query and every target, or bounds on them."""

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import kdtree, simd
from agglo_kernels.cpu.lists import offer, radius
from agglo_kernels.cpu.rough import roughened
from agglo_kernels.cpu.schedule import Pairs
from agglo_kernels.cpu.scores import BLOCK_ROWS, Bench, block, pair_cost
from agglo_kernels.cpu.screen import NO_SCREEN, Screen, sift
from agglo_kernels.cpu.simd import PANEL, load
from agglo_kernels.cpu.tasks import Crew
from agglo_kernels.events import Steps
from agglo_kernels.jit import lean_kernel
from agglo_kernels.state import Clusters, Neighbours, Points


def scan_all(
    crew: Crew,
    clusters: Clusters,
    lists: Neighbours,
    pairs: Pairs,
    groups: Array,
    rough: Points | None = None,
) -> Steps[None]:
    """Exact, unless given rough points to stand in for the members."""
    screen = NO_SCREEN
    if not pairs.mutual and Screen.suits(clusters):
        screen = Screen.of(clusters)
        tree = yield from kdtree.build(crew, screen.centres.values, pairs.queries)
        pairs = pairs._replace(queries=tree.slots)  # nearby queries rule out the same targets
        if rough is not None:  # the two share a panel, so they must be equally wide
            screen = screen._replace(centres=(yield from roughened(crew, screen.centres)))
    if not pairs.mutual and clusters.by_members:
        size_class = np.minimum(clusters.size[pairs.queries], 5)  # equal small ones share a panel
        pairs = pairs._replace(queries=pairs.queries[np.argsort(-size_class, kind="stable")])
    if rough is not None:
        clusters = clusters._replace(points=rough)

    def scan(queries: Array, targets: Array, mutual: bool) -> None:
        bench = Bench.for_points(clusters.points, crew.halt)
        lanes = np.zeros(PANEL), np.zeros(PANEL, np.int32), np.empty(BLOCK_ROWS, np.int64)
        _scan(clusters, screen, lists, queries, targets, groups, mutual, bench, *lanes)

    pairs.clear(lists, exact=rough is None)
    cost = pair_cost(clusters, pairs.queries, pairs.targets)
    yield from pairs.scan(crew, _scan, scan, PANEL, cost, fixed=clusters.by_members)


@lean_kernel
def _scan(
    clusters: Clusters,
    screen: Screen,
    lists: Neighbours,
    queries: Array,
    targets: Array,
    groups: Array,
    mutual: bool,
    bench: Bench,
    limits: Array,
    lane_groups: Array,
    passed: Array,
) -> None:
    for at in range(0, len(queries), PANEL):
        columns = queries[at : at + PANEL]
        for lane in range(len(columns)):
            limits[lane], lane_groups[lane] = radius(lists, columns[lane]), groups[columns[lane]]
        for first in range(0, len(targets), BLOCK_ROWS):
            if simd.is_set(bench.halt):
                return
            rows = targets[first : first + BLOCK_ROWS]
            if screen.centres.total:
                rows = passed[: sift(screen, rows, columns, limits, bench, passed)]
            if len(rows) == 0:
                continue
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
