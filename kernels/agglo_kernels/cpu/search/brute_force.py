"""Neighbour search by the scores between every query and every target, or bounds on them."""

import numpy as np

from agglo_kernels.algorithms.state import Clusters, Neighbours, Points
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.quantized_points import quantized_points
from agglo_kernels.cpu.distance.scores import BLOCK_ROWS, Workspace, block, pair_cost
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.search import kdtree
from agglo_kernels.cpu.search.centre_filter import NO_FILTER, CentreFilter, filter_rows
from agglo_kernels.cpu.search.lists import insert, radius
from agglo_kernels.cpu.search.schedule import Pairs
from agglo_kernels.cpu.simd import PANEL, load
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import lean_kernel


def scan_all(
    executor: Executor,
    clusters: Clusters,
    lists: Neighbours,
    pairs: Pairs,
    groups: Array,
    quantized: Points | None = None,
    centre_filter: CentreFilter | None = None,
) -> Steps[None]:
    """Exact, unless given `quantized` points to stand in for the members."""
    sieve = centre_filter or NO_FILTER
    if centre_filter is not None:
        tree = yield from kdtree.build(executor, sieve.centres.values, pairs.queries)
        pairs = pairs._replace(queries=tree.slots)  # nearby queries rule out the same targets
        if quantized is not None:  # centres and members share a panel, so they must be equally wide
            sieve = sieve._replace(centres=(yield from quantized_points(executor, sieve.centres)))
    if not pairs.mutual and clusters.by_members:
        size_class = np.minimum(clusters.size[pairs.queries], 5)  # equal small ones share a panel
        pairs = pairs._replace(queries=pairs.queries[np.argsort(-size_class, kind="stable")])
    if quantized is not None:
        clusters = clusters._replace(points=quantized)

    def scan(queries: Array, targets: Array, mutual: bool) -> None:
        workspace = Workspace.for_points(clusters.points, executor)
        lanes = np.zeros(PANEL), np.zeros(PANEL, np.int32), np.empty(BLOCK_ROWS, np.int64)
        _scan(clusters, sieve, lists, queries, targets, groups, mutual, workspace, *lanes)

    pairs.clear(lists, exact=quantized is None)
    cost = pair_cost(clusters, pairs.targets, pairs.queries)
    yield from pairs.scan(executor, _scan, scan, PANEL, cost, fixed=clusters.by_members)


@lean_kernel
def _scan(
    clusters: Clusters,
    centre_filter: CentreFilter,
    lists: Neighbours,
    queries: Array,
    targets: Array,
    groups: Array,
    mutual: bool,
    workspace: Workspace,
    limits: Array,
    lane_groups: Array,
    passed: Array,
) -> None:
    for at in range(0, len(queries), PANEL):
        columns = queries[at : at + PANEL]
        for lane in range(len(columns)):
            limits[lane], lane_groups[lane] = radius(lists, columns[lane]), groups[columns[lane]]
        for first in range(0, len(targets), BLOCK_ROWS):
            if simd.is_set(workspace.halt):
                return
            rows = targets[first : first + BLOCK_ROWS]
            if centre_filter.centres.total:
                kept = filter_rows(centre_filter, rows, columns, limits, workspace, passed)
                rows = passed[:kept]
            if len(rows) == 0:
                continue
            block(clusters, rows, columns, first > 0 and not centre_filter.centres.total, workspace)
            for r in range(len(rows)):
                row = rows[r]
                limit = simd.greater(load(limits, 0, PANEL), radius(lists, row) if mutual else -1.0)
                near = simd.not_above(load(workspace.out, r * PANEL, PANEL), limit)
                near &= simd.differing(load(lane_groups, 0, PANEL), groups[row])
                near &= (1 << len(columns)) - 1
                while near:
                    lane = simd.lowest_bit(near)
                    near &= near - 1
                    insert(lists, columns[lane], row, workspace.out[r, lane])
                    limits[lane] = radius(lists, columns[lane])
                    if mutual:
                        insert(lists, row, columns[lane], workspace.out[r, lane])
