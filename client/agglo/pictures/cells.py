"""The numbers that a heat map or a scatter plot shows beside its tree."""

from typing import Any, NamedTuple

import numpy as np

from agglo.containers import is_sparse
from agglo.features import Features, has_distances
from agglo.fitted import original_rows, scaled
from agglo.other_columns import Column
from agglo.pictures.colouring import row_names
from agglo.tree_data import TreeData
from agglo_kernels.analysis.moments import overall_moments
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array, Floats

_MOST_SPARSE_COLUMNS, _MOST_SPARSE_CELLS = 150, 2 * 10**7


class Cells(NamedTuple):
    values: Floats
    """NaN is a gap."""
    columns: list[str]
    meaning: str
    """The title of the colour bar."""
    categories: list[Column]
    """The features that are not numbers."""
    note: str = ""


def features_of(tree: TreeData, data: Any, first_row: int) -> Features:
    """Precomputed distances become a square table."""
    if tree.options.metric != "precomputed":
        return Features.of(tree, data, first_row)
    if not has_distances(tree, data):
        raise InputError("a sparse list of distances has no table to draw: use the dendrogram")
    from scipy.spatial.distance import squareform

    rows = original_rows(tree, data)
    names = list(map(str, row_names(tree, first_row)))
    return Features(squareform(rows) if rows.ndim == 1 else rows, names, {})


def comparable_numbers(tree: TreeData, features: Features) -> Array:
    """The columns of numbers as the metric weighs them."""
    rows = scaled(tree, features.rows)
    if tree.options.metric != "gower":
        return rows
    rows = rows[:, features.numeric]
    rows -= np.fmin.reduce(rows)
    ranges = np.fmax.reduce(rows)
    return rows / np.where(ranges > 0, ranges, 1)


def cells_of(tree: TreeData, data: Any, first_row: int, z_score: bool) -> Cells:
    features = features_of(tree, data, first_row)
    if not features.numeric:
        raise InputError("a heat map needs a column of numbers, and all of these are categories")
    values, note = comparable_numbers(tree, features), ""
    columns = [features.names[place] for place in features.numeric]
    scale = "range" if tree.options.metric == "gower" else tree.options.scale
    if is_sparse(values):
        room = min(_MOST_SPARSE_COLUMNS, max(_MOST_SPARSE_CELLS // tree.rows, 1))
        spreads = overall_moments(values, np.ones(tree.rows))[1]
        shown = np.sort(np.argsort(-spreads, kind="stable")[:room])
        if len(shown) < len(columns):
            note = f"the {len(shown)} of {len(columns):,} that vary most"
        values, columns = values[:, shown].toarray(), [columns[place] for place in shown]
    meaning = f"Value ({scale} scaling)" if scale else "Value"
    if z_score:
        if tree.options.metric == "precomputed":
            raise InputError("z_score applies to observations, not to precomputed distances")
        values, meaning = _z_scores(values), "Row z-score"
    return Cells(values, columns, meaning, features.categorical_columns(), note)


def _z_scores(values: Floats) -> Floats:
    """With the sample standard deviation, as in R. A constant row becomes 0."""
    means, spreads = overall_moments(values.T, np.ones(values.shape[1]))
    counts = (~np.isnan(values)).sum(axis=1)
    spreads *= np.sqrt(counts / np.maximum(counts - 1, 1))
    return np.asarray((values - means[:, None]) / np.where(spreads > 0, spreads, 1)[:, None])
