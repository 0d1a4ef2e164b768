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

from agglo_kernels.algorithms.state import Clusters, Points
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.executor import Executor, aligned
from agglo_kernels.cpu.simd import SHORT, fma, greater, load_first, store
from agglo_kernels.events import Steps
from agglo_kernels.linkages import SINGLE
from agglo_kernels.metrics import EUCLIDEAN
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel, routine

_T, _ROUNDING = 2.0**-11, 32 * 2.0**-24
_LONGEST, LARGEST = 46_000, 32_767
_NEAR, _FAR = 1e-15, 1e14  # keep float32 from underflow and overflow


class Quantized(NamedTuple):
    """Moved and scaled so that a typical centre has length about 1."""

    values: Array
    pairs: Array
    """The same memory, as an int32 for each two coordinates."""
    own: Array
    """Each centre's own term, with its variance."""
    factor: Array
    """The product's term is -factor[a] * factor[b] * (q_a . q_b)."""
    size: Array
    """Each cluster's size when its copy was made."""
    origin: Array
    scale: float
    rooted: bool

    @classmethod
    def blank(cls, points: Points, origin: Array = None) -> "Quantized":
        """Given an origin, the copies are moved to it and not scaled."""
        (count, d), scale = points.values.shape, 1.0
        if origin is None:
            sample = points.values[:: max(1, count // 128)]
            origin = np.median(sample, axis=0)
            typical = np.median(np.linalg.norm(sample - origin, axis=1))
            scale = float(2.0 ** -np.clip(np.frexp(typical)[1], -400, 480))
        values = aligned(count, d + -d % (2 * SHORT), np.int16)
        own, factor = np.empty((2, count), np.float32)
        size, rooted = np.zeros(count, np.int64), points.metric == EUCLIDEAN
        return cls(values, values.view(np.int32), own, factor, size, origin, scale, rooted)

    def refresh(self, executor: Executor, clusters: Clusters) -> Steps[None]:
        stale = np.flatnonzero((self.size != clusters.size) & (clusters.size > 0))
        cost = len(stale) * self.values.shape[1]
        return executor.map(_quantize_slots, len(stale), cost, clusters, self, stale)


def unmerged(points: Points) -> Clusters:
    return Clusters.of_points(np, SINGLE, points, np.ones(points.total), False, points.values[:0])


@inline
def _coordinates(clusters: Clusters, copies: Quantized, slot: int, k: int, far: float) -> Any:
    d = len(copies.origin)
    value = load_first(clusters.points.values, slot * d + k, d - k)
    value = value - load_first(copies.origin, k, d - k)
    if clusters.residue_norm[slot] > 0:
        value = value + load_first(clusters.residue, slot * d + k, d - k)
    return simd.lesser(greater(value * copies.scale, -far), far)


@inline
def _round(clusters: Clusters, copies: Quantized, slot: int, least_step: float, far: float) -> Any:
    """Write q; give s, and the squared lengths of x, of q and of x - s q."""
    d = len(copies.origin)
    squares = largest = kept = lost = simd.splat(0.0, SHORT)
    for k in range(0, d, SHORT):
        value = _coordinates(clusters, copies, slot, k, far)
        squares, largest = fma(value, value, squares), greater(simd.absolute(value), largest)
    step = math.sqrt(simd.lane_sum(squares)) / (_LONGEST - math.sqrt(d) / 2)
    step = greater(greater(step, simd.lane_max(largest) / LARGEST), least_step)
    for k in range(0, d, SHORT):
        value = _coordinates(clusters, copies, slot, k, far)
        whole = simd.floor(fma(value, 1 / step, 0.5))
        store(copies.values, slot * copies.values.shape[1] + k, simd.to_int16(whole))
        error = value - whole * step
        kept, lost = fma(whole, whole, kept), fma(error, error, lost)
    return step, simd.lane_sum(squares), simd.lane_sum(kept), simd.lane_sum(lost)


@routine
def quantize_slot(clusters: Clusters, copies: Quantized, slot: int) -> None:
    step, _, kept, lost = _round(clusters, copies, slot, _NEAR, _FAR)
    variance = simd.lesser(clusters.variance[slot] * copies.scale * copies.scale, _FAR * _FAR)
    own = ((1 - _T) * kept * step * step + variance) * (1 - _ROUNDING)
    copies.own[slot] = own - (2 + 1e-3) / _T * lost - _NEAR * _NEAR
    copies.factor[slot], copies.size[slot] = step * math.sqrt(2 * (1 - _T)), clusters.size[slot]


@lean_kernel
def round_all(clusters: Clusters, copies: Quantized, least_step: float, out: Array) -> None:
    """With no clipping. The rows of `out` get each s, and the squared lengths of x and x - s q."""
    for slot in range(out.shape[1]):
        out[0, slot], out[1, slot], _, out[2, slot] = _round(
            clusters, copies, slot, least_step, np.inf
        )


@lean_kernel
def _quantize_slots(
    clusters: Clusters, quantized: Quantized, slots: Array, first: int, last: int
) -> None:
    for slot in slots[first:last]:
        quantize_slot(clusters, quantized, slot)
