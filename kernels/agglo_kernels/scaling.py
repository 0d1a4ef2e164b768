"""Rescaling of observations, fitted once so that it can be applied to new rows."""

from dataclasses import dataclass

import numpy as np

from agglo_kernels.arrays import Array, Floats, array_module, to_host
from agglo_kernels.errors import InputError


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column becomes (x - centre) / spread; under "unit" both are empty."""

    kind: str
    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, kind: str, data: Array) -> "Scaling":
        if kind == "unit":
            return cls(kind, np.empty(0), np.empty(0))
        xp = array_module(data)
        centre = data.min(axis=0)
        with np.errstate(over="ignore"):
            extent = data.max(axis=0) - centre
        if not xp.isfinite(extent).all():
            column = int(xp.isfinite(extent).argmin())
            raise InputError(f"column {column} spans more than float64 can hold")
        spread = xp.where(extent > 0, extent, 1.0)
        if kind == "standard" and len(data) > 1:
            within_one = (data - centre) / spread  # squares neither overflow nor underflow
            centre = centre + spread * within_one.mean(axis=0)
            spread = xp.where(extent > 0, spread * within_one.std(axis=0, ddof=1), 1.0)
        return cls(kind, to_host(centre), to_host(spread))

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
