"""From whatever holds a user's numbers to an array, with the names of its rows and columns."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agglo import mixed
from agglo.compact import densified
from agglo.containers import Observations, is_a, is_sparse, is_table
from agglo.frames import Column, columns_of, from_frame, headings_of, is_frame
from agglo.whole_numbers import is_large, remainders_of
from agglo_kernels.errors import InputError
from agglo_kernels.prepare.intake import Structured, as_numbers
from agglo_kernels.runtime.arrays import Array, to_host


def observations(data: Any, wanted: Sequence[str] | None = None) -> Observations:
    """Arrays, tensors and sparse matrices pass through uncopied. Missing values become NaN.

    Of a frame with other columns too, only those that are `wanted` are read.
    """
    if type(data) is np.ndarray:
        return _from_array(data)
    if isinstance(data, Structured) or is_sparse(data):
        return Observations(data)
    if isinstance(data, Observations) or is_table(data):
        return Observations(
            data.values, data.names, data.columns or None, data.remainders, data.categories
        )
    if all(hasattr(data, name) for name in ("X", "obs_names", "var_names")):
        return _from_anndata(data)
    if is_frame(data):
        given = from_frame(data, wanted)
        return (
            given
            if given.values.dtype.kind != "O"
            else given._replace(values=as_numbers(given.values))
        )
    if is_a(data, "numpy.ma", "MaskedArray") and np.ma.is_masked(data):
        return Observations(np.where(data.mask, np.nan, data.data))
    if isinstance(data, np.ndarray):
        return _from_array(np.asarray(data))
    if hasattr(data, "__dlpack__"):
        return _from_array(as_numbers(data))
    return _from_sequence(data)


def mixed_observations(
    data: Any, categorical: Sequence[str | int], wanted: Sequence[str] | None = None
) -> Observations:
    """For Gower's distance: text, booleans and the `categorical` columns become codes.

    With `wanted`, no column is taken for ids. If it is empty, all are read, by place alone.
    """
    known: mixed.Categories = {}
    names: Sequence[str] | None
    headings: Sequence[str] | None
    if is_frame(data):
        names, columns = columns_of(data, wanted)
        headings = headings_of(data, columns)
    else:
        plain = (
            isinstance(data, list | tuple) and not isinstance(data, Observations | Structured)
        ) or (type(data) is np.ndarray and data.dtype.kind in "bOUS")
        given = Observations(_as_objects(data)) if plain else observations(data)
        if not (plain or categorical):
            return given
        values = densified(given.values) if is_sparse(given.values) else given.values
        if values.ndim not in (1, 2) or not values.size:
            return given
        names, headings, known = given.names, given.columns, given.categories or {}
        table = to_host(values).reshape(len(values), -1)
        columns = [Column(str(place), cells) for place, cells in enumerate(table.T)]
    named = mixed.places_of(categorical, None if wanted == () else headings, len(columns))
    kept, parts, categories = list[int](), [], {}
    for place, (name, cells, declared) in enumerate(columns):
        if cells.ndim > 1:
            raise InputError(f"column {name!r:.80} holds vectors, which gower cannot compare")
        mixed.check_single_values(name, cells)
        category = declared or place in named or mixed.is_category(cells)
        if place not in named and wanted is None and mixed.names_rows(name, cells, category):
            continue
        if place in known:
            categories[len(kept)] = known[place]
        elif category:
            cells, categories[len(kept)] = mixed.coded(cells)
        kept.append(place)
        parts.append(mixed.numbers(cells, name))
    if len(kept) < len(columns) and (headings is None or not kept):
        raise InputError(
            f"column {min({*range(len(columns))} - {*kept})} only names the rows: leave it out"
        )
    headings = headings and [headings[place] for place in kept]
    table, remainders = mixed.joined(parts, len(columns[0].cells) if columns else len(data))
    return Observations(table, names, headings, remainders, categories)


def _as_objects(data: Any) -> Array:
    """With None for each of the gaps that pandas leaves in `to_numpy` and `tolist`."""
    try:
        cells, pandas = np.asarray(data, object), sys.modules.get("pandas")
    except ValueError as error:
        raise InputError(f"the data is not a table with rows of equal length: {error}") from None
    return cells if pandas is None else np.where(pandas.isna(cells), np.array(None), cells)


def _from_anndata(data: Any) -> Observations:
    """By its attributes alone. The matrix of one that is backed by a file is read into memory."""
    if (matrix := data.X) is None:
        raise InputError("the AnnData has no X: pass one of its layers, or an array from obsm")
    if not (isinstance(matrix, np.ndarray) or is_sparse(matrix)):
        matrix = matrix[:]
    names, columns = (list(map(str, axis)) for axis in (data.obs_names, data.var_names))
    return observations(matrix)._replace(names=names, columns=columns)


def _from_array(array: Array) -> Observations:
    if array.dtype.kind == "f" and array.dtype.itemsize <= 8:
        return Observations(array)
    values = as_numbers(array)
    if not (values.ndim and values.dtype.itemsize == 8 and is_large(values)):
        return Observations(values)
    rounded = to_host(values).astype(np.float64)
    remainders = remainders_of(to_host(array), rounded)
    return Observations(rounded, remainders=remainders if remainders.any() else None)


def _from_sequence(data: Any) -> Observations:
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError("expected a table of numbers; read a file with agglo.read_table(path)")
    if isinstance(data, Mapping):
        raise InputError("expected a table of numbers; for a dict, pass pandas.DataFrame(data)")
    values = as_numbers(data)
    # NumPy rounds a list's integers if it also holds a float, or one that passes 64 bits.
    if values.dtype.kind == "f" and is_large(values):
        return _from_array(np.asarray(data, object))
    return _from_array(values)
