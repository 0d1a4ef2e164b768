"""A changing set of sketches, a column each, so that one cluster is bounded against all at once."""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.simd import element, load
from agglo_kernels.cpu.sketch import Sketch
from agglo_kernels.cpu.tasks import aligned
from agglo_kernels.jit import inline, lean_kernel, routine
from agglo_kernels.state import WARD, Clusters

_LANES = 64


class Rack(NamedTuple):
    pairs: Array
    """For each _LANES columns in turn, a row for each pair of coordinates."""
    own: Array
    factor: Array
    slack: Array
    slots: Array
    column: Array
    """By slot, or -1."""
    count: Array
    bounds: Array

    @classmethod
    def of(cls, sketch: Sketch, clusters: Clusters, slots: Array, room: int) -> "Rack":
        panels, width = room // _LANES + 1, (len(sketch.origin) + 1) // 2
        own, factor = aligned(2, panels * _LANES, np.float32)
        slack, bounds = aligned(2, panels * _LANES)
        places = np.empty(room, np.int32), np.full(len(clusters.size), -1, np.int32)
        pairs = aligned(panels * width, _LANES, np.int32)
        rack = cls(pairs, own, factor, slack, *places, np.zeros(1, np.int64), bounds)
        _put_all(rack, sketch, clusters, slots)
        return rack


@inline
def _width(rack: Rack) -> int:
    return rack.pairs.size // len(rack.own)  # type: ignore[no-any-return]


@routine
def put(rack: Rack, sketch: Sketch, clusters: Clusters, slot: int) -> None:
    column, width = rack.count[0], _width(rack)
    for k in range(width):
        rack.pairs[column // _LANES * width + k, column % _LANES] = sketch.pairs[slot, k]
    rack.own[column], rack.factor[column] = sketch.own[slot], -sketch.factor[slot]
    rack.slack[column], rack.slots[column] = clusters.slack[slot], slot
    rack.column[slot], rack.count[0] = column, column + 1


@lean_kernel
def _put_all(rack: Rack, sketch: Sketch, clusters: Clusters, slots: Array) -> None:
    for slot in slots:
        put(rack, sketch, clusters, slot)


@routine
def take_off(rack: Rack, slot: int) -> None:
    """The last column fills the gap."""
    gap, last, width = rack.column[slot], rack.count[0] - 1, _width(rack)
    for k in range(width):
        moved = rack.pairs[last // _LANES * width + k, last % _LANES]
        rack.pairs[gap // _LANES * width + k, gap % _LANES] = moved
    rack.own[gap], rack.factor[gap] = rack.own[last], rack.factor[last]
    rack.slack[gap], rack.slots[gap] = rack.slack[last], rack.slots[last]
    rack.column[rack.slots[last]] = gap
    rack.column[slot], rack.count[0] = -1, last


@routine
def bound_all(rack: Rack, sketch: Sketch, clusters: Clusters, slot: int) -> Any:
    """Bound the slot's score with each column, and count them. Its own and the padding get inf."""
    count, width, row = rack.count[0], _width(rack), slot * sketch.pairs.shape[1]
    own, factor, unit = sketch.own[slot], sketch.factor[slot], 1 / (sketch.scale * sketch.scale)
    for at in range(0, count, _LANES):
        product = simd.splat(np.int32(0), _LANES)
        for k in range(width):
            lanes = load(rack.pairs, at * width + k * _LANES, _LANES)
            product = simd.dot_pairs(lanes, element(sketch.pairs, row + k), product)
        factors = load(rack.factor, at, _LANES) * factor
        top = simd.fma(simd.to_float32(product), factors, load(rack.own, at, _LANES) + own)
        bounds = simd.greater(simd.to_float64(top), 0.0) * unit
        if clusters.rule == WARD:
            bounds = bounds / (load(rack.slack, at, _LANES) + element(clusters.slack, slot))
        simd.store(rack.bounds, at, bounds)
    rack.bounds[count : count + -count % _LANES] = np.inf
    if rack.column[slot] >= 0:
        rack.bounds[rack.column[slot]] = np.inf
    return count
