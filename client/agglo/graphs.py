"""Graphs as input: sparse precomputed distances, and rows that may only merge along edges."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from agglo.compact import densified, float_type
from agglo.containers import is_sparse
from agglo_kernels.errors import InputError
from agglo_kernels.graph.connectivity import CONNECTIVITY
from agglo_kernels.graph.distance_list import DISTANCE_LIST
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import Structured, as_numbers, count_rows
from agglo_kernels.runtime.arrays import Array, to_host

_KINDS = 'a matrix with a row and a column for each row, an array of pairs of rows, or "adjacent"'


def graph_input(
    values: Any, names: Sequence[str] | None, options: Options, connectivity: Any
) -> Any:
    """The input in the form of a graph, or `values` itself if the call has no graph."""
    precomputed = options.metric == "precomputed"
    if precomputed and is_sparse(values):
        if connectivity is not None:
            raise InputError(
                "sparse distances are a graph already: give connectivity with observations, "
                "or with the distances of all pairs"
            )
        edges, distances = _stored_entries(values)
        return Structured(DISTANCE_LIST, values.shape, {"edges": edges, "values": distances})
    if precomputed and options.absent is not None and not isinstance(values, Structured):
        raise InputError("absent applies to sparse distances, but these have every pair")
    if connectivity is None:
        return values
    table = _floats(densified(values) if is_sparse(values) else values)
    edges = connectivity_edges(connectivity, count_rows(table.shape, precomputed), names)
    return Structured(CONNECTIVITY, table.shape, {"edges": edges, "values": table})


def connectivity_edges(connectivity: Any, rows: int, names: Sequence[str] | None = None) -> Array:
    """A pair of row numbers for each edge. Those that the caller gave are not yet checked."""
    if isinstance(connectivity, str):
        if connectivity != "adjacent":
            raise InputError(f"connectivity must be {_KINDS}, not {connectivity!r:.80}")
        return np.arange(rows - 1, dtype=np.int32)[:, None] + np.array([0, 1], np.int32)
    if not is_sparse(connectivity):
        try:
            connectivity = to_host(connectivity)
        except ValueError:
            raise InputError(f"connectivity must be {_KINDS}; its rows differ in length") from None
        if connectivity.shape == (0,):
            return np.empty((0, 2), np.int32)
        if connectivity.shape[1:] == (2,) and not _is_matrix_of_two(connectivity, rows):
            return _row_numbers(connectivity, names)
    if connectivity.shape != (rows, rows):
        raise InputError(
            f"connectivity has shape {connectivity.shape} but the data has {rows:,} rows: "
            f"give {_KINDS}"
        )
    if is_sparse(connectivity):
        edges, marks = _stored_entries(connectivity)
    else:
        matrix = as_numbers(connectivity, "connectivity")
        edges, marks = np.argwhere(matrix), matrix[matrix != 0]
    if np.isnan(marks).any():
        a, b = edges[np.isnan(marks).argmax()]
        raise InputError(f"connectivity is nan for the edge from row {a} to row {b}")
    return edges


def _is_matrix_of_two(array: Array, rows: int) -> bool:
    """For two rows, two pairs have the shape of a matrix."""
    if not (rows == len(array) == 2 and array.dtype.kind in "biuf"):
        return False
    return bool(array[0, 1] == array[1, 0] or array.max() <= 1)


def _stored_entries(matrix: Any) -> tuple[Array, Array]:
    """Their places and values. Entries for one place are not added up, as SciPy would."""
    if matrix.ndim != 2:
        raise InputError(f"a sparse matrix must have two dimensions, not the shape {matrix.shape}")
    entries = matrix.tocoo(copy=False)
    edges, values = np.column_stack((entries.row, entries.col)), _floats(entries.data)
    if matrix.format == "bsr":  # its zeros only fill up blocks
        return edges[values != 0], values[values != 0]
    return edges, values


def _floats(values: Any) -> Array:
    """In a type that the wire carries, and copied only if they are not."""
    array = to_host(as_numbers(values))
    return np.asarray(array, float_type(array.dtype))


def _row_numbers(pairs: Array, names: Sequence[str] | None) -> Array:
    if pairs.dtype.kind in "OUS" and any(isinstance(end, str) for end in pairs.flat):
        return _rows_named(pairs, names)
    if pairs.dtype == np.int32:
        return pairs
    given = as_numbers(pairs, "connectivity")
    with np.errstate(invalid="ignore"):
        edges = given.astype(np.int64, copy=False)
    if (inexact := edges != given).any():
        edge = int(inexact.any(axis=1).argmax())
        raise InputError(f"edge {edge} is {given[edge].tolist()}, not a pair of row numbers")
    return edges


def _rows_named(pairs: Array, names: Sequence[str] | None) -> Array:
    counts = Counter(names or ())
    row_of = {name: row for row, name in enumerate(names or ()) if counts[name] == 1}
    edges = np.array([row_of.get(str(end), -1) for end in pairs.flat], np.int32).reshape(-1, 2)
    if (edges < 0).any():
        edge, end = np.argwhere(edges < 0)[0]
        name = str(pairs[edge, end])
        raise InputError(f"edge {edge} has {name!r:.80}, which is the name of {counts[name]} rows")
    return edges
