"""What a tree remembers of the file that its rows came from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agglo.containers import is_table
from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.runtime.arrays import Ints


class Source(NamedTuple):
    id: str | None = None
    """The heading of the column that names the rows."""
    dropped: Sequence[int] = ()
    """The places in the file, from 0, of the rows that were dropped for missing values."""
    dropped_names: Sequence[str] | None = None
    """None if the file's rows have no names."""
    missing: str | None = None
    """What `agglo cluster --missing` was, so that later commands read the file alike."""

    @classmethod
    def of(cls, data: Any) -> "Source":
        if not is_table(data):
            return cls()
        dropped = data.dropped.tolist()
        names = [data.all_names[row] for row in dropped] if dropped and data.all_names else None
        return cls(data.id, dropped or (), names)

    def kept(self, rows: int) -> Ints:
        """The place in the file of each of the tree's rows."""
        return np.delete(np.arange(rows + len(self.dropped)), list(self.dropped))

    def lined_up(self, labels: Ints) -> Ints:
        """The labels of the tree's rows, spread over the file's rows."""
        spread = np.full((len(labels) + len(self.dropped), *labels.shape[1:]), UNASSIGNED)
        spread[self.kept(len(labels))] = labels
        return spread

    def all_names(self, names: Sequence[str] | None) -> Sequence[str] | None:
        """The name of each row of the file, given those of the tree's."""
        if not self.dropped:
            return names
        if names is None or self.dropped_names is None:
            return None
        together = np.empty(len(names) + len(self.dropped), object)
        together[self.kept(len(names))], together[list(self.dropped)] = names, self.dropped_names
        return list(together)


def id_heading(id_column: str | None, named: bool, others: Sequence[str]) -> str:
    """The heading of the first column in a table of labels."""
    if id_column and id_column not in others:
        return id_column
    return "name" if named else "row"
