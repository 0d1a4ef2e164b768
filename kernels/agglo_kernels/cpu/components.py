"""Groups of points, for Borůvka's loop. A group is named by one of its points."""

from agglo_kernels.arrays import Array
from agglo_kernels.jit import inline, lean_kernel
from agglo_kernels.state import Neighbours


@inline
def find_root(parent: Array, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@lean_kernel
def cheapest_edges(
    lists: Neighbours, groups: Array, points: Array, best: Array, source: Array
) -> None:
    """Lower each group's best score to its least listed one, noting the point that has it."""
    for point in points:
        if lists.other[point, 0] >= 0 and lists.bound[point, 0] < best[groups[point]]:
            best[groups[point]], source[groups[point]] = lists.bound[point, 0], point


@lean_kernel
def doubtful_points(lists: Neighbours, groups: Array, best: Array, out: Array) -> int:
    count = 0
    for point in range(len(groups)):
        if lists.other[point, 0] < 0 and best[groups[point]] > 0:
            out[count] = point
            count += lists.bound[point, 0] < best[groups[point]]
    return count


@lean_kernel
def link(groups: Array, a: Array, b: Array, kept: Array) -> None:
    for i in range(len(a)):
        root_a, root_b = find_root(groups, a[i]), find_root(groups, b[i])
        kept[i] = root_a != root_b
        groups[max(root_a, root_b)] = min(root_a, root_b)
    for point in range(len(groups)):  # a parent has a lower index, so it is already final
        groups[point] = groups[groups[point]]
