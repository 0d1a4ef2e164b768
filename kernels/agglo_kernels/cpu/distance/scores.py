"""Exact scores between clusters: one pair at a time, or many rows against a panel of columns."""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import PLAIN, RESIDUE_MATTERS_BELOW, SPARSE, Clusters, Points
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.kinds import distance, mean_squares, pack, tile
from agglo_kernels.cpu.distance.metrics import TILE_ROWS, squared_distance
from agglo_kernels.cpu.executor import Executor, aligned
from agglo_kernels.cpu.merging import next_members
from agglo_kernels.cpu.simd import PANEL, SHORT, greater, load, store
from agglo_kernels.linkages import COMPLETE, WARD
from agglo_kernels.metrics import PRECOMPUTED, SQEUCLIDEAN
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_bool, as_int64, inline, routine

BLOCK_ROWS = 512
TILE_MEMBERS = 24
"""Two clusters with fewer members are scored pair by pair, and need no workspace."""
_COLUMN, _SHARE = range(2)


def panel_for(points: Any, executor: Executor) -> Array:
    if points.layout != SPARSE:
        return aligned(1 if points.properties.stored else points.values.shape[1], PANEL)
    if getattr(executor.kept, "columns", None) is not points.columns:
        # Most of it is seldom touched. Each row after `room` stands for 16 entries of the tables.
        panel = aligned(points.values.shape[1], PANEL, make=np.empty)
        panel[0] = panel[points.room :].ravel()[: 8 * (len(panel) - points.room)] = 0.0
        executor.kept.columns, executor.kept.panel = points.columns, panel
    return executor.kept.panel


class Workspace(NamedTuple):
    """One thread's working space for `block`."""

    out: Array
    panel: Array
    tile: Array
    lanes: Array
    row_points: Array
    column_points: Array
    pair: Array
    holds_sums: Array
    """Whether the panel holds all members of the sparse clusters that were last added up."""
    halt: Array

    @classmethod
    def for_points(cls, points: Points, executor: Executor) -> "Workspace":
        return cls(
            aligned(BLOCK_ROWS, PANEL, make=np.empty),
            panel_for(points, executor),
            aligned(TILE_ROWS, PANEL),
            aligned(3, PANEL),
            np.empty(TILE_ROWS, np.int64),
            np.empty(PANEL, np.int64),
            np.empty(2, np.int64),
            np.zeros(1, np.uint8),
            executor.halt,
        )


UNUSED_WORKSPACE = Workspace.for_points(Points(np.empty((0, 0)), 0, SQEUCLIDEAN, 0.0), Executor())


@routine
def _with_residues(clusters: Clusters, a: int, b: int) -> Any:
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
    variance = clusters.variance[a] + clusters.variance[b]
    return (base + variance) / (clusters.divisor[a] + clusters.divisor[b])


@inline
def centre_score(clusters: Clusters, a: int, b: int) -> Any:
    """For clusters that are summarised by their centres."""
    base = squared_distance(clusters.centre, a, b)
    if base < RESIDUE_MATTERS_BELOW * (clusters.residue_norm[a] + clusters.residue_norm[b]):
        base = _with_residues(clusters, a, b)
    return _from_base(clusters, a, b, base)


@inline
def _add_lanes(
    method: int, values: Any, row: int, columns: tuple[int, int], workspace: Workspace
) -> None:
    """Add each lane to its column, which is in the given range or, if that is empty, the lane."""
    if columns[0] == columns[1]:
        held = load(workspace.out, row * PANEL, PANEL)
        store(
            workspace.out,
            row * PANEL,
            greater(held, values) if method == COMPLETE else held + values,
        )
    for c in range(columns[0], columns[1]):
        own = simd.if_equal(load(workspace.lanes, _COLUMN * PANEL, PANEL), c, values, 0.0)
        if method == COMPLETE:
            workspace.out[row, c] = greater(workspace.out[row, c], simd.lane_max(own))
        else:
            workspace.out[row, c] += simd.lane_sum(own)


