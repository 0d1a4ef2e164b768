"""A changing set of 16-bit copies, a column each, to bound one cluster against all at once."""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.quantized import Quantized
from agglo_kernels.cpu.executor import aligned
from agglo_kernels.cpu.simd import element, load
from agglo_kernels.linkages import WARD
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel, routine

_LANES = 64


class ColumnStore(NamedTuple):
    pairs: Array
    """For each _LANES columns in turn, a row for each pair of coordinates."""
    own: Array
    factor: Array
    divisor: Array
    slots: Array
    column: Array
    """By slot, or -1."""
    count: Array
    bounds: Array

    @classmethod
    def of(cls, quantized: Quantized, clusters: Clusters, slots: Array, room: int) -> "ColumnStore":
        panels, width = room // _LANES + 1, (len(quantized.origin) + 1) // 2
        own, factor = aligned(2, panels * _LANES, np.float32)
        divisor, bounds = aligned(2, panels * _LANES)
        places = np.empty(room, np.int32), np.full(len(clusters.size), -1, np.int32)
        pairs = aligned(panels * width, _LANES, np.int32)
        store = cls(pairs, own, factor, divisor, *places, np.zeros(1, np.int64), bounds)
        _put_all(store, quantized, clusters, slots)
        return store


@inline
def _width(store: ColumnStore) -> int:
    return store.pairs.size // len(store.own)  # type: ignore[no-any-return]


@routine
def put(store: ColumnStore, quantized: Quantized, clusters: Clusters, slot: int) -> None:
    column, width = store.count[0], _width(store)
    for k in range(width):
        store.pairs[column // _LANES * width + k, column % _LANES] = quantized.pairs[slot, k]
    store.own[column], store.factor[column] = quantized.own[slot], -quantized.factor[slot]
    store.divisor[column], store.slots[column] = clusters.divisor[slot], slot
    store.column[slot], store.count[0] = column, column + 1


@lean_kernel
def _put_all(store: ColumnStore, quantized: Quantized, clusters: Clusters, slots: Array) -> None:
    for slot in slots:
        put(store, quantized, clusters, slot)


@routine
def remove_column(store: ColumnStore, slot: int) -> None:
    """The last column fills the gap."""
    gap, last, width = store.column[slot], store.count[0] - 1, _width(store)
    for k in range(width):
        moved = store.pairs[last // _LANES * width + k, last % _LANES]
        store.pairs[gap // _LANES * width + k, gap % _LANES] = moved
    store.own[gap], store.factor[gap] = store.own[last], store.factor[last]
    store.divisor[gap], store.slots[gap] = store.divisor[last], store.slots[last]
    store.column[store.slots[last]] = gap
    store.column[slot], store.count[0] = -1, last


@routine
def bound_all(store: ColumnStore, quantized: Quantized, clusters: Clusters, slot: int) -> Any:
    """Bound the slot's score with each column, and count them. Its own and the padding get inf."""
    count, width, row = store.count[0], _width(store), slot * quantized.pairs.shape[1]
    own, factor, unit = quantized.own[slot], quantized.factor[slot], 1 / quantized.scale**2
    for at in range(0, count, _LANES):
        product = simd.splat(np.int32(0), _LANES)
        for k in range(width):
            lanes = load(store.pairs, at * width + k * _LANES, _LANES)
            product = simd.dot_pairs(lanes, element(quantized.pairs, row + k), product)
        factors = load(store.factor, at, _LANES) * factor
        top = simd.fma(simd.to_float32(product), factors, load(store.own, at, _LANES) + own)
        bounds = simd.greater(simd.to_float64(top), 0.0) * unit
        if clusters.method == WARD:
            bounds = bounds / (load(store.divisor, at, _LANES) + element(clusters.divisor, slot))
        simd.store(store.bounds, at, bounds)
    store.bounds[count : count + -count % _LANES] = np.inf
    if store.column[slot] >= 0:
        store.bounds[store.column[slot]] = np.inf
    return count
