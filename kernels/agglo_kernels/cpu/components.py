"""Groups of points, for Borůvka's loop. The groups are numbered from 0, with no gaps."""

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu.simd import element
from agglo_kernels.jit import inline, lean_kernel
from agglo_kernels.state import Neighbours


@inline
def _root(parent: Array, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@lean_kernel
def cheapest_edges(
    lists: Neighbours, groups: Array, points: Array, radii: Array, out: tuple[Array, Array, Array]
) -> int:
    """Lower each group's best score to its least listed one; count the points with a list."""
    best, source, listed = out
    count, length = 0, lists.other.shape[1]
    for point in points:
        floor, group = element(lists.bound, point * length), np.uint64(element(groups, point))
        dry, held = element(lists.other, point * length) < 0, best[group]
        better = (floor < held) & (not dry)  # selections, since these branches would be guesses
        best[group], source[group] = floor if better else held, point if better else source[group]
        radii[np.uint64(point)], listed[np.uint64(count)] = floor if dry else np.inf, point
        count += not dry
    return count


@lean_kernel
def doubtful_points(radii: Array, groups: Array, best: Array, out: Array) -> int:
    count = 0
    for point in range(len(groups)):
        if radii[point] < element(best, groups[point]):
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
