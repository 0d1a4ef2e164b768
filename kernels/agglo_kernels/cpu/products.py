"""Neighbour search in many dimensions: products of sketches, fused with the selection."""

from typing import Any

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.lists import offer, radius
from agglo_kernels.cpu.schedule import Pairs
from agglo_kernels.cpu.simd import dot_pairs, element, load, store
from agglo_kernels.cpu.sketch import Sketch
from agglo_kernels.cpu.tasks import Crew, aligned
from agglo_kernels.events import Steps
from agglo_kernels.jit import inline, lean_kernel
from agglo_kernels.state import Clusters, Neighbours

_LANES, _ROWS = 2 * simd.PANEL, 6
_OWN, _FACTOR, _SLACK, _LIMIT, _PRODUCTS = range(0, 5 * _LANES, _LANES)


def bounded_search(
    crew: Crew, clusters: Clusters, sketch: Sketch, lists: Neighbours, pairs: Pairs, groups: Array
) -> Steps[None]:
    d = len(sketch.origin)

    def scan(queries: Array, targets: Array, mutual: bool) -> None:
        panel = aligned((d + 1) // 2, _LANES, np.int32)
        bench = aligned(4 + _ROWS, _LANES, np.float32).ravel()
        slots = queries, targets, groups, np.zeros(_LANES, np.int32)
        _scan(sketch, clusters.slack, lists, slots, mutual, panel, bench, crew.halt)

    pairs.clear(lists, exact=False)
    cost = len(pairs.queries) * len(pairs.targets) * (0.15 + 0.006 * d)
    yield from pairs.scan(crew, _scan, scan, _LANES, cost)
    # A list stopped taking offers at a radius of 0, so which ones it holds depends on the threads.
    for slots in pairs.filled:
        lists.other[slots[lists.bound[:, -1][slots] == 0]] = -1


@inline
def _limit(sketch: Sketch, lists: Neighbours, slot: int) -> Any:
    """The radius in the sketch's units, rounded up so that float32 loses no offer."""
    scaled = radius(lists, slot) * sketch.scale
    limit = scaled * (scaled if sketch.rooted else sketch.scale) * 1.000001 + 1e-30
    return np.float32(limit if radius(lists, slot) > 0 else -np.inf)


@inline
def _products(pairs: Array, targets: Array, first: int, panel: Array, bench: Array) -> None:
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
    store(bench, _PRODUCTS, simd.to_float32(t0))
    store(bench, _PRODUCTS + _LANES, simd.to_float32(t1))
    store(bench, _PRODUCTS + 2 * _LANES, simd.to_float32(t2))
    store(bench, _PRODUCTS + 3 * _LANES, simd.to_float32(t3))
    store(bench, _PRODUCTS + 4 * _LANES, simd.to_float32(t4))
    store(bench, _PRODUCTS + 5 * _LANES, simd.to_float32(t5))


@lean_kernel
def _scan(
    sketch: Sketch,
    slack: Array,
    lists: Neighbours,
    slots: tuple[Array, Array, Array, Array],
    mutual: bool,
    panel: Array,
    bench: Array,
    halt: Array,
) -> None:
    queries, targets, groups, lane_groups = slots
    for at in range(0, len(queries), _LANES):
        columns, used = queries[at : at + _LANES], 0
        for lane in range(len(columns)):
            slot = columns[lane]
            for k in range(len(panel)):
                panel[k, lane] = sketch.pairs[slot, k]
            bench[_OWN + lane], bench[_FACTOR + lane] = sketch.own[slot], -sketch.factor[slot]
            bench[_SLACK + lane], bench[_LIMIT + lane] = slack[slot], _limit(sketch, lists, slot)
            lane_groups[lane], used = groups[slot], used | 1 << lane
        for first in range(0, len(targets), _ROWS):
            if simd.is_set(halt):
                return
            _products(sketch.pairs, targets, first, panel, bench)
            for r in range(min(_ROWS, len(targets) - first)):
                row, tops = element(targets, first + r), _PRODUCTS + r * _LANES
                factor = load(bench, _FACTOR, _LANES) * element(sketch.factor, row)
                own = load(bench, _OWN, _LANES) + element(sketch.own, row)
                top = simd.fma(load(bench, tops, _LANES), factor, own)
                limit = load(bench, _LIMIT, _LANES)
                if mutual:
                    limit = simd.greater(limit, _limit(sketch, lists, row))
                slacks = load(bench, _SLACK, _LANES) + element(slack, row)
                near = simd.not_above(top, limit * slacks)
                if near == 0:
                    continue
                near &= used & simd.differing(load(lane_groups, 0, _LANES), groups[row])
                store(bench, tops, top)
                while near:
                    lane = simd.lowest_bit(near)
                    near &= near - 1
                    slot = columns[lane]
                    scaled = sketch.scale * sketch.scale * (slack[slot] + element(slack, row))
                    bound = simd.greater(element(bench, tops + lane), 0.0) / scaled
                    bound = simd.root(bound) if sketch.rooted else bound
                    offer(lists, slot, row, bound)
                    bench[_LIMIT + lane] = _limit(sketch, lists, slot)
                    if mutual:
                        offer(lists, row, slot, bound)
