"""Sketches dressed as points, so that a scan of members can add up lower bounds in their place.

A row is a sketch's coordinates, four to a float64, and then its factor and its own term.
"""

from typing import Any

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.metrics import ROUGH_EUCLIDEAN, ROUGH_SQUARES, fold_rows, tile
from agglo_kernels.cpu.simd import PANEL, element, load, store
from agglo_kernels.cpu.sketch import Sketch
from agglo_kernels.cpu.tasks import Crew
from agglo_kernels.events import Steps
from agglo_kernels.jit import routine
from agglo_kernels.state import SINGLE, Clusters, Points


def roughened(crew: Crew, points: Points) -> Steps[Points]:
    """Of squared or Euclidean points."""
    sketch, mass = Sketch.blank(points), np.ones(points.total)
    alone = Clusters.of_points(np, SINGLE, points, mass, False, points.values[:0])
    yield from sketch.refresh(crew, alone)
    words = -(-len(sketch.origin) // 4)
    rows = np.empty((points.total, words + 2))
    rows.view(np.int64)[:, :words] = sketch.values.view(np.int64)[:, :words]
    rows[:, -2], rows[:, -1] = sketch.factor, sketch.own
    if sketch.rooted:
        return Points(rows, points.total, ROUGH_EUCLIDEAN, 1 / sketch.scale)
    return Points(rows, points.total, ROUGH_SQUARES, sketch.scale**-2)


@routine
def any_tile(points: Points, rows: Array, columns: Array, panel: Array, out: Array) -> Any:
    """`metrics.tile`, or for rough points lower bounds on it."""
    if points.metric > ROUGH_EUCLIDEAN:
        return tile(points, rows, columns, panel, out)
    values, width = points.values, points.values.shape[1]
    fold_rows(ROUGH_SQUARES, values, width - 2, rows, panel, out)
    factors, owns = load(panel, (width - 2) * PANEL, PANEL), load(panel, (width - 1) * PANEL, PANEL)
    for r in range(len(rows)):
        end, product = (rows[r] + 1) * width, simd.sum_of_halves(load(out, r * PANEL, PANEL))
        factor, own = factors * -element(values, end - 2), owns + element(values, end - 1)
        top = simd.greater(simd.fma(product, factor, own), 0.0)
        top = simd.rough_root(top) if points.metric == ROUGH_EUCLIDEAN else top
        store(out, r * PANEL, top * points.parameter)
    return None
