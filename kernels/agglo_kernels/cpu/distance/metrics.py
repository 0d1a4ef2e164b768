"""Exact distances between plain points: one pair at a time, or many rows against a panel."""

from typing import Any

from agglo_kernels.algorithms.state import Points, condensed_start
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.simd import PANEL, SHORT, absolute, element, fma, greater, load, store
from agglo_kernels.metrics import (
    CANBERRA,
    CHEBYSHEV,
    CITYBLOCK,
    EUCLIDEAN,
    GOWER,
    HAMMING,
    PRECOMPUTED,
    SQEUCLIDEAN,
)
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, routine

TILE_ROWS = 64
INT16_PRODUCT = -1
"""In place of a metric: each float64 holds four int16, and the result is their dot product."""
DIFFERING_BITS = -2
"""Likewise: each float64 holds 64 bits, and the result is an int64 count of those that differ."""
TINY = 5e-324
_condensed_start = inline(condensed_start)


@inline
def fold(metric: int, total: Any, x: Any, y: Any) -> Any:
    """Add one coordinate of two points to their running distance. Each metric has a branch.

    `total` is a vector, and so is x or y. Padding has x = y = 0, and must add nothing.
    """
    if metric in (EUCLIDEAN, SQEUCLIDEAN):
        return fma(x - y, x - y, total)
    if metric == CITYBLOCK:
        return total + absolute(x - y)
    if metric == CHEBYSHEV:
        return greater(total, absolute(x - y))
    if metric == CANBERRA:
        return total + absolute(x - y) / greater(absolute(x) + absolute(y), TINY)
    if metric == GOWER:
        return total + simd.lesser(absolute(x - y), 1.0)
    if metric == HAMMING:
        return simd.if_equal(x - y, 0.0, total, total + 1.0)
    raise NotImplementedError("this metric has no branch in cpu/distance/metrics.py")


@inline
def row_start(points: Points, row: int) -> int:
    """Where the stored distance from this row to a later row 0 would be."""
    n = points.total
    return row * n if len(points.values) == n else _condensed_start(n, row)


@inline
def from_stored(points: Points, value: Any) -> Any:
    scaled = greater(value, 0.0) * points.parameter
    return scaled * scaled if points.squared else scaled


@routine
def _stored_tile(points: Points, rows: Array, columns: Array, starts: Array, out: Array) -> None:
    # Nearly every load misses the cache, so all are asked for before any is waited for.
    for first in range(0, len(rows), 16):
        for r in range(first, min(first + 16, len(rows))):
            row, start = rows[r], row_start(points, rows[r])
            for c in range(len(columns)):
                column, column_start = element(columns, c), int(element(starts, c))
                simd.prefetch(points.values, start + column if row < column else column_start + row)
        for r in range(first, min(first + 16, len(rows))):
            row, start, into = rows[r], row_start(points, rows[r]), out[r]
            for c in range(len(columns)):
                column, column_start = element(columns, c), int(element(starts, c))
                place = start + column if row < column else column_start + row
                into[c] = element(points.values, place) if row != column else 0.0
    for r in range(len(rows)):
        store(out, r * PANEL, from_stored(points, load(out, r * PANEL, PANEL)))


@inline
def _fold_pair(metric: int, values: Array, a: int, b: int) -> Any:
    d = values.shape[1]
    total = simd.splat(0.0, SHORT)
    for k in range(0, d, SHORT):
        x, y = simd.load_first(values, a * d + k, d - k), simd.load_first(values, b * d + k, d - k)
        total = fold(metric, total, x, y)
    return total


@routine
def _other_distance(points: Points, a: int, b: int) -> Any:
    folded = _fold_pair(points.metric, points.values, a, b)
    return simd.lane_max(folded) if points.metric == CHEBYSHEV else simd.lane_sum(folded)


@inline
def squared_distance(values: Array, a: int, b: int) -> Any:
    return simd.lane_sum(_fold_pair(EUCLIDEAN, values, a, b))


@inline
def distance(points: Points, a: int, b: int) -> Any:
    if points.metric in (EUCLIDEAN, SQEUCLIDEAN):
        squared = squared_distance(points.values, a, b)
        return simd.root(squared) if points.metric == EUCLIDEAN else squared
    if points.metric != PRECOMPUTED:
        return _other_distance(points, a, b)
    return from_stored(points, element(points.values, row_start(points, min(a, b)) + max(a, b)))


@routine
def pack(points: Points, columns: Array, panel: Array) -> None:
    """Transpose up to PANEL points, so that each takes a lane; spare lanes repeat the last."""
    for lane in range(PANEL):
        column = columns[min(lane, len(columns) - 1)]
        if points.metric == PRECOMPUTED:
            panel[0, lane] = row_start(points, column)
        else:
            for k in range(points.values.shape[1]):
                panel[k, lane] = points.values[column, k]


@inline
def _fold_lanes(metric: int, total: Any, lanes: Any, value: float) -> Any:
    if metric == INT16_PRODUCT:
        return simd.dot_pairs(lanes, value, total)
    if metric == DIFFERING_BITS:
        return simd.count_differing(lanes, value, total)
    return fold(metric, total, lanes, value)


@inline
def fold_rows(metric: int, values: Array, used: int, rows: Array, panel: Array, out: Array) -> None:
    d, last = values.shape[1], len(rows) - 1
    for r in range(0, len(rows), 4):  # four rows share each load of the panel
        at0, at1 = rows[r] * d, rows[min(r + 1, last)] * d
        at2, at3 = rows[min(r + 2, last)] * d, rows[min(r + 3, last)] * d
        t0 = t1 = t2 = t3 = simd.splat(0.0, PANEL)
        for k in range(used):
            lanes = load(panel, k * PANEL, PANEL)
            t0 = _fold_lanes(metric, t0, lanes, element(values, at0 + k))
            t1 = _fold_lanes(metric, t1, lanes, element(values, at1 + k))
            t2 = _fold_lanes(metric, t2, lanes, element(values, at2 + k))
            t3 = _fold_lanes(metric, t3, lanes, element(values, at3 + k))
        store(out, r * PANEL, t0)
        store(out, (r + 1) * PANEL, t1)
        store(out, (r + 2) * PANEL, t2)
        store(out, (r + 3) * PANEL, t3)


@routine
def tile(points: Points, rows: Array, columns: Array, panel: Array, out: Array) -> None:
    """out[r, c] = distance(rows[r], columns[c]), given the columns packed in the panel.

    `out` has PANEL columns, and room for the rows rounded up to a multiple of 4.
    """
    values, metric, d = points.values, points.metric, points.values.shape[1]
    if metric == PRECOMPUTED:
        _stored_tile(points, rows, columns, panel, out)
    elif metric in (EUCLIDEAN, SQEUCLIDEAN):  # with a constant, the inner loop has no branch
        fold_rows(EUCLIDEAN, values, d, rows, panel, out)
    elif metric == CITYBLOCK:
        fold_rows(CITYBLOCK, values, d, rows, panel, out)
    elif metric == CHEBYSHEV:
        fold_rows(CHEBYSHEV, values, d, rows, panel, out)
    elif metric not in (INT16_PRODUCT, DIFFERING_BITS):
        fold_rows(metric, values, d, rows, panel, out)
    if metric == EUCLIDEAN:
        for r in range(len(rows)):
            store(out, r * PANEL, simd.root(load(out, r * PANEL, PANEL)))
