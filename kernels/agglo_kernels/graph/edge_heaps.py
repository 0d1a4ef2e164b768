"""The edges of a list of distances, and pairing heaps that are threaded through them."""

import numpy as np

from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, inline, routine

NONE = -1
EDGE = np.dtype(
    [
        ("distance", "f8"),
        ("stamp", "f8"),  # see edge_scores.py
        ("rank", "f8"),  # the order in its heap
        ("a", "i4"),  # NONE once the edge is gone
        ("b", "i4"),
        ("child", "i4"),
        ("next", "i4"),
        ("previous", "i4"),  # the parent of a first child; NONE in no heap; -2 - heap at a root
    ],
    align=True,
)


@inline
def _link(edges: Array, one: int, other: int) -> int:
    """Make one tree of two, and give its root."""
    top, under = (other, one) if edges[other].rank < edges[one].rank else (one, other)
    child = edges[top].child
    if child != NONE:
        edges[child].previous = under
    edges[under].next, edges[under].previous, edges[top].child = child, top, under
    return top


@inline
def _link_children(edges: Array, parent: int) -> int:
    """Link them in pairs from the left, and then the pairs from the right."""
    rest, paired = as_int64(edges[parent].child), as_int64(NONE)
    while rest != NONE:
        one, other = rest, as_int64(edges[rest].next)
        rest = other if other == NONE else as_int64(edges[other].next)
        one = one if other == NONE else _link(edges, one, other)
        edges[one].next, paired = paired, one
    root: int = paired
    rest = root if root == NONE else as_int64(edges[root].next)
    while rest != NONE:
        one, rest = rest, as_int64(edges[rest].next)
        root = _link(edges, root, one)
    return root


@inline
def push(edges: Array, roots: Array, heap: int, edge: int, rank: float) -> None:
    edges[edge].rank, edges[edge].child = rank, NONE
    root = edge if roots[heap] == NONE else _link(edges, as_int64(roots[heap]), edge)
    roots[heap], edges[root].previous, edges[root].next = root, -2 - heap, NONE


@routine
def take_out(edges: Array, roots: Array, edge: int) -> None:
    """Remove the edge from its heap, if it is in one. Its children take its place."""
    previous, following = edges[edge].previous, edges[edge].next
    if previous == NONE:
        return
    heir = _link_children(edges, edge)
    if heir != NONE:
        edges[heir].previous, edges[heir].next = previous, following
    if following != NONE:
        edges[following].previous = previous if heir == NONE else heir
    successor = following if heir == NONE else heir
    if previous < NONE:
        roots[-2 - previous] = successor
    elif edges[previous].child == edge:
        edges[previous].child = successor
    else:
        edges[previous].next = successor
    edges[edge].previous = NONE
