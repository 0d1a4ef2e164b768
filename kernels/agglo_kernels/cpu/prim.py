"""Single linkage on a small matrix: grow one spanning tree, always by the nearest row outside."""

from collections.abc import Callable

import numpy as np

from agglo_kernels.cpu import simd
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.simd import SHORT, if_less, lesser, load, store
from agglo_kernels.events import Found, Loop, Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import lean_kernel

_GAP, _SOURCE, _ROW, _FOUND = range(4)


def spanning_tree(executor: Executor, count: int, fill: Callable[[Array], Steps[None]]) -> Loop:
    """`fill` writes the distances into a matrix."""
    table, ends = np.empty((count + 4, count + -count % SHORT)), np.empty((2, count - 1), np.int64)
    yield from fill(table)
    yield from executor.call(_grow, table, table[count:], ends)
    yield Found(ends[0], ends[1], table[-1, : count - 1], 0.0)


@lean_kernel
def _grow(scores: Array, outside: Array, ends: Array) -> None:
    """A gap is NaN for a row in the tree, and so is never less."""
    width, row = scores.shape[1], 0
    for other in range(width):
        outside[_GAP, other] = np.inf if other <= ends.shape[1] else np.nan
        outside[_ROW, other] = other
    for step in range(ends.shape[1]):
        outside[_GAP, row] = np.nan
        least, where = simd.splat(np.inf, SHORT), simd.splat(-1.0, SHORT)
        for at in range(0, width, SHORT):
            score, gap = load(scores, row * width + at, SHORT), load(outside, at, SHORT)
            source = if_less(score, gap, row, load(outside, _SOURCE * width + at, SHORT))
            gap = lesser(score, gap)
            store(outside, at, gap)
            store(outside, _SOURCE * width + at, source)
            where = if_less(gap, least, load(outside, _ROW * width + at, SHORT), where)
            least = lesser(gap, least)
        outside[_FOUND, step] = simd.lane_min(least)
        row = int(simd.lane_max(simd.if_equal(least, outside[_FOUND, step], where, -1.0)))
        ends[0, step], ends[1, step] = outside[_SOURCE, row], row
