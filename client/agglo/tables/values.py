"""From columns to numbers: parsing, mistakes and rows of totals."""

import math
import re
from collections.abc import Sequence

import numpy as np

from agglo.tables.cells import decimal_mark, mostly_numbers, number, unit
from agglo.tables.grid import Column, Grid, Hints, stacked
from agglo.tables.integers import remainders_in_text
from agglo.tables.stray_headers import check_repeated_header, check_rows_of_words
from agglo.tables.wording import quoted
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats

_TOTAL = re.compile(
    r"((grand|overall) )?(totals?|totale|sum|summe|gesamt|mean|average|avg|all):?", re.IGNORECASE
).fullmatch
_UNDRESSED = re.compile(r"[-+.,\deE\n]*").fullmatch


def numbers_of(grid: Grid, columns: Sequence[Column], hints: Hints) -> tuple[Floats, Floats | None]:
    """The columns side by side, and their remainders. NaN is missing; any word is an error."""
    unparsed = [column for column in columns if column.numbers is None]
    texts = ((column.name, column.cells()) for column in unparsed)
    mark = hints.decimal or grid.decimal or decimal_mark(texts, grid.implied_decimal) or "."
    if mark == ",":
        grid.notes.append("Numbers have decimal commas.")
    try:
        parsed = [_parsed(grid, column, mark, hints) for column in unparsed]
    except InputError:
        check_rows_of_words(grid, columns, hints)
        raise
    for column, numbers in zip(unparsed, parsed, strict=True):
        column.numbers = numbers
    check_repeated_header(grid, columns, hints)
    values = stacked([column.numbers for column in columns if column.numbers is not None])
    codes = [code for text in hints.missing if (code := number(text, ".")) is not None]
    if codes:
        values[np.isin(values, codes)] = np.nan
    return values, remainders_in_text(values, columns, mark)


def _parsed(grid: Grid, column: Column, mark: str, hints: Hints) -> Floats:
    cells = column.cells()
    undressed = _UNDRESSED(joined := "\n".join(cells))
    if undressed and ("," if mark == "." else ".") not in joined:
        try:
            return np.array([float(cell.replace(",", ".") or "nan") for cell in cells])
        except ValueError:
            pass  # the loop below names the cell
    values = np.full(len(cells), np.nan)
    units: dict[str, int] = {}
    for row, cell in enumerate(cells):
        if cell.lower() in hints.missing:
            continue
        if (value := number(cell, mark)) is None:
            raise InputError(
                f"{grid.where(row, column)}: {_mistake(grid, column, row, mark, hints)}"
            )
        values[row] = value
        if value and not undressed:
            units.setdefault(unit(cell), row)
    if "%" not in units:
        units.pop("", None)  # accountants mark only the first amount
    if len(units) > 1:
        first, row = list(units.values())[:2]
        raise InputError(
            f"{grid.where(row, column)}: {quoted(cells[row])} is not in the unit of "
            f"{quoted(cells[first])} above it"
        )
    return values


def _mistake(grid: Grid, column: Column, row: int, mark: str, hints: Hints) -> str:
    cell = column.cell(row)
    if number(cell, "," if mark == "." else ".") is not None:
        return (
            f"{quoted(cell)} is not a number with the decimal mark {mark!r}: "
            "correct it, or name the mark with --decimal"
        )
    advice = "correct it, mark it as missing with --na, or leave the column out with --exclude"
    if hints.pairs:
        advice = "correct it, mark it as missing with --na, or name other columns with --pairs"
    elif hints.categorical:
        advice += "; if the column holds categories, name it with --categorical"
    elif not (hints.distances or mostly_numbers(column.cells(), hints.missing)):
        advice = "leave the column out, or use --metric gower if it holds categories"
    if row == 0 and (hints.pairs or not grid.header_rows):
        advice += f"; if this is the header, use --header-rows {grid.header_rows + 1}"
    return f"{quoted(cell)} is not a number: {advice}"


def drop_totals(grid: Grid) -> None:
    """Leave out last rows that say they are totals or means, if their numbers bear that out."""
    texts = [column for column in grid.columns if column.text is not None]
    end, label = len(grid.lines), None
    while end > max(2, len(grid.lines) - 3):
        found = [column for column in texts if _TOTAL(column.text[end - 1])]
        if not found:
            break
        end, label = end - 1, found[0].text[end - 1]
    if label and any(_sums_up(column, end) for column in grid.columns[:50]):
        grid.notes.append(f"Skipped the last {_rows(len(grid.lines) - end)} ({quoted(label)}).")
        grid.keep(slice(end))


def _rows(count: int) -> str:
    return "row" if count == 1 else f"{count} rows"


def _sums_up(column: Column, end: int) -> bool:
    for mark in ".,":
        values = column.numbers
        if values is None:
            if number(column.text[end], mark) is None:
                continue
            values = np.array([number(cell, mark) for cell in column.cells()], np.float64)
        above = values[:end][np.isfinite(values[:end])]
        if len(above) and above.min() < above.max():
            expected = (above.sum(), above.mean())
            if any(math.isclose(values[end], value, rel_tol=0.005) for value in expected):
                return True
    return False
