"""Delimited text: its encoding, its delimiter, and its records."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice

import chardet

from agglo.tables.cells import PADDING, Kind, kind
from agglo.tables.grid import Grid, Hints
from agglo.tables.layout import Record, sample_of
from agglo.tables.limits import MAX_COLUMNS, MAX_LINE_LENGTH, MAX_LINES, check_count
from agglo.tables.records import grid_from_records
from agglo.tables.sources import Source
from agglo.tables.table_start import find_layout
from agglo.tables.triangles import read_phylip, read_triangle
from agglo_kernels.errors import InputError

BULK_BYTES = 150_000
"""From this size, loading pyarrow saves more time than it takes."""

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
_SAMPLE_BYTES = 1 << 20
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_IMPLIED_DECIMAL = {",": ".", ";": ","}
_GCT = re.compile(rb"(?:\xef\xbb\xbf)?#1\.[23]\s+\d+\t\d+(?:\t(\d+)\t(\d+))?\s").match
_TWO_NUMBERS = re.compile(r"\d\s+[-+.]?\d").search


def read_text(source: Source, hints: Hints) -> Grid:
    encoding = hints.encoding or _encoding(source)
    try:
        encoding = codecs.lookup(encoding).name
        if encoding not in ("ascii", "utf-8", "utf-8-sig"):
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
    head = source.head(_SAMPLE_BYTES)
    found = chardet.detect(head, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise InputError(
            "the file holds control characters: if it is text, name its encoding, "
            "as in --encoding utf-8 or --encoding utf-16-le"
        )
    return found["encoding"]


def _lines(source: Source, skipped: int) -> Generator[str, None, None]:
    with source.open_text() as file:
        for line in islice(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), skipped, None):
            check_count(len(line), MAX_LINE_LENGTH, "characters in a line")
            yield line


def _check_line_count(source: Source) -> None:
    """Counting takes a pass over the file, so it is done only if the first lines are too short."""
    head = source.head(1 << 16)
    if head.count(b"\n") * source.size() > MAX_LINES * len(head):
        count = 0
        with source.open() as file:
            while piece := file.read(1 << 24):
                count += piece.count(b"\n")
                check_count(count, MAX_LINES, "lines")


def _read_utf8(source: Source, hints: Hints) -> Grid:
    _check_line_count(source)
    skipped = hints.skip_rows or 0
    given = _given(hints.delimiter) if hints.delimiter else None
    if hints.header_rows is None and given in (None, " ", "\t") and not hints.pairs:
        grid = read_phylip(lambda: _lines(source, skipped), source.size(), hints)
        if grid:
            return grid
    hints, annotations = _gct_layout(source, hints)
    skipped = hints.skip_rows or 0
    with closing(_lines(source, skipped)) as lines:
        first_lines = list(islice(lines, 60))
        if any("\0" in line for line in first_lines):
            raise InputError(
                "the file holds NUL bytes: it is not text, or needs --encoding utf-16-le"
            )
        delimiter = given or _delimiter(first_lines, hints)
        records = _records(chain(first_lines, lines), delimiter, skipped)
        grid = _grid(source, records, delimiter, hints)
    grid.implied_decimal = _IMPLIED_DECIMAL.get(delimiter)
    if annotations is not None:
        grid.columns[0].names_rows = True
        for column in grid.columns[1 : 1 + annotations]:
            column.left_out = "annotation"
    return grid


def _gct_layout(source: Source, hints: Hints) -> tuple[Hints, int | None]:
    """GCT's second line counts its rows and columns of annotations. Returns the latter too."""
    found = _GCT(source.head(4096))
    if not found or hints.skip_rows is not None or hints.header_rows is not None:
        return hints, None
    return hints._replace(skip_rows=2, header_rows=1 + int(found[2] or 0)), int(found[1] or 1)


def _grid(source: Source, records: Iterator[Record], delimiter: str, hints: Hints) -> Grid:
    sample = sample_of(records)
    if grid := read_triangle(sample, records, hints, aligned=delimiter != " "):
        return grid
    layout = find_layout(sample, hints, delimiter)
    # pyarrow takes about 14 kB for each column, which a few very long rows do not repay.
    is_short_and_wide = layout.width > 10_000 and source.size() < 300 * layout.width
    if source.size() >= BULK_BYTES and not is_short_and_wide:
        from agglo.tables.arrow import read_in_bulk, read_pairs_in_bulk

        read = read_pairs_in_bulk if hints.pairs else read_in_bulk
        grid = read(source, delimiter, layout, hints, _IMPLIED_DECIMAL.get(delimiter))
        if not grid and delimiter == " " and (squeezed := _single_spaced(source)):
            grid = read(squeezed, delimiter, layout, hints, None)
        if grid:
            return grid
    return grid_from_records(chain(layout.body, records), layout, delimiter)


def _single_spaced(source: Source) -> Source | None:
    """Aligned columns as pyarrow can read them; None if quotes may hold spaces that must stay."""
    text = source.head().replace(b"\t", b" ")
    if b'"' in text:
        return None
    for run in (16, 4, 2):
        while b" " * run in text:
            text = text.replace(b" " * run, b" ")
    for padded in (b"\n ", b" \n", b" \r"):
        text = text.replace(padded, padded.strip(b" "))
    return Source(text.strip(b" "))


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
            check_count(len(cells), MAX_COLUMNS, "columns")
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
