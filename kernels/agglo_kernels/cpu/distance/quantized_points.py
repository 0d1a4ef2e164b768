"""16-bit copies in the layout of points, so that the code that adds up distances between members
can add up lower bounds on them instead.

A row is the 16-bit coordinates, four to a float64, then the factor and own term of `Quantized`.
"""

from typing import Any

import numpy as np

from agglo_kernels.algorithms.state import QUANTIZED, Points
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.metrics import INT16_PRODUCT, fold_rows, tile
from agglo_kernels.cpu.distance.quantized import Quantized, unmerged
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.simd import PANEL, element, load, store
from agglo_kernels.events import Steps
from agglo_kernels.metrics import EUCLIDEAN
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import routine


def quantized_points(
    executor: Executor, points: Points, quantized: Quantized | None = None
) -> Steps[Points]:
    """For a metric that has products. `quantized` may hold the copies already."""
    if quantized is None:
        quantized = Quantized.blank(points)
        yield from quantized.refresh(executor, unmerged(points))
    words = -(-len(quantized.origin) // 4)
    rows = np.empty((points.total, words + 2))
    rows.view(np.int64)[:, :words] = quantized.values.view(np.int64)[:, :words]
    rows[:, -2], rows[:, -1] = quantized.factor, quantized.own
    unit = 1 / quantized.scale if quantized.rooted else quantized.scale**-2
    return Points(rows, points.total, points.metric, unit, layout=QUANTIZED)


@routine
def any_tile(points: Points, rows: Array, columns: Array, panel: Array, out: Array) -> Any:
    """`metrics.tile`, or for quantized points lower bounds on it."""
    if points.layout != QUANTIZED:
        return tile(points, rows, columns, panel, out)
    values, width = points.values, points.values.shape[1]
    fold_rows(INT16_PRODUCT, values, width - 2, rows, panel, out)
    factors, owns = load(panel, (width - 2) * PANEL, PANEL), load(panel, (width - 1) * PANEL, PANEL)
    for r in range(len(rows)):
        end, product = (rows[r] + 1) * width, simd.sum_of_halves(load(out, r * PANEL, PANEL))
        factor, own = factors * -element(values, end - 2), owns + element(values, end - 1)
        top = simd.greater(simd.fma(product, factor, own), 0.0)
        top = simd.float32_root(top) if points.metric == EUCLIDEAN else top
        store(out, r * PANEL, top * points.parameter)
    return None
