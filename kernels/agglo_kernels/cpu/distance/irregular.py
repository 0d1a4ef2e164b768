"""Distances that take more than one sum over the columns, and all distances of rows with gaps.

A first pass gathers a, b and the count of common columns. Angles and Minkowski's distance then
take a second. Each step is written once, for lanes that hold either points or columns.
"""

from typing import Any

import numpy as np

from agglo_kernels.algorithms.state import GAPS, Points
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.functions import arc, logarithm, power
from agglo_kernels.cpu.distance.metrics import TINY, fold
from agglo_kernels.cpu.simd import PANEL, SHORT, absolute, fma, greater, if_equal, load, load_first
from agglo_kernels.metrics import (
    BRAYCURTIS,
    CHEBYSHEV,
    CORRELATION,
    COSINE,
    DICE,
    EUCLIDEAN,
    HAVERSINE,
    JACCARD,
    JENSENSHANNON,
    MINKOWSKI,
)
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, routine

_ONES = np.ones(SHORT)
_TWO_PASSES = (MINKOWSKI, COSINE, CORRELATION)


@inline
def _divergence(x: Any, y: Any) -> Any:
    """x ln(x / m) + y ln(y / m) for their mean m; by its series where the two terms cancel."""
    inverse = 1.0 / greater(x + y, 1e-300)
    d2 = ((x - y) * inverse) * ((x - y) * inverse)
    series = (x + y) * 0.5 * d2 * fma(fma(fma(d2, 1 / 28, 1 / 15), d2, 1 / 6), d2, 1.0)
    direct = x * logarithm(x * inverse * 2.0) + y * logarithm(y * inverse * 2.0)
    return simd.if_less(d2, 1e-3, series, direct)


@inline
def _first(metric: int, a: Any, b: Any, x: Any, y: Any, present: Any) -> tuple[Any, Any]:
    """Where a column is not present, x = y = 0."""
    if metric in (BRAYCURTIS, DICE):
        return a + absolute(x - y), b + absolute(x + y)
    if metric == JACCARD:
        return a + absolute(x - y), b + greater(x, y)
    if metric == JENSENSHANNON:
        return a + _divergence(x, y), b
    if metric == HAVERSINE:
        return fma(x - y, x - y, a), fma(x + y, x + y, b)
    if metric == CORRELATION:  # measured from one of its own values, a constant row is exactly 0
        return if_equal(present, 0.0, a, greater(x, a)), if_equal(present, 0.0, b, greater(y, b))
    if metric == COSINE:
        return a, b
    return fold(CHEBYSHEV if metric == MINKOWSKI else metric, a, x, y), b


@inline
def _second(metric: int, p: float, sums: Any, a: Any, b: Any, x: Any, y: Any, present: Any) -> Any:
    xy, xx, yy, x_sum, y_sum = sums
    if metric == MINKOWSKI:
        # Dividing by the largest difference keeps every power in range, whatever p is.
        return xy + power(absolute(x - y) / greater(a, TINY), p), xx, yy, x_sum, y_sum
    x, y = (x - a) * present, (y - b) * present
    return fma(x, y, xy), fma(x, x, xx), fma(y, y, yy), x_sum + x, y_sum + y


@inline
def _finish(metric: int, points: Points, a: Any, b: Any, count: Any, sums: Any) -> Any:
    """NaN or infinite where the distance is undefined."""
    xy, xx, yy, x_sum, y_sum = sums
    if metric == HAVERSINE:
        return arc(a, b)
    if metric == JENSENSHANNON:
        return simd.root(a * 0.5)
    if metric in (BRAYCURTIS, DICE):
        return a / b
    if metric in (COSINE, CORRELATION):
        if metric == CORRELATION:
            xy, xx, yy = (
                xy - x_sum * y_sum / count,
                xx - x_sum * x_sum / count,
                yy - y_sum * y_sum / count,
            )
        doubled = 2.0 - 2.0 * xy / (simd.root(xx) * simd.root(yy))  # as between unit rows
        return simd.if_less(doubled, 0.0, 0.0, doubled)
    stretch = points.values.shape[1] / count  # sums are scaled up to all the columns, as R does
    if metric == MINKOWSKI:
        a = a * power(xy * stretch, 1 / points.parameter)
    elif metric == JACCARD:
        a = a / greater(b, 1.0)
    elif metric != CHEBYSHEV:
        a = simd.root(a * stretch) if metric == EUCLIDEAN else a * stretch
    return if_equal(count, 0.0, np.nan, a)


