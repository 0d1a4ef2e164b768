"""What each cluster of a cut is like."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agglo.features import Features, has_distances
from agglo.fitted import pairs_of
from agglo.other_columns import chosen_columns, unclustered_columns
from agglo.profiles import Profiler, Trait, described
from agglo.tree_data import TreeData
from agglo_kernels.analysis.medoids import medoids
from agglo_kernels.analysis.pairs import affordable_rows, grouped
from agglo_kernels.runtime.arrays import Floats, Ints


class ClusterSummary(NamedTuple):
    label: int
    size: int
    centre: Floats | None
    """The weighted mean in the data's own units, NaN for categories; None for distances."""
    typical_row: int | None
    """The medoid: the row with the least weighted distance to the rest of its cluster.

    None for a sparse list of distances.
    """
    typical_name: str | None
    sampled: bool
    """True if the cluster is so large that its typical row was found from samples."""
    traits: tuple[Trait, ...]
    """What most sets the cluster apart from the whole table, strongest first."""
    categories: dict[str, dict[str, float]]
    """For each column of categories, the share of each, largest first."""
    other_means: dict[str, float]
    """The means of the columns of numbers that were not clustered."""
    cut: int
    """Which of several cuts the cluster belongs to, from 0."""
    parent: int | None
    """The label of the cluster that holds this one in the next coarser cut."""

    @property
    def description(self) -> str:
        return described(self.traits)


def profiler_of(tree: TreeData, features: Features | None, data: Any, describe: Any) -> Profiler:
    """For the features, and the columns that `describe` gives: by default all that there are."""
    if describe is None:
        others = unclustered_columns(tree, data)
    else:
        chosen = chosen_columns("describe", describe, tree.rows, tree.names, data)
        others = [column for column in chosen if column.name not in (tree.columns or ())]
    return Profiler(features, others, _weights(tree))


def summarise(
    tree: TreeData, data: Any, cuts: Sequence[Ints], describe: Any = None, first_row: int = 0
) -> list[ClusterSummary]:
    pairs = pairs_of(tree, data) if has_distances(tree, data) else None
    exact_up_to = affordable_rows(tree.rows)
    features = None if tree.options.metric == "precomputed" else Features.of(tree, data, first_row)
    profiler = profiler_of(tree, features, data, describe)
    numeric = np.array([] if features is None else features.numeric, np.int64)
    other_names = profiler.numeric_names[len(numeric) :]
    summaries = []
    for cut, (labels, coarser) in enumerate(zip(cuts, _coarser(cuts), strict=True)):
        if labels.max() < 0:
            continue
        order, edges = grouped(labels)
        typical: list[Any] = [None] * (len(edges) - 1)
        if pairs is not None:
            typical = medoids(pairs, order, edges, _weights(tree), exact_up_to).tolist()
        parents = _parents(coarser, order, edges)
        found = zip(
            np.diff(edges).tolist(), typical, parents, profiler.profiles(labels), strict=True
        )
        for label, (size, row, parent, profile) in enumerate(found):
            centre = None
            if features is not None:
                centre = np.full(len(features.names), np.nan)
                centre[numeric] = profile.means[: len(numeric)]
            summaries.append(
                ClusterSummary(
                    label=label,
                    size=size,
                    centre=centre,
                    typical_row=row,
                    typical_name=None if tree.names is None or row is None else tree.names[row],
                    sampled=row is not None and size > exact_up_to,
                    traits=profile.traits,
                    categories=profile.categories,
                    other_means=dict(
                        zip(other_names, profile.means[len(numeric) :].tolist(), strict=True)
                    ),
                    cut=cut,
                    parent=parent,
                )
            )
    return summaries


def _weights(tree: TreeData) -> Floats:
    return np.ones(tree.rows) if tree.weights is None else tree.weights / tree.weights.max()


def _coarser(cuts: Sequence[Ints]) -> list[Ints | None]:
    """For each cut, the finest of those with fewer clusters; a row in none counts as one."""
    counts = [int(labels.max() + 1 + (labels < 0).sum()) for labels in cuts]
    by_count = dict(zip(counts, cuts, strict=True))
    return [by_count.get(max((c for c in counts if c < count), default=0)) for count in counts]


def _parents(coarser: Ints | None, order: Ints, edges: Ints) -> list[int | None]:
    if coarser is None:
        return [None] * (len(edges) - 1)
    return [None if label < 0 else label for label in coarser[order[edges[:-1]]].tolist()]
