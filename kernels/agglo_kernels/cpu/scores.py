"""Exact scores between clusters: one pair at a time, or many rows against a panel of columns."""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.metrics import TILE_ROWS, distance, pack, squared_distance, tile
from agglo_kernels.cpu.rough import any_tile
from agglo_kernels.cpu.simd import PANEL, SHORT, greater, load, store
from agglo_kernels.cpu.tasks import aligned
from agglo_kernels.jit import inline, routine, wide
from agglo_kernels.state import COMPLETE, MINKOWSKI, SHARP, SQUARES, STORED, WARD, Clusters, Points

BLOCK_ROWS = 512
WORTH_A_TILE = 24
"""Members. Two smaller clusters are scored pair by pair, and need no bench."""
_COLUMN, _SHARE = range(2)


class Bench(NamedTuple):
    """One thread's working space for `block`."""

    out: Array
    panel: Array
    tile: Array
    lanes: Array
    row_points: Array
    column_points: Array
    pair: Array
    halt: Array

    @classmethod
    def for_points(cls, points: Points, halt: Array) -> "Bench":
        return cls(
            aligned(BLOCK_ROWS, PANEL, make=np.empty),
            aligned(points.values.shape[1] if points.metric < STORED else 1, PANEL),
            aligned(TILE_ROWS, PANEL),
            aligned(3, PANEL),
            np.empty(TILE_ROWS, np.int64),
            np.empty(PANEL, np.int64),
            np.empty(2, np.int64),
            halt,
        )


UNUSED_BENCH = Bench.for_points(Points(np.empty((0, 0)), 0, SQUARES, 0.0), np.zeros(1, np.uint8))


@routine
def _sharpened(clusters: Clusters, a: int, b: int) -> Any:
    """The squared distance between two centres, with their residues."""
    centre, residue, d = clusters.centre, clusters.residue, clusters.centre.shape[1]
    total = simd.splat(0.0, SHORT)
    for k in range(0, d, SHORT):
        at_a, at_b, rest = a * d + k, b * d + k, d - k
        coarse = simd.load_first(centre, at_a, rest) - simd.load_first(centre, at_b, rest)
        fine = simd.load_first(residue, at_a, rest) - simd.load_first(residue, at_b, rest)
        total = simd.fma(coarse + fine, coarse + fine, total)
    return simd.lane_sum(total)


@inline
def _from_base(clusters: Clusters, a: int, b: int, base: float) -> Any:
    spread = clusters.spread[a] + clusters.spread[b]
    return (base + spread) / (clusters.slack[a] + clusters.slack[b])


@inline
def centre_score(clusters: Clusters, a: int, b: int) -> Any:
    """For clusters that are summarised by their centres."""
    base = squared_distance(clusters.centre, a, b)
    if base < SHARP * (clusters.blur[a] + clusters.blur[b]):
        base = _sharpened(clusters, a, b)
    return _from_base(clusters, a, b, base)


@inline
def _next_members(
    clusters: Clusters, slots: Array, place: int, taken: int, points: Array
) -> tuple[int, int, int]:
    """Fill `points` from member `taken` of slots[place] on; give their count and the next stop."""
    count = 0
    while count < len(points) and place < len(slots):
        points[count] = clusters.members[clusters.start[slots[place]] + taken]
        count, taken = count + 1, taken + 1
        if taken == clusters.size[slots[place]]:
            place, taken = place + 1, 0
    return count, place, taken


@inline
def _add_lanes(rule: int, values: Any, row: int, columns: tuple[int, int], bench: Bench) -> None:
    """Add each lane to its column, which is in the given range or, if that is empty, the lane."""
    if columns[0] == columns[1]:
        held = load(bench.out, row * PANEL, PANEL)
        store(bench.out, row * PANEL, greater(held, values) if rule == COMPLETE else held + values)
    for c in range(columns[0], columns[1]):
        own = simd.if_equal(load(bench.lanes, _COLUMN * PANEL, PANEL), c, values, 0.0)
        if rule == COMPLETE:
            bench.out[row, c] = greater(bench.out[row, c], simd.lane_max(own))
        else:
            bench.out[row, c] += simd.lane_sum(own)


@routine
def _sweep_rows(
    clusters: Clusters, rows: Array, lanes: int, columns: tuple[int, int], bench: Bench
) -> None:
    """Add the distances from all members of the rows to one panel of column members."""
    zero = total = simd.splat(0.0, PANEL)
    place = taken = row = folded = wide(0)
    points = bench.column_points[:lanes]
    pack(clusters.points, points, bench.panel)
    while place < len(rows) and not simd.is_set(bench.halt):
        filled, place, taken = _next_members(clusters, rows, place, taken, bench.row_points)
        any_tile(clusters.points, bench.row_points[:filled], points, bench.panel, bench.tile)
        for r in range(filled):
            apart = load(bench.tile, r * PANEL, PANEL)
            if clusters.rule == COMPLETE:
                total = greater(total, apart)
            else:
                total = simd.fma(apart, clusters.share[bench.row_points[r]], total)
            folded += 1
            if folded == clusters.size[rows[row]]:
                if clusters.rule != COMPLETE:
                    total = total * load(bench.lanes, _SHARE * PANEL, PANEL)
                _add_lanes(clusters.rule, total, row, columns, bench)
                total, row, folded = zero, row + 1, 0


