"""What a caller asks for. Embedded calls use this too, so it loads no protobuf."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from agglo_kernels.arrays import Array
from agglo_kernels.cuts import check_cut
from agglo_kernels.events import Event
from agglo_kernels.intake import count_rows
from agglo_kernels.options import Options

Events: TypeAlias = Generator[Event, None, None]
Output: TypeAlias = Literal["merges", "labels", "distances"]


class Layout(NamedTuple):
    """An upload: an array, and if `weighted`, a float64 for each row after it."""

    shape: tuple[int, ...]
    dtype: str = "<f8"
    weighted: bool = False

    @property
    def array_bytes(self) -> int:
        return math.prod(self.shape) * int(self.dtype[2:])


@dataclass(frozen=True)
class Task:
    output: Output
    options: Options
    k: int | None = None
    height: float | None = None

    def rows(self, shape: tuple[int, ...]) -> int:
        """How many observations an array of this shape stands for."""
        return count_rows(shape, self.options.metric == "precomputed")

    def records(self, rows: int) -> int:
        """How many merges, labels or rows of distances the result has."""
        return rows - 1 if self.output == "merges" else rows

    def check(self, shape: tuple[int, ...]) -> None:
        """Raise InputError for what can be seen to be wrong before any data is sent."""
        self.options.resolved()
        rows = self.rows(shape)
        if self.output == "labels":
            check_cut(rows, self.k, self.height)

    def run(self, data: Array, weights: Array | None, scheduler: object) -> Events:
        """Do the work in this process."""
        from agglo_kernels import engine

        if self.output == "distances":
            return engine.distances(data, self.options)
        if self.output == "labels":
            return engine.labels(
                data, self.options, weights, scheduler=scheduler, k=self.k, height=self.height
            )
        return engine.cluster(data, self.options, weights, scheduler=scheduler)
