"""Rescaling of observations, fitted once so that it can be applied to new rows."""

from dataclasses import dataclass

from agglo_kernels.arrays import Array, Floats, array_module
from agglo_kernels.errors import InputError


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column becomes (x - centre) / spread; under "unit" both are empty."""

    kind: str
    centre: Floats
    spread: Floats

    def apply(self, data: Array) -> Array:
        """A scaled copy of float64 rows."""
        if self.kind == "unit":
            return unit_rows(data)
        xp = array_module(data)
        scaled = data - xp.asarray(self.centre)
        scaled /= xp.asarray(self.spread)
        return scaled


def unit_rows(data: Array) -> Array:
    """A copy with each row scaled to length 1, whatever its magnitude."""
    xp = array_module(data)
    largest = xp.maximum(data.max(axis=1), -data.min(axis=1))
    if not largest.all():
        raise InputError(f"row {int(largest.argmin())} is all zeros, so it has no direction")
    rows = data / largest[:, None]
    rows /= xp.sqrt((rows * rows).sum(axis=1))[:, None]
    return rows
