"""The columns of a file, before anyone has decided what each is for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from agglo.tables.cells import MISSING
from agglo.tables.wording import quoted
from agglo_kernels.runtime.arrays import Floats, Ints
from agglo_kernels.runtime.threads import in_parallel


class PairRules(NamedTuple):
    """How to read a file with a row for each pair of items."""

    is_data: Callable[[list[str]], bool]
    """Whether a row is neither title nor header. Items may be words or numbers."""
    columns: Callable[[list["Column"]], list["Column"]]
    """Picks the columns of the two items, and then any of numbers, by headings and first cells."""


class Hints(NamedTuple):
    """What the caller knows of the file; None leaves a thing to be guessed."""

    header_rows: int | None = None
    skip_rows: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: frozenset[str] = MISSING
    """Texts that mean a missing value, in lower case."""
    id: str | None = None
    distances: bool = False
    similarity: bool = False
    pairs: PairRules | None = None
    categorical: bool = False
    no_category: frozenset[str] = MISSING - {"none"}
    """As `missing`, among categories: there "none" is an answer like any other."""


@dataclass(eq=False)
class Column:
    """Holds text, or numbers that a library has parsed already, or both."""

    heading: str
    place: int
    text: Any = None
    """Strings without padding: a list, an array or a `Coded`."""
    numbers: Floats | None = None
    names_rows: bool = False
    """The file itself marks it as the row names."""
    vector: str | None = None
    """The name of the vector, such as an embedding, that it is a part of."""
    left_out: str | None = None
    """Why it is no feature, where the file's format tells."""

    @property
    def name(self) -> str:
        return self.heading or f"column {self.place + 1}"

    def cell(self, row: int) -> str:
        return self.cells(slice(row, row + 1))[0]

    def cells(self, rows: slice = slice(None)) -> list[str]:
        if self.text is None:
            assert self.numbers is not None
            values = self.numbers[rows].tolist()
            return ["" if value != value else repr(value).removesuffix(".0") for value in values]
        cells: list[str] = self.text[rows] if type(self.text) is list else self.text[rows].tolist()
        return cells


@dataclass
class Grid:
    columns: list[Column]
    lines: Ints
    """Where each row stands in the file, from 1."""
    line_noun: str = "line"
    decimal: str | None = None
    implied_decimal: str | None = "."
    header_rows: int = 1
    only_features: bool = False
    """A bare array, where no column is taken for an id."""
    notes: list[str] = field(default_factory=list)

    def where(self, row: int, column: Column) -> str:
        label = quoted(column.heading) if column.heading else column.place + 1
        return f"{self.line_noun} {self.lines[row]}, column {label}"

    def keep(self, rows: slice | Ints) -> None:
        self.lines = self.lines[rows]
        for column in self.columns:
            if column.numbers is not None:
                column.numbers = column.numbers[rows]
            if type(column.text) is list and not isinstance(rows, slice):
                column.text = [column.text[row] for row in rows.tolist()]
            elif column.text is not None:
                column.text = column.text[rows]


class SparseGrid(NamedTuple):
    """A file that holds a SciPy sparse matrix, which is never split into columns."""

    matrix: Any


def stacked(columns: Sequence[Floats]) -> Floats:
    """The columns side by side, with no copy if they are the columns of one array already."""
    block = columns[0].base
    if (
        isinstance(block, np.ndarray)
        and block.shape == (len(columns[0]), len(columns))
        and block.flags.c_contiguous
        and all(
            column.__array_interface__ == block[:, place].__array_interface__
            for place, column in enumerate(columns)
        )
    ):
        return block
    values = np.empty((len(columns[0]), len(columns)))

    def copy(first: int, last: int) -> None:
        for place, column in enumerate(columns):
            values[first:last, place] = column[first:last]

    in_parallel(copy, 0, len(values), grain=4096)
    return values
