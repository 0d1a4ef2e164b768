"""From a file's sparse matrix to a Table that keeps it sparse."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array

from agglo.tables.limits import check_count, check_sparse_shape
from agglo.tables.lookalikes import sparse_lookalike
from agglo.tables.pairs import Pairs, pair_matrix
from agglo.tables.roles import Choices
from agglo.tables.selection import find_all
from agglo.tables.table import Table
from agglo.tables.wording import counted
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array

_MOST_NAMED = 2**21
"""Room for the 2^20 features that text is usually hashed to."""


def sparse_observations(matrix: Array, choices: Choices, transpose: bool) -> Table:
    matrix, features = _chosen(matrix, choices, transpose)
    if not np.isfinite(matrix.data).all():
        entries = coo_array(matrix)
        entry = int(np.isfinite(entries.data).argmin())
        raise InputError(f"{_where(entries, entry)} is {entries.data[entry]}, not a finite number")
    stored, matrix = matrix.nnz, matrix.T if transpose else matrix
    check_sparse_shape(matrix.shape[0], matrix.shape[1], stored)
    values = csr_array(matrix.astype(np.float64))
    values.sum_duplicates()
    notes = ["Then transposed, so that the file's columns are the rows."] * transpose
    if repeats := stored - values.nnz:
        notes.append(f"Added up {counted(repeats, 'value')} whose place is listed before.")
    return Table(values, None, features, notes=notes, lookalike=sparse_lookalike(values))


def _chosen(matrix: Array, choices: Choices, transpose: bool) -> tuple[Array, list[str]]:
    """The columns that the options leave, and the features' names unless there are too many."""
    rows, width = matrix.shape
    numbers: Sequence[int] = range(width)
    if choices.columns or choices.exclude:
        check_count(width, _MOST_NAMED, "columns to choose from")
        names = [f"column {place + 1}" for place in numbers]
        excluded = set(find_all(choices.exclude or (), names, "--exclude"))
        chosen = find_all(choices.columns or (), names, "--columns") or numbers
        if not (numbers := [place for place in chosen if place not in excluded]):
            raise InputError("no column is left to cluster")
        matrix = csr_array(matrix)[:, numbers]
    noun, numbers = ("row", range(rows)) if transpose else ("column", numbers)
    return matrix, [] if len(numbers) > _MOST_NAMED else [f"{noun} {n + 1}" for n in numbers]


def sparse_distances(matrix: Array, similarity: bool, symmetrize: bool) -> Table:
    rows, columns = matrix.shape
    if rows != columns:
        raise InputError(
            f"a distance matrix is square, but this has {counted(rows, 'row')} "
            f"and {counted(columns, 'column')}"
        )
    entries = coo_array(matrix)
    values = entries.data.astype(np.float64)
    pairs = Pairs(rows, entries.row, entries.col, values, lambda entry: _where(entries, entry))
    notes: list[str] = []
    return Table(pair_matrix(pairs, similarity, symmetrize, notes), None, [], notes=notes)


def _where(entries: Array, entry: int) -> str:
    # Not "row R" first, which would be taken for a place counted from 0.
    return f"the entry in row {entries.row[entry] + 1}, column {entries.col[entry] + 1}"
