"""From rows of text to columns, for files of any shape: empty rows, comments, footnotes."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from agglo.tables.grid import Column, Grid
from agglo.tables.layout import Layout, Record, is_comment
from agglo.tables.wording import counted, quoted
from agglo_kernels.errors import InputError

_LONGEST_FOOTER = 50
_PROSE = re.compile(r":( |$)|^[`*#(\u00a9]|(\S+\s+){4}|\d+ (rows|records)|^end\b", re.I).search


def grid_from_records(records: Iterator[Record], layout: Layout, delimiter: str | None) -> Grid:
    filled = (record for record in records if any(record.cells))
    blocks: list[NDArray[np.generic]] = []
    lines: list[int] = []
    notes = list(layout.notes)

    def take(rows: list[Record]) -> None:
        rows = [
            row for row in rows if len(row.cells) == layout.width or _fit(row, layout, delimiter)
        ]
        lines.extend(row.line for row in rows)
        block = np.array([row.cells for row in rows], np.dtypes.StringDType())
        blocks.append(block.reshape(len(rows), layout.width))

    tail: list[Record] = []
    while batch := list(islice(filled, _LONGEST_FOOTER + 100_000 // layout.width)):
        rows = tail + batch
        take(rows[:-_LONGEST_FOOTER])
        tail = rows[-_LONGEST_FOOTER:]
    end = _footer_start(tail, layout, delimiter)
    take(tail[:end])
    if footer := tail[end:]:
        text = quoted(next(filter(None, footer[0].cells)))
        notes.append(f"Skipped {counted(len(footer), 'line')} below the table ({text}).")
    columns = [
        Column(
            heading,
            place,
            np.concatenate([block[:, place] for block in blocks]),
            names_rows=place == layout.row_names,
        )
        for place, heading in enumerate(layout.headings())
    ]
    return Grid(columns, np.array(lines, np.int64), header_rows=layout.header_rows, notes=notes)


def _fit(row: Record, layout: Layout, delimiter: str | None) -> bool:
    """Bring a row to the table's width; False for a comment."""
    cells, width = row.cells, layout.width
    if is_comment(cells) or (cells[0].startswith("#") and not layout.count(row)[0]):
        return False
    if any(cells[width:]) or delimiter == " ":
        advice = "quote any cell that holds the delimiter"
        if len(cells) < width:
            advice = "in a white-space table, write a missing value as NA"
        raise InputError(
            f"line {row.line} has {counted(len(cells), 'cell')} but the table has {width}: {advice}"
        )
    cells[:] = [*cells, *[""] * width][:width]
    return True


def _footer_start(rows: list[Record], layout: Layout, delimiter: str | None) -> int:
    """Footnotes hold no data, and stand below a gap or read as prose."""
    end, all_prose = len(rows), True
    for place in range(len(rows) - 1, 0, -1):
        row = rows[place]
        numbers, words = layout.count(row)
        filled = [cell for cell in row.cells if cell]
        sentence = delimiter == " " and len(filled) != layout.width and words >= numbers
        has_data = numbers or (not layout.numeric and len(filled) > 1 and not _PROSE(filled[0]))
        if has_data and not sentence and not filled[0].endswith(":"):
            break
        sparse = len(filled) < layout.width or len(row.cells) != layout.width
        all_prose &= (sparse or layout.width == 1) and bool(_PROSE(" ".join(filled)))
        if all_prose or (sparse and row.line > rows[place - 1].line + 1):
            end, all_prose = place, True
    return end
