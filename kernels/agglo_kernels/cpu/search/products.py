"""Neighbour search in many dimensions: products of 16-bit copies, fused with the selection."""

import numpy as np

from agglo_kernels.algorithms.state import Clusters, Neighbours
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.coarse import Coarse
from agglo_kernels.cpu.distance.quantized import Quantized
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.search.lists import insert, narrow
from agglo_kernels.cpu.search.product_tiles import (
    DIVISOR,
    FACTOR,
    GROUP,
    LANES,
    LEAST,
    LIMIT,
    OWN,
    PRODUCTS,
    ROWS,
    Panel,
    all_products,
    limit_of,
    sifted_products,
    take_lane,
)
from agglo_kernels.cpu.search.schedule import Pairs
from agglo_kernels.cpu.simd import element, load, store
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import lean_kernel

_INSERTION = 30.0  # nanoseconds, and a sixth more for each column
_REST = 12  # tiles, after one that left too many pairs to sift
_ONE_WAY, _MUTUAL, _PREVIEW = range(3)


def bounded_search(
    executor: Executor,
    clusters: Clusters,
    quantized: Quantized,
    coarse: Coarse | None,
    lists: Neighbours,
    pairs: Pairs,
    groups: Array,
) -> Steps[None]:
    d, length = len(quantized.origin), lists.other.shape[1]
    pair = 0.15 + 0.006 * d
    # Of m targets, about length * log(m) would enter a list and leave it again.
    previewed = int(length * (_INSERTION + d / 6) / pair)

    def call(queries: Array, targets: Array, mode: int) -> None:
        slots, panel = (queries, targets, groups), Panel.blank(d, length)
        _scan(quantized, coarse, clusters.divisor, lists, slots, mode, panel, executor.halt)

    def preview(queries: Array, targets: Array) -> None:
        if length > 2 and min(len(targets), previewed) >= 2 * ROWS * length:
            call(queries, targets[:: -(-len(targets) // previewed)].copy(), _PREVIEW)

    def scan(queries: Array, targets: Array, mutual: bool) -> None:
        if not pairs.mutual:
            preview(queries, targets)
        call(queries, targets, _MUTUAL if mutual else _ONE_WAY)

    pairs.clear(lists, exact=False)
    if pairs.mutual and pairs.queries is pairs.targets:

        def panels(first: int, last: int) -> None:
            preview(pairs.queries[first * LANES : last * LANES], pairs.targets)

        count = len(pairs.queries)
        yield from executor.run(_scan, panels, -(-count // LANES), count * previewed * pair)
    cost = len(pairs.queries) * len(pairs.targets) * pair
    yield from pairs.scan(executor, _scan, scan, LANES, cost)
    # A list stopped taking entries at a radius of 0, so which ones it holds depends on the threads.
    for slots in pairs.filled:
        lists.other[slots[lists.bound[:, -1][slots] == 0]] = -1


@lean_kernel
def _scan(
    quantized: Quantized,
    coarse: Coarse | None,
    divisor: Array,
    lists: Neighbours,
    slots: tuple[Array, Array, Array],
    mode: int,
    panel: Panel,
    halt: Array,
) -> None:
    """A preview lists nothing. It finds a radius within which the targets would fill each list,
    from the least score in each of several runs of them."""
    (queries, targets, groups), table = slots, panel.table
    mutual, length = mode == _MUTUAL, lists.other.shape[1]
    run = max(len(targets) // (4 * length * ROWS), 1) * ROWS
    for at in range(0, len(queries), LANES):
        columns, used, sift_from = queries[at : at + LANES], 0, 0
        for lane in range(len(columns)):
            slot = columns[lane]
            take_lane(panel, lane, quantized, coarse, slot)
            table[DIVISOR + lane], table[LIMIT + lane] = (
                divisor[slot],
                limit_of(quantized, lists, slot),
            )
            panel.groups[lane], used = groups[slot], used | 1 << lane
            table[GROUP + lane] = groups[slot]  # rounding can only leave more targets out
        least, run_end = simd.splat(np.float32(np.inf), LANES), run
        for place in range(length if mode == _PREVIEW else 0):
            store(table, LEAST + place * LANES, least)
        for first in range(0, len(targets), ROWS):
            if simd.is_set(halt):
                return
            sifted = -1
            if coarse is not None:  # noqa: SIM102 - alone, this test is made by the compiler
                if mode != _PREVIEW and first >= sift_from:
                    tile = columns, targets, groups
                    sifted = sifted_products(
                        (quantized, coarse), divisor, lists, tile, first, mutual, panel
                    )
                    sift_from = first + _REST * ROWS if sifted < 0 else 0
            if sifted < 0:
                all_products(quantized.pairs, targets, first, panel.pairs, table)
            for r in range(min(ROWS, len(targets) - first)):
                if not sifted >> r & 1:
                    continue
                row, tops = element(targets, first + r), PRODUCTS + r * LANES
                factor = load(table, FACTOR, LANES) * element(quantized.factor, row)
                own = load(table, OWN, LANES) + element(quantized.own, row)
                top = simd.fma(load(table, tops, LANES), factor, own)
                divisors = load(table, DIVISOR, LANES) + element(divisor, row)
                if mode == _PREVIEW:
                    lower = simd.lesser(top / divisors, least)
                    group = load(table, GROUP, LANES)
                    least = simd.if_equal(group, element(groups, row), least, lower)
                    continue
                limit = load(table, LIMIT, LANES)
                if mutual:
                    limit = simd.greater(limit, limit_of(quantized, lists, row))
                near = simd.not_above(top, limit * divisors)
                if near == 0:
                    continue
                near &= used & simd.differing(load(panel.groups, 0, LANES), groups[row])
                store(table, tops, top)
                while near:
                    lane = simd.lowest_bit(near)
                    near &= near - 1
                    slot = columns[lane]
                    scaled = quantized.scale**2 * (divisor[slot] + element(divisor, row))
                    bound = simd.greater(element(table, tops + lane), 0.0) / scaled
                    bound = simd.root(bound) if quantized.rooted else bound
                    insert(lists, slot, row, bound)
                    table[LIMIT + lane] = limit_of(quantized, lists, slot)
                    if mutual:
                        insert(lists, row, slot, bound)
            if mode == _PREVIEW and first + ROWS == run_end:
                for kept in range(LEAST, LEAST + length * LANES, LANES):
                    held = load(table, kept, LANES)
                    store(table, kept, simd.lesser(least, held))
                    least = simd.greater(least, held)
                least, run_end = simd.splat(np.float32(np.inf), LANES), run_end + run
        for lane in range(len(columns) if mode == _PREVIEW else 0):
            reach = simd.greater(table[LEAST + (length - 1) * LANES + lane], 0.0)
            reach = (reach * 1.00001 + 1e-30) / quantized.scale**2
            narrow(lists, columns[lane], simd.root(reach) if quantized.rooted else reach)
