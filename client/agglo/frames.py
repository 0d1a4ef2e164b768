"""Frames and columns of pandas, Polars and Arrow, none of which is loaded unless it is given."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from agglo import mixed
from agglo.containers import Observations, is_a
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array

_ARROW_TABLES = ("polars", "DataFrame"), ("pyarrow", "Table"), ("pyarrow", "RecordBatch")
_ARROW_COLUMNS = ("polars", "Series"), ("pyarrow", "Array"), ("pyarrow", "ChunkedArray")
_FRAMES = ("pandas", "DataFrame"), ("pandas", "Series"), *_ARROW_TABLES, *_ARROW_COLUMNS


class Column(NamedTuple):
    name: str
    cells: Array
    """A NumPy array, with None or NaN for a gap. A column of vectors has two dimensions."""
    declared: bool = False
    """Whether its type says that it holds categories."""


def is_frame(data: object) -> bool:
    return any(is_a(data, *kind) for kind in _FRAMES)


def from_frame(frame: Any, wanted: Sequence[str] | None) -> Observations:
    if is_a(frame, "pandas", "DataFrame") and _is_one_block(frame):  # quick for very wide frames
        return Observations(frame.to_numpy(), _labels(frame.index), _labels(frame.columns))
    names, columns = columns_of(frame, wanted)
    for name, cells, declared in columns:
        if declared or (cells.dtype.kind != "b" and not _holds_numbers(cells)):
            kind = "categories" if declared or mixed.is_category(cells) else f"{cells.dtype} values"
            advice = 'use metric="gower" or ' if kind == "categories" else ""
            raise InputError(
                f"column {name!r:.80} holds {kind}, not numbers: {advice}leave it out "
                "(or, in pandas, make it the index to name the rows)"
            )
    if vectors := [column for column in columns if column.cells.ndim == 2]:
        if len(columns) > 1:
            raise InputError(
                f"column {vectors[0].name!r:.80} holds vectors: pass that column alone"
            )
        return Observations(vectors[0].cells, names)
    parts = [mixed.numbers(cells, name) for name, cells, _ in columns]
    values, remainders = mixed.joined(parts, len(frame))
    if len(getattr(frame, "shape", ())) < 2:  # one column alone: points on a line
        return Observations(
            values[:, 0], names, None, None if remainders is None else remainders[:, 0]
        )
    return Observations(values, names, headings_of(frame, columns), remainders)


def headings_of(frame: Any, columns: list[Column]) -> list[str] | None:
    """None if the columns are only numbered."""
    numbered = is_a(frame, "pandas", "DataFrame") and _labels(frame.columns) is None
    return None if numbered else [column.name for column in columns]


def columns_of(frame: Any, wanted: Sequence[str] | None) -> tuple[list[str] | None, list[Column]]:
    """The names of the rows, and the columns. If it has all that are wanted, those alone."""
    if is_pandas := any(is_a(frame, *kind) for kind in _FRAMES[:2]):
        frame = frame if frame.ndim == 2 else frame.to_frame()
        names, named = (
            _labels(frame.index),
            [(_name(label), cells) for label, cells in frame.items()],
        )
    else:
        names, named = _arrow_parts(frame)
    if wanted and (chosen := set(wanted)) <= {name for name, _ in named}:
        named = [(name, cells) for name, cells in named if name in chosen]
    return names, [(_from_series if is_pandas else _from_arrow)(*each) for each in named]


def _is_one_block(frame: Any) -> bool:
    """Whether all columns have one type that float64 holds exactly."""
    dtypes = set(frame.dtypes)
    if len(dtypes) != 1 or not isinstance(dtype := dtypes.pop(), np.dtype):
        return False
    return dtype.kind in "biuf" and dtype.itemsize <= (8 if dtype.kind == "f" else 4)


def _holds_numbers(cells: Array) -> bool:
    if cells.dtype.kind != "O":
        return cells.dtype.kind in "iuf"
    kinds = {*map(type, cells)} - {type(None)}
    return all(hasattr(kind, "__float__") and not issubclass(kind, str) for kind in kinds)


def _labels(axis: Any) -> list[str] | None:
    from pandas import RangeIndex

    return None if axis.equals(RangeIndex(len(axis))) else list(map(_name, axis.tolist()))


def _name(label: object) -> str:
    return "/".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _from_series(name: str, series: Any) -> Column:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
        return Column(name, series.to_numpy())
    if series.dtype.kind == "M":  # with a time zone
        return Column(name, series.to_numpy("datetime64[ns]"))
    cells = series.astype(object).to_numpy(copy=True)
    cells[series.isna().to_numpy()] = None
    return Column(name, _stacked(name, cells), series.dtype.name == "category")


def _stacked(name: str, cells: Array) -> Array:
    """A column of vectors as a table; any other as it is."""
    if not _is_vector(next((cell for cell in cells if cell is not None), None)):
        return cells
    lengths = np.array([len(cell) if _is_vector(cell) else 0 for cell in cells])
    if (odd := lengths != lengths.max()).any():
        raise InputError(
            f"row {odd.argmax()} of column {name!r:.80} has {lengths[odd.argmax()]} numbers, "
            f"but others have {lengths.max()}"
        )
    with suppress(ValueError):  # NumPy refuses cells that are nested unevenly
        if (table := np.array(cells.tolist())).ndim == 2:
            return table
    row = next((row for row, cell in enumerate(cells) if any(map(_is_vector, cell))), 0)
    raise InputError(f"row {row} of column {name!r:.80} is nested: a vector holds only numbers")


def _is_vector(cell: object) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def _arrow_parts(frame: Any) -> tuple[list[str] | None, list[tuple[str, Any]]]:
    table = frame.to_arrow() if hasattr(frame, "to_arrow") else frame
    if not hasattr(table, "schema"):
        return None, [("0", table)]
    # pandas stores its index among the columns, where it must not count as a feature.
    stored = (table.schema.pandas_metadata or {}).get("index_columns", ())
    index = [name for name in stored if name in table.column_names]
    labels = zip(*(table[name].to_pylist() for name in index), strict=True)
    table = table.drop_columns(index)
    return list(map(_name, labels)) or None, list(
        zip(table.column_names, table.columns, strict=True)
    )


def _from_arrow(name: str, column: Any) -> Column:
    import pyarrow as pa

    if declared := pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
        return Column(name, np.array(column.to_pylist(), object), declared)
    cells = column.to_numpy(zero_copy_only=False)
    return Column(name, _stacked(name, cells) if cells.dtype.kind == "O" else cells, declared)
