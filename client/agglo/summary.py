"""What each cluster of a cut is like."""

from typing import Any, NamedTuple

import numpy as np

from agglo.fitted import original_rows, pairs_of
from agglo.tree_data import TreeData
from agglo_kernels.analysis.pairs import affordable_rows, grouped
from agglo_kernels.analysis.summaries import centres, medoids
from agglo_kernels.runtime.arrays import Floats, Ints


class ClusterSummary(NamedTuple):
    label: int
    size: int
    centre: Floats | None
    """The weighted mean in the data's own units; None for precomputed distances."""
    typical_row: int
    """The medoid: the row with the least weighted distance to the rest of its cluster."""
    typical_name: str | None
    sampled: bool
    """True if the cluster is so large that its typical row was found from samples."""


def summarise(tree: TreeData, data: Any, labels: Ints) -> list[ClusterSummary]:
    rows, pairs = original_rows(tree, data), pairs_of(tree, data)
    order, edges = grouped(labels)
    weights = np.ones(tree.rows) if tree.weights is None else tree.weights / tree.weights.max()
    exact_up_to = affordable_rows(tree.rows)
    typical = medoids(pairs, order, edges, weights, exact_up_to).tolist()
    means = None if tree.options.metric == "precomputed" else centres(rows, order, edges, weights)
    return [
        ClusterSummary(
            label=label,
            size=size,
            centre=None if means is None else means[label],
            typical_row=row,
            typical_name=None if tree.names is None else tree.names[row],
            sampled=size > exact_up_to,
        )
        for label, (size, row) in enumerate(zip(np.diff(edges).tolist(), typical, strict=True))
    ]
