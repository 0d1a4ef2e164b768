"""A tree together with its data: checking that they belong together, and assigning new rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agglo.inputs import Observations, observations
from agglo.tree_data import TreeData
from agglo.whole_numbers import moved_towards_zero
from agglo_kernels.analysis.nearest import nearest_rows
from agglo_kernels.analysis.pairs import Pairs
from agglo_kernels.errors import InputError
from agglo_kernels.events import result_of
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import as_numbers
from agglo_kernels.prepare.validate import check, finite_range
from agglo_kernels.runtime.arrays import Floats, Ints, to_host


def original_rows(tree: TreeData, data: Any) -> Floats:
    """The data that the tree was built from, as float64 on the host, with the tree's columns."""
    return np.asarray(_clustered(tree, data).values)


def _clustered(tree: TreeData, data: Any) -> Observations:
    given = observations(data, tree.options.metric)
    if tree.options.metric == "precomputed":
        given = Observations(_finite(given.values), given.names)
        if (shape := given.values.shape) not in (
            (tree.rows, tree.rows),
            (math.comb(tree.rows, 2),),
        ):
            raise InputError(f"shape {shape} is not the distances of {tree.rows} rows")
        result_of(check(given.values, _measure(tree)))
    else:
        given = _table(given, tree.columns)
        if (rows := len(given.values)) != tree.rows:
            raise InputError(f"the data has {rows} rows, but the tree has {tree.rows}")
    if given.names is not None and tree.names is not None:
        for row, (name, expected) in enumerate(zip(given.names, tree.names, strict=True)):
            if name != expected:
                raise InputError(
                    f"the data has {name!r:.80} where the tree has {expected!r:.80} (row {row}): "
                    "give the rows that were clustered, in the same order"
                )
    return given


def scaled(tree: TreeData, rows: Floats) -> Floats:
    """The rows under the scaling that was fitted when the tree was built."""
    if tree.scaling is None:
        return rows
    if tree.scaling.kind != "unit":
        _check_width(rows, len(tree.scaling.centre))
    return np.asarray(tree.scaling.apply(rows))


def pairs_of(tree: TreeData, data: Any) -> Pairs:
    """The distances among the clustered rows, as the clustering saw them."""
    return Pairs(_measurable(tree, _clustered(tree, data))[0], _measure(tree))


def nearest_fitted_rows(tree: TreeData, data: Any, new_rows: Any) -> Ints:
    if tree.options.metric == "precomputed":
        distances = _table(observations(new_rows, "precomputed"), tree.names).values
        if distances.shape[1] != tree.rows or (distances < 0).any():
            raise InputError(
                f"under the precomputed metric, each new row is its {tree.rows} distances "
                "to the clustered rows, none of them negative"
            )
        return np.asarray(distances.argmin(axis=1), np.int64)
    given, new = _clustered(tree, data), _table(observations(new_rows), tree.columns)
    _check_width(new.values, given.values.shape[1])
    if not len(new.values):
        return np.empty(0, np.int64)
    new_values, values = _measurable(tree, new, given)
    return nearest_rows(new_values, values, _measure(tree))


def _measure(tree: TreeData) -> Options:
    return replace(tree.options, scale=None, device="cpu").resolved()


def _measurable(tree: TreeData, *tables: Observations) -> list[Floats]:
    """Scaled rows, each table checked as a whole so that an error counts rows from its first."""
    if all(table.remainders is None for table in tables):
        parts = [scaled(tree, table.values) for table in tables]
    else:
        values = np.concatenate([table.values for table in tables])
        remainders = np.concatenate(
            [0 * each.values if each.remainders is None else each.remainders for each in tables]
        )
        if tree.scaling is not None and tree.scaling.kind != "unit":
            values = scaled(tree, values) + remainders / tree.scaling.spread
        else:
            values = scaled(tree, moved_towards_zero(values, remainders, tree.options)[0])
        parts = np.split(values, np.cumsum([len(table.values) for table in tables[:-1]], dtype=int))
    if _measure(tree).metric_properties.angular:
        for rows in parts:
            result_of(check(rows, _measure(tree)))
    return parts


def _table(given: Observations, columns: Sequence[str] | None) -> Observations:
    """Finite float64 rows with those columns."""
    chosen: Any = ...
    if columns is not None and given.columns is not None and list(given.columns) != list(columns):
        places = {name: place for place, name in enumerate(given.columns)}
        if missing := [name for name in columns if name not in places]:
            raise InputError(f"the data lacks the column {missing[0]!r:.80} that the tree used")
        if len(places) < len(given.columns) or len(set(columns)) < len(columns):
            raise InputError("column names repeat, so they must be in the order that the tree used")
        chosen = np.s_[:, [places[name] for name in columns]]
    rows = _finite(given.values[chosen])
    if rows.ndim == 1:
        rows = rows[:, None]
    if rows.ndim != 2:
        raise InputError(f"expected a table of rows and columns, not shape {rows.shape}")
    if columns is not None:
        _check_width(rows, len(columns))
    remainders = None if given.remainders is None else given.remainders[chosen].reshape(rows.shape)
    return Observations(rows, given.names, columns, remainders)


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
