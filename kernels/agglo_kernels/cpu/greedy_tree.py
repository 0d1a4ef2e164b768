"""The greedy loop in few dimensions: nearest centres come from a k-d tree that follows them."""

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import kdtree
from agglo_kernels.cpu.agenda import Agenda, partner, prime, record, set_nearest
from agglo_kernels.cpu.descent import PACKET, Packet, board, descend
from agglo_kernels.cpu.kdtree import CHILD, PARENT, START, STOP, KdTree, fit_node
from agglo_kernels.cpu.merging import merge_pair
from agglo_kernels.cpu.tasks import Crew, announce
from agglo_kernels.events import Loop
from agglo_kernels.jit import inline, lean_kernel
from agglo_kernels.state import Clusters, Neighbours

_VISITS_A_CALL = 2_000_000


def greedy(crew: Crew, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
    agenda, packet = Agenda.from_lists(lists, live), Packet.blank(clusters.centre.shape[1], 1)
    slots = len(clusters.size)
    place, leaf, groups = (
        np.empty(slots, np.int64),
        np.empty(slots, np.int64),
        np.arange(slots, dtype=np.int32),
    )
    place[live] = np.arange(len(live))
    yield from announce(_advance)
    while (left := len(live) - int(agenda.done[0])) > 1:
        # Moving centres stretch the boxes, so the tree is built anew as it empties.
        tree = yield from kdtree.build(crew, clusters.centre, live[clusters.size[live] > 0])
        kdtree.fit(tree, clusters)
        tree.group.fill(-1)
        _note_leaves(tree, leaf)
        until = len(live) - (left // 3 if left > 256 else 1)
        while (first := int(agenda.done[0])) < until:
            _advance(agenda, tree, clusters, (live, place, leaf, groups), packet, until)
            yield agenda.since(first, live)


@lean_kernel
def _note_leaves(tree: KdTree, leaf: Array) -> None:
    for node in range(len(tree.nodes)):
        if tree.nodes[node, CHILD] == 0:
            for slot in tree.slots[tree.nodes[node, START] : tree.nodes[node, STOP]]:
                leaf[slot] = node


@inline
def _remove(tree: KdTree, node: int, slot: int) -> None:
    last = tree.nodes[node, STOP] - 1
    for i in range(tree.nodes[node, START], last):
        if tree.slots[i] == slot:
            tree.slots[i] = tree.slots[last]
    tree.nodes[node, STOP] = last


@lean_kernel
def _advance(
    agenda: Agenda,
    tree: KdTree,
    clusters: Clusters,
    maps: tuple[Array, Array, Array, Array],
    packet: Packet,
    until: int,
) -> None:
    live, place, leaf, groups = maps
    prime(agenda)
    for lane in range(1, PACKET):
        board(packet, lane, clusters, live[0], -1, -1.0)
    visits = 0
    while agenda.done[0] < until and visits < _VISITS_A_CALL:
        a = agenda.winner[1]
        b = partner(agenda, a)
        if b >= 0:
            score = agenda.key[1]
            if clusters.mass[live[b]] > clusters.mass[live[a]]:
                a, b = b, a  # the union lies nearer the heavier one's leaf
            record(agenda, a, b, score)
            merge_pair(clusters, live[a], live[b], score)
            _remove(tree, leaf[live[b]], live[b])
            for node in (leaf[live[b]], leaf[live[a]]):
                while node >= 0 and fit_node(tree, clusters, node):
                    node = tree.nodes[node, PARENT]
        board(packet, 0, clusters, live[a], live[a], np.inf)
        visits += 32 + descend(tree, clusters, groups, packet)
        nearest = int(packet.other[0, 0])
        set_nearest(agenda, a, place[nearest] if nearest >= 0 else -1, packet.bound[0, 0])
