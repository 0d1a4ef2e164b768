"""Where the table starts: titles, header rows, and the first row of data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agglo.tables.cells import Kind, kind
from agglo.tables.grid import Hints, PairRules
from agglo.tables.headers import is_label, numbers_are_header, years_above_data
from agglo.tables.wording import counted, quoted
from agglo_kernels.errors import InputError


class Record(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Layout:
    width: int
    numeric: list[int]
    """The places of the columns that hold numbers."""
    missing: frozenset[str]
    header: list[str] | None = None
    header_rows: int = 0
    body: list[Record] = field(default_factory=list)
    """The sample, from its first row of data on."""
    row_names: int | None = None
    """The place of the column that the header marks as row names, by not naming it."""
    notes: list[str] = field(default_factory=list)

    def count(self, row: Record) -> tuple[int, int]:
        """How many numbers and how many words the row has in the numeric columns."""
        cells = [row.cells[place] for place in self.numeric if place < len(row.cells)]
        kinds = Counter(kind(cell, self.missing) for cell in cells)
        return kinds[Kind.NUMBER], kinds[Kind.WORD]

    def indented(self, margin: int) -> "Layout":
        """The same table, behind that many empty columns."""
        return replace(
            self,
            width=self.width + margin,
            numeric=[place + margin for place in self.numeric],
            header=None if self.header is None else [""] * margin + self.header,
            row_names=None if self.row_names is None else self.row_names + margin,
        )

    def headings(self) -> list[str]:
        return [*(self.header or ()), *[""] * self.width][: self.width]


def sample_of(records: Iterator[Record]) -> list[Record]:
    """Enough of the first records to judge the layout by."""
    sample, rows, cells = [], 0, 0
    for record in records:
        sample.append(record)
        rows += any(record.cells)
        cells += len(record.cells)
        if rows >= 200 or (rows >= 12 and cells > 20_000):
            break
    return sample


def find_layout(sample: list[Record], hints: Hints, delimiter: str | None) -> Layout:
    rows = [row for row in sample if any(row.cells)]
    margin = min((_indent(row) for row in rows if sum(map(bool, row.cells)) > 1), default=0)
    rows = [row._replace(cells=row.cells[min(margin, _indent(row)) :]) for row in rows]
    layout = _shape(rows, hints)
    if delimiter == " ":  # NumPy writes its header as a comment
        rows = [
            row._replace(cells=row.cells[1:])
            if row.cells[0] == "#" and len(row.cells) == layout.width + 1
            else row
            for row in rows
        ]
    if hints.header_rows is None:
        headers, start = _guess(rows, layout, hints)
    else:
        titles = 0
        while hints.skip_rows is None and titles < len(rows) and _is_title(rows[titles], layout):
            titles += 1
        start = titles + hints.header_rows
        headers = rows[titles:start]
    if start >= len(rows):
        raise InputError("the file has a header but no rows")
    layout.body = [row for row in sample if row.line >= rows[start].line]
    if above := start - len(headers):
        text = next(filter(None, rows[0].cells))
        layout.notes.append(f"Skipped {counted(above, 'line')} above the table ({quoted(text)}).")
    if len(headers) > 1:
        layout.notes.append(f"The header has {len(headers)} rows.")
    if headers:
        layout.header_rows = len(headers)
        _set_header(layout, headers, [row.cells for row in rows[start:]], delimiter)
    return layout.indented(margin)


def _indent(row: Record) -> int:
    return next(place for place, cell in enumerate(row.cells) if cell)


def _shape(rows: list[Record], hints: Hints) -> Layout:
    """The width and the numeric columns, judged on rows well past any titles."""
    kinds = [[kind(cell, hints.missing) for cell in row.cells] for row in rows]
    kinds = [row for row in kinds if Kind.NUMBER in row]
    if rows and (hints.pairs or (hints.categorical and 10 * len(kinds) < len(rows))):
        lengths = Counter(len(row.cells) for row in rows if not is_comment(row.cells))
        return Layout(max(lengths, key=lambda n: (n > 1, lengths[n]), default=1), [], hints.missing)
    if not kinds:
        raise InputError(
            "found no row with numbers; if there are some, use --delimiter or --skip-rows to show "
            "where; if the columns hold categories, use --metric gower"
        )
    kinds = kinds[(len(kinds) + 1) // 3 :]
    widths = Counter(map(len, kinds))
    width = max(widths, key=widths.__getitem__)
    columns = map(Counter, zip(*(row for row in kinds if len(row) == width), strict=True))
    numeric = [j for j, n in enumerate(columns) if n[Kind.NUMBER] >= max(1, n[Kind.WORD])]
    return Layout(width, numeric, hints.missing)


def _is_title(row: Record, layout: Layout) -> bool:
    """A comment, or a single cell of text at the left edge of a wider table."""
    if row.cells[0].startswith("#") and len(row.cells) != layout.width:
        return True
    alone = bool(row.cells[0]) and not any(row.cells[1:])
    if not alone or layout.width == 1 or (layout.width == 2 and 0 not in layout.numeric):
        return alone and len(row.cells) < layout.width and " " in row.cells[0]
    return len(row.cells) < layout.width or kind(row.cells[0]) is Kind.WORD


def _guess(rows: list[Record], layout: Layout, hints: Hints) -> tuple[list[Record], int]:
    """The header rows, and the place of the first row of data."""
    if hints.pairs:
        return _guess_for_pairs(rows, layout, hints.pairs)
    if not layout.numeric:
        return _guess_for_words(rows, layout)
    places = [place for place, row in enumerate(rows) if not _is_title(row, layout)]
    counts = {place: layout.count(rows[place]) for place in places[:100]}
    half = len(layout.numeric) / 2
    with_numbers = [place for place, (numbers, _) in counts.items() if numbers]
    if not with_numbers:
        with_numbers = [max(counts, default=0)]
        counts.setdefault(0, (0, 0))
    solid = [place for place in with_numbers if counts[place][0] >= max(counts[place][1], half)]
    first = next(
        (place for place in solid if not _is_preamble(rows, place, counts)), with_numbers[0]
    )
    headers = [
        place
        for place, (numbers, words) in counts.items()
        if place < first and words > numbers and words + numbers > half
    ]
    headers = _without_titles(headers, rows, layout)
    below = [row.cells for row in rows[first + 1 :] if len(row.cells) == layout.width]
    if headers and years_above_data(rows[first].cells, below, layout.numeric):
        return [rows[place] for place in (*headers, first)], first + 1
    if not headers:
        if numbers_are_header(*rows[first], below, layout.numeric, hints.distances):
            return [rows[first]], first + 1
        if first and _is_partial_header(rows[first - 1], rows[first], layout):
            return [rows[first - 1]], first
        start = min(place for place in counts if place >= first or _is_row(rows[place], layout))
        return [], start
    while len(headers) > 1 and counts[headers[-1]][0]:
        headers.pop()  # it has numbers too, so it is data with mistakes
    _check_extra_headers([rows[place] for place in headers], layout)
    if headers[-1] + 1 < first and _holds_units(rows[headers[-1] + 1], layout):
        headers.append(headers[-1] + 1)
    return [rows[place] for place in headers], headers[-1] + 1


def _wide_rows(rows: list[Record], layout: Layout) -> list[int]:
    """The places of the rows that are no titles, judged without the help of numbers."""
    return [
        place
        for place, row in enumerate(rows)
        if sum(map(bool, row.cells)) >= min(2, layout.width)
        and not (_is_title(row, layout) or _is_labelled(row.cells) or is_comment(row.cells))
    ] or [0]


def _guess_for_words(rows: list[Record], layout: Layout) -> tuple[list[Record], int]:
    """As `_guess`, for a table of categories. Nothing marks its header, so it must have one."""
    top = _wide_rows(rows, layout)[0]
    return [rows[top]], top + 1


def _guess_for_pairs(
    rows: list[Record], layout: Layout, rules: PairRules
) -> tuple[list[Record], int]:
    """As `_guess`, for a list of pairs, whose items may be words, numbers or both."""
    places = _wide_rows(rows, layout)
    while len(places) > 1 and not (
        _fits(rows[places[0]], layout) or rules.is_data(rows[places[0]].cells)
    ):
        del places[0]  # a title with delimiters in it
    start, (first, *below) = places[0], (rows[place].cells for place in places)
    filled = [cell for cell in first if cell]
    counts = filled == [str(place) for place in range(len(filled))]
    if counts and below and (not first[0] or kind(below[0][0]) is Kind.WORD):
        return [rows[start]], start + 1  # pandas numbers the columns that have no names
    # A first pair with a mistake must not pass for a header. But a and b may be either.
    items = {cell for cells in below if cells != first for cell in cells[:2] if len(cell) > 1}
    if below and not rules.is_data(first) and items.isdisjoint(first[:2]):
        return [rows[start]], start + 1
    return [row for row in rows[:start][-1:] if _is_commented_header(row, layout)], start


def _is_commented_header(row: Record, layout: Layout) -> bool:
    return is_comment(row.cells) and len(row.cells) == layout.width and all(row.cells)


def _fits(header: Record, layout: Layout) -> bool:
    """R's header is one cell short."""
    return layout.width - 1 <= len(header.cells) <= layout.width


