"""From whatever holds a user's numbers to an array, with the names of its rows and columns."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.errors import InputError
from agglo_kernels.intake import as_numbers


class Observations(NamedTuple):
    values: Array
    names: Sequence[str] | None = None
    columns: Sequence[str] | None = None


def observations(data: Any) -> Observations:
    """Arrays and tensors pass through uncopied. Missing values become NaN, for a later check."""
    if type(data) is np.ndarray:
        return Observations(data)
    if isinstance(data, Observations) or is_table(data):
        return Observations(data.values, data.names, data.columns)
    if _is(data, "pandas", "DataFrame"):
        return _from_pandas(data)
    if _is(data, "pandas", "Series"):
        values, names, _ = _from_pandas(data.to_frame())
        return Observations(values[:, 0], names)
    if _is(data, "polars", "DataFrame"):
        return _from_arrow(data.to_arrow())
    if _is(data, "pyarrow", "Table") or _is(data, "pyarrow", "RecordBatch"):
        return _from_arrow(data)
    if _is(data, "scipy.sparse", "sparray") or _is(data, "scipy.sparse", "spmatrix"):
        return Observations(_from_sparse(data))
    if _is(data, "numpy.ma", "MaskedArray"):
        return Observations(np.where(data.mask, np.nan, data.data))
    if isinstance(data, np.ndarray):
        return Observations(np.asarray(data))
    if hasattr(data, "__dlpack__") and not _is(data, "pyarrow", "Array"):
        return Observations(data)
    return Observations(_from_sequence(data))


def is_table(data: object) -> bool:
    return _is(data, "agglo.tables", "Table")


def _is(data: object, module: str, name: str) -> bool:
    """isinstance, without loading a library that the caller has not loaded."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _not_numbers(column: object, kind: object) -> InputError:
    return InputError(
        f"column {str(column)!r:.80} holds {kind}, not numbers: leave it out "
        "(or, in pandas, make it the index to name the rows)"
    )


def _from_pandas(frame: Any) -> Observations:
    from pandas import RangeIndex
    from pandas.api.types import infer_dtype

    numeric = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
    plain = True
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biuf":
            plain = False
            if (kind := infer_dtype(frame.iloc[:, place])) not in numeric:
                raise _not_numbers(frame.columns[place], f"{kind} values")
    if not plain:
        frame = frame.astype(object).where(frame.notna(), np.nan)
    names, columns = (
        None if axis.equals(RangeIndex(len(axis))) else [_name(label) for label in axis.tolist()]
        for axis in frame.axes
    )
    return Observations(frame.to_numpy(np.float64, na_value=np.nan), names, columns)


def _name(label: object) -> str:
    return "/".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _from_arrow(table: Any) -> Observations:
    import pyarrow as pa

    # pandas stores its index among the columns, where it must not count as a feature.
    stored = (table.schema.pandas_metadata or {}).get("index_columns", ())
    index = [name for name in stored if name in table.column_names]
    labels = zip(*(table[name].to_pylist() for name in index), strict=True)
    names = [_name(label) for label in labels] or None
    table = table.drop_columns(index)
    values = np.empty((table.num_columns, table.num_rows))
    numeric = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    for name, column, target in zip(table.column_names, table.columns, values, strict=True):
        if not any(test(column.type) for test in numeric):
            raise _not_numbers(name, f"{column.type} values")
        target[:] = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return Observations(values.T, names, table.column_names)


def _from_sparse(matrix: Any) -> Array:
    from agglo_kernels.memory import require_memory

    shape = " x ".join(f"{length:,}" for length in matrix.shape)
    require_memory(8 * int(np.prod(matrix.shape, dtype=object)), f"a dense {shape} matrix")
    return matrix.toarray(order="C")


def _from_sequence(data: Any) -> Array:
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError("expected a table of numbers; read a file with agglo.read_table(path)")
    return as_numbers(data)
