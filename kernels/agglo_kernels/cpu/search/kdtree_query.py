"""Neighbour search in few dimensions: a packet of nearby queries goes down a k-d tree together."""

import math
from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Clusters, Neighbours
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.metrics import fold
from agglo_kernels.cpu.executor import Executor, aligned, announce
from agglo_kernels.cpu.search.kdtree import AXIS, CHILD, DEPTH, LEAF, START, STOP, KdTree
from agglo_kernels.cpu.simd import element, greater, if_equal, if_less, load, store
from agglo_kernels.events import Steps
from agglo_kernels.linkages import SINGLE
from agglo_kernels.metrics import EUCLIDEAN, HAVERSINE
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel

PACKET = 16
_ALL = (1 << PACKET) - 1
_VARIANCE, _DIVISOR, _GROUP = range(3)


class Packet(NamedTuple):
    """One query in each lane."""

    centre: Array
    residue: Array
    traits: Array
    bound: Array
    other: Array
    met: Array
    met_slots: Array
    stack: Array

    @classmethod
    def blank(cls, d: int, length: int) -> "Packet":
        rows = aligned(2 * d + 3 + 2 * length, PACKET)
        centre, residue, traits = rows[:d], rows[d : 2 * d], rows[2 * d : 2 * d + 3]
        bound, other = rows[-2 * length : -length], rows[-length:]
        met = aligned(LEAF, PACKET), np.empty(LEAF)
        return cls(centre, residue, traits, bound, other, *met, np.empty(DEPTH, np.int64))


@inline
def _load_query(
    packet: Packet, lane: int, clusters: Clusters, slot: int, group: int, cut: float
) -> None:
    """Put in a lane a query that wants scores below `cut`; a negative cut leaves the lane idle."""
    for k in range(len(packet.centre)):
        packet.centre[k, lane] = clusters.centre[slot, k]
        packet.residue[k, lane] = (
            clusters.residue[slot, k] if clusters.residue_norm[slot] > 0 else 0.0
        )
    packet.traits[_VARIANCE, lane] = clusters.variance[slot]
    packet.traits[_DIVISOR, lane], packet.traits[_GROUP, lane] = clusters.divisor[slot], group
    for place in range(len(packet.bound)):
        packet.bound[place, lane], packet.other[place, lane] = cut, -1.0


@inline
def _limit(packet: Packet) -> Any:
    return load(packet.bound, (len(packet.bound) - 1) * PACKET, PACKET)


@inline
def _top(metric: int, packet: Packet, folded: Any, group: int) -> Any:
    base = simd.root(folded) if metric == EUCLIDEAN else folded
    base = base + load(packet.traits, _VARIANCE * PACKET, PACKET)
    return if_equal(load(packet.traits, _GROUP * PACKET, PACKET), group, np.inf, base)


@inline
def _visit(metric: int, clusters: Clusters, groups: Array, packet: Packet, slots: Array) -> None:
    """Score a leaf's centres, then insert those that some lane wants, with no branch on either."""
    d, wanted = len(packet.centre), 0
    divisors = load(packet.traits, _DIVISOR * PACKET, PACKET)
    for i in range(len(slots)):
        slot, total = element(slots, i), simd.splat(0.0, PACKET)
        for k in range(d):
            difference = load(packet.centre, k * PACKET, PACKET)
            difference = difference - element(clusters.centre, slot * d + k)
            if clusters.method != SINGLE:
                fine = load(packet.residue, k * PACKET, PACKET)
                difference = difference + (fine - element(clusters.residue, slot * d + k))
            total = fold(metric, total, difference, 0.0)
        top = _top(metric, packet, total, element(groups, slot))
        if clusters.method != SINGLE:
            top = (top + element(clusters.variance, slot)) / (
                divisors + element(clusters.divisor, slot)
            )
        store(packet.met, wanted * PACKET, top)
        packet.met_slots[np.uint64(wanted)] = slot
        wanted += simd.not_above(_limit(packet), top) != _ALL
    for i in range(wanted):
        new = value = load(packet.met, i * PACKET, PACKET)
        other = simd.splat(element(packet.met_slots, i), PACKET)
        for at in range(0, len(packet.bound) * PACKET, PACKET):
            held, holder = load(packet.bound, at, PACKET), load(packet.other, at, PACKET)
            store(packet.bound, at, simd.lesser(value, held))
            store(packet.other, at, if_less(new, held, other, holder))
            value, other = greater(held, value), if_less(new, held, holder, other)


