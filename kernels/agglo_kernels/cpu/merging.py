"""Carry out merges: new centres, variances and member lists."""

import numpy as np

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.lance_williams import shares
from agglo_kernels.events import Steps
from agglo_kernels.linkages import AVERAGE, WARD, WEIGHTED
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel


@inline
def span(clusters: Clusters, slot: int) -> slice:
    """Where the slot's points are in `clusters.members`."""
    return slice(clusters.start[slot], clusters.start[slot] + clusters.size[slot])


@inline
def next_members(
    clusters: Clusters, slots: Array, place: int, taken: int, points: Array
) -> tuple[int, int, int]:
    """Fill `points` from member `taken` of slots[place] on; give their count and the next stop."""
    count = 0
    while count < len(points) and place < len(slots):
        points[count] = clusters.members[clusters.start[slots[place]] + taken]
        count, taken = count + 1, taken + 1
        if taken == clusters.size[slots[place]]:
            place, taken = place + 1, 0
    return count, place, taken


@inline
def merge_pair(clusters: Clusters, a: int, b: int, score: float) -> tuple[float, float]:
    """Put the union of a and b in slot a, all but its member list; give their shares."""
    centre, residue, variance = clusters.centre, clusters.residue, clusters.variance
    p, q = shares(clusters.method, clusters.mass[a], clusters.mass[b])
    apart = residue_norm = 0.0
    # Stepping from the heavier centre keeps the rounding small beside the lighter one's pull.
    heavy, light, pull = (a, b, q) if p >= q else (b, a, p)
    for k in range(centre.shape[1] if len(centre) else 0):
        origin, fine = centre[heavy, k], residue[heavy, k]
        difference = (centre[light, k] - origin) + (residue[light, k] - fine)
        step = fine + pull * difference
        rounded = origin + step
        taken = rounded - origin
        lost = (origin - (rounded - taken)) + (step - taken)  # Knuth's exact two-sum
        centre[a, k], residue[a, k] = rounded, lost
        apart += difference * difference
        residue_norm += lost * lost
    clusters.residue_norm[a] = residue_norm
    if clusters.points.squared:
        # The mean squared distance between members, less both variances, is that of the centres.
        apart = score * (clusters.divisor[a] + clusters.divisor[b])
        variance[a] = p * variance[a] + q * variance[b] - p * q * apart
    elif clusters.method in (AVERAGE, WEIGHTED) and not clusters.by_members:
        variance[a] = p * variance[a] + q * variance[b] + p * q * apart
    clusters.mass[a] += clusters.mass[b]
    clusters.size[a] += clusters.size[b]
    clusters.size[b] = 0
    if clusters.method == WARD:
        clusters.divisor[a] = 0.5 / clusters.mass[a]
    return p, q


@lean_kernel
def _merge_pairs(
    clusters: Clusters, a: Array, b: Array, score: Array, parts: Array, first: int, last: int
) -> None:
    """Note each pair's shares in `parts`."""
    for i in range(first, last):
        parts[i, 0], parts[i, 1] = merge_pair(clusters, a[i], b[i], score[i])


@lean_kernel
def _regroup(
    clusters: Clusters, a: Array, b: Array, parts: Array, home: Array, factor: Array, old: Clusters
) -> None:
    """Rebuild the member lists after those merges, in O(n) however many they are.

    `old` has the lists as they were. `home` starts as each slot itself, and `factor` as 1.
    """
    for i in range(len(a) - 1, -1, -1):
        home[b[i]], factor[b[i]] = home[a[i]], factor[a[i]] * parts[i, 1]
        factor[a[i]] *= parts[i, 0]
    end = 0
    for slot in range(len(home)):
        end += clusters.size[slot]
        clusters.start[slot] = end
    for slot in range(len(home) - 1, -1, -1):
        for i in range(old.start[slot] + old.size[slot] - 1, old.start[slot] - 1, -1):
            clusters.start[home[slot]] -= 1
            clusters.members[clusters.start[home[slot]]] = old.members[i]
            clusters.share[old.members[i]] *= factor[slot]


def merge_clusters(
    executor: Executor, clusters: Clusters, a: Array, b: Array, score: Array, disjoint: bool
) -> Steps[None]:
    """Unless they are disjoint, merge in the order given."""
    parts, old = np.empty((len(a), 2)), clusters
    if clusters.by_members:
        lists = clusters.members.copy(), clusters.start.copy(), clusters.size.copy()
        old = clusters._replace(members=lists[0], start=lists[1], size=lists[2])
    cost = len(a) * (10 + 4 * clusters.centre.size / len(clusters.size)) * disjoint
    yield from executor.map(_merge_pairs, len(a), cost, clusters, a, b, score, parts)
    if clusters.by_members:
        slots = len(clusters.size)
        yield from executor.call(
            _regroup, clusters, a, b, parts, np.arange(slots), np.ones(slots), old
        )


def fill_means(
    executor: Executor, clusters: Clusters, slots: Array, out: Array, at: Array
) -> Steps[None]:
    """out[at[i]] = the mean of the members of slots[i]."""
    cost = clusters.count_points(slots) * (5 + out.shape[1])
    return executor.map(_means, len(slots), cost, clusters, slots, out, at)


@lean_kernel
def _means(clusters: Clusters, slots: Array, out: Array, at: Array, first: int, last: int) -> None:
    for i in range(first, last):
        mean = out[at[i]]
        mean[:] = 0.0
        for point in clusters.members[span(clusters, slots[i])]:
            values, share = clusters.points.values[point], clusters.share[point]
            for k in range(len(mean)):
                mean[k] += share * values[k]
