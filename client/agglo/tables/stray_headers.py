"""Header rows that turn up among the data: annotations of the columns, or a second table."""

from collections.abc import Sequence

import numpy as np

from agglo.tables.cells import Kind, kind, number
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.layout import MOST_ANNOTATION_ROWS
from agglo.tables.wording import quoted
from agglo_kernels.errors import InputError


def check_rows_of_words(grid: Grid, features: Sequence[Column], hints: Hints) -> None:
    """Where a word stands among numbers, raise a better error if its whole row is words."""
    rows = sorted(
        {
            row
            for column in features[:3]
            for row, cell in enumerate(column.cells())
            if kind(cell, hints.missing) is Kind.WORD
        }
    )
    rows = [row for row in rows[:100] if _is_words(features, row, hints)]
    if not rows or rows[-1] == len(grid.lines) - 1:
        return
    start = _title_start(features, rows[0], hints)
    after_gap = start > 1 and grid.lines[start] > grid.lines[start - 1] + 1
    if _repeats_header(grid, rows[0]) or (after_gap and len(features) > 1):
        raise _second_table(grid, start)
    has_names = grid.columns[0] not in features
    if has_names and len(features) > 1 and grid.header_rows and rows[-1] < MOST_ANNOTATION_ROWS:
        noun, last = grid.line_noun, rows[-1]
        raise InputError(
            f"{noun} {grid.lines[last]} has words where numbers should be: correct it if it is "
            f"data; if it describes the columns and the data starts at {noun} "
            f"{grid.lines[last + 1]} ({quoted(grid.columns[0].cell(last + 1))}), "
            f"use --header-rows {grid.header_rows + last + 1}"
        )


def check_repeated_header(grid: Grid, features: Sequence[Column], hints: Hints) -> None:
    """The header of a second table passes for data where it is numbers, such as years."""
    first, corner = features[0], grid.columns[0]
    value = number(first.heading, ".")
    if value is None or kind(corner.heading) is Kind.NUMBER or hints.distances:
        return
    for row in np.flatnonzero(first.numbers == value).tolist():
        if _repeats_header(grid, row):
            raise _second_table(grid, _title_start(features, row, hints))


def _kinds(features: Sequence[Column], row: int, hints: Hints) -> list[Kind]:
    return [kind(column.cell(row), hints.missing) for column in features[:50]]


def _is_words(features: Sequence[Column], row: int, hints: Hints) -> bool:
    kinds = _kinds(features, row, hints)
    return Kind.NUMBER not in kinds and kinds.count(Kind.WORD) >= min(2, len(kinds))


def _repeats_header(grid: Grid, row: int) -> bool:
    return all(column.cell(row) == column.heading for column in grid.columns)


def _title_start(features: Sequence[Column], row: int, hints: Hints) -> int:
    """The first of the rows without numbers that stand right above this one."""
    while row and Kind.NUMBER not in _kinds(features, row - 1, hints):
        row -= 1
    return row


def _second_table(grid: Grid, row: int) -> InputError:
    return InputError(
        f"a second table starts at {grid.line_noun} {grid.lines[row]}: save each table in a file "
        "of its own, or delete the second title and header to join them"
    )
