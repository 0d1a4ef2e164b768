"""The mean silhouette of cuts (Rousseeuw, 1987), in memory linear in the rows."""

from collections.abc import Sequence

import numpy as np

from agglo_kernels.analysis.cuts import UNASSIGNED, renumbered
from agglo_kernels.analysis.group_sums import rows_at_once, sums_by_group
from agglo_kernels.analysis.pairs import Pairs, Score, grouped, sample_places
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats, Ints


def silhouettes(pairs: Pairs, cuts: Sequence[Ints], sample: int | None) -> list[Score]:
    """Sampled rows are compared with all rows, so small clusters do not bias the estimate.

    One pass over the distances serves all the cuts: it sums them by the parts that no cut divides.
    """
    for labels in cuts:
        if (count := labels.max() + 1) < 2:
            raise InputError(f"a silhouette needs at least 2 clusters, and this cut has {count}")
    parts = cuts[0]
    for labels in cuts[1:]:
        parts = renumbered((parts + 1) * (labels.max() + 2) + labels)
    order, edges = grouped(parts)
    chosen = order[sample_places(len(order), sample)]
    # For each cut: its parts in order of cluster, the clusters' edges among them, and their sizes.
    layouts = [
        (*grouped(labels[order[edges[:-1]]]), np.bincount(labels[labels != UNASSIGNED]))
        for labels in cuts
    ]
    widths: list[list[Floats]] = [[] for _ in cuts]
    for first in range(0, len(chosen), step := rows_at_once(len(edges))):
        rows = chosen[first : first + step]
        sums = sums_by_group(pairs, rows, order, edges)
        for labels, (by_cluster, bounds, sizes), found in zip(cuts, layouts, widths, strict=True):
            labelled = np.flatnonzero(labels[rows] != UNASSIGNED)
            totals = np.add.reduceat(sums[np.ix_(labelled, by_cluster)], bounds[:-1], axis=1)
            found.append(_widths(totals, labels[rows[labelled]], sizes))
    return [
        Score(float(np.concatenate(found).mean()), len(chosen) < len(order)) for found in widths
    ]


def _widths(totals: Floats, own: Ints, sizes: Ints) -> Floats:
    """The silhouette of each row, from its total distance to each cluster."""
    cells = np.arange(len(own)), own
    within = totals[cells] / np.maximum(sizes[own] - 1, 1)
    totals[cells] = np.inf
    nearest = (totals / sizes).min(axis=1)
    larger = np.maximum(within, nearest)
    defined = (sizes[own] > 1) & (larger > 0)  # the rest count as 0
    widths: Floats = np.divide(nearest - within, larger, out=np.zeros(len(own)), where=defined)
    return widths
