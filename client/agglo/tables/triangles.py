"""Distance matrices whose rows differ in length: PHYLIP files and triangles.

Each becomes a square grid with the same names along both sides, and gaps where the file has none.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise, product

import numpy as np

from agglo.tables.cells import Kind, kind, number
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.layout import Record
from agglo_kernels.errors import InputError

_NAME_AND_NUMBERS = re.compile(r"\s*(\S+(?: +[^-+.\d\s]\S*)*)(.*)", re.DOTALL)


def read_phylip(open_lines: Callable[[], Iterator[str]], size: int, hints: Hints) -> Grid | None:
    """A count of the rows, then each row's name and distances, which may wrap over lines."""

    def numbered_lines() -> Iterator[tuple[int, str]]:
        lines = enumerate(open_lines(), (hints.skip_rows or 0) + 1)
        return ((n, line) for n, line in lines if line.strip())

    head = [line.split() for _, line in islice(numbered_lines(), 3)]
    if len(head) < 3 or not re.fullmatch("[0-9]{1,9}", " ".join(head[0])):
        return None
    count = int(head[0][0])
    if count * count > size or max(map(len, head)) < 2:
        return None
    shapes = (
        [range(count)] * count,
        *([range(row + diagonal) for row in range(count)] for diagonal in (0, 1)),
        *([range(row + 1 - diagonal, count) for row in range(count)] for diagonal in (0, 1)),
    )
    for shape, split in product(shapes, (_split_at_space, _split_at_ten)):
        if rows := _phylip_rows(islice(numbered_lines(), 1, None), shape, split):
            names = [row.cells.pop(0) for row in rows]
            grid = _square_grid(names, rows, [places.start for places in shape], hints)
            if _diagonal_value(grid.columns[j + 1].cell(j) for j in range(count)) is not None:
                return grid
    return None


def _split_at_space(line: str) -> list[str]:
    name, numbers = _NAME_AND_NUMBERS.findall(line)[0]
    return [name, *numbers.split()]


def _split_at_ten(line: str) -> list[str]:
    """Strict PHYLIP gives a name ten characters, spaces included."""
    return [line[:10].strip(), *line[10:].split()]


def _phylip_rows(
    lines: Iterator[tuple[int, str]], shape: list[range], split: Callable[[str], list[str]]
) -> list[Record]:
    """The rows, or none unless the file has exactly this shape."""
    rows = []
    for places, (line, text) in zip(shape, lines, strict=False):
        cells = split(text)
        while len(cells) <= len(places) and (more := next(lines, None)):
            cells += more[1].split()
        if len(cells) != len(places) + 1 or any(kind(c) is Kind.WORD for c in cells[1:][-1:]):
            return []
        rows.append(Record(line, cells))
    return rows if len(rows) == len(shape) and next(lines, None) is None else []


def read_triangle(
    sample: list[Record], rest: Iterator[Record], hints: Hints, aligned: bool
) -> Grid | None:
    """A lower or upper triangle, with or without its diagonal, row names and a header.

    `aligned` says that the file keeps its empty cells. Records taken from `rest` join `sample`.
    """

    def filled(row: Record) -> Record:
        return Record(row.line, [cell for cell in row.cells if cell.lower() not in hints.missing])

    if hints.pairs:
        return None
    last = list(islice((row for row in map(filled, reversed(sample)) if row.cells), 3))
    if len(last) < 3 or {len(a.cells) - len(b.cells) for a, b in pairwise(last)} not in ({1}, {-1}):
        return None
    sample += rest
    rows = [row for row in map(filled, sample) if row.cells]
    is_lower = len(last[0].cells) > len(last[1].cells)
    above, rows = _staircase(rows, 1 if is_lower else -1)
    if len(rows) < 3 or (aligned and not _in_place(sample, rows, is_lower, hints)):
        return None

    # An upper triangle is a lower one read backwards.
    step = 1 if is_lower else -1
    rows = rows[::step]
    header = above[-1].cells[::step] if above and len(above[-1].cells) >= len(rows) else None
    if hints.header_rows not in (None, int(header is not None)):
        return None
    if (names := _take_names(rows, header)) is None:
        return None
    rows = [Record(row.line, row.cells[::step]) for row in rows]
    if not rows[0].cells and _diagonal_value(row.cells[-1] for row in rows[1:]) == 0:
        rows, names = rows[1:], names[1:]  # that was a title or a footnote
    return _lower_grid(rows, names, header, step, hints)


