"""A k-d tree over cluster centres, whose boxes can follow the centres as they merge."""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.cpu.executor import Executor, announce
from agglo_kernels.cpu.simd import element, greater, lesser
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, inline, lean_kernel

LEAF = 24
_SAMPLE = 15
_LOPSIDED, DEPTH = 64, 2048
"""A split leaves at least a 64th on each side, so no tree of 2**31 points is this deep."""

START, STOP, CHILD, PARENT, AXIS = range(5)


class KdTree(NamedTuple):
    slots: Array
    """Each node holds slots[START:STOP]."""
    nodes: Array
    """START, STOP, CHILD (the first of two, or 0), PARENT, AXIS. Parents precede children."""
    split: Array
    box: Array
    """Lowest coordinates, highest coordinates, then the largest divisor."""
    group: Array
    """The group that all of a node's slots are in, or -1."""


def build(executor: Executor, centre: Array, live: Array, leaf: int = LEAF) -> Steps[KdTree]:
    """The shape of the tree; `fit` gives it boxes."""
    slots, spare = live.copy(), np.empty_like(live)

    def grow(start: int, stop: int, leaf: int) -> tuple[Array, Array]:
        room = 2 * (stop - start) // max(1, leaf // _LOPSIDED) + 3
        nodes, split = np.empty((room, 5), np.int32), np.empty(room)
        nodes[0] = start, stop, 0, -1, 0
        count = _grow(centre, slots, spare, nodes, split, leaf, np.empty(_SAMPLE))
        return nodes[:count], split[:count]

    yield from announce(_grow)
    nodes, split = grow(0, len(live), leaf if len(live) < 8192 else min(len(live) // 3, 1 << 17))
    tips = np.flatnonzero((nodes[:, CHILD] == 0) & (nodes[:, STOP] - nodes[:, START] > leaf))
    branches = {}

    def branch(first: int, last: int) -> None:
        for tip in tips[first:last]:
            branches[tip] = grow(int(nodes[tip, START]), int(nodes[tip, STOP]), leaf)

    yield from executor.run(_grow, branch, len(tips), 50.0 * len(live) if len(tips) else 0.0)
    all_nodes, all_splits, offset = [nodes], [split], len(nodes) - 1
    for tip in tips:
        below, at = branches[tip]
        below[:, CHILD] += offset * (below[:, CHILD] > 0)
        below[:, PARENT] = np.where(below[:, PARENT] == 0, tip, below[:, PARENT] + offset)
        nodes[tip, [CHILD, AXIS]], split[tip] = below[0, [CHILD, AXIS]], at[0]
        all_nodes.append(below[1:])
        all_splits.append(at[1:])
        offset += len(below) - 1
    box, group = np.empty((offset + 1, 2 * centre.shape[1] + 1)), np.empty(offset + 1, np.int32)
    return KdTree(slots, np.concatenate(all_nodes), np.concatenate(all_splits), box, group)


@inline
def _choose_split(centre: Array, slots: Array, sample: Array) -> tuple[int, float]:
    """The axis on which a sample is widest, and the sample's median there."""
    count = _SAMPLE if len(slots) > 128 else 7
    stride, axis, widest = len(slots) // count, 0, -1.0
    for k in range(centre.shape[1]):
        low, high = np.inf, -np.inf
        for i in range(count):
            value = centre[slots[i * stride + stride // 2], k]
            low, high = lesser(low, value), greater(high, value)
        if high - low > widest:
            axis, widest = k, high - low
    for i in range(count):
        value = centre[slots[i * stride + stride // 2], axis]
        for j in range(i):
            sample[j], value = lesser(sample[j], value), greater(sample[j], value)
        sample[i] = value
    middle = count // 2
    while middle < count - 1 and sample[middle] == sample[0]:  # or nothing would fall below it
        middle += 1
    return axis, sample[middle]


@lean_kernel
def _grow(
    centre: Array, slots: Array, spare: Array, nodes: Array, split: Array, leaf: int, sample: Array
) -> int:
    node, count, d = 0, 1, centre.shape[1]
    while node < count:
        start, stop = as_int64(nodes[node, START]), as_int64(nodes[node, STOP])
        if stop - start > leaf:
            axis, pivot = _choose_split(centre, slots[start:stop], sample)
            middle, above = start, start
            for i in range(start, stop):
                slot = element(slots, i)
                below = element(centre, slot * d + axis) < pivot
                slots[np.uint64(middle)] = spare[np.uint64(above)] = slot
                middle, above = middle + below, above + (not below)
            for i in range(middle, stop):
                slots[np.uint64(i)] = element(spare, start + i - middle)
            least = (stop - start + _LOPSIDED - 1) // _LOPSIDED
            middle = min(max(middle, start + least), stop - least)
            nodes[node, CHILD], nodes[node, AXIS], split[node] = count, axis, pivot
            nodes[count, START], nodes[count, STOP] = start, middle
            nodes[count + 1, START], nodes[count + 1, STOP] = middle, stop
            for child in range(count, count + 2):
                nodes[child, CHILD], nodes[child, PARENT], nodes[child, AXIS] = 0, node, 0
            count += 2
        node += 1
    return count


@inline
def margin(value: float) -> float:
    """More than any residue of this coordinate."""
    return abs(value) * 2.0**-51


def fit(executor: Executor, tree: KdTree, clusters: Clusters) -> Steps[None]:
    """Wrap each box around its centres or its children."""
    return _from_leaves_up(executor, _fit, 5 * clusters.centre.shape[1], tree, clusters)


def mark_groups(executor: Executor, tree: KdTree, groups: Array) -> Steps[None]:
    """Groups only ever join, so a leaf that was in one group still is."""
    return _from_leaves_up(executor, _mark_groups, 4, tree, groups)


def _from_leaves_up(
    executor: Executor, kernel: Any, cost: int, tree: KdTree, given: object
) -> Steps[None]:
    yield from executor.map(kernel, len(tree.nodes), cost * len(tree.slots), tree, given, True)
    kernel(tree, given, False, 0, len(tree.nodes))


@lean_kernel
def _fit(tree: KdTree, clusters: Clusters, leaves: bool, first: int, last: int) -> None:
    d, box = clusters.centre.shape[1], tree.box
    for node in range(last - 1, first - 1, -1):
        child, tree.group[node] = tree.nodes[node, CHILD], -1
        for k in range(d + 1 if leaves == (child == 0) else 0):
            low, high = np.inf, -np.inf
            if child:
                low = lesser(box[child, k], box[child + 1, k])
                high = greater(box[child, d + k], box[child + 1, d + k])
            else:
                for i in range(tree.nodes[node, START], tree.nodes[node, STOP]):
                    slot = element(tree.slots, i)
                    value = (
                        element(clusters.centre, slot * d + k) if k < d else clusters.divisor[slot]
                    )
                    pad = margin(value) if element(clusters.residue_norm, slot) > 0 else 0.0
                    low, high = lesser(low, value - pad), greater(high, value + pad)
            box[node, d + k] = high
            if k < d:
                box[node, k] = low


@lean_kernel
def _mark_groups(tree: KdTree, groups: Array, leaves: bool, first: int, last: int) -> None:
    for node in range(last - 1, first - 1, -1):
        child = tree.nodes[node, CHILD]
        if leaves != (child == 0):
            continue
        if child:
            group, mixed = tree.group[child], tree.group[child] != tree.group[child + 1]
        else:
            start, stop = tree.nodes[node, START], tree.nodes[node, STOP]
            group, mixed = groups[tree.slots[start]], False
            for i in range(start, stop if tree.group[node] < 0 else start):
                mixed |= element(groups, element(tree.slots, i)) != group
        tree.group[node] = -1 if mixed else group
