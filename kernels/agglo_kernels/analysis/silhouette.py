"""The mean silhouette of a cut (Rousseeuw, 1987), in memory linear in the rows."""

import numpy as np

from agglo_kernels.analysis.pairs import Pairs, Score, grouped, sample_places
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Ints


def silhouette(pairs: Pairs, labels: Ints, sample: int | None) -> Score:
    """Sampled rows are compared with all rows, so small clusters do not bias the estimate."""
    order, edges = grouped(labels)
    sizes = np.diff(edges)
    if len(sizes) < 2:
        raise InputError(f"a silhouette needs at least 2 clusters, and this cut has {len(sizes)}")
    chosen = order[sample_places(len(order), sample)]
    own = labels[chosen]
    within = np.zeros(len(chosen))
    nearest = np.full(len(chosen), np.inf)
    unfinished = np.zeros(len(chosen))  # the sum so far over a cluster that spans tiles
    for down, across, distances in pairs.tiles(chosen, order):
        first, last = labels[order[[across.start, across.stop - 1]]]
        starts = np.maximum(edges[first : last + 1] - across.start, 0)
        sums = np.add.reduceat(distances, starts, axis=1)
        sums[:, 0] += unfinished[down]
        unfinished[down] = 0
        if edges[last + 1] > across.stop:
            unfinished[down], sums, last = sums[:, -1], sums[:, :-1], last - 1
        members = np.flatnonzero((first <= own[down]) & (own[down] <= last))
        cells = members, own[down][members] - first
        within[down][members] = sums[cells]
        sums[cells] = np.inf
        sums /= sizes[first : last + 1]
        nearest[down] = np.minimum(nearest[down], sums.min(axis=1, initial=np.inf))
    within /= np.maximum(sizes[own] - 1, 1)
    larger = np.maximum(within, nearest)
    defined = (sizes[own] > 1) & (larger > 0)  # the rest count as 0
    total = ((nearest - within)[defined] / larger[defined]).sum()
    return Score(float(total / len(chosen)), len(chosen) < len(order))
