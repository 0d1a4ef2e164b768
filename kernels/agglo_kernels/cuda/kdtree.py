"""Neighbour search in few dimensions, on a k-d tree that the order of the slots implies."""

import cupy

from agglo_kernels.algorithms.state import Query
from agglo_kernels.cuda.arrays import scatter
from agglo_kernels.cuda.launch import WorkMeter, launch
from agglo_kernels.cuda.source import LEAF
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array

QUERIES = 1 << 18
_NO_TARGET = -2
_SORT_COST = 1 << 12  # for each row, in the units of launch.SLICE
_QUERY_COST = 1 << 16


def _levels(rows: int) -> int:
    """How many times the rows are halved."""
    return ((rows - 1) // LEAF).bit_length()


def tree_order(meter: WorkMeter, values: Array) -> Steps[Array]:
    rows, columns = values.shape
    order, ranks = cupy.arange(rows), cupy.empty((columns, rows), "int64")
    for axis in range(columns):
        launch("copy_column", rows, values, axis, column := cupy.empty(rows))
        scatter(ranks[axis], column.argsort(), order)
    keys = cupy.empty(rows, "int64")
    for level in range(_levels(rows), 0, -1):
        launch("split_keys", rows, values, ranks, order, (LEAF << level).bit_length() - 1, keys)
        order = order[keys.argsort()]
        meter.done, meter.total = 0, rows
        yield from meter.spend(rows * _SORT_COST)
    return order


def tree_search(meter: WorkMeter, query: Query, cuts: Array) -> Steps[None]:
    """Merges move the centres but not their slots, so only the boxes are made anew."""
    clusters, lists, queries, targets, groups = query
    rows, columns = clusters.centre.shape
    levels, target_groups = _levels(rows), cupy.full(rows, _NO_TARGET, "int32")
    launch("mark_targets", len(targets), targets, len(targets), groups, target_groups)
    nodes = 2 << levels
    boxes = cupy.empty((nodes, 2 * columns + 1)), cupy.empty(nodes, "int32"), target_groups
    for level in range(levels, -1, -1):
        launch("fit_boxes", 1 << level, clusters, boxes, 1 << level)
    for first in range(0, len(queries), QUERIES):
        some = queries[first : first + QUERIES]
        launch("descend", len(some), clusters, boxes, lists, some, len(some), groups, cuts[first:])
        meter.done, meter.total = first, len(queries)
        yield from meter.spend(len(some) * _QUERY_COST)
