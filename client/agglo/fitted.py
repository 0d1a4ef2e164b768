"""A tree together with its data: checking that they belong together, and assigning new rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agglo.compact import compact, densified
from agglo.containers import Observations, is_sparse
from agglo.inputs import mixed_observations, observations
from agglo.mixed import Categories, recoded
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


def original_rows(tree: TreeData, data: Any) -> Any:
    """The data that the tree was built from, with the tree's columns: float64, on the host.

    Sparse data stays sparse. Under the precomputed metric, similarities become distances.
    """
    values = _clustered(tree, data).values
    if tree.options.metric == "precomputed":
        return result_of(check(values, _measure(tree))).values.reshape(values.shape)
    return values


def categories_of(tree: TreeData, data: Any) -> Categories:
    """The texts that the codes in `original_rows` stand for."""
    return _clustered(tree, data).categories or {}


def scaled(tree: TreeData, rows: Any) -> Any:
    """The rows under the scaling that was fitted when the tree was built."""
    if tree.scaling is None:
        return rows
    if is_sparse(rows) and tree.scaling.kind == "unit":
        lengths = np.sqrt(rows.multiply(rows).sum(axis=1))
        return rows.multiply(1 / np.where(lengths > 0, lengths, 1)[:, None]).tocsr()
    if tree.scaling.kind != "unit":
        _check_width(rows, len(tree.scaling.centre))
    return np.asarray(tree.scaling.apply(densified(rows) if is_sparse(rows) else rows))


def pairs_of(tree: TreeData, data: Any) -> Pairs:
    """The distances among the clustered rows, as the clustering saw them."""
    return _pairs(tree, _clustered(tree, data))


def nearest_fitted_rows(tree: TreeData, data: Any, new_rows: Any) -> Ints:
    if tree.options.metric == "precomputed":
        return _nearest_by_distances(tree, new_rows)
    given, new = _clustered(tree, data), table_for(tree, new_rows, tree.columns)
    _check_width(new.values, given.values.shape[1])
    if not new.values.shape[0]:
        return np.empty(0, np.int64)
    if new.categories and given.categories:
        new = new._replace(values=recoded(new.values, new.categories, given.categories))
    if tree.options.metric != "mahalanobis":  # alone first, so that an error counts its own rows
        _pairs(tree, new, weighted=False)
    return nearest_rows(_pairs(tree, given, new), tree.rows)


def _nearest_by_distances(tree: TreeData, new_rows: Any) -> Ints:
    given, similarity = table_for(tree, new_rows, tree.names).values, tree.options.similarity
    if is_sparse(given) or given.shape[1] != tree.rows or (not similarity and (given < 0).any()):
        raise InputError(
            f"under the precomputed metric, each new row is all its {tree.rows} distances "
            "to the clustered rows, none of them negative or absent"
        )
    return np.asarray(given.argmax(axis=1) if similarity else given.argmin(axis=1), np.int64)


def _clustered(tree: TreeData, data: Any) -> Observations:
    if tree.options.metric == "precomputed":
        if is_sparse((given := observations(data)).values):
            raise InputError("this needs every distance, but a sparse matrix has absent pairs")
        given = Observations(_finite(given.values, False), given.names)
        if (shape := given.values.shape) not in (
            (tree.rows, tree.rows),
            (math.comb(tree.rows, 2),),
        ):
            raise InputError(f"shape {shape} is not the distances of {tree.rows} rows")
    elif (rows := (given := table_for(tree, data, tree.columns)).values.shape[0]) != tree.rows:
        raise InputError(f"the data has {rows} rows, but the tree has {tree.rows}")
    if given.names is not None and tree.names is not None:
        for row, (name, expected) in enumerate(zip(given.names, tree.names, strict=True)):
            if name != expected:
                raise InputError(
                    f"the data has {name!r:.80} where the tree has {expected!r:.80} (row {row}): "
                    "give the rows that were clustered, in the same order"
                )
    return given


def _measure(tree: TreeData) -> Options:
    return replace(tree.options, scale=None, device="cpu").resolved()


def _pairs(tree: TreeData, *tables: Observations, weighted: bool = True) -> Pairs:
    """Of these tables, one after the other. A metric learns from the first."""
    values = _stacked([table.values for table in tables])
    if all(table.remainders is None for table in tables):
        values = scaled(tree, values)
    else:
        remainders = _stacked(
            [np.zeros(t.values.shape) if t.remainders is None else t.remainders for t in tables]
        )
        if tree.scaling is not None and tree.scaling.kind != "unit":
            values = scaled(tree, values) + remainders / tree.scaling.spread
        else:
            values = scaled(tree, moved_towards_zero(values, remainders, tree.options)[0])
    options, fitted = _measure(tree), tables[0].values.shape[0] if len(tables) > 1 else None
    values = values if options.metric == "precomputed" else compact(values, options)
    return Pairs(values, options, tree.weights if weighted else None, fitted)


def _stacked(parts: list[Any]) -> Any:
    if len(parts) > 1 and any(map(is_sparse, parts)):
        from scipy.sparse import csr_array, vstack

        return vstack(list(map(csr_array, parts)), format="csr")
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def table_for(tree: TreeData, data: Any, columns: Sequence[str] | None) -> Observations:
    """float64 rows with those columns, finite but for the gaps that the tree allows."""
    codes, gower = tree.options.categorical, tree.options.metric == "gower"
    if not gower:
        given = observations(data, columns)
    elif columns is not None and hasattr(data, "columns") and data.columns is not None:
        given = mixed_observations(data, [columns[place] for place in codes], columns)
    else:
        given = mixed_observations(data, codes, ())
    chosen = _places(given.columns, columns)
    if is_sparse(given.values):
        from scipy.sparse import csr_array

        rows = csr_array(given.values, dtype=np.float64)
        rows = rows if chosen is None else rows[:, chosen]
    else:
        rows = given.values if chosen is None else given.values[:, chosen]
        rows = _finite(rows, gower or tree.options.missing is not None)
    rows = rows[:, None] if rows.ndim == 1 else rows
    if rows.ndim != 2:
        raise InputError(f"expected a table of rows and columns, not shape {rows.shape}")
    if columns is not None:
        _check_width(rows, len(columns))
    remainders, found = given.remainders, given.categories or {}
    if remainders is not None:
        remainders = (remainders if chosen is None else remainders[:, chosen]).reshape(rows.shape)
    sources = enumerate(chosen or range(rows.shape[1])) if found else ()
    categories = {place: found[source] for place, source in sources if source in found}
    if stray := categories.keys() - set(codes):
        raise InputError(f"column {min(stray)} holds categories, but the tree took it for numbers")
    return Observations(rows, given.names, columns, remainders, categories)


def _places(given: Sequence[str] | None, wanted: Sequence[str] | None) -> list[int] | None:
    """Where the wanted columns are, unless they are to be taken as they come."""
    if wanted is None or given is None or list(given) == list(wanted):
        return None
    places = {name: place for place, name in enumerate(given)}
    if missing := [name for name in wanted if name not in places]:
        raise InputError(f"the data lacks the column {missing[0]!r:.80} that the tree used")
    if len(places) < len(given) or len(set(wanted)) < len(wanted):
        raise InputError("column names repeat, so they must be in the order that the tree used")
    return [places[name] for name in wanted]


def _check_width(rows: Floats, width: int) -> None:
    if rows.shape[1] != width:
        raise InputError(
            f"the tree was built on rows of {width} numbers, but these have {rows.shape[1]} "
            "(give a single row as [[...]])"
        )


def _finite(values: Any, allow_gaps: bool) -> Floats:
    array = np.ascontiguousarray(to_host(as_numbers(values)), np.float64)
    result_of(finite_range(array if array.ndim == 2 else array.reshape(-1, 1), 0, allow_gaps))
    return array
