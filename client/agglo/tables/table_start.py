"""Where the table starts: titles, header rows, and the first row of data."""

from collections import Counter

from agglo.tables.cells import Kind, kind
from agglo.tables.grid import Hints
from agglo.tables.headers import is_label, numbers_are_header, years_above_data
from agglo.tables.layout import (
    MOST_ANNOTATION_ROWS,
    Layout,
    Record,
    is_comment,
    is_labelled,
    is_title,
)
from agglo.tables.word_headers import guess_for_pairs, guess_for_words
from agglo.tables.wording import counted, quoted
from agglo_kernels.errors import InputError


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
        while hints.skip_rows is None and titles < len(rows) and is_title(rows[titles], layout):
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


def _guess(rows: list[Record], layout: Layout, hints: Hints) -> tuple[list[Record], int]:
    """The header rows, and the place of the first row of data."""
    if hints.pairs:
        return guess_for_pairs(rows, layout, hints.pairs)
    if not layout.numeric:
        return guess_for_words(rows, layout)
    places = [place for place, row in enumerate(rows) if not is_title(row, layout)]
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
    _check_extra_headers([rows[place] for place in headers], rows[headers[0] :], layout)
    if headers[-1] + 1 < first and _holds_units(rows[headers[-1] + 1], layout):
        headers.append(headers[-1] + 1)
    return [rows[place] for place in headers], headers[-1] + 1


def _is_preamble(rows: list[Record], place: int, counts: dict[int, tuple[int, int]]) -> bool:
    """Whether a row such as "Year: | 2024" stands above a header that is wider than it."""
    filled = sum(map(bool, rows[place].cells))
    labelled = is_labelled(rows[place].cells)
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
    if is_title(row, layout):  # "x" above "1,5" may be one column with decimal commas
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


def _check_extra_headers(headers: list[Record], rows: list[Record], layout: Layout) -> None:
    """A second row of words is safe to take for a header only where it names no row.

    `rows` run from the first of the headers on.
    """
    text = sorted(set(range(layout.width)) - set(layout.numeric))
    named = [row for row in headers if any(row.cells[j] for j in text if j < len(row.cells))]
    if len(headers) == 1 or (text and len(layout.numeric) > 1 and named in ([], headers[:1])):
        return
    if named == headers[-1:] and is_label(next(filter(None, named[0].cells))):
        return
    last = headers[-1]
    word = next(cell for j, cell in enumerate(last.cells) if cell and j in layout.numeric)
    # Rows that describe the columns may hold numbers too, so the header runs to the last of words.
    counts = map(layout.count, rows[:-1][:MOST_ANNOTATION_ROWS])
    worded = [place for place, (numbers, words) in enumerate(counts) if words > 1 and not numbers]
    depth = max(len(headers), 1 + max(worded, default=0))
    raise InputError(
        f"line {last.line} has {quoted(word)} where numbers should start: correct it if it is "
        f"data, use --header-rows {depth} if it is part of the header, or "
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