@routine
def _sweep_rows(
    clusters: Clusters, rows: Array, lanes: int, columns: tuple[int, int], workspace: Workspace
) -> None:
    """Add the distances from all members of the rows to one panel of column members."""
    zero = total = simd.splat(0.0, PANEL)
    place = taken = row = folded = as_int64(0)
    points = workspace.column_points[:lanes]
    pack(clusters.points, points, workspace.panel)
    while place < len(rows) and not simd.is_set(workspace.halt):
        filled, place, taken = next_members(clusters, rows, place, taken, workspace.row_points)
        tile(
            clusters.points, workspace.row_points[:filled], points, workspace.panel, workspace.tile
        )
        for r in range(filled):
            apart = load(workspace.tile, r * PANEL, PANEL)
            if clusters.method == COMPLETE:
                total = greater(total, apart)
            else:
                total = simd.fma(apart, clusters.share[workspace.row_points[r]], total)
            folded += 1
            if folded == clusters.size[rows[row]]:
                if clusters.method != COMPLETE:
                    total = total * load(workspace.lanes, _SHARE * PANEL, PANEL)
                _add_lanes(clusters.method, total, row, columns, workspace)
                total, row, folded = zero, row + 1, 0


@inline
def _alike_in_size(clusters: Clusters, columns: Array) -> Any:
    """Whether a lane for each column wastes less than adding lanes together would cost."""
    total = largest = 0
    for column in columns:
        total, largest = total + clusters.size[column], max(largest, clusters.size[column])
    d = 64 if clusters.points.metric == PRECOMPUTED else clusters.points.values.shape[1]
    return largest <= (total + PANEL - 1) // PANEL + 4 * len(columns) // (d + 16)


@inline
def _one_of_each(
    clusters: Clusters, columns: Array, member: int, workspace: Workspace
) -> tuple[int, int]:
    """Give each column's lane that member of it. Gives the next stop, as `next_members` does."""
    more = False
    for lane in range(len(columns)):
        size = clusters.size[columns[lane]]
        point = clusters.members[clusters.start[columns[lane]] + min(member, size - 1)]
        workspace.column_points[lane] = point
        workspace.lanes[_SHARE, lane] = clusters.share[point] if member < size else 0.0
        more |= member + 1 < size
    return 0 if more else len(columns), member + 1


@inline
def _end_to_end(
    clusters: Clusters, columns: Array, place: int, taken: int, workspace: Workspace
) -> tuple[int, int, int]:
    """Fill the lanes with the next members, and note the column that each belongs to."""
    lanes, stop, rest = next_members(clusters, columns, place, taken, workspace.column_points)
    for lane in range(lanes):
        workspace.lanes[_COLUMN, lane] = place
        workspace.lanes[_SHARE, lane] = clusters.share[workspace.column_points[lane]]
        taken += 1
        if taken == clusters.size[columns[place]]:
            place, taken = place + 1, 0
    return lanes, stop, rest


@routine
def _member_bases(
    clusters: Clusters, rows: Array, columns: Array, packed: bool, workspace: Workspace
) -> None:
    for r in range(len(rows)):
        store(workspace.out, r * PANEL, simd.splat(0.0, PANEL))
    if mean_squares(clusters.points, clusters, rows, columns, packed, workspace):
        return
    alike = _alike_in_size(clusters, columns)
    place = taken = as_int64(0)
    while place < len(columns):
        first, lanes = place, len(columns)
        workspace.lanes[_COLUMN], workspace.lanes[_SHARE] = -1.0, 0.0
        if alike:
            place, taken = _one_of_each(clusters, columns, taken, workspace)
        else:
            lanes, place, taken = _end_to_end(clusters, columns, place, taken, workspace)
        _sweep_rows(
            clusters, rows, lanes, (first, first if alike else place + (taken > 0)), workspace
        )


