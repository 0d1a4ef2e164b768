"""Rescaling of observations, fitted once so that it can be applied to new rows."""

from dataclasses import dataclass

from agglo_kernels.prepare.row_transforms import unit_rows
from agglo_kernels.runtime.arrays import Array, Floats, array_module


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
