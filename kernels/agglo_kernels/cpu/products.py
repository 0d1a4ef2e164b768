"""Neighbour search in many dimensions: float32 products, fused with the selection.

The lists get lower bounds only. With u = 2**-24 and N = |a|^2 + |b|^2, rounding the coordinates
moves a squared distance by at most 4uN, twice a d-term dot product is off by at most duN, and the
few operations after it by less than 12uN. So taking (d + 32)u off each squared norm gives a bound.
Clipping far coordinates only shortens distances; _FLUSHED covers zeroing tiny ones.
"""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.lists import offer, radius
from agglo_kernels.cpu.schedule import Pairs
from agglo_kernels.cpu.simd import element, fma, load, store
from agglo_kernels.cpu.tasks import Crew, aligned
from agglo_kernels.events import Steps
from agglo_kernels.jit import inline, lean_kernel
from agglo_kernels.state import EUCLIDEAN, Clusters, Neighbours, Points

_LANES = 2 * simd.PANEL
_ROWS = 6
_NEAR, _FAR, _FLUSHED = 1e-15, 1e14, 1e-20


class Sketch(NamedTuple):
    """The centres in float32, moved and scaled so that a typical one has length about 1."""

    values: Array
    norm: Array
    """A lower bound on the squared length plus the spread."""
    size: Array
    """Each cluster's size when it was sketched."""
    origin: Array
    scale: float
    rooted: bool

    @classmethod
    def blank(cls, points: Points) -> "Sketch":
        centre, rooted = points.values, points.metric == EUCLIDEAN
        sample = centre[:: max(1, len(centre) // 256)]
        origin = np.median(sample, axis=0)
        typical = np.median(np.linalg.norm(sample - origin, axis=1))
        scale = 2.0 ** -np.clip(np.frexp(typical)[1], -480, 480)
        norm, size = np.empty(len(centre), np.float32), np.zeros(len(centre), np.int64)
        return cls(np.empty(centre.shape, np.float32), norm, size, origin, float(scale), rooted)


def bounded_search(
    crew: Crew,
    clusters: Clusters,
    sketch: Sketch,
    lists: Neighbours,
    pairs: Pairs,
    groups: Array,
) -> Steps[None]:
    d = clusters.points.values.shape[1]
    stale = np.flatnonzero((sketch.size != clusters.size) & (clusters.size > 0))
    yield from crew.map(_sketch, len(stale), 2.0 * d * len(stale), clusters, sketch, stale)

    def scan(queries: Array, targets: Array, mutual: bool) -> None:
        bench = aligned(d, _LANES, np.float32), aligned(3 + _ROWS, _LANES, np.float32)
        slots = queries, targets, groups, np.zeros(_LANES, np.int32)
        _scan(sketch, clusters.slack, lists, slots, mutual, *bench, crew.halt)

    pairs.clear(lists, exact=False)
    cost = len(pairs.queries) * len(pairs.targets) * (0.1 + 0.01 * d)
    yield from pairs.scan(crew, _scan, scan, _LANES, cost)


@lean_kernel
def _sketch(clusters: Clusters, sketch: Sketch, slots: Array, first: int, last: int) -> None:
    d = clusters.points.values.shape[1]
    kept = max(0.0, 1 - (d + 32) * 2.0**-24 / max(1 - d * 2.0**-24, 1e-3))
    for slot in slots[first:last]:
        norm, blurred = 0.0, clusters.blur[slot] > 0
        for k in range(d):
            value = clusters.points.values[slot, k] - sketch.origin[k]
            value = (value + clusters.residue[slot, k] if blurred else value) * sketch.scale
            value = simd.lesser(simd.greater(value, -_FAR), _FAR) if abs(value) > _NEAR else 0.0
            sketch.values[slot, k] = value
            norm += value * value
        spread = min(clusters.spread[slot] * sketch.scale * sketch.scale, _FAR * _FAR)
        sketch.norm[slot] = (norm + spread) * kept - d * _FLUSHED
        sketch.size[slot] = clusters.size[slot]


@inline
def _limit(sketch: Sketch, lists: Neighbours, slot: int) -> Any:
    """The radius in the sketch's units, rounded up so that float32 loses no offer."""
    scaled = radius(lists, slot) * sketch.scale
    return np.float32(scaled * (scaled if sketch.rooted else sketch.scale) * 1.000001 + 1e-30)


@inline
def _products(values: Array, targets: Array, first: int, panel: Array, out: Array) -> None:
    d, last = values.shape[1], len(targets) - 1
    at0, at1 = element(targets, first) * d, element(targets, min(first + 1, last)) * d
    at2, at3 = (
        element(targets, min(first + 2, last)) * d,
        element(targets, min(first + 3, last)) * d,
    )
    at4, at5 = (
        element(targets, min(first + 4, last)) * d,
        element(targets, min(first + 5, last)) * d,
    )
    t0 = t1 = t2 = t3 = t4 = t5 = simd.splat(np.float32(0), _LANES)
    for k in range(d):
        lanes = load(panel, k * _LANES, _LANES)
        t0 = fma(lanes, element(values, at0 + k), t0)
        t1 = fma(lanes, element(values, at1 + k), t1)
        t2 = fma(lanes, element(values, at2 + k), t2)
        t3 = fma(lanes, element(values, at3 + k), t3)
        t4 = fma(lanes, element(values, at4 + k), t4)
        t5 = fma(lanes, element(values, at5 + k), t5)
    store(out, 3 * _LANES, t0)
    store(out, 4 * _LANES, t1)
    store(out, 5 * _LANES, t2)
    store(out, 6 * _LANES, t3)
    store(out, 7 * _LANES, t4)
    store(out, 8 * _LANES, t5)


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
    """The bench's rows are the lanes' norms, slacks and limits, then the products."""
    queries, targets, groups, lane_groups = slots
    unscale = 1 / (sketch.scale * sketch.scale)
    for at in range(0, len(queries), _LANES):
        columns, used = queries[at : at + _LANES], 0
        for lane in range(len(columns)):
            slot = columns[lane]
            for k in range(len(panel)):
                panel[k, lane] = sketch.values[slot, k]
            bench[0, lane], bench[1, lane] = sketch.norm[slot], slack[slot]
            bench[2, lane], lane_groups[lane] = _limit(sketch, lists, slot), groups[slot]
            used |= 1 << lane
        for first in range(0, len(targets), _ROWS):
            if simd.is_set(halt):
                return
            _products(sketch.values, targets, first, panel, bench)
            for r in range(min(_ROWS, len(targets) - first)):
                row = element(targets, first + r)
                norms = load(bench, 0, _LANES) + element(sketch.norm, row)
                top = fma(load(bench, (3 + r) * _LANES, _LANES), -2.0, norms)
                limit = load(bench, 2 * _LANES, _LANES)
                if mutual:
                    limit = simd.greater(limit, _limit(sketch, lists, row))
                near = simd.not_above(
                    top, limit * (load(bench, _LANES, _LANES) + element(slack, row))
                )
                if near == 0:
                    continue
                near &= used & simd.differing(load(lane_groups, 0, _LANES), groups[row])
                store(bench, (3 + r) * _LANES, top)
                while near:
                    lane = simd.lowest_bit(near)
                    near &= near - 1
                    slot = columns[lane]
                    bound = max(bench[3 + r, lane], 0.0) * unscale / (slack[slot] + slack[row])
                    bound = simd.root(bound) if sketch.rooted else bound
                    offer(lists, slot, row, bound)
                    bench[2, lane] = _limit(sketch, lists, slot)
                    if mutual:
                        offer(lists, row, slot, bound)