@routine
def block(
    clusters: Clusters, rows: Array, columns: Array, packed: bool, workspace: Workspace
) -> None:
    """workspace.out[r, c] = score(rows[r], columns[c]), for up to BLOCK_ROWS by PANEL clusters.

    `packed` says that the panel was last used by a call with the same columns.
    """
    out, lanes = workspace.out, workspace.lanes
    if clusters.by_members:
        _member_bases(clusters, rows, columns, packed, workspace)
    else:
        if not packed:
            pack(clusters.points, columns, workspace.panel)
        tile(clusters.points, rows, columns, workspace.panel, out)
    for lane in range(PANEL):
        column = columns[min(lane, len(columns) - 1)]
        lanes[0, lane], lanes[1, lane] = clusters.variance[column], clusters.divisor[column]
        lanes[2, lane] = clusters.residue_norm[column]
    for r in range(len(rows)):
        row = rows[r]
        limit = (load(lanes, 2 * PANEL, PANEL) + clusters.residue_norm[row]) * RESIDUE_MATTERS_BELOW
        close = ~simd.not_above(limit, load(out, r * PANEL, PANEL)) & (1 << len(columns)) - 1
        while close and not clusters.by_members:
            lane = simd.lowest_bit(close)
            out[r, lane] = _with_residues(clusters, row, columns[lane])
            close &= close - 1
        total = load(out, r * PANEL, PANEL) + (load(lanes, 0, PANEL) + clusters.variance[row])
        divisor = load(lanes, PANEL, PANEL) + clusters.divisor[row]
        store(out, r * PANEL, total / divisor if clusters.method == WARD else total)


@routine
def member_score(clusters: Clusters, a: int, b: int, workspace: Workspace) -> Any:
    size_a, size_b = clusters.size[a], clusters.size[b]
    # A sparse row is slow to pack and to compare alone, so there the smaller cluster is packed.
    sparse, least, most = clusters.points.layout == SPARSE, min(size_a, size_b), max(size_a, size_b)
    if most >= 4 if sparse else most >= TILE_MEMBERS and least >= 4:
        workspace.pair[0], workspace.pair[1] = (a, b) if (size_a < size_b) != sparse else (b, a)
        _member_bases(clusters, workspace.pair[:1], workspace.pair[1:], as_bool(False), workspace)
        return _from_base(clusters, a, b, workspace.out[0, 0])
    members, start, share, base = clusters.members, clusters.start, clusters.share, 0.0
    for i in range(start[a], start[a] + size_a):
        mean = 0.0
        for j in range(start[b], start[b] + size_b):
            apart = distance(clusters.points, members[i], members[j])
            if clusters.method == COMPLETE:
                base = greater(base, apart)
            else:
                mean += share[members[j]] * apart
        base += share[members[i]] * mean
    return _from_base(clusters, a, b, base)


@inline
def score(clusters: Clusters, a: int, b: int, workspace: Workspace) -> Any:
    if clusters.by_members:
        return member_score(clusters, a, b, workspace)
    if clusters.points.metric == SQEUCLIDEAN and clusters.points.layout == PLAIN:
        return centre_score(clusters, a, b)
    return distance(clusters.points, a, b)


def point_cost(points: Points) -> float:
    """Rough nanoseconds for one distance in a tile."""
    if points.properties.stored:
        return 2.0
    return 0.4 + 0.025 * points.work


def adds_members(clusters: Clusters) -> bool:
    """Whether a lane holds the sum of a cluster, as in `sparse.mean_squares`."""
    points = clusters.points
    return points.layout == SPARSE and points.metric == SQEUCLIDEAN and clusters.method != COMPLETE


def pair_cost(clusters: Clusters, rows: Array, columns: Array) -> float:
    """Rough nanoseconds for all scores between these clusters."""
    lanes = clusters.count_points(columns)
    if adds_members(clusters):
        lanes = min(lanes, 2 * len(columns) + lanes // 32)  # fuller lanes leave the cache
    return clusters.count_points(rows) * lanes * point_cost(clusters.points)
