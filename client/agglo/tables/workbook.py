"""Spreadsheets: xlsx, xls and ods."""

import datetime
import re
from collections.abc import Sequence
from itertools import chain, islice

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from agglo.tables.cells import PADDING
from agglo.tables.grid import Grid, Hints
from agglo.tables.layout import Record, find_layout, sample_of
from agglo.tables.records import grid_from_records
from agglo.tables.selection import find
from agglo.tables.sources import Source
from agglo.tables.wording import listed, quoted
from agglo_kernels.errors import InputError

_THREE_DECIMALS = re.compile(r"-?\d+\.\d{3}").fullmatch


def read_workbook(source: Source, hints: Hints) -> Grid:
    try:
        with source.open() as file:
            book = CalamineWorkbook.from_filelike(file)
        names = _sheet_names(book, hints.sheet)
        for name in (*names, names[0]):  # the first sheet with a table, or else the first
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            if len(names) == 1 or _holds_table(rows):
                break
    except CalamineError as error:
        raise InputError(
            f"the file is not a workbook that can be read ({error!s:.100}); "
            "if it is a zip or .npz archive, unpack it first"
        ) from None
    numbered = islice(enumerate(rows, 1), hints.skip_rows, None)
    records = (Record(line, [_text(value) for value in row]) for line, row in numbered)
    layout = find_layout(sample_of(records), hints, None)
    grid = grid_from_records(chain(layout.body, records), layout, None)
    grid.line_noun = "row"
    if others := [other for other in names if other != name]:
        grid.notes.insert(0, f"Took sheet {quoted(name)}; --sheet picks {listed(others)}.")
    if hints.decimal == "," and any(type(v) is float and v % 1 for row in rows for v in row):
        raise InputError("--decimal , does not apply: the workbook stores its numbers as numbers")
    return grid


def _sheet_names(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        return [names[find(wanted, names, "--sheet", "sheet")]]
    if not names:
        raise InputError("the workbook has no sheet of cells")
    return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names


def _holds_table(rows: Sequence[Sequence[object]]) -> bool:
    """Whether several rows hold numbers, which those of a cover sheet do not."""
    number = re.compile(r"[-+.,\d]*\d").fullmatch
    return sum(any(number(_text(value)) for value in row) for row in rows[:100]) > 1


def _text(value: object) -> str:
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return text + "0" if _THREE_DECIMALS(text) else text  # so that it cannot be thousands
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return str(value).strip(PADDING)
