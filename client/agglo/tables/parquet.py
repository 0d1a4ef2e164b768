"""Parquet files. As in arrow.py, nothing here may need pandas."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from agglo.tables.arrow import as_block, as_coded, native_file
from agglo.tables.cells import PADDING
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.integers import large_columns
from agglo.tables.limits import MAX_COLUMNS, MAX_LINES, check_count, check_unpacked_size
from agglo.tables.sources import Source
from agglo.tables.vectors import vector_columns
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats


def read_parquet(source: Source, hints: Hints) -> Grid:
    try:
        table = _table(source)
        index = (table.schema.pandas_metadata or {}).get("index_columns", ())
        columns: list[Column] = []
        for name, array in zip(table.column_names, table.columns, strict=True):
            heading = "" if name.startswith("__index_level_") else name.strip(PADDING)
            column = Column(heading, len(columns), names_rows=name in index)
            if hints.pairs and pa.types.is_dictionary(array.type):
                column.text = as_coded(array.cast(pa.large_string()))
                column.text.texts = [text.strip(PADDING) for text in column.text.texts]
            columns += _columns(column, array) if column.text is None else [column]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file is damaged: {error!s:.200}") from None
    return Grid(columns, np.arange(1, table.num_rows + 1), "row")


def _table(source: Source) -> Any:
    metadata = ParquetFile(native_file(source)).metadata
    if not metadata.num_rows:
        raise InputError("the file has no rows")
    check_count(metadata.num_rows, MAX_LINES, "rows")
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(place) for group in groups for place in range(group.num_columns))
    size = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
    check_unpacked_size(source.size(), size)
    # As dictionaries, texts that repeat are held once.
    texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
    return ParquetFile(native_file(source), metadata=metadata, read_dictionary=texts).read()


def _columns(column: Column, array: Any) -> list[Column]:
    """The column filled from the array, or a column for each place in its lists of numbers."""
    if _is_numeric(array.type):
        column.numbers = _floats(array)
        is_large = not pa.types.is_floating(array.type) and large_columns(column.numbers[:, None])
        if is_large or pa.types.is_boolean(array.type):
            column.text = _texts(array)
    elif not pa.types.is_nested(array.type):
        column.text = _texts(array)
    elif vectors := _vectors(column, array):
        return vectors
    else:
        column.text, column.left_out = ["[...]"] * len(array), "not equally long lists of numbers"
    return [column]


def _is_numeric(kind: Any) -> bool:
    types = pa.types
    tests = types.is_integer, types.is_floating, types.is_boolean, types.is_decimal
    return any(test(kind) for test in tests)


def _vectors(column: Column, array: Any) -> list[Column]:
    if not _is_numeric(getattr(array.type, "value_type", pa.null())):
        return []
    lengths = [length for chunk in array.chunks for length in chunk.value_lengths().to_pylist()]
    if len(widths := set(lengths) - {None, 0}) != 1:
        return []
    check_count(width := widths.pop(), MAX_COLUMNS, "columns")
    flat = pa.chunked_array([chunk.flatten() for chunk in array.chunks])
    present, block = np.array(lengths, np.bool_), _floats(flat).reshape(-1, width)
    columns = vector_columns(column, block, present)
    if not pa.types.is_floating(flat.type) and (large := large_columns(block)):
        digits = np.full((len(array), width), "", object)
        digits[present] = np.array(_texts(flat), object).reshape(-1, width)
        for place in large:
            columns[place].text = digits[:, place]
    return columns


def _floats(array: Any) -> Floats:
    if pa.types.is_decimal(array.type):  # by way of text, which rounds correctly
        array = array.cast(pa.string())
    if array.type != pa.float64():
        array = array.cast(pa.float64(), safe=False)
    return as_block(pa.Table.from_arrays([array], [""]))[:, 0]


def _texts(array: Any) -> list[str]:
    if isinstance(array, pa.ChunkedArray):
        return [text for chunk in array.chunks for text in _texts(chunk)]
    if pa.types.is_dictionary(array.type):
        words = _texts(array.dictionary)
        return ["" if place is None else words[place] for place in array.indices.to_pylist()]
    try:
        values = array.to_pylist()
    except (ValueError, OverflowError):  # Python's times have no nanoseconds, and end in 9999
        unit = f" {array.type.unit}" if pa.types.is_duration(array.type) else ""
        values = [text and text + unit for text in array.cast(pa.string()).to_pylist()]
    return ["" if value is None else str(value).strip(PADDING) for value in values]