def _staircase(rows: list[Record], step: int) -> tuple[list[Record], list[Record]]:
    """The titles and header, and below them the rows whose lengths go in steps of one."""
    start = len(rows) - 1
    while start and len(rows[start].cells) - len(rows[start - 1].cells) == step:
        start -= 1
    headings = rows[start].cells[1:]
    names = [row.cells[0] for row in rows[start + 1 :]]
    if headings and (kind(headings[-1]) is Kind.WORD or headings == names):
        start += 1
    return rows[:start], rows[start:]


def _in_place(records: list[Record], rows: list[Record], is_lower: bool, hints: Hints) -> bool:
    """Whether the empty cells form a triangle, and are not gaps here and there."""
    lengths = {row.line: len(row.cells) for row in rows if len(row.cells) > 1}
    ends = {
        max(place for place, cell in enumerate(cells) if cell.lower() not in hints.missing)
        - is_lower * lengths[line]
        for line, cells in records
        if line in lengths
    }
    return len(ends) == 1


def _take_names(rows: list[Record], header: list[str] | None) -> list[str] | None:
    """Remove and return each row's name; none if rows have no names, and None for no triangle."""
    firsts, shortest = [row.cells[0] for row in rows], len(rows[0].cells)
    has_words = any(kind(cell) is Kind.WORD for cell in firsts)
    if has_words or shortest == 2 or set(firsts[1:]) <= set(header or ()):
        return [row.cells.pop(0) for row in rows] if shortest <= 2 else None
    return [] if shortest == 1 else None


def _lower_grid(
    rows: list[Record], names: list[str], header: list[str] | None, step: int, hints: Hints
) -> Grid | None:
    """The square grid of rows that grow by one distance each; None if they may be observations."""
    has_diagonal = bool(rows[0].cells) and (
        _diagonal_value(row.cells[-1] for row in rows) is not None
        or (header is not None and _headings(header, len(rows), step) == names)
        or (header is not None and not names and len(header) == len(rows))
    )
    if rows[0].cells and not has_diagonal:  # the first row has no distances, and was left out
        if names and header is None:
            return None
        if not names and header is None and _could_be_ids(rows, step):
            raise InputError(
                "the file looks like a triangle of distances, but its first numbers could be ids "
                "or distances: add the diagonal of zeros, and use --metric precomputed"
            )
        if names and header:
            names = [_headings(header, len(rows), step)[0], *names]
        rows = [Record(rows[0].line, []), *rows]
    if header is not None and not names:
        names = _headings(header, len(rows), step)
    elif header is not None and not _agrees(header, names):
        is_renamed = not set(names) & set(header)  # such as R's V1, V2 and so on
        if not (is_renamed and (has_diagonal or hints.distances)):
            return None
    if names and len(names) != len(rows):
        return None
    starts = [0 if step == 1 else len(rows) - len(row.cells) for row in rows]
    rows = [Record(row.line, row.cells[::step]) for row in rows]
    return _square_grid(names[::step], rows[::step], starts[::step], hints)


def _headings(header: list[str], count: int, step: int) -> list[str]:
    """The header without the heading above the names."""
    return header[-count:] if step == 1 else header[:count]


def _agrees(header: list[str], names: list[str]) -> bool:
    """Whether the header lists the names in order; it may lack the one of an empty column."""
    return "\0".join(names[:-1]) in "\0".join(header)


def _could_be_ids(rows: list[Record], step: int) -> bool:
    """Whether the first column, or the first row of an upper triangle, is distinct integers."""
    sides = [[row.cells[::step][0] for row in rows], *[rows[-1].cells] * (step == -1)]
    return any(all(map(str.isdigit, side)) and len(set(side)) == len(side) for side in sides)


def _diagonal_value(cells: Iterable[str]) -> float | None:
    """0 for the diagonal of distances, 1 or 100 for that of similarities, and otherwise None."""
    values = {number(cell.replace(",", "."), ".") for cell in cells}
    return values.pop() if values in ({0}, {1}, {100}) else None


def _square_grid(names: list[str], rows: list[Record], starts: list[int], hints: Hints) -> Grid:
    cells = np.full((len(rows), len(rows)), "", np.dtypes.StringDType())
    np.fill_diagonal(cells, "1" if hints.similarity else "0")
    for target, row, start in zip(cells, rows, starts, strict=True):
        target[start : start + len(row.cells)] = row.cells
    columns = [Column("", 0, names, names_rows=True)] if names else []
    for heading, text in zip(chain(names, [""] * len(rows)), cells.T, strict=False):
        columns.append(Column(heading, len(columns), text))
    return Grid(columns, np.array([row.line for row in rows]))
