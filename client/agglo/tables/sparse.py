"""From a file's sparse matrix to a Table that keeps it sparse."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from agglo.tables.limits import check_sparse_shape
from agglo.tables.lookalikes import sparse_lookalike
from agglo.tables.pairs import Pairs, pair_matrix
from agglo.tables.table import Table
from agglo.tables.wording import counted
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array


def sparse_observations(matrix: Array, transpose: bool) -> Table:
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
    return Table(values, None, [], notes=notes, lookalike=sparse_lookalike(values))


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
