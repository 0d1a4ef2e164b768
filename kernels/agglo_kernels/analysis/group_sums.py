"""The total distance from chosen rows to each of several groups of rows."""

import numpy as np

from agglo_kernels.analysis.pairs import Pairs
from agglo_kernels.runtime.arrays import Floats, Ints

_CELLS = 1 << 22


def sums_by_group(pairs: Pairs, rows: Ints, members: Ints, edges: Ints) -> Floats:
    """A line for each row and a column for each group, given as by `pairs.grouped`."""
    sums = np.zeros((len(rows), len(edges) - 1))
    for down, across, distances in pairs.tiles(rows, members):
        first, last = np.searchsorted(edges, [across.start, across.stop - 1], "right") - 1
        starts = np.maximum(edges[first : last + 1] - across.start, 0)
        sums[down, first : last + 1] += np.add.reduceat(distances, starts, axis=1)
    return sums


def rows_at_once(groups: int) -> int:
    """How many rows to give `sums_by_group`, so that its result stays small."""
    return max(32, _CELLS // groups)
