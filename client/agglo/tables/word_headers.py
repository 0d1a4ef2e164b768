"""The header of a table whose rows may be all words: categories, or a list of pairs."""

from agglo.tables.cells import Kind, kind
from agglo.tables.grid import PairRules
from agglo.tables.layout import Layout, Record, is_comment, is_labelled, is_title


def guess_for_words(rows: list[Record], layout: Layout) -> tuple[list[Record], int]:
    """The header, and the place of the first row of data. Categories must have a header."""
    top = _wide_rows(rows, layout)[0]
    return [rows[top]], top + 1


def guess_for_pairs(
    rows: list[Record], layout: Layout, rules: PairRules
) -> tuple[list[Record], int]:
    """The same for a list of pairs, whose items may be words, numbers or both."""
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


def _wide_rows(rows: list[Record], layout: Layout) -> list[int]:
    """The places of the rows that are no titles, judged without the help of numbers."""
    return [
        place
        for place, row in enumerate(rows)
        if sum(map(bool, row.cells)) >= min(2, layout.width)
        and not (is_title(row, layout) or is_labelled(row.cells) or is_comment(row.cells))
    ] or [0]


def _fits(header: Record, layout: Layout) -> bool:
    """R's header is one cell short."""
    return layout.width - 1 <= len(header.cells) <= layout.width


def _is_commented_header(row: Record, layout: Layout) -> bool:
    return is_comment(row.cells) and len(row.cells) == layout.width and all(row.cells)
