"""Spreadsheets: xlsx, xls and ods."""

import datetime
import re
import zlib
from collections.abc import Sequence
from itertools import chain, islice
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from agglo.tables.cells import PADDING
from agglo.tables.grid import Grid, Hints
from agglo.tables.layout import Record, sample_of
from agglo.tables.limits import SPARSE_FROM_CELLS, check_sheet_extent
from agglo.tables.records import grid_from_records
from agglo.tables.selection import find
from agglo.tables.sources import Source
from agglo.tables.table_start import find_layout
from agglo.tables.triangles import read_triangle
from agglo.tables.wording import listed, quoted
from agglo_kernels.errors import InputError

_THREE_DECIMALS = re.compile(r"-?\d+\.\d{3}").fullmatch
_FILLED_CELLS = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^<>/]*>').findall


def read_workbook(source: Source, hints: Hints) -> Grid:
    try:
        with source.open() as file:
            book = CalamineWorkbook.from_filelike(file)
        names = _sheet_names(book, hints.sheet)
        for name in (*names, names[0]):  # the first sheet with a table, or else the first
            rows = _rows(book, source, name)
            if len(names) == 1 or _holds_table(rows):
                break
    except (CalamineError, BadZipFile, ElementTree.ParseError, zlib.error, EOFError) as error:
        raise InputError(
            f"the file is not a workbook that can be read ({error!s:.100}); "
            "if it is a zip archive, unpack it first"
        ) from None
    numbered = islice(enumerate(rows, 1), hints.skip_rows, None)
    filled = ((line, row) for line, row in numbered if row.count("") < len(row))
    records = (Record(line, [_text(value) for value in row]) for line, row in filled)
    sample = sample_of(records)
    if not (grid := read_triangle(sample, records, hints, aligned=True)):
        layout = find_layout(sample, hints, None)
        grid = grid_from_records(chain(layout.body, records), layout, None)
    grid.line_noun = "row"
    if others := [other for other in names if other != name]:
        grid.notes.insert(0, f"Took sheet {quoted(name)}; --sheet picks {listed(others)}.")
    if hints.decimal == "," and any(type(v) is float and v % 1 for row in rows for v in row):
        raise InputError("--decimal , does not apply: the workbook stores its numbers as numbers")
    return grid


def _rows(book: CalamineWorkbook, source: Source, name: str) -> Sequence[Sequence[object]]:
    if source.head(2) == b"PK":
        with source.open() as file, ZipFile(file) as archive:
            if part := _xlsx_part(archive, name):
                check_sheet_extent(*_xlsx_extent(archive, part))
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > SPARSE_FROM_CELLS:
        values = sum(len(row) - row.count("") for row in sheet.iter_rows())
        check_sheet_extent(sheet.end[0] + 1, sheet.end[1] + 1, values)
    return sheet.to_python(skip_empty_area=False)


def _xlsx_part(archive: ZipFile, name: str) -> str | None:
    """The member of the archive that holds this sheet; None for a format other than xlsx."""
    members, indexes = archive.namelist(), ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not set(indexes) <= set(members):
        return None
    book, links = (ElementTree.fromstring(archive.read(index)) for index in indexes)
    sheets = (sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == name)
    ids = [value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")]
    targets = tuple(link.get("Target", "").lstrip("/") for link in links if link.get("Id") in ids)
    return next((member for member in members if member.endswith(targets)), None)


def _xlsx_extent(archive: ZipFile, part: str) -> tuple[int, int, int]:
    """The last row and column with a value, and the number of values, without loading the sheet."""
    rows, values, columns, rest = 0, 0, {b"A"}, b""
    with archive.open(part) as file:
        while piece := file.read(1 << 22):
            text = rest + piece
            end = text.rfind(b">") + 1
            cells, rest = _FILLED_CELLS(text, 0, end), text[end:][-1000:]
            values += len(cells)
            columns.update(letters for letters, _ in cells)
            rows = max([rows, *map(int, {digits for _, digits in cells})])
    last = max(columns, key=lambda letters: (len(letters), letters))
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
    return rows, width, values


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