def _is_labelled(cells: list[str]) -> bool:
    """Such as "Year: | 2024"."""
    return cells[0].endswith(":")


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and cells[0][1:2] in ("", " ", "#")


def _is_preamble(rows: list[Record], place: int, counts: dict[int, tuple[int, int]]) -> bool:
    """Whether a row such as "Year: | 2024" stands above a header that is wider than it."""
    filled = sum(map(bool, rows[place].cells))
    labelled = _is_labelled(rows[place].cells)
    return (filled <= 2 or labelled) and any(
        not counts[later][0]
        and counts[later][1]
        and (labelled or sum(map(bool, rows[later].cells)) > filled)
        for later in range(place + 1, place + 10)
        if later in counts
    )


def _is_partial_header(row: Record, following: Record, layout: Layout) -> bool:
    """Words right above the data that name too few columns: they must not pass for a title."""
    numbers, words = layout.count(row)
    if numbers or following.line > row.line + 1 or row.cells[0].startswith("#"):
        return False
    if _is_title(row, layout):  # "x" above "1,5" may be one column with decimal commas
        return len(row.cells) == 1 and layout.width == 2 and all(map(str.isdigit, following.cells))
    return words > 0 or len(row.cells) < layout.width


def _holds_units(row: Record, layout: Layout) -> bool:
    """Whether it has no number, and no name in a table whose rows begin with one."""
    return not row.cells[0] and 0 not in layout.numeric and not layout.count(row)[0]