@inline
def _descend(metric: int, tree: KdTree, clusters: Clusters, groups: Array, packet: Packet) -> int:
    """Fill each lane's list with the nearest centres of other groups; count those compared."""
    d, depth, visited = len(packet.centre), 1, 0
    packet.stack[0] = 0
    while depth:
        depth -= 1
        node = element(packet.stack, depth)
        total, at = simd.splat(0.0, PACKET), node * (2 * d + 1)
        for k in range(d):
            centre = load(packet.centre, k * PACKET, PACKET)
            residue = load(packet.residue, k * PACKET, PACKET)
            under = (element(tree.box, at + k) - centre) - residue
            over = (centre - element(tree.box, at + d + k)) + residue
            total = fold(metric, total, greater(greater(under, over), 0.0), 0.0)
        top = _top(metric, packet, total, element(tree.group, node))
        divisor = load(packet.traits, _DIVISOR * PACKET, PACKET) + element(tree.box, at + 2 * d)
        lanes = simd.not_above(_limit(packet) * divisor, top) ^ _ALL
        if lanes == 0:
            continue
        child = tree.nodes[node, CHILD]
        if child:  # the side of the first lane that still cares goes first
            leader = packet.centre[tree.nodes[node, AXIS], simd.lowest_bit(lanes)]
            upper = leader >= tree.split[node]
            packet.stack[depth], packet.stack[depth + 1] = child + (not upper), child + upper
            depth += 2
        else:
            slots = tree.slots[tree.nodes[node, START] : tree.nodes[node, STOP]]
            _visit(metric, clusters, groups, packet, slots)
            visited += len(slots)
    return visited


@lean_kernel
def search(
    tree: KdTree,
    clusters: Clusters,
    lists: Neighbours,
    queries: Array,
    groups: Array,
    cuts: Array,
    packet: Packet,
) -> int:
    """List the centres below each query's cut. The queries come in the tree's order."""
    chords = clusters.points.metric == HAVERSINE  # which only bound the arcs
    metric, visited = EUCLIDEAN if chords else clusters.points.metric, 0
    for first in range(0, len(queries), PACKET):
        count = min(PACKET, len(queries) - first)
        for lane in range(PACKET):
            slot = queries[first + min(lane, count - 1)]
            cut = cuts[first + lane] if lane < count else -1.0
            _load_query(packet, lane, clusters, slot, groups[slot], cut)
        visited += _descend(metric, tree, clusters, groups, packet)
        for lane in range(count):
            slot = queries[first + lane]
            for place in range(len(packet.bound)):
                lists.other[slot, place] = packet.other[place, lane]
                bound = packet.bound[place, lane]
                if chords:  # a little under the chord's arc
                    arc = 2 * math.asin(min(bound, 2.0) * (0.5 - 1e-12))
                    bound = min(max(arc, bound), cuts[first + lane])
                lists.bound[slot, place] = bound
                lists.exact[slot, place] = not (clusters.by_members or chords)
    return visited


class KdQuery(NamedTuple):
    tree: KdTree
    clusters: Clusters
    lists: Neighbours
    groups: Array

    def _search(self, queries: Array, cuts: Array) -> int:
        packet = Packet.blank(self.clusters.centre.shape[1], self.lists.other.shape[1])
        return search(self.tree, self.clusters, self.lists, queries, self.groups, cuts, packet)

    def trial(self, executor: Executor, queries: Array, cuts: Array) -> Steps[float]:
        """The share of the tree's centres that a packet of these queries meets."""
        yield from announce(search)
        packets = range(0, len(queries), max(PACKET, len(queries) // 16))
        some = np.add.outer(packets, np.arange(PACKET)).ravel().clip(max=len(queries) - 1)
        return self._search(queries[some], cuts[some]) / len(packets) / len(self.tree.slots)

    def run(self, executor: Executor, queries: Array, cuts: Array, share: float) -> Steps[None]:
        def packets(first: int, last: int) -> None:
            self._search(
                queries[first * PACKET : last * PACKET], cuts[first * PACKET : last * PACKET]
            )

        count, met = -(-len(queries) // PACKET), 40 + share * len(self.tree.slots)
        return executor.run(
            search, packets, count, count * met * (8 + self.clusters.centre.shape[1])
        )
