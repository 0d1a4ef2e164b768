"""The shape of a tree. Of n rows, node i < n is row i and node n + s is the merge of step s."""

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats, Ints


def children(linkage: Floats) -> tuple[Ints, Ints]:
    """The left and the right node of each merge."""
    return linkage[:, 0].astype(np.int64), linkage[:, 1].astype(np.int64)


def node_sizes(linkage: Floats) -> Ints:
    """The number of rows under each node."""
    return np.concatenate((np.ones(len(linkage) + 1, np.int64), linkage[:, 3].astype(np.int64)))


def count_pieces(linkage: Floats) -> int:
    """How many parts no edge of a graph joins. The merges between them come last, at infinity."""
    return 1 + int(np.isinf(linkage[:, 2]).sum())


def parents(linkage: Floats) -> Ints:
    """The parent of each node; the root is its own."""
    rows = len(linkage) + 1
    parent = np.full(2 * rows - 1, 2 * rows - 2, np.int64)
    for child in children(linkage):
        parent[child] = np.arange(rows, 2 * rows - 1)
    return parent


def highest_merges(linkage: Floats) -> Floats:
    """For each merge, the greatest height in its subtree: its own, unless heights fall."""
    highest = linkage[:, 2].copy()
    if (highest[:-1] > highest[1:]).any():
        rows = len(linkage) + 1
        ancestor = parents(linkage)[rows:] - rows
        for _ in range(rows.bit_length()):
            np.maximum.at(highest, ancestor, highest.copy())
            ancestor = ancestor[ancestor]
    return highest


def node_starts(linkage: Floats) -> Ints:
    """The place of each node's first leaf, counting from the left of the dendrogram."""
    rows = len(linkage) + 1
    parent = parents(linkage)
    left, right = children(linkage)
    start = np.zeros(len(parent), np.int64)
    start[right] = node_sizes(linkage)[left]
    # Sum along the path to the root, doubling the distance covered in each pass.
    of_merge, ancestor = start[rows:], parent[rows:] - rows
    while (ancestor < rows - 2).any():
        of_merge += of_merge[ancestor]
        ancestor = ancestor[ancestor]
    start[:rows] += start[parent[:rows]]
    return start


def leaf_order(linkage: Floats) -> Ints:
    """The rows from left to right."""
    rows = len(linkage) + 1
    order = np.empty(rows, np.int64)
    order[node_starts(linkage)[:rows]] = np.arange(rows)
    return order


def check_linkage(linkage: Floats) -> None:
    """Raise InputError unless an (n - 1, 4) array describes one tree."""
    rows = len(linkage) + 1
    pairs = linkage[:, :2]
    within_pieces = linkage[: rows - count_pieces(linkage)]
    if not (np.isfinite(within_pieces).all() and (linkage >= 0).all()):
        raise InputError("the linkage holds a number that is negative or not finite")
    if (pairs != pairs.round()).any() or (pairs >= np.arange(rows, 2 * rows - 1)[:, None]).any():
        raise InputError("the linkage merges a cluster that does not exist yet")
    left, right = children(linkage)
    if (np.bincount(np.concatenate((left, right))) > 1).any():
        raise InputError("the linkage merges a cluster twice")
    sizes = node_sizes(linkage)
    if (sizes[left] + sizes[right] != linkage[:, 3]).any():
        raise InputError("the linkage's cluster sizes do not add up")
