"""Distances between rows of bits, from exact counts."""

from typing import Any

from agglo_kernels.algorithms.state import Points
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.metrics import DIFFERING_BITS, fold_rows
from agglo_kernels.cpu.simd import PANEL, SHORT, element, load, load_first
from agglo_kernels.metrics import DICE, JACCARD
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, routine


@inline
def from_counts(metric: int, differing: Any, ones: Any) -> Any:
    """`ones` is the count of both rows together. Hamming's distance is the count that differ."""
    if metric == JACCARD:
        return differing / simd.greater((ones + differing) * 0.5, 1.0)
    return differing / ones if metric == DICE else differing


@routine
def tile(points: Points, rows: Array, columns: Array, panel: Array, out: Array) -> None:
    words = points.values.shape[1] - 1
    fold_rows(DIFFERING_BITS, points.values, words, rows, panel, out)
    for r in range(len(rows)):
        ones = load(panel, words * PANEL, PANEL) + points.values[rows[r], words]
        differing = simd.from_int64(load(out, r * PANEL, PANEL))
        simd.store(out, r * PANEL, from_counts(points.metric, differing, ones))


@routine
def distance(points: Points, a: int, b: int) -> Any:
    values, words, total = points.values, points.values.shape[1] - 1, simd.splat(0.0, SHORT)
    at_a, at_b = a * (words + 1), b * (words + 1)
    for k in range(0, words, SHORT):
        x, y = load_first(values, at_a + k, words - k), load_first(values, at_b + k, words - k)
        total = simd.count_differing(x, y, total)
    ones = element(values, at_a + words) + element(values, at_b + words)
    return from_counts(points.metric, simd.lane_sum(simd.from_int64(total)), ones)
