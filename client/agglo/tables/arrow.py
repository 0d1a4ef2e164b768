"""Large delimited files of regular shape, read by pyarrow.

Nothing here builds an Arrow array from Python values or calls `to_numpy`: both load pandas.
"""

import os
import re
from collections.abc import Sequence
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from agglo.tables.cells import PADDING, PLAIN, decimal_mark, mostly_numbers
from agglo.tables.coded import Coded
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.ids import id_evidence
from agglo.tables.integers import large_columns
from agglo.tables.layout import Layout, is_comment
from agglo.tables.selection import matches
from agglo.tables.sources import Source
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats
from agglo_kernels.runtime.memory import require_memory
from agglo_kernels.runtime.threads import in_parallel

_ATTEMPTS = 4
_LONG_INTEGER = re.compile(r"[-+]?\d{17}").match


def read_in_bulk(
    source: Source, delimiter: str, layout: Layout, hints: Hints, implied: str | None
) -> Grid | None:
    """What `grid_from_records` would give, or None where the file is too irregular for that."""
    if not (columns := _sample_columns(layout)):
        return None
    numeric = [column for column in columns if mostly_numbers(column.text, hints.missing)]
    try:
        decimal = hints.decimal or decimal_mark(((c.name, c.text) for c in numeric), implied)
    except InputError:  # later rows may settle it
        return None
    mark = decimal or implied or "."
    names = [column.name for column in columns]
    as_typed = set(matches(hints.id, names) if hints.id else [0] * hints.distances)
    parsed = {
        column.place
        for column in numeric
        if all(PLAIN[mark](cell) or cell.lower() in hints.missing for cell in column.text)
        and not (column.place in as_typed or id_evidence(column, column.place == 0))
    }
    parsed -= {place for place in parsed if any(map(_LONG_INTEGER, columns[place].text))}
    while True:
        table = _parse(source, delimiter, layout, parsed, mark, hints.missing)
        if table is None:
            return None
        places = sorted(parsed)
        block = as_block(table.select(places))
        large = {places[j] for j in large_columns(block)}
        rounded = {j for j in large if not any("e" in cell.lower() for cell in columns[j].text)}
        if not rounded:
            break
        parsed -= rounded  # read them again as text, which keeps every digit
    numbers = dict(zip(places, block.T, strict=True))
    for column in columns:
        column.numbers = numbers.get(column.place)
        column.text = None
        if column.numbers is None:
            cells = table.column(column.place).to_pylist()
            if _has_doubtful_quotes(cells):
                return None
            column.text = [cell.strip(PADDING) for cell in cells]
    lines = np.arange(layout.body[0].line, layout.body[0].line + table.num_rows)
    del table
    pa.default_memory_pool().release_unused()
    grid = Grid(
        columns, lines, "line", decimal, implied, layout.header_rows, notes=list(layout.notes)
    )
    return grid if _drop_blank_rows(grid, block, source, delimiter) else None


def read_pairs_in_bulk(
    source: Source, delimiter: str, layout: Layout, hints: Hints, implied: str | None
) -> Grid | None:
    """The same for a list of pairs. The columns that it does not use keep only their sample."""
    assert hints.pairs
    if not (columns := _sample_columns(layout)):
        return None
    used = hints.pairs.columns(columns)
    try:
        decimal = hints.decimal or decimal_mark(((c.name, c.text) for c in used[2:]), implied)
    except InputError:
        return None
    parsed, places = {c.place for c in used[2:]}, [c.place for c in used]
    mark = decimal or implied or "."
    table = _parse(source, delimiter, layout, parsed, mark, hints.missing, places)
    if table is None:
        return None

    def convert(place: int, _: int) -> None:
        column, array = used[place], table.select([place])
        if column.place in parsed:
            column.text, column.numbers = None, as_block(array)[:, 0]
        else:
            column.text = as_coded(array.column(0))

    in_parallel(convert, 0, len(used))
    lines = np.arange(layout.body[0].line, layout.body[0].line + table.num_rows)
    table = None
    pa.default_memory_pool().release_unused()
    blank = np.ones(len(lines), np.bool_)
    for column in used:
        if column.numbers is not None:
            blank &= np.isnan(column.numbers)
            continue
        texts = column.text.texts
        if _has_doubtful_quotes(texts) or any(is_comment([text]) for text in texts if "#" in text):
            return None
        column.text.texts = texts = [text.strip(PADDING) for text in texts]
        blank &= np.array([not text for text in texts])[column.text.codes]
    grid = Grid(used, lines, "line", decimal, implied, layout.header_rows, notes=list(layout.notes))
    if blank.any():
        grid.keep(np.flatnonzero(~blank))
    if not used[1].cell(len(grid.lines) - 1):
        return None  # it may be a footnote
    grid.columns = columns
    return grid


