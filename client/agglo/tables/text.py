"""Delimited text: its encoding, its delimiter, and its records."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import charset_normalizer

from agglo.tables.cells import PADDING, Kind, kind
from agglo.tables.grid import Grid, Hints
from agglo.tables.layout import Record, find_layout, sample_of
from agglo.tables.records import grid_from_records
from agglo.tables.sources import Source
from agglo_kernels.errors import InputError

BULK_BYTES = 150_000
"""From this size, loading pyarrow saves more time than it takes."""

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_IMPLIED_DECIMAL = {",": ".", ";": ","}
_TWO_NUMBERS = re.compile(r"\d\s+[-+.]?\d").search


def read_text(source: Source, hints: Hints) -> Grid:
    encoding = hints.encoding or _encoding(source)
    try:
        is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
        if not is_utf8:
            source = Source(source.head().decode(encoding).encode())
        grid = _read_utf8(source, hints)
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise InputError(f"unknown encoding {encoding!r:.80}") from None
    except UnicodeError:
        raise InputError(
            f"the file is not all {encoding} text: name its encoding, as in --encoding cp1252"
        ) from None
    if encoding == "cp1252" and not hints.encoding:
        grid.notes.append("Decoded as Windows-1252; if names look wrong, use --encoding.")
    return grid


def _encoding(source: Source) -> str:
    head = source.head(1 << 20)
    while len(head) >= 1 << 19 and head[-1] > 127:  # end on a whole character
        head = head[:-4]
    # A table is no prose: scored as a language, it would be given unlikely encodings.
    best = charset_normalizer.from_bytes(
        head, steps=1, chunk_size=1, threshold=1, cp_isolation=_ENCODINGS
    ).best()
    if best is None:
        raise InputError("the file is not text in a known encoding; if it is text, use --encoding")
    return best.encoding


def _read_utf8(source: Source, hints: Hints) -> Grid:
    skipped = hints.skip_rows or 0
    with source.open_text() as file:
        lines = islice(file, skipped, None)
        first_lines = list(islice(lines, 60))
        if any("\0" in line for line in first_lines):
            raise InputError(
                "the file holds NUL bytes: it is not text, or needs --encoding utf-16-le"
            )
        delimiter = _given(hints.delimiter) if hints.delimiter else _delimiter(first_lines, hints)
        records = _records(chain(first_lines, lines), delimiter, skipped)
        sample = sample_of(records)
        layout = find_layout(sample, hints, delimiter)
        implied = _IMPLIED_DECIMAL.get(delimiter)
        if source.size() >= BULK_BYTES:
            from agglo.tables.arrow import read_in_bulk

            if grid := read_in_bulk(source, delimiter, layout, hints, implied):
                return grid
        grid = grid_from_records(chain(layout.body, records), layout, delimiter)
    grid.implied_decimal = implied
    return grid


def _given(delimiter: str) -> str:
    delimiter = _NAMED_DELIMITERS.get(delimiter.lower(), delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n' or not delimiter.isascii():
        raise InputError(f"a delimiter is one character, tab or space, not {delimiter!r:.80}")
    return delimiter


def _records(lines: Iterable[str], delimiter: str, skipped: int = 0) -> Iterator[Record]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip(PADDING) + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            following = skipped + reader.line_num + 1
            if following > line + 1 and any(_holds_rows(cell, delimiter) for cell in cells):
                raise csv.Error
            yield Record(line, [cell.strip(PADDING) for cell in cells])
            line = following
    except csv.Error:
        raise InputError(f'line {line} opens a quote (") that is not closed in time') from None


def _holds_rows(cell: str, delimiter: str) -> bool:
    """Whether a cell of several lines has swallowed rows of the table."""
    later_lines = (line.split(delimiter) for line in cell.splitlines()[1:])
    return any(
        len(parts) > 1
        and 2 * sum(kind(part.strip()) is Kind.NUMBER for part in parts) >= len(parts)
        for parts in later_lines
    )


def _delimiter(lines: list[str], hints: Hints) -> str:
    """The delimiter under which most digits fall in cells that are numbers, in even rows.

    General sniffers weigh only the evenness, and so split 1,5;2,5 at the commas.
    """
    lines = [line[:2000] for line in lines if line.strip()]
    splits = {delimiter: _even_rows(lines, delimiter) for delimiter in "\t;,| "}

    def merit(delimiter: str) -> tuple[int, bool]:
        rows = splits[delimiter]
        numbers = (cell for row in rows for cell in row if kind(cell) is Kind.NUMBER)
        digits = sum(character.isdigit() for cell in numbers for character in cell)
        return digits, bool(rows) and len(rows[0]) > 1 and delimiter != hints.decimal

    best = max("\t;,|", key=merit)
    # Names hold spaces, so white space is taken only where the other delimiter clearly fails.
    fails = (
        not merit(best)[1]
        or len(splits[" "]) > len(splits[best])
        or any(_TWO_NUMBERS(cell) and kind(cell) is Kind.WORD for cell in splits[best][-1])
    )
    return " " if fails and merit(" ") > merit(best) else best


def _even_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    """The rows that have the commonest number of cells."""
    rows = [next(_records([line], delimiter)).cells for line in lines]
    widths = Counter(len(row) for row in rows[len(rows) // 3 :])
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return [row for row in rows if len(row) == width]
