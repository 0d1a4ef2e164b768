"""The rows at the top of a file, and what they say of its table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agglo.tables.cells import Kind, kind

MOST_ANNOTATION_ROWS = 30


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


def is_title(row: Record, layout: Layout) -> bool:
    """A comment, or a single cell of text at the left edge of a wider table."""
    if row.cells[0].startswith("#") and len(row.cells) != layout.width:
        return True
    alone = bool(row.cells[0]) and not any(row.cells[1:])
    if not alone or layout.width == 1 or (layout.width == 2 and 0 not in layout.numeric):
        return alone and len(row.cells) < layout.width and " " in row.cells[0]
    return len(row.cells) < layout.width or kind(row.cells[0]) is Kind.WORD


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and cells[0][1:2] in ("", " ", "#")


def is_labelled(cells: list[str]) -> bool:
    """Such as "Year: | 2024"."""
    return cells[0].endswith(":")
