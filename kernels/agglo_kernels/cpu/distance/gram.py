"""Distances between wide rows from their Gram matrix, at one operation for each coordinate.

|a - b|^2 = |a|^2 + |b|^2 - 2 a . b, with rows measured from a typical one. The sums are off by
under 1e-13 of the two squared lengths, so a pair much closer than those is computed again from its
differences. The columns go in fixed blocks, so no result depends on how the work is shared out.
"""

from typing import NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Points
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.metrics import squared_distance
from agglo_kernels.cpu.executor import Executor, aligned
from agglo_kernels.cpu.simd import PANEL, SHORT, element, fma, load, load_first, store
from agglo_kernels.events import Steps
from agglo_kernels.metrics import EUCLIDEAN
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel
from agglo_kernels.runtime.threads import thread_count

# _STRIP rows by a panel fill the registers, and _WIDTH points by _DEPTH columns the L2 cache.
_STRIP, _DEPTH, _WIDTH, _TALLEST = 6, 192, 384, 768
_CLOSE = 1e-3


class _Side(NamedTuple):
    slots: Array
    norms: Array
    first: int


def fill_by_products(
    executor: Executor, points: Points, rows: Array, columns: Array, out: Array
) -> Steps[None]:
    """As `matrices.fill_distances`. If `rows` is `columns`, each pair is computed once."""
    values, square = points.values, rows is columns
    origin = np.sort(values[:: len(values) // 9 + 1], axis=0)
    origin, norms = origin[len(origin) // 2].copy(), []
    for slots in (rows, columns)[square:]:
        norms.append(np.zeros(len(slots) + PANEL))
        cost = 0.3 * len(slots) * len(origin)
        yield from executor.map(_norms, len(slots), cost, values, origin, slots, norms[-1])
    pairs = len(rows) * len(columns) // (1 + square)
    height = min(max(pairs // (_WIDTH * 8 * thread_count()) // 96, 1) * 96, _TALLEST)
    corners = [
        (top, left)
        for left in range(0, len(columns), _WIDTH)
        for top in range(left * square, len(rows), height)
    ]

    def work(first: int, last: int) -> None:
        shapes = (height, _WIDTH), (_STRIP, _DEPTH), (_WIDTH, _DEPTH)
        workspace = tuple(aligned(*shape, make=np.empty) for shape in shapes)
        for top, left in corners[first:last]:
            down = _Side(rows[top : top + height], norms[0][top:], top)
            across = _Side(columns[left : left + _WIDTH], norms[-1][left:], left)
            _multiply(values, origin, down, across, square, workspace, executor.halt)
            _finish(points, down, across, square, workspace[0], out, executor.halt)

    yield from executor.run(_multiply, work, len(corners), 0.02 * pairs * len(origin))


@lean_kernel
def _norms(values: Array, origin: Array, slots: Array, out: Array, first: int, last: int) -> None:
    d = len(origin)
    for i in range(first, last):
        total = simd.splat(0.0, SHORT)
        for k in range(0, d, SHORT):
            x = load_first(values, slots[i] * d + k, d - k) - load_first(origin, k, d - k)
            total = fma(x, x, total)
        out[i] = simd.lane_sum(total)


@inline
def _take_strip(
    values: Array, origin: Array, slots: Array, top: int, first: int, strip: Array
) -> None:
    d, last = len(origin), len(slots) - 1
    for r in range(_STRIP):
        at, ahead = slots[min(top + r, last)] * d, slots[min(top + r + _STRIP, last)] * d
        for k in range(first, min(first + _DEPTH, d), SHORT):
            x = load_first(values, at + k, d - k) - load_first(origin, k, d - k)
            store(strip, r * _DEPTH + k - first, x)
            simd.prefetch(values, ahead + k)
            simd.prefetch(values, ahead + k + 8)


@inline
def _add_products(strip: Array, panels: Array, left: int, depth: int, sums: Array, at: int) -> None:
    t0 = t1 = t2 = t3 = t4 = t5 = simd.splat(0.0, PANEL)
    for r in range(_STRIP):
        for lane in range(0, PANEL, 8):
            simd.prefetch(sums, at + r * _WIDTH + lane)
    for k in range(depth):
        lanes = load(panels, left * _DEPTH + k * PANEL, PANEL)
        t0 = fma(lanes, element(strip, k), t0)
        t1 = fma(lanes, element(strip, _DEPTH + k), t1)
        t2 = fma(lanes, element(strip, 2 * _DEPTH + k), t2)
        t3 = fma(lanes, element(strip, 3 * _DEPTH + k), t3)
        t4 = fma(lanes, element(strip, 4 * _DEPTH + k), t4)
        t5 = fma(lanes, element(strip, 5 * _DEPTH + k), t5)
    for total in (t0, t1, t2, t3, t4, t5):
        store(sums, at, load(sums, at, PANEL) + total)
        at += _WIDTH


@lean_kernel
def _multiply(
    values: Array,
    origin: Array,
    down: _Side,
    across: _Side,
    square: bool,
    workspace: tuple[Array, ...],
    halt: Array,
) -> None:
    (sums, strip, panels), d, width = workspace, len(origin), len(across.slots)
    for at in range(0, sums.size, PANEL):
        store(sums, at, simd.splat(0.0, PANEL))
    for first in range(0, d, _DEPTH):
        if simd.is_set(halt):
            return
        depth = min(_DEPTH, d - first)
        for c in range(width + -width % PANEL):  # transposed, so that each point takes a lane
            source, lane = across.slots[min(c, width - 1)] * d + first, c % PANEL
            ahead = across.slots[min(c + 2, width - 1)] * d + first
            for k in range(0, depth, 8):
                simd.prefetch(values, ahead + k)
            for k in range(depth):
                x = element(values, source + k) - element(origin, first + k)
                store(panels, (c - lane) * _DEPTH + k * PANEL + lane, x)
        for top in range(0, len(down.slots), _STRIP):
            _take_strip(values, origin, down.slots, top, first, strip)
            end = min(width, down.first + top + _STRIP - across.first) if square else width
            for left in range(0, end, PANEL):
                _add_products(strip, panels, left, depth, sums, top * _WIDTH + left)


@lean_kernel
def _finish(
    points: Points, down: _Side, across: _Side, square: bool, sums: Array, out: Array, halt: Array
) -> None:
    for r in range(len(down.slots)):
        if simd.is_set(halt):
            return
        row, width = down.first + r, len(across.slots)
        end = min(width, row + 1 - across.first) if square else width
        for left in range(0, end, PANEL):
            at, lengths = r * _WIDTH + left, load(across.norms, left, PANEL) + down.norms[r]
            store(sums, at, fma(load(sums, at, PANEL), -2.0, lengths))
            close = ~simd.not_above(lengths * _CLOSE, load(sums, at, PANEL))
            close &= (1 << min(end - left, PANEL)) - 1
            while close:
                c = left + simd.lowest_bit(close)
                sums[r, c] = squared_distance(points.values, down.slots[r], across.slots[c])
                close &= close - 1
            if points.metric == EUCLIDEAN:
                store(sums, at, simd.root(load(sums, at, PANEL)))
        for c in range(end):
            store(out, row * out.shape[1] + across.first + c, element(sums, r * _WIDTH + c))
    for c in range(len(across.slots) if square else 0):
        column = across.first + c
        for r in range(max(column - down.first, 0), len(down.slots)):
            store(out, column * out.shape[1] + down.first + r, element(sums, r * _WIDTH + c))
