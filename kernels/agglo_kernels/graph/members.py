"""Scores between neighbours that depend on all their members. Each pair of points is met once."""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.kinds import distance, pack, tile
from agglo_kernels.cpu.distance.metrics import TILE_ROWS
from agglo_kernels.cpu.distance.scores import TILE_MEMBERS, Workspace, member_score
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.lance_williams import lance_williams
from agglo_kernels.cpu.merging import merge_pair
from agglo_kernels.cpu.simd import PANEL
from agglo_kernels.graph.adjacency import (
    EMPTY,
    GONE_EDGE,
    KEPT_EDGE,
    NEIGHBOUR,
    Adjacency,
    entry,
    table_of,
)
from agglo_kernels.linkages import SINGLE
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, routine

_PAIRS_A_STEP = 16  # distances that take as long as one step of a loop's work


class Members(NamedTuple):
    edge_score: Array
    to_kept: Array
    """By neighbour, during a merge: its score with that part of the union, or NaN if unknown."""
    to_gone: Array
    room: Array
    """How many members fit where each slot's list lies; last, the end of all the lists."""
    workspace: Workspace


def with_members(clusters: Clusters, edges: int, executor: Executor) -> tuple[Clusters, Members]:
    """The clusters with room for their lists of members to grow, and what scoring them needs."""
    rows = len(clusters.size)
    # A list moves when it outgrows a power of two. The unions that move to lists of one length
    # share no row and fill over half of each.
    lists = np.empty(rows * (2 * rows.bit_length() + 1), np.int64)
    lists[:rows] = clusters.members
    room = np.append(np.ones(rows, np.int64), rows)
    to_kept, to_gone = np.full((2, rows), np.nan)
    workspace = Workspace.for_points(clusters.points, executor)
    members = Members(np.empty(edges), to_kept, to_gone, room, workspace)
    return clusters._replace(members=lists), members


@routine
def _closest_members(clusters: Clusters, a: int, b: int, workspace: Workspace) -> Any:
    lists, start, size = clusters.members, clusters.start, clusters.size
    a, b = (a, b) if size[a] < size[b] else (b, a)
    few, many = lists[start[a] :][: size[a]], lists[start[b] :][: size[b]]
    least = np.inf
    if len(many) < TILE_MEMBERS or len(few) < 4:
        for one in few:
            for other in many:
                least = min(least, distance(clusters.points, one, other))
        return least
    lanes = simd.splat(-np.inf, PANEL)
    for first in range(0, len(many), PANEL):
        columns = many[first : first + PANEL]
        pack(clusters.points, columns, workspace.panel)
        for top in range(0, 0 if simd.is_set(workspace.halt) else len(few), TILE_ROWS):
            rows = few[top : top + TILE_ROWS]
            tile(clusters.points, rows, columns, workspace.panel, workspace.tile)
            for row in range(len(rows)):
                for lane in range(len(columns), PANEL):
                    workspace.tile[row, lane] = np.inf
                lanes = simd.greater(lanes, 0.0 - simd.load(workspace.tile, row * PANEL, PANEL))
    return 0.0 - simd.lane_max(lanes)


@routine
def score_by_members(clusters: Clusters, a: int, b: int, workspace: Workspace) -> Any:
    if simd.is_set(workspace.halt):
        return 0.0
    if clusters.method != SINGLE:
        return member_score(clusters, a, b, workspace)
    return _closest_members(clusters, a, b, workspace)


@inline
def _merge_lists(clusters: Clusters, room: Array, kept: int, gone: int, score: float) -> None:
    ours = clusters.members[clusters.start[kept] :][: clusters.size[kept]]
    theirs = clusters.members[clusters.start[gone] :][: clusters.size[gone]]
    host, long, short = (kept, ours, theirs) if len(ours) >= len(theirs) else (gone, theirs, ours)
    p, q = merge_pair(clusters, kept, gone, score)
    for point in ours:
        clusters.share[point] *= p
    for point in theirs:
        clusters.share[point] *= q
    start, room[kept] = clusters.start[host], room[host]
    if clusters.size[kept] > room[kept]:
        start, room[kept] = room[-1], 2 * room[kept]
        room[-1] += room[kept]
        for i in range(len(long)):
            clusters.members[start + i] = long[i]
    for i in range(len(short)):
        clusters.members[start + len(long) + i] = short[i]
    clusters.start[kept] = start


@routine
def merge_by_members(
    adjacency: Adjacency,
    clusters: Clusters,
    members: Members,
    contracted: tuple[int, int, int],
    score: float,
) -> int:
    """Finish a merge that `contract` began, and score the union's edges. Gives the work done."""
    kept, gone, count = contracted
    edge_score, to_kept, to_gone, room, workspace = members
    moved, size, mass = adjacency.moved, clusters.size, clusters.mass
    for i in range(count):
        neighbour, kept_edge = moved[i, NEIGHBOUR], moved[i, KEPT_EDGE]
        to_gone[neighbour] = edge_score[moved[i, GONE_EDGE]]
        to_kept[neighbour] = np.nan if kept_edge == EMPTY else edge_score[kept_edge]
    pairs = size[kept] + size[gone]
    table = table_of(adjacency, kept)
    for place in range(table[1]):
        neighbour, edge = entry(adjacency, table, place)
        if neighbour != EMPTY:
            one, other, to_gone[neighbour] = to_kept[neighbour], to_gone[neighbour], np.nan
            if np.isnan(other):
                one, other = (
                    edge_score[edge],
                    score_by_members(clusters, gone, neighbour, workspace),
                )
                pairs += size[gone] * size[neighbour]
            elif np.isnan(one):
                one = score_by_members(clusters, kept, neighbour, workspace)
                pairs += size[kept] * size[neighbour]
            if clusters.method == SINGLE:
                edge_score[edge] = min(one, other)
            else:
                edge_score[edge] = lance_williams(
                    clusters.method, one, other, score, mass[kept], mass[gone], mass[neighbour]
                )
    _merge_lists(clusters, room, kept, gone, score)
    return int(pairs // _PAIRS_A_STEP)
