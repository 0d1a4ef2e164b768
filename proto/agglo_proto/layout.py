"""Where an input's arrays and weights lie among the bytes of an upload."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.prepare.intake import DENSE, Outline, Part, Structured


class Layout(NamedTuple):
    """The parts in turn, then if `weighted` a float64 for each row."""

    outline: Outline
    weighted: bool = False

    @classmethod
    def dense(cls, shape: tuple[int, ...], dtype: str = "<f8", weighted: bool = False) -> "Layout":
        return cls(Outline(DENSE, shape, (Part("", shape, dtype),)), weighted)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.outline.shape

    @property
    def array_bytes(self) -> int:
        return sum(self.part_bytes())

    def part_bytes(self) -> Iterator[int]:
        """Named parts are padded to 8 bytes, so that each one is aligned."""
        for part in self.outline.parts:
            size = math.prod(part.shape) * np.dtype(part.dtype).itemsize
            yield size if self.outline.form == DENSE else size + -size % 8

    def read(self, content: Any) -> Any:
        """The input, as views of the upload."""
        arrays, start = {}, 0
        for part, size in zip(self.outline.parts, self.part_bytes(), strict=True):
            arrays[part.name], start = (
                np.ndarray(part.shape, part.dtype, content, start),
                start + size,
            )
        return arrays[""] if self.outline.form == DENSE else Structured(*self.outline[:2], arrays)
