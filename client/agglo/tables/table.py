"""A table as read: the features, their names, and an account of the reading."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agglo.containers import is_sparse
from agglo.source import Source
from agglo.tables.wording import counted, listed
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array, Floats, Ints

Cells: TypeAlias = Sequence[str] | Sequence[float | None]
"""A column of texts, or one of numbers with None for a gap."""


@dataclass(eq=False, repr=False)
class Table:
    """What `read_table` returns. Every call that takes data takes a Table."""

    values: Array
    """A row for each observation and a column for each feature, or else distances.

    A NumPy array of float64, or a SciPy CSR array for a sparse matrix or an incomplete list.
    """
    all_names: Sequence[str] | None
    """The name of each row of the input, dropped rows included."""
    columns: Sequence[str]
    """The names of the features; none for distances, or for over 2^21 sparse columns."""
    id: str | None = None
    """The heading of the column that names the rows."""
    weights: Floats | None = None
    dropped: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The places in the input, from 0, of the rows that were dropped for missing values."""
    notes: list[str] = field(default_factory=list)
    """A sentence for each guess, and for everything that was left out."""
    lookalike: str | None = None
    """If the file seems to hold distances, the error for a call that names no metric."""
    remainders: Floats | None = None
    """What float64 rounded off whole numbers above 2^53: values + remainders is exact."""
    categories: dict[int, list[str]] = field(default_factory=dict)
    """For each column of categories, by its place: the text that each code from 0 stands for."""
    cells: dict[str, Cells] | None = None
    """With `keep_cells`: every column of the input by its heading, dropped rows included.

    Measurements are numbers; ids and all else are texts as typed. Under `transpose` the input is
    the transposed table. A list of pairs gives its items' names, and a sparse matrix nothing.
    """
    distances: bool = False
    """Whether the values are distances or similarities between the rows."""

    def __post_init__(self) -> None:
        self.names = self.all_names
        """The name of each row of `values`. Once rows are dropped, numbers stand in for names."""
        if len(self.dropped):
            kept = self._source.kept(self.rows).tolist()
            self.names = [self.all_names[row] if self.all_names else str(row + 1) for row in kept]

    def __repr__(self) -> str:
        return "\n".join(self.report())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self.is_sparse:
            raise InputError("the table is sparse: its values are a SciPy array")
        return np.array(self.values, dtype, copy=copy)

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.values)

    @property
    def rows(self) -> int:
        if self.values.ndim == 1:  # condensed distances
            return int(1 + (1 + 8 * len(self.values)) ** 0.5) // 2
        return int(self.values.shape[0])

    def report(self) -> list[str]:
        """A line or two on what was read and what was left out."""
        rows = counted(self.rows, "row")
        if self.distances:
            first = f"Read the distances between {rows}."
        else:
            first = f"Read {rows} x {counted(self.values.shape[1], 'feature')}"
            stored = self.is_sparse and f"sparse, with {counted(self.values.nnz, 'value')}"
            first += f": {stored or listed(self.columns, 8)}."
        return [first, " ".join(self.notes)] if self.notes else [first]

    def lined_up(self, labels: Ints) -> Ints:
        """The labels of the rows of `values`, spread over the input's rows; -1 where dropped."""
        one_a_row = np.broadcast_to(labels, (self.rows, *labels.shape[1:]))  # or ValueError
        return self._source.lined_up(one_a_row)

    def dominant_column(self) -> tuple[str, float] | None:
        """A feature that carries most of the variance and dwarfs the rest, with its share."""
        if len(self.columns) < 2 or self.is_sparse:
            return None
        sample = self.values[:: 1 + self.values.size // 1_000_000]
        with np.errstate(all="ignore"):
            variances = np.nan_to_num(_known_mean((sample - _known_mean(sample)) ** 2))
            top = int(variances.argmax())
            share = float(variances[top] / variances.sum())
            dwarfs = variances[top] > 9 * np.median(np.delete(variances, top))
        return (self.columns[top], share) if share > 0.5 and dwarfs else None

    @property
    def _source(self) -> Source:
        return Source(dropped=self.dropped.tolist())


def _known_mean(values: Floats) -> Floats:
    """As nanmean, without its warning for a column of gaps."""
    means: Floats = np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
    return means
