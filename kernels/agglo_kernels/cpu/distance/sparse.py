"""Distances between sparse rows, in time that follows their non-zeros.

A distance is the two rows' own terms less what their common columns share. A panel has a row for
each column that its points use, and a row of zeros for all other columns. After its `room` rows
come int32 tables: the count of the columns in use, those columns, and every column's row.
"""

from typing import Any

import numpy as np

from agglo_kernels.algorithms.state import Clusters, SparsePoints
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.bits import from_counts
from agglo_kernels.cpu.merging import next_members, span
from agglo_kernels.cpu.simd import PANEL, absolute, element, load, store
from agglo_kernels.linkages import COMPLETE
from agglo_kernels.metrics import EUCLIDEAN, SQEUCLIDEAN
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, inline, routine

_CLOSE = 1e-3
"""A distance below this share of the own terms has lost digits, so differences decide it."""


@inline
def _empty(points: SparsePoints, panel: Array) -> None:
    tables, used = panel.view(np.int32), 2 * PANEL * points.room
    for i in range(1, element(tables, used) + 1):
        store(tables, used + points.room + element(tables, used + i), np.int32(0))
    store(tables, used, np.int32(0))


@routine
def _add(points: SparsePoints, point: int, share: float, lane: int, panel: Array) -> bool:
    """Add this share of a point to a lane, unless the panel may lack the room."""
    tables, used = panel.view(np.int32), 2 * PANEL * points.room
    row_of, count = used + points.room, as_int64(element(tables, used))
    if count + points.stops[point] - points.starts[point] >= points.room:
        return False
    for entry in range(points.starts[point], points.stops[point]):
        column = element(points.columns, entry)
        row = as_int64(element(tables, row_of + column))
        if row == 0:
            row = count = count + 1
            store(tables, row_of + column, np.int32(row))
            store(tables, used + row, column)
            store(panel, row * PANEL, simd.splat(0.0, PANEL))
        at = row * PANEL + lane
        store(panel, at, element(panel, at) + share * element(points.data, entry))
    store(tables, used, np.int32(count))
    return True


@routine
def pack(points: SparsePoints, columns: Array, panel: Array) -> None:
    """Spare lanes are all zeros."""
    _empty(points, panel)
    for lane in range(len(columns)):
        _add(points, columns[lane], 1.0, lane, panel)


@inline
def _add_shared(
    squares: bool, points: SparsePoints, entry: int, panel: Array, tables: Array, total: Any
) -> Any:
    row_of = (2 * PANEL + 1) * points.room
    at = as_int64(element(tables, row_of + element(points.columns, entry))) * PANEL
    x, y = load(panel, at, PANEL), element(points.data, entry)
    if squares:
        return simd.fma(x, y, total)
    return total + ((absolute(x) + absolute(y)) - absolute(x - y))


@inline
def _fold_shared(
    squares: bool, points: SparsePoints, rows: Array, panel: Array, out: Array
) -> None:
    """Two rows at a time, since each sum has to wait for its last step."""
    last, tables = len(rows) - 1, panel.view(np.int32)
    for r in range(0, len(rows), 2):
        for ahead in rows[r + 2 : r + 4]:
            for entry in range(points.starts[ahead], points.stops[ahead], 16):
                simd.prefetch(points.columns, entry)
                simd.prefetch(points.data, entry)
                simd.prefetch(points.data, entry + 8)
        a, b = element(rows, r), element(rows, min(r + 1, last))
        at_a, at_b = element(points.starts, a), element(points.starts, b)
        both = min(element(points.stops, a) - at_a, element(points.stops, b) - at_b)
        of_a = of_b = simd.splat(0.0, PANEL)
        for i in range(both):
            of_a = _add_shared(squares, points, at_a + i, panel, tables, of_a)
            of_b = _add_shared(squares, points, at_b + i, panel, tables, of_b)
        for entry in range(at_a + both, element(points.stops, a)):
            of_a = _add_shared(squares, points, entry, panel, tables, of_a)
        for entry in range(at_b + both, element(points.stops, b)):
            of_b = _add_shared(squares, points, entry, panel, tables, of_b)
        store(out, r * PANEL, of_a + of_a if squares else of_a)
        store(out, (r + 1) * PANEL, of_b + of_b if squares else of_b)


@routine
def _shared(points: SparsePoints, rows: Array, panel: Array, out: Array) -> None:
    """What each row shares with each lane."""
    if points.metric in (EUCLIDEAN, SQEUCLIDEAN):
        _fold_shared(True, points, rows, panel, out)
    else:
        _fold_shared(False, points, rows, panel, out)


@inline
def _finish(metric: int, apart: Any, own: Any) -> Any:
    return simd.root(apart) if metric == EUCLIDEAN else from_counts(metric, apart, own)


