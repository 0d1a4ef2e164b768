"""Rows of bits and sparse rows, in the forms in which they travel and are compared."""

import math
from typing import Any

import numpy as np

from agglo.containers import is_sparse
from agglo_kernels.errors import InputError
from agglo_kernels.options import Options
from agglo_kernels.point_forms import BITS_FORM, takes_bits, takes_sparse
from agglo_kernels.prepare.intake import Structured, count_rows
from agglo_kernels.prepare.row_transforms import packed_bits
from agglo_kernels.prepare.sparse import SPARSE_FORM
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.memory import require_memory

_DENSE_IS_QUICKER, _BITS_ARE_QUICKER = 1 / 5, 1 / 100  # shares of the cells that are not 0
_PIECE_CELLS = 1 << 18


def compact(values: Any, options: Options) -> Any:
    """The form that is quickest for these values under these options."""
    if is_sparse(values):
        if options.metric is None and _looks_like_a_graph(values):
            raise InputError(
                "the data looks like a graph of distances (sparse, square, zero diagonal or "
                "symmetric): set the metric to precomputed, or to euclidean if the rows really "
                "are observations"
            )
        return _from_sparse(values, options.resolved())
    if options.metric is None or type(values) is not np.ndarray or values.ndim != 2:
        return values
    if values.size and takes_bits(resolved := options.resolved()):
        return _bits(values, resolved) or values
    return values


def float_type(dtype: Any) -> str:
    """The kernels compute in float64, so numbers travel as float32 wherever that loses nothing."""
    return "<f4" if np.can_cast(dtype, np.float32) else "<f8"


def densified(matrix: Any) -> Array:
    shape = " x ".join(f"{length:,}" for length in matrix.shape)
    require_memory(8 * math.prod(matrix.shape), f"a dense {shape} matrix")
    return matrix.toarray(order="C")


def _looks_like_a_graph(matrix: Any) -> bool:
    if matrix.shape != (matrix.shape[0],) * 2 or matrix.shape[0] < 3:
        return False
    rows = matrix.tocsr()
    linked = rows.count_nonzero() > np.count_nonzero(diagonal := rows.diagonal())
    return bool(linked and (not diagonal.any() or not (rows != rows.T).nnz))


def _from_sparse(matrix: Any, options: Options) -> Any:
    count_rows(matrix.shape, False)
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        return densified(matrix)
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        (rows := rows.copy()).sum_duplicates()
    density = rows.nnz / math.prod(rows.shape)
    if takes_bits(options) and (density >= _BITS_ARE_QUICKER or not takes_sparse(options)):
        require_memory(math.prod(rows.shape) // 8, "the rows as bits")
        if bits := _bits(rows, options):
            return bits
    has_gaps = options.missing is not None and np.isnan(rows.data).any()
    if density >= _DENSE_IS_QUICKER or has_gaps or not takes_sparse(options):
        return densified(rows)
    values = rows.data.astype(float_type(rows.dtype), copy=False)
    arrays = {"starts": rows.indptr, "columns": rows.indices, "values": values}
    return Structured(SPARSE_FORM, rows.shape, arrays)


def _bits(table: Any, options: Options) -> Structured | None:
    """None if bits would lose a gap, a fault, or under hamming a value besides 0 and 1."""
    (count, width), binary = table.shape, options.metric_properties.binary
    bits, step = np.empty((count, -(-width // 8)), np.uint8), _PIECE_CELLS // width + 1
    for first in range(0, count, step):
        rows = table[first : first + step]
        rows = rows.toarray() if is_sparse(rows) else rows
        if not (np.isfinite(rows) if binary else (rows == 0) | (rows == 1)).all():
            return None
        bits[first : first + step] = packed_bits(rows)
    return Structured(BITS_FORM, table.shape, {"bits": bits})
