"""Groups of points, for Borůvka's loop. The groups are numbered from 0, with no gaps."""

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu.simd import element
from agglo_kernels.jit import inline, lean_kernel
from agglo_kernels.state import Heads


@inline
def _root(parent: Array, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@lean_kernel
def cheapest_edges(
    heads: Heads, groups: Array, points: Array, out: tuple[Array, Array, Array]
) -> int:
    """Lower each group's best score to its least listed one; count the points with a list."""
    (best, source, listed), count = out, 0
    for point in points:
        score, group = element(heads.bound, point), np.uint64(element(groups, point))
        has_entry, held = element(heads.other, point) >= 0, best[group]
        better = (score < held) & has_entry  # selections, since these branches would be guesses
        best[group], source[group] = score if better else held, point if better else source[group]
        listed[np.uint64(count)] = point
        count += has_entry
    return count


@lean_kernel
def doubtful_points(heads: Heads, groups: Array, best: Array, out: Array) -> int:
    count = 0
    for point in range(len(groups)):
        if (heads.other[point] < 0) & (heads.bound[point] < element(best, groups[point])):
            out[count] = point
            count += 1
    return count


@lean_kernel
def link(groups: Array, a: Array, b: Array, parent: Array, kept: Array) -> None:
    """`parent` starts as each group itself."""
    for i in range(len(a)):
        root_a, root_b = _root(parent, groups[a[i]]), _root(parent, groups[b[i]])
        kept[i] = root_a != root_b
        parent[max(root_a, root_b)] = min(root_a, root_b)
    roots = 0
    for group in range(len(parent)):  # a parent has a lower index, so it has its new number
        is_root = parent[group] == group
        parent[group] = roots if is_root else element(parent, parent[group])
        roots += is_root
    for point in range(len(groups)):
        groups[point] = element(parent, groups[point])