@routine
def _by_differences(points: SparsePoints, a: int, b: int) -> float:
    i, j, total = points.starts[a], points.starts[b], 0.0
    end_a, end_b = points.stops[a], points.stops[b]
    squares, last = points.metric in (EUCLIDEAN, SQEUCLIDEAN), len(points.data) - 1
    while i < end_a or j < end_b:
        at_a, at_b = min(i, last), min(j, last)
        column_a = as_int64(element(points.columns, at_a)) + (i == end_a) * (1 << 32)
        column_b = as_int64(element(points.columns, at_b)) + (j == end_b) * (1 << 32)
        in_a, in_b = column_a <= column_b, column_b <= column_a
        apart = element(points.data, at_a) * in_a - element(points.data, at_b) * in_b
        total += apart * apart if squares else abs(apart)
        i, j = i + in_a, j + in_b
    return total


@routine
def tile(points: SparsePoints, rows: Array, columns: Array, panel: Array, out: Array) -> None:
    for lane in range(PANEL):
        out[0, lane] = points.own[columns[lane]] if lane < len(columns) else 1.0
    own_of_lanes = load(out, 0, PANEL)
    _shared(points, rows, panel, out)
    for r in range(len(rows)):
        row, shared = rows[r], load(out, r * PANEL, PANEL)
        own = own_of_lanes + element(points.own, row)
        store(out, r * PANEL, own - shared)
        close = ~simd.not_above(own * _CLOSE, own - shared) & (1 << len(columns)) - 1
        while close:
            lane = simd.lowest_bit(close)
            out[r, lane] = _by_differences(points, row, columns[lane])
            close &= close - 1
        store(out, r * PANEL, _finish(points.metric, load(out, r * PANEL, PANEL), own))


@routine
def distance(points: SparsePoints, a: int, b: int) -> Any:
    return _finish(points.metric, _by_differences(points, a, b), points.own[a] + points.own[b])


@routine
def _mean_own(points: SparsePoints, clusters: Clusters, slot: int) -> float:
    total = 0.0
    for point in clusters.members[span(clusters, slot)]:
        total += clusters.share[point] * points.own[point]
    return total


@routine
def _add_products(points: SparsePoints, clusters: Clusters, rows: Array, workspace: Any) -> None:
    """Add the rows' products with the panel to `workspace.out`."""
    place = taken = row = folded = as_int64(0)
    while place < len(rows) and not simd.is_set(workspace.halt):
        filled, place, taken = next_members(clusters, rows, place, taken, workspace.row_points)
        _shared(points, workspace.row_points[:filled], workspace.panel, workspace.tile)
        for r in range(filled):
            shared, share = (
                load(workspace.tile, r * PANEL, PANEL),
                clusters.share[workspace.row_points[r]],
            )
            store(
                workspace.out,
                row * PANEL,
                simd.fma(shared, share, load(workspace.out, row * PANEL, PANEL)),
            )
            folded += 1
            if folded == clusters.size[rows[row]]:
                row, folded = row + 1, 0


@routine
def mean_squares(
    points: SparsePoints,
    clusters: Clusters,
    rows: Array,
    columns: Array,
    packed: bool,
    workspace: Any,
) -> bool:
    """The mean squared distances between members, into `workspace.out`, which starts as zeros.

    Products are linear, so a lane holds the sum of a whole cluster. False for other scores.
    """
    if points.metric != SQEUCLIDEAN or clusters.method == COMPLETE:
        return False
    out, owns = workspace.out, workspace.lanes[0]
    if not (packed and workspace.holds_sums[0]):
        _empty(points, workspace.panel)
        workspace.holds_sums[0] = True
        for lane in range(len(columns)):
            for point in clusters.members[span(clusters, columns[lane])]:
                while not _add(points, point, clusters.share[point], lane, workspace.panel):
                    _add_products(points, clusters, rows, workspace)
                    _empty(points, workspace.panel)
                    workspace.holds_sums[0] = False
    for lane in range(len(columns)):
        owns[lane] = _mean_own(points, clusters, columns[lane])
    _add_products(points, clusters, rows, workspace)
    for r in range(len(rows)):
        own = load(owns, 0, PANEL) + _mean_own(points, clusters, rows[r])
        apart = own - load(out, r * PANEL, PANEL)
        store(out, r * PANEL, apart)
        close = ~simd.not_above(own * _CLOSE, apart) & (1 << len(columns)) - 1
        while close:
            lane, total = simd.lowest_bit(close), 0.0
            for a in clusters.members[span(clusters, rows[r])]:
                if simd.is_set(workspace.halt):
                    return True
                for b in clusters.members[span(clusters, columns[lane])]:
                    total += clusters.share[a] * clusters.share[b] * _by_differences(points, a, b)
            out[r, lane], close = total, close & close - 1
    return True
