"""8-bit copies of the 16-bit ones. Their products come twice as fast, and rule out most pairs.

`quantized` derives the bound, here with a larger t. It lies below the 16-bit bound, so a search
lists the same with or without it.
"""

import math
from typing import NamedTuple

import numpy as np

from agglo_kernels.cpu.byte_products import OFFSET
from agglo_kernels.cpu.distance.quantized import Quantized
from agglo_kernels.cpu.executor import Executor, aligned
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, lean_kernel

_T = 2.0**-6
MOST_COLUMNS = 32_768
"""No product of so many bytes overflows 32 bits."""


class Coarse(NamedTuple):
    values: Array
    quads: Array
    """The same memory, as an int32 for each four coordinates."""
    start: Array
    """What cancels the other factor's OFFSET in a product."""
    own: Array
    factor: Array
    size: Array
    """These three as in `Quantized`."""

    @classmethod
    def blank(cls, fine: Quantized) -> "Coarse":
        count, width = fine.values.shape
        values = aligned(count, width, np.int8)
        own, factor = np.empty((2, count), np.float32)
        start, size = np.empty(count, np.int32), np.zeros(count, np.int64)
        return cls(values, values.view(np.int32), start, own, factor, size)

    def refresh(self, executor: Executor, fine: Quantized) -> Steps[None]:
        stale = np.flatnonzero(self.size != fine.size)
        return executor.map(
            _coarsen, len(stale), len(stale) * fine.values.shape[1], fine, self, stale
        )


@lean_kernel
def _coarsen(fine: Quantized, coarse: Coarse, slots: Array, first: int, last: int) -> None:
    for slot in slots[first:last]:
        source, into = fine.values[slot], coarse.values[slot]
        largest = 0
        for k in range(len(source)):
            largest = max(largest, abs(as_int64(source[k])))
        step = largest // 127 + 1  # whole, so all these sums are exact
        inverse, total, before, kept, lost = 1 / step, 0, 0, 0, 0
        for k in range(len(source)):
            value = as_int64(source[k])
            into[k] = whole = as_int64(np.rint(value * inverse))
            total, before, kept = total + whole, before + value * value, kept + whole * whole
            lost += (value - whole * step) ** 2
        unit = np.float64(fine.factor[slot]) ** 2 / 2  # about the square of a 16-bit step
        change = (1 - _T) * kept * step * step - before - 2 / _T * lost
        rounding = 1e-6 * (16 + math.sqrt(len(source))) * (unit * before + abs(fine.own[slot]))
        coarse.own[slot] = fine.own[slot] + unit * change - rounding
        coarse.factor[slot] = fine.factor[slot] * step * math.sqrt(1 - _T)
        coarse.start[slot], coarse.size[slot] = -OFFSET * total, fine.size[slot]