@inline
def _without_gaps(points: Points, x: Any, y: Any, present: Any) -> tuple[Any, Any, Any]:
    if points.layout != GAPS:
        return x, y, present
    apart = x - y
    return (
        if_equal(apart, apart, x, 0.0),
        if_equal(apart, apart, y, 0.0),
        if_equal(apart, apart, present, 0.0),
    )


@inline
def _panel_column(points: Points, row: int, panel: Array, k: int) -> Any:
    y = simd.splat(simd.element(points.values, row * points.values.shape[1] + k), PANEL)
    return _without_gaps(points, load(panel, k * PANEL, PANEL), y, simd.splat(1.0, PANEL))


@inline
def _tile_row(metric: int, points: Points, row: int, panel: Array) -> Any:
    zero = count = simd.splat(0.0, PANEL)
    a = b = zero - (np.inf if metric == CORRELATION else 0.0)
    for k in range(points.values.shape[1]):
        x, y, present = _panel_column(points, row, panel, k)
        (a, b), count = _first(metric, a, b, x, y, present), count + present
    sums = zero, zero, zero, zero, zero
    for k in range(points.values.shape[1] if metric in _TWO_PASSES else 0):
        x, y, present = _panel_column(points, row, panel, k)
        sums = _second(metric, points.parameter, sums, a, b, x, y, present)
    return _finish(metric, points, a, b, count, sums)


@inline
def _tile_rows(metric: int, points: Points, rows: Array, panel: Array, out: Array) -> None:
    for r in range(len(rows)):
        simd.store(out, r * PANEL, _tile_row(metric, points, rows[r], panel))


@routine
def tile(points: Points, rows: Array, columns: Array, panel: Array, out: Array) -> None:
    # With a constant, the inner loop has no branch. That matters where a column costs little.
    if points.metric == BRAYCURTIS:
        _tile_rows(BRAYCURTIS, points, rows, panel, out)
    elif points.metric == EUCLIDEAN:
        _tile_rows(EUCLIDEAN, points, rows, panel, out)
    elif points.metric == CORRELATION:
        _tile_rows(CORRELATION, points, rows, panel, out)
    elif points.metric == HAVERSINE:
        _tile_rows(HAVERSINE, points, rows, panel, out)
    else:
        _tile_rows(points.metric, points, rows, panel, out)


@inline
def _pair_columns(points: Points, one: int, other: int, k: int) -> Any:
    d = points.values.shape[1]
    x, y = (
        load_first(points.values, one * d + k, d - k),
        load_first(points.values, other * d + k, d - k),
    )
    return _without_gaps(points, x, y, load_first(_ONES, 0, d - k))


@inline
def _total(lanes: Any, largest: bool) -> Any:
    return simd.splat(simd.lane_max(lanes) if largest else simd.lane_sum(lanes), SHORT)


@routine
def distance(points: Points, one: int, other: int) -> Any:
    metric, d = points.metric, points.values.shape[1]
    zero = count = simd.splat(0.0, SHORT)
    a = b = zero - (np.inf if metric == CORRELATION else 0.0)
    for k in range(0, d, SHORT):
        x, y, present = _pair_columns(points, one, other, k)
        (a, b), count = _first(metric, a, b, x, y, present), count + present
    largest = metric in (CHEBYSHEV, MINKOWSKI, CORRELATION)
    a, b, sums = _total(a, largest), _total(b, largest), (zero, zero, zero, zero, zero)
    if metric in _TWO_PASSES:
        for k in range(0, d, SHORT):
            x, y, present = _pair_columns(points, one, other, k)
            sums = _second(metric, points.parameter, sums, a, b, x, y, present)
        sums = (
            _total(sums[0], False),
            _total(sums[1], False),
            _total(sums[2], False),
            _total(sums[3], False),
            _total(sums[4], False),
        )
    return simd.lane_max(_finish(metric, points, a, b, _total(count, False), sums))
