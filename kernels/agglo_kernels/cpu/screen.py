"""Rule out clusters by their centres: under a norm, no linkage of members scores less."""

from typing import NamedTuple

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.metrics import pack
from agglo_kernels.cpu.rough import any_tile
from agglo_kernels.cpu.scores import Bench
from agglo_kernels.cpu.simd import PANEL, load
from agglo_kernels.jit import routine
from agglo_kernels.state import EUCLIDEAN, MINKOWSKI, SQUARES, Clusters, Points

WORTH_A_SCREEN = 32_768
"""Points. On fewer, the matrix takes over before many searches are made."""


class Screen(NamedTuple):
    centres: Points
    margin: float
    """More than rounding can have moved two centres apart."""
    squared: bool
    """Whether the scores are squares of the distances."""

    @staticmethod
    def suits(clusters: Clusters) -> bool:
        points = clusters.points
        return clusters.by_members and points.metric <= MINKOWSKI and points.total >= WORTH_A_SCREEN

    @classmethod
    def of(cls, clusters: Clusters) -> "Screen":
        points, live = clusters.points, np.flatnonzero(clusters.size)
        sizes, d = clusters.size[live], points.values.shape[1]
        firsts = np.cumsum(sizes) - sizes
        members = clusters.members[
            np.repeat(clusters.start[live] - firsts, sizes) + np.arange(sizes.sum())
        ]
        centres, share = points.values.copy(), clusters.share[members, None]
        for k in range(0, d, 16):
            part = points.values[members, k : k + 16] * share
            centres[live, k : k + 16] = np.add.reduceat(part, firsts)
        largest = max(points.values.max(), -points.values.min())
        margin, squared = (
            float(largest * d * (sizes.max() + d) * 2.0**-48),
            points.metric == SQUARES,
        )
        metric = EUCLIDEAN if squared else points.metric
        return cls(points._replace(values=centres, metric=metric), margin, squared)


NO_SCREEN = Screen(Points(np.empty((0, 0)), 0, EUCLIDEAN, 0.0), 0.0, False)


@routine
def sift(
    screen: Screen, rows: Array, columns: Array, limits: Array, bench: Bench, passed: Array
) -> int:
    """List and count the rows that may score within some column's limit."""
    pack(screen.centres, columns, bench.panel)
    any_tile(screen.centres, rows, columns, bench.panel, bench.out)
    reach, count = load(limits, 0, PANEL), 0
    reach = (simd.root(reach) if screen.squared else reach) + screen.margin
    for r in range(len(rows)):
        passed[count] = rows[r]
        near = simd.not_above(load(bench.out, r * PANEL, PANEL), reach)
        count += near & (1 << len(columns)) - 1 != 0
    return count