@inline
def _alike_in_size(clusters: Clusters, columns: Array) -> Any:
    """Whether a lane for each column wastes less than adding lanes together would cost."""
    total = largest = 0
    for column in columns:
        total, largest = total + clusters.size[column], max(largest, clusters.size[column])
    d = clusters.points.values.shape[1] if clusters.points.metric < STORED else 64
    return largest <= (total + PANEL - 1) // PANEL + 4 * len(columns) // (d + 16)


@routine
def _member_bases(clusters: Clusters, rows: Array, columns: Array, bench: Bench) -> None:
    for r in range(len(rows)):
        store(bench.out, r * PANEL, simd.splat(0.0, PANEL))
    place = taken = wide(0)
    alike = _alike_in_size(clusters, columns)
    while place < len(columns):
        lanes = wanted = wide(0)
        first = place
        while lanes < PANEL and place < len(columns):
            size = clusters.size[columns[place]]
            point = clusters.members[clusters.start[columns[place]] + min(taken, size - 1)]
            bench.column_points[lanes], bench.lanes[_COLUMN, lanes] = point, place
            bench.lanes[_SHARE, lanes] = clusters.share[point] if taken < size else 0.0
            lanes, wanted = lanes + 1, max(wanted, size)
            if alike or taken + 1 == size:
                place, taken = place + 1, taken * alike
            else:
                taken += 1
        bench.lanes[_COLUMN, lanes:] = -1.0
        bench.lanes[_SHARE, lanes:] = 0.0
        _sweep_rows(clusters, rows, lanes, (first, first if alike else place + (taken > 0)), bench)
        if alike and taken + 1 < wanted:  # on to the next member of every column
            place, taken = 0, taken + 1


@routine
def block(clusters: Clusters, rows: Array, columns: Array, bench: Bench) -> None:
    """bench.out[r, c] = score(rows[r], columns[c]), for up to BLOCK_ROWS by PANEL clusters."""
    out, lanes = bench.out, bench.lanes
    if clusters.by_members:
        _member_bases(clusters, rows, columns, bench)
    else:
        pack(clusters.points, columns, bench.panel)
        tile(clusters.points, rows, columns, bench.panel, out)
    for lane in range(PANEL):
        column = columns[min(lane, len(columns) - 1)]
        lanes[0, lane], lanes[1, lane] = clusters.spread[column], clusters.slack[column]
        lanes[2, lane] = clusters.blur[column]
    for r in range(len(rows)):
        row = rows[r]
        blur = (load(lanes, 2 * PANEL, PANEL) + clusters.blur[row]) * SHARP
        blurred = ~simd.not_above(blur, load(out, r * PANEL, PANEL)) & (1 << len(columns)) - 1
        while blurred and not clusters.by_members:
            lane = simd.lowest_bit(blurred)
            out[r, lane] = _sharpened(clusters, row, columns[lane])
            blurred &= blurred - 1
        total = load(out, r * PANEL, PANEL) + (load(lanes, 0, PANEL) + clusters.spread[row])
        slack = load(lanes, PANEL, PANEL) + clusters.slack[row]
        store(out, r * PANEL, total / slack if clusters.rule == WARD else total)


@routine
def member_score(clusters: Clusters, a: int, b: int, bench: Bench) -> Any:
    size_a, size_b = clusters.size[a], clusters.size[b]
    if max(size_a, size_b) >= WORTH_A_TILE and min(size_a, size_b) >= 4:
        bench.pair[0], bench.pair[1] = (a, b) if size_a < size_b else (b, a)
        _member_bases(clusters, bench.pair[:1], bench.pair[1:], bench)
        return _from_base(clusters, a, b, bench.out[0, 0])
    members, start, share, base = clusters.members, clusters.start, clusters.share, 0.0
    for i in range(start[a], start[a] + size_a):
        mean = 0.0
        for j in range(start[b], start[b] + size_b):
            apart = distance(clusters.points, members[i], members[j])
            if clusters.rule == COMPLETE:
                base = greater(base, apart)
            else:
                mean += share[members[j]] * apart
        base += share[members[i]] * mean
    return _from_base(clusters, a, b, base)


@inline
def score(clusters: Clusters, a: int, b: int, bench: Bench) -> Any:
    if clusters.by_members:
        return member_score(clusters, a, b, bench)
    if clusters.points.metric == SQUARES:
        return centre_score(clusters, a, b)
    return distance(clusters.points, a, b)


def point_cost(points: Points) -> float:
    """Rough nanoseconds for one distance in a tile."""
    if points.metric >= STORED:
        return 2.0
    return 0.4 + int(points.values.shape[1]) * (1.0 if points.metric == MINKOWSKI else 0.025)


def pair_cost(clusters: Clusters, rows: Array, columns: Array) -> float:
    """Rough nanoseconds for all scores between these clusters."""
    if not clusters.by_members:
        return len(rows) * len(columns) * point_cost(clusters.points)
    pairs = float(clusters.size[rows].sum()) * float(clusters.size[columns].sum())
    return pairs * point_cost(clusters.points)


def as_points(clusters: Clusters, live: Array) -> Clusters:
    """Before the first merge there are no members to add up."""
    return clusters._replace(by_members=False) if len(live) == len(clusters.size) else clusters
