"""Writing a table in the format that the file's name says, so that text stays text."""

import io
import re
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, BinaryIO

from agglo.files import TABLE_FORMATS, check_format, open_output
from agglo_kernels.errors import InputError

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]").match
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?").fullmatch
# Some spreadsheets split a CSV at semicolons, which must not set a formula free.
_NEEDS_QUOTES = re.compile(r'[",\t\r\n]|;\s*[-=+@]').search
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_TEXT = 1_048_576, 16_384, 32_767


def text_cell(text: str) -> str:
    """The text as a CSV cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    if _FORMULA(text) and not _SIGNED_NUMBER(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES(text) else text


def check_fits(path: str, rows: int, columns: int) -> None:
    """Raise InputError if the format cannot hold a header and that many rows."""
    too_large = rows >= _SHEET_ROWS or columns > _SHEET_COLUMNS
    if too_large and check_format(path, TABLE_FORMATS) == "xlsx":
        raise InputError(
            f"cannot write {path}: a sheet holds {_SHEET_ROWS - 1:,} rows of {_SHEET_COLUMNS:,} "
            f"columns, and this table may have {rows:,} of {columns:,}; use .csv or .parquet"
        )


def write_table(
    path: str, headings: Sequence[str], columns: Sequence[Sequence[Any]], header: bool = True
) -> None:
    """A column holds text, or numbers and None. Without `header`, only Parquet has headings."""
    kind = check_format(path, TABLE_FORMATS)
    check_fits(path, len(columns[0]), len(columns))
    top = [headings] if header else []
    with open_output(path) as file:
        if kind == "parquet":
            _write_parquet(file, headings, columns)
        elif kind == "xlsx":
            _write_xlsx(file, top, columns)
        else:
            _write_text(file, top, columns, "\t" if kind == "tsv" else ",")


def _write_text(
    file: BinaryIO, top: list[Sequence[str]], columns: Sequence[Sequence[Any]], delimiter: str
) -> None:
    def cell(value: object) -> str:
        return text_cell(value) if isinstance(value, str) else "" if value is None else str(value)

    rows = chain(top, zip(*columns, strict=True))
    while lines := [delimiter.join(map(cell, row)) for row in islice(rows, 65536)]:
        file.write(("\n".join(lines) + "\n").encode(errors="replace"))


def _write_parquet(
    file: BinaryIO, headings: Sequence[str], columns: Sequence[Sequence[Any]]
) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    named: dict[str, Sequence[Any]] = {}
    for heading, column in zip(headings, columns, strict=True):
        while heading in named:  # readers of Parquet refuse a repeated name
            heading += "_"
        named[heading] = column
    pa.parquet.write_table(pa.table(named), content := io.BytesIO())
    file.write(content.getbuffer())


def _write_xlsx(file: BinaryIO, top: list[Sequence[str]], columns: Sequence[Sequence[Any]]) -> None:
    from xlsxwriter import Workbook

    with Workbook(content := io.BytesIO(), {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        for row, values in enumerate(chain(top, zip(*columns, strict=True))):
            for column, value in enumerate(values):
                if not isinstance(value, str):
                    sheet.write(row, column, value)
                elif sheet.write_string(row, column, value):
                    raise InputError(
                        f"{value[:40]!r}... is longer than the {_SHEET_TEXT:,} characters "
                        "that a cell of a sheet holds; use .csv or .parquet"
                    )
    file.write(content.getbuffer())
