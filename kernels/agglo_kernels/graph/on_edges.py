"""Single, complete, average and weighted linkage of a list of distances.

Edges come up in the order of their first distances. A merge never takes a score below those that
it came from, so an edge whose score has changed is simply parked in a heap, to come up again.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.dendrogram import stable_order
from agglo_kernels.algorithms.routes import Strategy
from agglo_kernels.algorithms.state import TIE
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.simd import prefetch
from agglo_kernels.events import PREPARING, Found, Loop, Progress
from agglo_kernels.graph.adjacency import (
    EMPTY,
    GONE_EDGE,
    KEPT_EDGE,
    NEIGHBOUR,
    Adjacency,
    build_adjacency,
    contract,
    must_compact,
    prefetch_slot,
    prefetch_table,
    touches,
)
from agglo_kernels.graph.edge_heaps import EDGE, NONE, push, take_out
from agglo_kernels.graph.edge_scores import Rule, score_of, stamp_of, union_score
from agglo_kernels.graph.forest import kruskal
from agglo_kernels.graph.merge_log import MergeLog, drive, record
from agglo_kernels.graph.routes import GraphRoute
from agglo_kernels.graph.tournament import Tournament, set_key
from agglo_kernels.linkages import AVERAGE, LINKAGE_TABLE
from agglo_kernels.prepare.validate import Problem
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, inline, lean_kernel, routine

_KRUSKAL_EDGES = 1 << 21
_LEAST_DILUTED = 1e-200  # below this, a product with a mass could vanish
_WORK_AN_EDGE = 4


class _Queue(NamedTuple):
    """Heap s has edges of slot s, ranked by score.

    Under average linkage with a distance for absent pairs, each merge *dilutes* all edges of the
    union towards that distance. So heap rows + s ranks edges by (score - absent) * mass[s], an
    order that slot s does not change by growing. That loses the digits of scores far below
    `absent`, which therefore go to the first kind of heap.
    """

    edges: Array
    reached: Array
    """The first edge that has not come up yet. From there on, ranks are the first distances."""
    roots: Array
    heaps: Tournament
    """A lower bound on the scores in each heap."""
    ceiling: float
    """Edges that score this much are left out."""


def merge_along_list(strategy: Strategy, problem: Problem) -> Loop:
    listed, options, rows = problem.values, problem.options, problem.rows
    absent = options.absent if isinstance(options.absent, float) else math.inf
    order = stable_order(listed.distances)
    yield Progress(PREPARING, 1, 2)
    ends, distances = listed.edges.take(order, axis=0), listed.distances[order]
    del order
    executor, log, farther = Executor(), MergeLog.for_rows(rows), problem.largest > absent
    if options.linkage.spanning_tree and not farther:
        strategy.note(GraphRoute.KRUSKAL)
        yield from _in_order(executor, log, ends, distances)
    else:
        strategy.note(GraphRoute.EDGES)
        mass = np.ones(rows) if problem.weights is None else problem.weights
        mass = np.ldexp(mass, -math.frexp(mass.max())[1] - rows.bit_length())
        method, skip = LINKAGE_TABLE.index(options.linkage), options.absent == "skip"
        rule = Rule(method, skip, absent, listed.by_size, mass, np.zeros(rows, np.int32))
        adjacency = yield from build_adjacency(executor, rows, ends)
        heaps = rows * (2 if method == AVERAGE and _LEAST_DILUTED < absent < math.inf else 1)
        queue = _Queue(
            np.empty(len(ends), EDGE),
            np.zeros(1, np.int64),
            np.full(heaps, NONE, np.int32),
            Tournament.of(np.full(heaps, np.inf)),
            absent,
        )
        yield from executor.call(_fill, rule, queue.edges, ends, distances)
        del ends, distances
        yield from drive(executor, _merge_closest, adjacency, log, rule, queue)
        if farther:  # absent pairs merge before the listed ones that are farther apart
            live = log.live_slots()
            cursors = np.array([0, 1, len(live)])
            yield from drive(executor, _merge_absent, adjacency, log, rule, queue, live, cursors)
            queue = queue._replace(ceiling=math.inf)
            yield from executor.call(_park_all, rule, queue)
            yield from drive(executor, _merge_closest, adjacency, log, rule, queue)
    if absent < math.inf and len(others := (live := log.live_slots())[1:]):
        yield Found(np.full(len(others), live[0]), others, np.full(len(others), absent), absent)


def _in_order(executor: Executor, log: MergeLog, ends: Array, distances: Array) -> Loop:
    parent = np.arange(len(log.gone), dtype=np.int32)
    for first in range(0, len(ends), _KRUSKAL_EDGES):
        piece, done = slice(first, first + _KRUSKAL_EDGES), int(log.count[0])
        yield from executor.call(kruskal, log, parent, ends[piece], distances[piece])
        yield from log.since(done)


@lean_kernel
def _fill(rule: Rule, edges: Array, ends: Array, distances: Array) -> None:
    for i in range(len(edges)):
        edge = edges[i]
        edge.a, edge.b, edge.previous = ends[i, 0], ends[i, 1], NONE
        edge.distance = edge.rank = distances[i]
        edge.stamp = stamp_of(rule, edge.a, edge.b)


@inline
def _least_score(rule: Rule, queue: _Queue, heap: int) -> Any:
    if queue.roots[heap] == NONE:
        return np.inf
    rank, rows = queue.edges[queue.roots[heap]].rank, len(rule.mass)
    return rank if heap < rows else rule.absent + rank / rule.mass[heap - rows]


@routine
def _park(rule: Rule, queue: _Queue, edge: int) -> None:
    take_out(queue.edges, queue.roots, edge)
    a, b, rows = as_int64(queue.edges[edge].a), as_int64(queue.edges[edge].b), len(rule.mass)
    rank = score_of(rule, queue.edges[edge])
    if rank < queue.ceiling:
        heap = a if rule.mass[a] >= rule.mass[b] else b
        if len(queue.roots) > rows and rule.absent / 2 <= rank < rule.absent:
            heap, rank = rows + heap, (rank - rule.absent) * rule.mass[heap]
        push(queue.edges, queue.roots, heap, edge, rank)
        if queue.roots[heap] == edge:
            set_key(queue.heaps, heap, _least_score(rule, queue, heap))


@lean_kernel
def _park_all(rule: Rule, queue: _Queue) -> None:
    queue.reached[0] = len(queue.edges)
    for edge in range(len(queue.edges)):
        if queue.edges[edge].a != NONE:
            _park(rule, queue, edge)


@inline
def _drop(queue: _Queue, edge: int) -> None:
    take_out(queue.edges, queue.roots, edge)
    queue.edges[edge].a = NONE


@routine
def _merge_pair(
    adjacency: Adjacency, log: MergeLog, rule: Rule, queue: _Queue, a: int, b: int, score: float
) -> tuple[int, int]:
    """Gives the slot of the union, and the work done."""
    edges, moved, mass = queue.edges, adjacency.moved, rule.mass
    kept, gone, count = contract(adjacency, a, b)
    record(log, kept, gone, score)
    for i in range(count):
        for edge in (moved[i, GONE_EDGE], moved[i, KEPT_EDGE]):
            prefetch(edges, edge)
    for i in range(count):  # first the new distances, which need the clusters as they were
        edge, twin = moved[i, GONE_EDGE], moved[i, KEPT_EDGE]
        weight, twin_weight = mass[gone], mass[kept]
        if twin != EMPTY or not rule.skip:
            one = score_of(rule, edges[edge])
            other = rule.absent if twin == EMPTY else score_of(rule, edges[twin])
            if rule.skip and not rule.by_size:
                weight, twin_weight = edges[edge].stamp, edges[twin].stamp
            stays = edges[edge if twin == EMPTY else min(edge, twin)]
            stays.distance = union_score(rule, one, other, weight, twin_weight)
            stays.stamp = weight + twin_weight
    mass[kept] += mass[gone]
    rule.merges[kept] += 1
    for i in range(count):
        edge, twin = moved[i, GONE_EDGE], moved[i, KEPT_EDGE]
        if twin != EMPTY:
            _drop(queue, max(edge, twin))
            edge = min(edge, twin)
        edges[edge].a, edges[edge].b = kept, moved[i, NEIGHBOUR]
        if not rule.skip:
            edges[edge].stamp = stamp_of(rule, kept, moved[i, NEIGHBOUR])
        if twin != EMPTY and edge < queue.reached[0]:
            _park(rule, queue, edge)
    return kept, _WORK_AN_EDGE * (count + 1)


@inline
def _is_gone(adjacency: Adjacency, edges: Array, edge: int) -> Any:
    """Also asks for the clusters of the edges soon to come up, which lie all over the memory."""
    far, near = edges[min(edge + 8, len(edges) - 1)], edges[min(edge + 3, len(edges) - 1)]
    if far.a != NONE:
        prefetch_slot(adjacency, far.a)
        prefetch_slot(adjacency, far.b)
    if near.a != NONE:
        prefetch_table(adjacency, near.a)
        prefetch_table(adjacency, near.b)
    return edges[edge].a == NONE


@lean_kernel
def _merge_closest(
    adjacency: Adjacency, log: MergeLog, rule: Rule, queue: _Queue, work: int
) -> bool:
    edges, heaps = queue.edges, queue.heaps
    while work > 0 and not must_compact(adjacency):
        edge, work = queue.reached[0], work - _WORK_AN_EDGE
        while edge < len(edges) and _is_gone(adjacency, edges, edge):
            edge += 1
        queue.reached[0], bound = edge, edges[edge].rank if edge < len(edges) else np.inf
        if min(bound, heaps.key[1]) >= queue.ceiling:
            return True
        if bound <= heaps.key[1]:
            queue.reached[0] += 1
        else:
            heap = as_int64(heaps.winner[1])
            edge, bound = as_int64(queue.roots[heap]), _least_score(rule, queue, heap)
            if bound > heaps.key[1]:
                set_key(heaps, heap, bound)
                continue
        score = score_of(rule, edges[edge])
        if score / TIE > bound or score >= queue.ceiling:
            _park(rule, queue, edge)
        else:
            a, b = as_int64(edges[edge].a), as_int64(edges[edge].b)
            _drop(queue, edge)
            work -= _merge_pair(adjacency, log, rule, queue, a, b, score)[1]
    return False


@lean_kernel
def _merge_absent(
    adjacency: Adjacency,
    log: MergeLog,
    rule: Rule,
    queue: _Queue,
    live: Array,
    cursors: Array,
    work: int,
) -> bool:
    """Each live cluster in turn takes in those that it has no edge to, until all have edges."""
    host, guest, end = cursors[0], cursors[1], cursors[2]
    while host < end and work > 0 and not must_compact(adjacency):
        work -= 1
        if guest >= end:
            host, guest = host + 1, host + 2
        elif touches(adjacency, live[host], live[guest]):
            guest += 1
        else:
            live[host], spent = _merge_pair(
                adjacency, log, rule, queue, live[host], live[guest], rule.absent
            )
            live[guest], end, work = live[end - 1], end - 1, work - spent
    cursors[0], cursors[1], cursors[2] = host, guest, end
    return bool(host >= end)