def _sample_columns(layout: Layout) -> list[Column]:
    """The columns of the first rows; none if these differ in length."""
    rows = [row.cells for row in layout.body if any(row.cells)]
    if any(len(row) != layout.width for row in rows):
        return []
    samples = zip(layout.headings(), zip(*rows, strict=True), strict=True)
    return [
        Column(name, place, list(cells), names_rows=place == layout.row_names)
        for place, (name, cells) in enumerate(samples)
    ]


def _has_doubtful_quotes(cells: list[str]) -> bool:
    """Only the slower reader can tell whether such quotes are sound."""
    joined = "\0" + "\0".join(cells)
    return "\n" in joined or "\r" in joined or ('"' in joined and bool(re.search('\0 *"', joined)))


def as_coded(array: Any) -> Coded:
    """A chunked array of strings, without a Python object for each row."""
    chunks = array.dictionary_encode(null_encoding="encode").chunks
    codes = np.concatenate([np.from_dlpack(chunk.indices) for chunk in chunks], dtype=np.int32)
    return Coded(codes, [text or "" for text in chunks[-1].dictionary.to_pylist()])


def _parse(
    source: Source,
    delimiter: str,
    layout: Layout,
    parsed: set[int],
    mark: str,
    missing: frozenset[str],
    only: Sequence[int] = (),
) -> Any:
    """A column found to hold more than plain numbers leaves `parsed`, and comes as text."""
    names = [str(place) for place in range(layout.width)]
    reading = pa.csv.ReadOptions(
        column_names=names,
        skip_rows=layout.body[0].line - 1,
        block_size=min(max(1 << 20, layout.width << 13), 1 << 28),
    )
    parsing = pa.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False)
    nulls = {spelled for text in missing for spelled in (text, text.upper(), text.title())}
    for _ in range(_ATTEMPTS):
        types = {name: pa.float64() if int(name) in parsed else pa.string() for name in names}
        converting = pa.csv.ConvertOptions(
            column_types=types,
            null_values=[*nulls, "NaN"],
            decimal_point=mark,
            include_columns=[names[place] for place in only],
        )
        try:
            return pa.csv.read_csv(native_file(source), reading, parsing, converting)
        except pa.ArrowInvalid as error:
            found = re.match(r"In CSV column #(\d+)", str(error))
            if not found or int(found[1]) not in parsed:
                break
            parsed.remove(int(found[1]))
    return None


def _drop_blank_rows(grid: Grid, block: Floats, source: Source, delimiter: str) -> bool:
    """False if the last row has no number, and so may be a footnote."""
    if not block.size:
        return False
    rows = np.flatnonzero(np.isnan(block[:, 0]))
    rows = rows[np.isnan(block[rows]).all(axis=1)]
    if not len(rows):
        return True
    # As numbers, an empty row and a row of NA look alike; as text they do not.
    blank = np.zeros(len(block), np.bool_)
    with source.open_text() as file:
        for row, skip in zip(rows, np.diff(grid.lines[rows], prepend=0).tolist(), strict=True):
            blank[row] = not next(islice(file, skip - 1, None), "").strip(PADDING + delimiter + '"')
    kept = np.flatnonzero(~blank)
    if not len(kept) or kept[-1] in rows:
        return False
    grid.keep(slice(len(kept)) if kept[-1] == len(kept) - 1 else kept)
    return True


def as_block(table: Any) -> Floats:
    """float64 columns as one row-major array, with NaN for null."""
    require_memory(8 * table.num_rows * table.num_columns, "the table")
    block = np.empty((table.num_rows, table.num_columns))
    batches = table.to_batches(max_chunksize=1 << 16) if block.size else []
    starts = [0, *accumulate(map(len, batches))]

    def copy(first: int, last: int) -> None:
        for place in range(first, last):
            if len(batch := batches[place]):
                tensor = batch.to_tensor(null_to_nan=True, row_major=False)
                block[starts[place] : starts[place + 1]] = np.asarray(tensor)

    in_parallel(copy, 0, len(batches), grain=8)
    return block


def native_file(source: Source) -> Any:
    if isinstance(source.content, Path):
        return pa.OSFile(os.fspath(source.content))
    return pa.BufferReader(source.content)
