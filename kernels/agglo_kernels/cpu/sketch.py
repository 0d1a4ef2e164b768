"""The centres as 16-bit integers, whose exact products bound the scores from below.

A centre x is kept as s q, with q whole and short enough that no product overflows 32 bits; e is
the measured length of x - s q. If D is the distance between two such copies, the true one is at
least D - e_a - e_b, and for any t in (0, 1) its square is at least

    (1 - t) D^2 - 2 (e_a^2 + e_b^2) / t.

That splits into a term for each centre and the product. The float32 steps that join them are off
by less than 16 * 2**-24 of the two squared lengths, of which twice as much is taken off. Clipping
far coordinates only shortens distances.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.simd import SHORT, fma, greater, load_first, store
from agglo_kernels.cpu.tasks import Crew, aligned
from agglo_kernels.events import Steps
from agglo_kernels.jit import inline, lean_kernel, routine
from agglo_kernels.state import EUCLIDEAN, Clusters, Points

_T, _ROUNDING = 2.0**-11, 32 * 2.0**-24
_LONGEST, _LARGEST = 46_000, 32_767
_NEAR, _FAR = 1e-15, 1e14  # keep float32 from underflow and overflow


class Sketch(NamedTuple):
    """Moved and scaled so that a typical centre has length about 1."""

    values: Array
    pairs: Array
    """The same memory, as an int32 for each two coordinates."""
    own: Array
    """Each centre's own term, with its spread."""
    factor: Array
    """The product's term is -factor[a] * factor[b] * (q_a . q_b)."""
    size: Array
    """Each cluster's size when it was sketched."""
    origin: Array
    scale: float
    rooted: bool

    @classmethod
    def blank(cls, points: Points) -> "Sketch":
        count, d = points.values.shape
        sample = points.values[:: max(1, count // 128)]
        origin = np.median(sample, axis=0)
        typical = np.median(np.linalg.norm(sample - origin, axis=1))
        scale = float(2.0 ** -np.clip(np.frexp(typical)[1], -400, 480))
        values = aligned(count, d + -d % (2 * SHORT), np.int16)
        own, factor = np.empty((2, count), np.float32)
        size, rooted = np.zeros(count, np.int64), points.metric == EUCLIDEAN
        return cls(values, values.view(np.int32), own, factor, size, origin, scale, rooted)

    def refresh(self, crew: Crew, clusters: Clusters) -> Steps[None]:
        stale = np.flatnonzero((self.size != clusters.size) & (clusters.size > 0))
        cost = len(stale) * self.values.shape[1]
        return crew.map(_sketch_slots, len(stale), cost, clusters, self, stale)


@inline
def _coordinates(clusters: Clusters, sketch: Sketch, slot: int, k: int) -> Any:
    d = len(sketch.origin)
    value = load_first(clusters.points.values, slot * d + k, d - k)
    value = value - load_first(sketch.origin, k, d - k)
    if clusters.blur[slot] > 0:
        value = value + load_first(clusters.residue, slot * d + k, d - k)
    return simd.lesser(greater(value * sketch.scale, -_FAR), _FAR)


@routine
def sketch_slot(clusters: Clusters, sketch: Sketch, slot: int) -> None:
    d = len(sketch.origin)
    squares = largest = kept = lost = simd.splat(0.0, SHORT)
    for k in range(0, d, SHORT):
        value = _coordinates(clusters, sketch, slot, k)
        squares, largest = fma(value, value, squares), greater(simd.absolute(value), largest)
    step = math.sqrt(simd.lane_sum(squares)) / (_LONGEST - math.sqrt(d) / 2)
    step = greater(greater(step, simd.lane_max(largest) / _LARGEST), _NEAR)
    for k in range(0, d, SHORT):
        value = _coordinates(clusters, sketch, slot, k)
        whole = simd.floor(fma(value, 1 / step, 0.5))
        store(sketch.values, slot * sketch.values.shape[1] + k, simd.to_int16(whole))
        error = value - whole * step
        kept, lost = fma(whole, whole, kept), fma(error, error, lost)
    spread = simd.lesser(clusters.spread[slot] * sketch.scale * sketch.scale, _FAR * _FAR)
    own = ((1 - _T) * simd.lane_sum(kept) * step * step + spread) * (1 - _ROUNDING)
    sketch.own[slot] = own - (2 + 1e-3) / _T * simd.lane_sum(lost) - _NEAR * _NEAR
    sketch.factor[slot], sketch.size[slot] = step * math.sqrt(2 * (1 - _T)), clusters.size[slot]


@lean_kernel
def _sketch_slots(clusters: Clusters, sketch: Sketch, slots: Array, first: int, last: int) -> None:
    for slot in slots[first:last]:
        sketch_slot(clusters, sketch, slot)
