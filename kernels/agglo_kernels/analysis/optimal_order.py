"""The leaf order with the least sum of distances between neighbours.

The dynamic programme is that of Bar-Joseph, Gifford and Jaakkola (2001). Leaves are numbered by
their present place, so every subtree is a range. cost[i, j] is the least sum over the orders of the
smallest subtree holding i and j that start at i and end at j. Time O(n^3), memory O(n^2).
"""

from functools import partial
from typing import TypeAlias

import numpy as np

from agglo_kernels.analysis.nodes import children, leaf_order, node_sizes, node_starts
from agglo_kernels.analysis.pairs import Pairs
from agglo_kernels.errors import CapacityError
from agglo_kernels.runtime.arrays import Floats
from agglo_kernels.runtime.jit import kernel
from agglo_kernels.runtime.memory import require_memory
from agglo_kernels.runtime.threads import in_parallel

MOST_LEAVES = 30_000
_TILE = 128
_GRAIN = 128
_PARALLEL_PAIRS = 20_000

Span: TypeAlias = tuple[int, int, int]
"""A node's first place, the first place of its right child, and its end."""


def check_orderable(rows: int) -> None:
    if rows > MOST_LEAVES:
        raise CapacityError(f"optimal order takes at most {MOST_LEAVES:,} leaves, not {rows:,}")
    require_memory(16 * rows * rows, f"the optimal order of {rows:,} leaves")


def optimally_ordered(pairs: Pairs, linkage: Floats) -> Floats:
    """The same merges, with left and right exchanged wherever the best order needs it."""
    rows = len(linkage) + 1
    check_orderable(rows)
    ordered = linkage.copy()
    if rows < 3:
        return ordered
    order = leaf_order(linkage)
    distances = np.empty((rows, rows))
    for down, across, tile in pairs.tiles(order, order):
        distances[down, across] = tile
    starts = node_starts(linkage)
    left, right = children(linkage)
    middles = np.concatenate((starts[:rows], starts[right]))
    ends = starts + node_sizes(linkage)
    spans = list(zip(starts.tolist(), middles.tolist(), ends.tolist(), strict=True))
    sides = [(spans[a], spans[b]) for a, b in zip(left, right, strict=True)]

    cost = np.zeros((rows, rows))
    for a, b in sides:
        size = a[2] - a[0]
        grain = _GRAIN if size * (b[2] - b[0]) > _PARALLEL_PAIRS else size
        in_parallel(partial(_join, cost, distances, a, b), a[0], a[2], grain)

    middle = spans[-1][1]
    first, last = divmod(int(cost[:middle, middle:].argmin()), rows - middle)
    outer_leaves = {2 * rows - 2: (first, middle + last)}
    for step in reversed(range(rows - 1)):
        first, last = outer_leaves.pop(rows + step)
        a, b = (left[step], right[step]) if first < last else (right[step], left[step])
        ordered[step, :2] = a, b
        inner_a, inner_b = slice(*_far_side(spans[a], first)), slice(*_far_side(spans[b], last))
        totals = cost[first, inner_a, None] + distances[inner_a, inner_b] + cost[last, inner_b]
        i, j = divmod(int(totals.argmin()), totals.shape[1])
        outer_leaves[a], outer_leaves[b] = (first, inner_a.start + i), (inner_b.start + j, last)
    return ordered


@kernel
def _far_side(node: Span, leaf: int) -> tuple[int, int]:
    """The places where an order of the node can end, if it starts at the leaf."""
    start, middle, end = node
    return (middle, end) if leaf < middle or end - start == 1 else (start, middle)


@kernel
def _join(cost: Floats, distances: Floats, a: Span, b: Span, first: int, last: int) -> None:
    """Fill in the costs between leaves first..last of node a and all the leaves of node b."""
    entering = np.empty((last - first, b[2] - b[0]))  # through a, and one step into b
    for top, bottom in ((first, min(last, a[1])), (max(first, a[1]), last)):
        if top < bottom:
            start, end = _far_side(a, top)
            out = entering[top - first : bottom - first]
            _min_plus(cost, top, start, distances, start, b[0], end - start, out)
    for begin, stop in ((b[0], b[1]), (b[1], b[2])):
        if begin < stop:
            start, end = _far_side(b, begin)
            out = np.empty((last - first, stop - begin))
            _min_plus(entering, 0, start - b[0], cost, start, begin, end - start, out)
            for i in range(first, last):
                for j in range(begin, stop):
                    cost[i, j] = cost[j, i] = out[i - first, j - begin]


@kernel
def _min_plus(
    x: Floats, x_top: int, x_left: int, y: Floats, y_top: int, y_left: int, depth: int, out: Floats
) -> None:
    """out[i, j] = the least x[i, m] + y[m, j] over m < depth, counting from the given corners."""
    floor = np.empty(depth)
    useful = np.empty(depth + 4, np.int64)
    tile = np.empty((depth, min(_TILE, out.shape[1])))
    for left in range(0, out.shape[1], _TILE):
        width = min(_TILE, out.shape[1] - left)
        for m in range(depth):
            source, least = y[y_top + m, y_left + left :], np.inf
            for j in range(width):
                tile[m, j] = source[j]
                least = min(least, source[j])
            floor[m] = least
        for i in range(len(out)):
            row, best = x[x_top + i, x_left:], out[i, left:]
            likely, least = 0, np.inf
            for m in range(depth):
                if row[m] + floor[m] < least:
                    likely, least = m, row[m] + floor[m]
            ceiling = 0.0
            for j in range(width):
                best[j] = row[likely] + tile[likely, j]
                ceiling = max(ceiling, best[j])
            count = 0
            for m in range(depth):  # the others can improve nothing in this tile
                useful[count] = m
                count += row[m] + floor[m] < ceiling
            useful[count : count + 4] = likely
            for first in range(0, count, 4):  # four at a time, to load and store `best` less
                a, b, c, d = useful[first], useful[first + 1], useful[first + 2], useful[first + 3]
                xa, xb, xc, xd = row[a], row[b], row[c], row[d]
                for j in range(width):
                    ab = min(xa + tile[a, j], xb + tile[b, j])
                    cd = min(xc + tile[c, j], xd + tile[d, j])
                    best[j] = min(best[j], min(ab, cd))
