"""The products of a panel of queries with a few targets: all in 16 bits, or sifted in 8 first."""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Neighbours
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.byte_products import OFFSET, dot_quads
from agglo_kernels.cpu.distance.coarse import Coarse
from agglo_kernels.cpu.distance.quantized import Quantized
from agglo_kernels.cpu.executor import aligned
from agglo_kernels.cpu.search.lists import radius
from agglo_kernels.cpu.simd import SHORT, dot_pairs, element, load, store
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, routine

LANES, ROWS = 2 * simd.PANEL, 6
# The rows of a panel's float32 `table`. LEAST is followed by one row for each place of a list.
OWN, FACTOR, DIVISOR, LIMIT, GROUP, _COARSE_OWN, _COARSE_FACTOR, PRODUCTS = range(
    0, 8 * LANES, LANES
)
LEAST = PRODUCTS + ROWS * LANES
_UNSIGNED = -0x7F7F7F80 if OFFSET else 0  # 128 in each byte
_MOST_SIFTED = LANES // 3
"""With more pairs left than this, the whole tile in 16 bits is quicker than they are singly."""


class Panel(NamedTuple):
    """A query in each lane."""

    pairs: Array
    quads: Array
    table: Array
    groups: Array
    sums: Array

    @classmethod
    def blank(cls, columns: int, list_length: int) -> "Panel":
        pairs, quads = -(-columns // 2), -(-columns // 4)
        whole = aligned(pairs + quads + 2 + LEAST // LANES + list_length, LANES, np.int32)
        rest = whole[pairs + quads :]
        return cls(
            whole[:pairs],
            whole[pairs : pairs + quads],
            rest[2:].view(np.float32).ravel(),
            *rest[:2],
        )


@inline
def limit_of(quantized: Quantized, lists: Neighbours, slot: int) -> Any:
    """The radius in the units of the copies, rounded up so that float32 loses no candidate."""
    scaled = radius(lists, slot) * quantized.scale
    limit = scaled * (scaled if quantized.rooted else quantized.scale) * 1.000001 + 1e-30
    return np.float32(limit if radius(lists, slot) > 0 else -np.inf)


@inline
def take_lane(
    panel: Panel, lane: int, quantized: Quantized, coarse: Coarse | None, slot: int
) -> None:
    for k in range(len(panel.pairs)):
        panel.pairs[k, lane] = quantized.pairs[slot, k]
    panel.table[OWN + lane], panel.table[FACTOR + lane] = (
        quantized.own[slot],
        -quantized.factor[slot],
    )
    if coarse is not None:
        for k in range(len(panel.quads)):
            panel.quads[k, lane] = coarse.quads[slot, k] ^ _UNSIGNED
        panel.table[_COARSE_OWN + lane] = coarse.own[slot]
        panel.table[_COARSE_FACTOR + lane] = -coarse.factor[slot]


def _tile_by(dot: Any) -> Any:
    @inline
    def tile(copies: Array, targets: Array, first: int, lanes: Array, table: Array) -> None:
        width, last = copies.shape[1], len(targets) - 1
        at0 = element(targets, first) * width
        at1 = element(targets, min(first + 1, last)) * width
        at2 = element(targets, min(first + 2, last)) * width
        at3 = element(targets, min(first + 3, last)) * width
        at4 = element(targets, min(first + 4, last)) * width
        at5 = element(targets, min(first + 5, last)) * width
        for ahead in range(first + ROWS, min(first + 2 * ROWS, last) if width > 32 else 0):
            for k in range(0, width, 16):  # a cache line each
                simd.prefetch(copies, element(targets, ahead) * width + k)
        t0 = t1 = t2 = t3 = t4 = t5 = simd.splat(np.int32(0), LANES)
        for k in range(len(lanes)):
            queries = load(lanes, k * LANES, LANES)
            t0 = dot(queries, element(copies, at0 + k), t0)
            t1 = dot(queries, element(copies, at1 + k), t1)
            t2 = dot(queries, element(copies, at2 + k), t2)
            t3 = dot(queries, element(copies, at3 + k), t3)
            t4 = dot(queries, element(copies, at4 + k), t4)
            t5 = dot(queries, element(copies, at5 + k), t5)
        store(table, PRODUCTS, simd.to_float32(t0))
        store(table, PRODUCTS + LANES, simd.to_float32(t1))
        store(table, PRODUCTS + 2 * LANES, simd.to_float32(t2))
        store(table, PRODUCTS + 3 * LANES, simd.to_float32(t3))
        store(table, PRODUCTS + 4 * LANES, simd.to_float32(t4))
        store(table, PRODUCTS + 5 * LANES, simd.to_float32(t5))

    return tile


all_products, _coarse_products = _tile_by(dot_pairs), _tile_by(dot_quads)


@routine
def _one_product(pairs: Array, a: int, b: int, sums: Array) -> Any:
    width, total = pairs.shape[1], simd.splat(np.int32(0), SHORT)
    for k in range(0, width, SHORT):
        total = dot_pairs(
            load(pairs, a * width + k, SHORT), load(pairs, b * width + k, SHORT), total
        )
    store(sums, 0, total)
    product = np.int32(0)
    for lane in range(SHORT):
        product = np.int32(product + element(sums, lane))
    return product


@inline
def sifted_products(
    copies: tuple[Quantized, Coarse],
    divisor: Array,
    lists: Neighbours,
    slots: tuple[Array, Array, Array],
    first: int,
    mutual: bool,
    panel: Panel,
) -> int:
    """As `all_products`, but -inf for pairs that no list wants. Gives a bit for each target that
    has others, or -1 if those are too many."""
    (quantized, coarse), (columns, targets, groups), table, count = copies, slots, panel.table, 0
    wanted = 0
    _coarse_products(coarse.quads, targets, first, panel.quads, table)
    for r in range(min(ROWS, len(targets) - first)):
        row, at = element(targets, first + r), PRODUCTS + r * LANES
        product = load(table, at, LANES) + element(coarse.start, row)
        factor = load(table, _COARSE_FACTOR, LANES) * element(coarse.factor, row)
        top = simd.fma(product, factor, load(table, _COARSE_OWN, LANES) + element(coarse.own, row))
        limit = load(table, LIMIT, LANES)
        if mutual:
            limit = simd.greater(limit, limit_of(quantized, lists, row))
        near = simd.not_above(top, limit * (load(table, DIVISOR, LANES) + element(divisor, row)))
        near &= simd.differing(load(panel.groups, 0, LANES), element(groups, row))
        store(table, at, simd.splat(np.float32(-np.inf), LANES))
        while near:
            lane = simd.lowest_bit(near)
            if lane >= len(columns):
                break
            near, count = near & near - 1, count + 1
            wanted |= 1 << r
            if count > _MOST_SIFTED:
                return -1
            table[at + lane] = _one_product(quantized.pairs, columns[lane], row, panel.sums)
    return wanted