def _is_row(row: Record, layout: Layout) -> bool:
    return len(row.cells) == layout.width and (
        2 * sum(map(bool, row.cells)) > layout.width or layout.count(row)[0] > 0
    )


def _without_titles(headers: list[int], rows: list[Record], layout: Layout) -> list[int]:
    """Leave out the rows of words that a gap or their length sets apart from the last one."""
    for count in range(len(headers) - 1, 0, -1):
        row, following = rows[headers[count - 1]], rows[headers[count]]
        misfit = len(row.cells) != len(following.cells) or row.cells[0].startswith("#")
        if misfit or following.line > row.line + 1 + "".join(row.cells).count("\n"):
            return headers[count:]
    return headers


def _check_extra_headers(headers: list[Record], layout: Layout) -> None:
    """A second row of words is safe to take for a header only where it names no row."""
    text = sorted(set(range(layout.width)) - set(layout.numeric))
    named = [row for row in headers if any(row.cells[j] for j in text if j < len(row.cells))]
    if len(headers) == 1 or (text and len(layout.numeric) > 1 and named in ([], headers[:1])):
        return
    if named == headers[-1:] and is_label(next(filter(None, named[0].cells))):
        return
    last = headers[-1]
    word = next(cell for j, cell in enumerate(last.cells) if cell and j in layout.numeric)
    raise InputError(
        f"line {last.line} has {quoted(word)} where numbers should start: correct it if it is "
        f"data, use --header-rows {len(headers)} if it is part of the header, or "
        f"--skip-rows {last.line - 1} if the lines above it are titles"
    )


def _set_header(
    layout: Layout, headers: list[Record], rows: list[list[str]], delimiter: str | None
) -> None:
    line, header = max(headers, key=lambda row: len(set(row.cells) - {""}))
    for _, other in headers:
        header = [cell or "".join(other[j : j + 1]) for j, cell in enumerate(header)]
    header = [" ".join(cell.split()) for cell in header]
    named = max((j + 1 for j, cell in enumerate(header) if cell), default=0)
    overhang = any(any(row[len(header) :]) for row in rows if len(row) == layout.width)
    if (
        overhang
        and len(header) == layout.width - 1
        and _has_row_names(header, rows, layout, delimiter)
    ):
        header = ["", *header]
    elif overhang or named > max(map(len, rows)):
        advice = {" ": "names with spaces", ",": "numbers and names with commas"}
        raise InputError(
            f"the header on line {line} has {counted(len(header), 'cell')} but the rows have "
            f"{layout.width}: {advice.get(delimiter or '', 'cells with the delimiter')} need "
            "quotes; if the guess is wrong, use --delimiter or --skip-rows"
        )
    if named and not header[0] and all(header[1:named]):
        layout.row_names = 0
    layout.header, layout.width = header, max(layout.width, named)


def _has_row_names(
    header: list[str], rows: list[list[str]], layout: Layout, delimiter: str | None
) -> bool:
    """R leaves the heading of its row names out. So does an unquoted comma in every row."""
    names = [row[0] for row in rows if len(row) == layout.width]
    if len(set(names)) < len(names) or (is_label(header[0]) and 1 in layout.numeric):
        return False
    if header[: len(names)] == names:
        return True
    numbered = layout.width > 2 and delimiter != "," and all(map(str.isdigit, names))
    return numbered or 0 not in layout.numeric
