"""Complete linkage in the plane: a cluster need only keep the corners of its convex hull.

The farthest member from any point is a corner. From then on, a cluster's size counts its corners.
"""

from typing import Any

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel

_WORTH_SORTING = 6


@inline
def _precedes(values: Array, a: int, b: int) -> Any:
    return (values[a, 0], values[a, -1]) < (values[b, 0], values[b, -1])


@inline
def _turn(values: Array, a: int, b: int, c: int) -> Any:
    """Positive if a, b, c turn left. A single column counts as both axes, and so never turns."""
    x, y = values[a, 0], values[a, -1]
    return (values[b, 0] - x) * (values[c, -1] - y) - (values[b, -1] - y) * (values[c, 0] - x)


@lean_kernel
def keep_corners(clusters: Clusters, slots: Array, room: Array, first: int, last: int) -> None:
    """By Andrew's monotone chain (1979). `room` has a place beside each of `clusters.members`."""
    values, share = clusters.points.values, clusters.share
    for slot in slots[first:last]:
        start, size = clusters.start[slot], clusters.size[slot]
        if size < _WORTH_SORTING:
            continue
        members, chain = clusters.members[start : start + size], room[start : start + size]
        for i in range(size):  # two sorted runs, nearly always
            point, place = members[i], i
            while place and _precedes(values, point, members[place - 1]):
                members[place], place = members[place - 1], place - 1
            members[place], share[point] = point, 0.0
        for side in (1.0, -1.0):
            count = 0
            for point in members:
                while (
                    count > 1
                    and side * _turn(values, chain[count - 2], chain[count - 1], point) <= 0
                ):
                    count -= 1
                chain[count], count = point, count + 1
            for point in chain[:count]:
                share[point] = 1.0
        count = 0
        for point in members:
            if share[point]:
                members[count], count = point, count + 1
        for point in members[:count]:  # any mean of the corners is a centre that bounds the scores
            share[point] = 1 / count
        clusters.size[slot] = count
