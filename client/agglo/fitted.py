"""A tree together with its data: checking that they belong together, summaries and assignment."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agglo.inputs import Observations, observations
from agglo_kernels.analysis.nearest import nearest_rows
from agglo_kernels.analysis.pairs import Pairs, affordable_rows, grouped
from agglo_kernels.analysis.summaries import centres, medoids
from agglo_kernels.arrays import Floats, Ints, to_host
from agglo_kernels.errors import InputError
from agglo_kernels.events import result_of
from agglo_kernels.intake import as_numbers
from agglo_kernels.options import ANGULAR_METRICS, Options
from agglo_kernels.problem import check, finite_range

if TYPE_CHECKING:
    from agglo.tree import Tree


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


def original_rows(tree: "Tree", data: Any) -> Floats:
    """The data that the tree was built from, as float64 on the host, with the tree's columns."""
    given = observations(data)
    if tree.options.metric == "precomputed":
        values = _finite(given.values)
        if values.shape not in ((tree.rows, tree.rows), (math.comb(tree.rows, 2),)):
            raise InputError(f"shape {values.shape} is not the distances of {tree.rows} rows")
    else:
        values = _table(given, tree.columns)
        if len(values) != tree.rows:
            raise InputError(f"the data has {len(values)} rows, but the tree has {tree.rows}")
    if given.names is not None and tree.names is not None:
        for row, (name, expected) in enumerate(zip(given.names, tree.names, strict=True)):
            if name != expected:
                raise InputError(
                    f"the data has {name!r:.80} where the tree has {expected!r:.80} (row {row}): "
                    "give the rows that were clustered, in the same order"
                )
    return values


def scaled(tree: "Tree", rows: Floats) -> Floats:
    """The rows under the scaling that was fitted when the tree was built."""
    if tree.scaling is None:
        return rows
    if tree.scaling.kind != "unit":
        _check_width(rows, len(tree.scaling.centre))
    return np.asarray(tree.scaling.apply(rows))


def pairs_of(tree: "Tree", rows: Floats) -> Pairs:
    """The distances among `original_rows`, as the clustering saw them."""
    return Pairs(_measurable(tree, rows), _measure(tree))


def summarise(tree: "Tree", data: Any, labels: Ints) -> list[ClusterSummary]:
    rows = original_rows(tree, data)
    order, edges = grouped(labels)
    weights = np.ones(tree.rows) if tree.weights is None else tree.weights / tree.weights.max()
    exact_up_to = affordable_rows(tree.rows)
    typical = medoids(pairs_of(tree, rows), order, edges, weights, exact_up_to).tolist()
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


def nearest_fitted_rows(tree: "Tree", data: Any, new_rows: Any) -> Ints:
    if tree.options.metric == "precomputed":
        distances = _table(observations(new_rows), tree.names)
        if distances.shape[1] != tree.rows or (distances < 0).any():
            raise InputError(
                f"under the precomputed metric, each new row is its {tree.rows} distances "
                "to the clustered rows, none of them negative"
            )
        return np.asarray(distances.argmin(axis=1), np.int64)
    rows = original_rows(tree, data)
    new = _table(observations(new_rows), tree.columns)
    _check_width(new, rows.shape[1])
    if not len(new):
        return np.empty(0, np.int64)
    return nearest_rows(_measurable(tree, new), _measurable(tree, rows), _measure(tree))


def _measure(tree: "Tree") -> Options:
    return replace(tree.options, scale=None, device="cpu").resolved()


def _measurable(tree: "Tree", rows: Floats) -> Floats:
    """Scaled rows, checked as a whole so that an error counts rows from the first."""
    rows = scaled(tree, rows)
    if tree.options.metric in ANGULAR_METRICS:
        result_of(check(rows, _measure(tree)))
    return rows


def _table(given: Observations, columns: Sequence[str] | None) -> Floats:
    values = given.values
    if columns is not None and given.columns is not None and list(given.columns) != list(columns):
        places = {name: place for place, name in enumerate(given.columns)}
        if missing := [name for name in columns if name not in places]:
            raise InputError(f"the data lacks the column {missing[0]!r:.80} that the tree used")
        if len(places) < len(given.columns) or len(set(columns)) < len(columns):
            raise InputError("column names repeat, so they must be in the order that the tree used")
        values = values[:, [places[name] for name in columns]]
    rows = _finite(values)
    if rows.ndim == 1:
        rows = rows[:, None]
    if rows.ndim != 2:
        raise InputError(f"expected a table of rows and columns, not shape {rows.shape}")
    if columns is not None:
        _check_width(rows, len(columns))
    return rows


def _check_width(rows: Floats, width: int) -> None:
    if rows.shape[1] != width:
        raise InputError(
            f"the tree was built on rows of {width} numbers, but these have {rows.shape[1]} "
            "(give a single row as [[...]])"
        )


def _finite(values: Any) -> Floats:
    array = np.ascontiguousarray(to_host(as_numbers(values)), np.float64)
    result_of(finite_range(array if array.ndim == 2 else array.reshape(-1, 1)))
    return array
