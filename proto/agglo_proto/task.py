"""What a caller asks for, apart from its arrays. Embedded calls use it, so it loads no protobuf."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from agglo_kernels.arrays import Array
from agglo_kernels.events import Event
from agglo_kernels.options import Options

Events: TypeAlias = Generator[Event, None, None]
Output: TypeAlias = Literal["merges", "labels", "distances"]


@dataclass(frozen=True)
class Task:
    output: Output
    options: Options
    k: int | None = None
    height: float | None = None

    def rows(self, shape: tuple[int, ...]) -> int:
        """How many observations an array of this shape stands for."""
        if len(shape) == 1 and self.options.metric == "precomputed":
            return (1 + math.isqrt(1 + 8 * shape[0])) // 2
        return shape[0]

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
