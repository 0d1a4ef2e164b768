"""From whatever holds a user's numbers to an array, with the names of its rows and columns."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from agglo.whole_numbers import EXACT_UP_TO, remainders_of
from agglo_kernels.errors import InputError
from agglo_kernels.prepare.intake import Structured, as_numbers
from agglo_kernels.runtime.arrays import Array, Floats, to_host
from agglo_kernels.runtime.memory import require_memory


class Observations(NamedTuple):
    values: Array
    names: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    remainders: Floats | None = None
    """What float64 rounded off large whole numbers: values + remainders is exact."""


def observations(data: Any, metric: str | None = None) -> Observations:
    """Arrays and tensors pass through uncopied. Missing values become NaN, for a later check."""
    if type(data) is np.ndarray:
        return _from_array(data)
    if isinstance(data, Structured):
        return Observations(data)
    if isinstance(data, Observations) or is_table(data):
        return Observations(data.values, data.names, data.columns, data.remainders)
    if _is(data, "pandas", "DataFrame"):
        return _from_pandas(data)
    if _is(data, "pandas", "Series"):
        values, names, _, remainders = _from_pandas(data.to_frame())
        return Observations(
            values[:, 0], names, None, None if remainders is None else remainders[:, 0]
        )
    if _is(data, "polars", "DataFrame"):
        return _from_arrow(data.to_arrow())
    if _is(data, "pyarrow", "Table") or _is(data, "pyarrow", "RecordBatch"):
        return _from_arrow(data)
    if is_sparse(data):
        return Observations(data) if metric == "precomputed" else _from_array(_dense(data))
    if _is(data, "numpy.ma", "MaskedArray") and np.ma.is_masked(data):
        return Observations(np.where(data.mask, np.nan, data.data))
    if isinstance(data, np.ndarray):
        return _from_array(np.asarray(data))
    if hasattr(data, "__dlpack__") and not _is(data, "pyarrow", "Array"):
        return _from_array(as_numbers(data))
    return _from_sequence(data)


def is_table(data: object) -> bool:
    return _is(data, "agglo.tables", "Table")


def is_sparse(data: object) -> bool:
    return _is(data, "scipy.sparse", "sparray") or _is(data, "scipy.sparse", "spmatrix")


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
    numbers = frame if plain else frame.astype(object).where(frame.notna(), np.nan)
    values = numbers.to_numpy(np.float64, na_value=np.nan)
    exact = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind not in "bf"]
    remainders = _remainders(values, exact, lambda place: frame.iloc[:, place].to_numpy())
    names, columns = (
        None if axis.equals(RangeIndex(len(axis))) else [_name(label) for label in axis.tolist()]
        for axis in frame.axes
    )
    return Observations(values, names, columns, remainders)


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
    exact = [
        place for place, field in enumerate(table.schema) if not pa.types.is_floating(field.type)
    ]
    remainders = _remainders(values.T, exact, lambda place: np.asarray(table.column(place)))
    return Observations(values.T, names, table.column_names, remainders)


def _remainders(values: Floats, places: list[int], column: Callable[[int], Array]) -> Floats | None:
    """`places` are the columns whose own type may hold more digits than float64."""
    if not (places and is_large(values)):
        return None
    remainders = np.zeros(values.shape)
    for place in places:
        remainders[:, place] = remainders_of(column(place), values[:, place])
    return remainders if remainders.any() else None


def is_large(values: Array) -> bool:
    return bool(values.size and max(float(values.max()), -float(values.min())) >= EXACT_UP_TO)


def _from_array(array: Array) -> Observations:
    if array.dtype.kind == "f" and array.dtype.itemsize <= 8:
        return Observations(array)
    values = as_numbers(array)
    if not (values.ndim and values.dtype.itemsize == 8 and is_large(values)):
        return Observations(values)
    rounded = to_host(values).astype(np.float64)
    remainders = remainders_of(to_host(array), rounded)
    return Observations(rounded, remainders=remainders if remainders.any() else None)


def _dense(matrix: Any) -> Array:
    shape = " x ".join(f"{length:,}" for length in matrix.shape)
    require_memory(8 * int(np.prod(matrix.shape, dtype=object)), f"a dense {shape} matrix")
    return matrix.toarray(order="C")


def _from_sequence(data: Any) -> Observations:
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError("expected a table of numbers; read a file with agglo.read_table(path)")
    values = as_numbers(data)
    # NumPy rounds a list's integers if it also holds a float, or one that passes 64 bits.
    if values.dtype.kind == "f" and is_large(values):
        return _from_array(np.asarray(data, object))
    return _from_array(values)
