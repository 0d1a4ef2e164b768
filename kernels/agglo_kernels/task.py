"""What a caller asks for, in this process or of a server."""

from dataclasses import dataclass
from typing import Literal

from agglo_kernels.analysis.cuts import check_cut
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import count_rows


@dataclass(frozen=True)
class Task:
    output: Literal["merges", "labels", "distances"]
    options: Options
    k: int | None = None
    height: float | None = None

    def rows(self, shape: tuple[int, ...]) -> int:
        """How many observations an input of this shape stands for."""
        return count_rows(shape, self.options.metric == "precomputed")

    def records(self, rows: int) -> int:
        """How many merges, labels or rows of distances the result has."""
        return rows - 1 if self.output == "merges" else rows

    def check(self, shape: tuple[int, ...]) -> None:
        """Raise InputError for what can be seen to be wrong without the data."""
        self.options.resolved()
        rows = self.rows(shape)
        if self.output == "labels":
            check_cut(rows, self.k, self.height)
