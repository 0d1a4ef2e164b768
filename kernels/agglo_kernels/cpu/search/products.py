"""Neighbour search in many dimensions: products of 16-bit copies, fused with the selection."""

from typing import Any

import numpy as np

from agglo_kernels.algorithms.state import Clusters, Neighbours
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.quantized import Quantized
from agglo_kernels.cpu.executor import Executor, aligned
from agglo_kernels.cpu.search.lists import insert, narrow, radius
from agglo_kernels.cpu.search.schedule import Pairs
from agglo_kernels.cpu.simd import dot_pairs, element, load, store
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel

_LANES, _ROWS = 2 * simd.PANEL, 6
_OWN, _FACTOR, _DIVISOR, _LIMIT, _GROUP, _PRODUCTS = range(0, 6 * _LANES, _LANES)
_LEAST = _PRODUCTS + _ROWS * _LANES
_INSERTION = 30.0  # nanoseconds
_ONE_WAY, _MUTUAL, _PREVIEW = range(3)


def bounded_search(
    executor: Executor,
    clusters: Clusters,
    quantized: Quantized,
    lists: Neighbours,
    pairs: Pairs,
    groups: Array,
) -> Steps[None]:
    d, length = len(quantized.origin), lists.other.shape[1]
    pair = 0.15 + 0.006 * d
    # Of m targets, about length * log(m) would enter a list and leave it again.
    previewed = int(length * _INSERTION / pair)

    def call(queries: Array, targets: Array, mode: int) -> None:
        panel = aligned((d + 1) // 2, _LANES, np.int32)
        workspace = aligned(_LEAST // _LANES + length, _LANES, np.float32).ravel()
        slots = queries, targets, groups, np.zeros(_LANES, np.int32)
        _scan(quantized, clusters.divisor, lists, slots, mode, panel, workspace, executor.halt)

    def preview(queries: Array, targets: Array) -> None:
        if length > 2 and min(len(targets), previewed) >= 2 * _ROWS * length:
            call(queries, targets[:: -(-len(targets) // previewed)].copy(), _PREVIEW)

    def scan(queries: Array, targets: Array, mutual: bool) -> None:
        if not pairs.mutual:
            preview(queries, targets)
        call(queries, targets, _MUTUAL if mutual else _ONE_WAY)

    pairs.clear(lists, exact=False)
    if pairs.mutual and pairs.queries is pairs.targets:

        def panels(first: int, last: int) -> None:
            preview(pairs.queries[first * _LANES : last * _LANES], pairs.targets)

        count = len(pairs.queries)
        yield from executor.run(_scan, panels, -(-count // _LANES), count * previewed * pair)
    cost = len(pairs.queries) * len(pairs.targets) * pair
    yield from pairs.scan(executor, _scan, scan, _LANES, cost)
    # A list stopped taking entries at a radius of 0, so which ones it holds depends on the threads.
    for slots in pairs.filled:
        lists.other[slots[lists.bound[:, -1][slots] == 0]] = -1


@inline
def _limit(quantized: Quantized, lists: Neighbours, slot: int) -> Any:
    """The radius in the units of the copies, rounded up so that float32 loses no candidate."""
    scaled = radius(lists, slot) * quantized.scale
    limit = scaled * (scaled if quantized.rooted else quantized.scale) * 1.000001 + 1e-30
    return np.float32(limit if radius(lists, slot) > 0 else -np.inf)


@inline
def _products(pairs: Array, targets: Array, first: int, panel: Array, workspace: Array) -> None:
    width, last = pairs.shape[1], len(targets) - 1
    at0 = element(targets, first) * width
    at1 = element(targets, min(first + 1, last)) * width
    at2 = element(targets, min(first + 2, last)) * width
    at3 = element(targets, min(first + 3, last)) * width
    at4 = element(targets, min(first + 4, last)) * width
    at5 = element(targets, min(first + 5, last)) * width
    t0 = t1 = t2 = t3 = t4 = t5 = simd.splat(np.int32(0), _LANES)
    for k in range(len(panel)):
        lanes = load(panel, k * _LANES, _LANES)
        t0 = dot_pairs(lanes, element(pairs, at0 + k), t0)
        t1 = dot_pairs(lanes, element(pairs, at1 + k), t1)
        t2 = dot_pairs(lanes, element(pairs, at2 + k), t2)
        t3 = dot_pairs(lanes, element(pairs, at3 + k), t3)
        t4 = dot_pairs(lanes, element(pairs, at4 + k), t4)
        t5 = dot_pairs(lanes, element(pairs, at5 + k), t5)
    store(workspace, _PRODUCTS, simd.to_float32(t0))
    store(workspace, _PRODUCTS + _LANES, simd.to_float32(t1))
    store(workspace, _PRODUCTS + 2 * _LANES, simd.to_float32(t2))
    store(workspace, _PRODUCTS + 3 * _LANES, simd.to_float32(t3))
    store(workspace, _PRODUCTS + 4 * _LANES, simd.to_float32(t4))
    store(workspace, _PRODUCTS + 5 * _LANES, simd.to_float32(t5))


@lean_kernel
def _scan(
    quantized: Quantized,
    divisor: Array,
    lists: Neighbours,
    slots: tuple[Array, Array, Array, Array],
    mode: int,
    panel: Array,
    workspace: Array,
    halt: Array,
) -> None:
    """A preview lists nothing. It finds a radius within which the targets would fill each list,
    from the least score in each of several runs of them."""
    queries, targets, groups, lane_groups = slots
    mutual, length = mode == _MUTUAL, lists.other.shape[1]
    run = max(len(targets) // (4 * length * _ROWS), 1) * _ROWS
    for at in range(0, len(queries), _LANES):
        columns, used = queries[at : at + _LANES], 0
        for lane in range(len(columns)):
            slot = columns[lane]
            for k in range(len(panel)):
                panel[k, lane] = quantized.pairs[slot, k]
            workspace[_OWN + lane], workspace[_DIVISOR + lane] = quantized.own[slot], divisor[slot]
            workspace[_FACTOR + lane] = -quantized.factor[slot]
            workspace[_LIMIT + lane] = _limit(quantized, lists, slot)
            lane_groups[lane], used = groups[slot], used | 1 << lane
            workspace[_GROUP + lane] = groups[slot]  # rounding can only leave more targets out
        least, run_end = simd.splat(np.float32(np.inf), _LANES), run
        for place in range(length if mode == _PREVIEW else 0):
            store(workspace, _LEAST + place * _LANES, least)
        for first in range(0, len(targets), _ROWS):
            if simd.is_set(halt):
                return
            _products(quantized.pairs, targets, first, panel, workspace)
            for r in range(min(_ROWS, len(targets) - first)):
                row, tops = element(targets, first + r), _PRODUCTS + r * _LANES
                factor = load(workspace, _FACTOR, _LANES) * element(quantized.factor, row)
                own = load(workspace, _OWN, _LANES) + element(quantized.own, row)
                top = simd.fma(load(workspace, tops, _LANES), factor, own)
                divisors = load(workspace, _DIVISOR, _LANES) + element(divisor, row)
                if mode == _PREVIEW:
                    lower = simd.lesser(top / divisors, least)
                    group = load(workspace, _GROUP, _LANES)
                    least = simd.if_equal(group, element(groups, row), least, lower)
                    continue
                limit = load(workspace, _LIMIT, _LANES)
                if mutual:
                    limit = simd.greater(limit, _limit(quantized, lists, row))
                near = simd.not_above(top, limit * divisors)
                if near == 0:
                    continue
                near &= used & simd.differing(load(lane_groups, 0, _LANES), groups[row])
                store(workspace, tops, top)
                while near:
                    lane = simd.lowest_bit(near)
                    near &= near - 1
                    slot = columns[lane]
                    scaled = quantized.scale**2 * (divisor[slot] + element(divisor, row))
                    bound = simd.greater(element(workspace, tops + lane), 0.0) / scaled
                    bound = simd.root(bound) if quantized.rooted else bound
                    insert(lists, slot, row, bound)
                    workspace[_LIMIT + lane] = _limit(quantized, lists, slot)
                    if mutual:
                        insert(lists, row, slot, bound)
            if mode == _PREVIEW and first + _ROWS == run_end:
                for kept in range(_LEAST, _LEAST + length * _LANES, _LANES):
                    held = load(workspace, kept, _LANES)
                    store(workspace, kept, simd.lesser(least, held))
                    least = simd.greater(least, held)
                least, run_end = simd.splat(np.float32(np.inf), _LANES), run_end + run
        for lane in range(len(columns) if mode == _PREVIEW else 0):
            reach = simd.greater(workspace[_LEAST + (length - 1) * _LANES + lane], 0.0)
            reach = (reach * 1.00001 + 1e-30) / quantized.scale**2
            narrow(lists, columns[lane], simd.root(reach) if quantized.rooted else reach)
