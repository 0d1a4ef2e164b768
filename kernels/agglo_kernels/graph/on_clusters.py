"""The usual linkages, where only clusters that an edge joins may merge.

A merge can bring two close clusters into touch, so heights may fall, and the closest pair must be
merged one at a time. As in Müllner's generic loop, each pair is covered by its younger cluster,
whose key is at most their score and is checked when it comes up.
"""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.routes import Strategy
from agglo_kernels.algorithms.state import PLAIN, Clusters, Points
from agglo_kernels.cpu.distance.kinds import distance
from agglo_kernels.cpu.distance.scores import centre_score, point_cost
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.merging import merge_pair
from agglo_kernels.events import PREPARING, Loop, Progress
from agglo_kernels.graph.adjacency import (
    EMPTY,
    Adjacency,
    build_adjacency,
    contract,
    entry,
    must_compact,
    table_of,
)
from agglo_kernels.graph.edges import distinct_edges
from agglo_kernels.graph.forest import merge_equal_neighbours
from agglo_kernels.graph.members import Members, merge_by_members, with_members
from agglo_kernels.graph.merge_log import MergeLog, drive, record
from agglo_kernels.graph.routes import GraphRoute
from agglo_kernels.graph.tournament import Tournament, set_key
from agglo_kernels.linkages import LINKAGE_TABLE
from agglo_kernels.metrics import needs_members
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, lean_kernel, routine

_GONE = 2**31 - 1
_COLUMNS_A_STEP = 64


class _Nearest(NamedTuple):
    other: Array
    """Each slot's nearest among its older neighbours, when they were last scored."""
    created: Array
    """Negative for a row, the step for a union, and _GONE once merged away."""


def merge_neighbours(
    strategy: Strategy, method: int, points: Points, mass: Array, edges: Array
) -> Loop:
    rows, linkage, plain = points.total, LINKAGE_TABLE[method], points.layout == PLAIN
    by_members = linkage.spanning_tree or needs_members(points.metric, linkage, plain)
    centre = np.empty((0, 0)) if by_members else points.values
    clusters = Clusters.of_points(np, method, points, mass, by_members, centre)
    executor, log, members = Executor(), MergeLog.for_rows(rows), None
    strategy.note(GraphRoute.MEMBERS if by_members else GraphRoute.CENTRES)
    edges = distinct_edges(edges)
    yield Progress(PREPARING, 1, 2)
    if not by_members:
        parent = np.arange(rows, dtype=np.int32)
        yield from executor.call(merge_equal_neighbours, log, parent, edges, clusters)
        yield from log.since(0)
        edges = distinct_edges(edges) if log.count[0] else edges
    adjacency = yield from build_adjacency(executor, rows, edges)
    cost = len(edges) * (20 + 4 * point_cost(points))
    if by_members:
        clusters, members = with_members(clusters, len(edges), executor)
        yield from executor.map(_score_rows, len(edges), cost, clusters, edges, members.edge_score)
    del edges
    nearest = _Nearest(np.empty(rows, np.int32), np.arange(-1, -1 - rows, -1, dtype=np.int32))
    keys = np.empty(rows)
    yield from executor.map(_first_keys, rows, cost, adjacency, clusters, members, nearest, keys)
    # One merge by members can take minutes, so those run where they can be cancelled.
    state = clusters, members, nearest, Tournament.of(keys)
    yield from drive(executor, _merge, adjacency, log, *state, cost=1e9 * by_members)


@lean_kernel
def _score_rows(clusters: Clusters, edges: Array, out: Array, first: int, last: int) -> None:
    for edge in range(first, last):
        a, b = as_int64(edges[edge, 0]), as_int64(edges[edge, 1])
        divisor = clusters.divisor[a] + clusters.divisor[b]
        out[edge] = distance(clusters.points, a, b) / divisor


@routine
def _rescore(
    adjacency: Adjacency, clusters: Clusters, members: Members | None, nearest: _Nearest, slot: int
) -> Any:
    """Find the slot's nearest older neighbour, and give their score."""
    least, other, created = np.inf, slot, nearest.created[slot]
    table = table_of(adjacency, slot)
    for place in range(table[1]):
        neighbour, edge = entry(adjacency, table, place)
        if neighbour != EMPTY and nearest.created[neighbour] < created:
            if members is None:
                score = centre_score(clusters, slot, neighbour)
            else:
                score = members.edge_score[edge]
            other = neighbour if score < least else other
            least = score if score < least else least
    nearest.other[slot] = other
    return least


@lean_kernel
def _first_keys(
    adjacency: Adjacency,
    clusters: Clusters,
    members: Members | None,
    nearest: _Nearest,
    keys: Array,
    first: int,
    last: int,
) -> None:
    for slot in range(first, last):
        keys[slot] = _rescore(adjacency, clusters, members, nearest, slot)


@lean_kernel
def _merge(
    adjacency: Adjacency,
    log: MergeLog,
    clusters: Clusters,
    members: Members | None,
    nearest: _Nearest,
    queue: Tournament,
    work: int,
) -> bool:
    """Without `members` the compiler leaves out all that they need."""
    width = 1 + clusters.centre.shape[1] // _COLUMNS_A_STEP
    while work > 0 and queue.key[1] < np.inf and not must_compact(adjacency):
        slot, score = as_int64(queue.winner[1]), queue.key[1]
        other = as_int64(nearest.other[slot])
        if nearest.created[other] < nearest.created[slot]:  # so it has not merged since
            contracted = contract(adjacency, slot, other)
            slot, gone, _ = contracted
            if members is None:
                merge_pair(clusters, slot, gone, score)
            else:
                work -= merge_by_members(adjacency, clusters, members, contracted, score)
            nearest.created[slot], nearest.created[gone] = log.count[0], _GONE
            # Distances that no points in a space could have may give a square below 0.
            record(log, slot, gone, max(score, 0.0))
            set_key(queue, gone, np.inf)
        set_key(queue, slot, _rescore(adjacency, clusters, members, nearest, slot))
        work -= table_of(adjacency, slot)[1] * width
    return not queue.key[1] < np.inf
