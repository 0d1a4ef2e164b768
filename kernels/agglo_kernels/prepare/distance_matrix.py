"""Check precomputed distances, forgiving what rounding in the input's precision explains."""

import math
from typing import NamedTuple

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.prepare.intake import place, place_of
from agglo_kernels.runtime.arrays import Array, Floats, to_host
from agglo_kernels.runtime.chunks import over_pieces, piece_size


class Rounding(NamedTuple):
    """How far two computations of one distance may differ, in the distance or in its square."""

    linear: float
    squared: float
    typical: float
    """The median distance. Both shares are of this, since errors do not shrink near 0."""

    @classmethod
    def of(cls, values: Array) -> "Rounding":
        """The precision is read from the values, so a file or the wire does not change it."""
        sample = np.abs(to_host(values.ravel()[1 :: values.size // 1024 | 1]))
        sample = np.sort(sample[sample > 0])
        return cls(*_shares(sample), float(sample[len(sample) // 2]) if len(sample) else 0.0)

    @property
    def near_zero(self) -> float:
        return max(self.linear, math.sqrt(self.squared)) * self.typical

    def differ(self, a: Array, b: Array) -> Array:
        gap, mean = abs(a - b), abs(a) / 2 + abs(b) / 2
        with np.errstate(all="ignore"):
            after_root = gap / self.typical * mean > self.squared / 2 * self.typical
            return (gap > self.linear * (mean + self.typical)) & after_root


def _shares(sample: Floats) -> tuple[float, float]:
    with np.errstate(over="ignore"):
        half, single = sample.astype(np.float16), sample.astype(np.float32)
    if (sample % 1).any():  # whole numbers are exact
        # Values such as 0.5 fit any precision, but only computed ones use its last bit.
        if (half == sample).all() and (half.view(np.uint16) & 1).any():
            return 4e-3, 4e-3
        if (single == sample).all() or all(float(f"{x:.9g}") == x for x in sample.tolist()):
            return 3e-5, 3e-5  # float32, or text with no more digits than it has
    return 1e-6, 1e-12


def top_similarity(values: Array, condensed: bool, highest: float) -> tuple[float, Rounding]:
    """The similarity of a row with itself, and how far the distances from it may be off."""
    diagonal = np.ones(1) if condensed else to_host(values.diagonal())
    top = float(np.median(diagonal))
    rounding = Rounding.of(values)._replace(squared=0.0, typical=abs(top))
    top = round(top) if abs(top - round(top)) <= rounding.near_zero else top
    if (off := np.abs(diagonal - top) > rounding.near_zero).any():
        row = int(off.argmax())
        raise InputError(
            f"{place((row, row))} is {diagonal[row]:g}, but the diagonal of a matrix of "
            f"similarities has one value, here {top:g}"
        )
    if highest > top + rounding.near_zero:
        count = (1 + math.isqrt(1 + 8 * len(values))) // 2
        where = place_of(int(values.argmax()), len(values), count * condensed)
        raise InputError(f"{where} is {highest:g}, but no similarity can be above {top:g}")
    return float(top), rounding


def check_distances(
    values: Array, rows: int, lowest: float, rounding: Rounding | None = None
) -> Steps[None]:
    """`values` is square, or condensed into one row. The upper triangle is what will count."""
    if not values.size:
        return
    square, rounding = len(values) == rows, rounding or Rounding.of(values)
    diagonal = to_host(values.diagonal()) if square else np.zeros(1)
    if (off := np.abs(diagonal) > rounding.near_zero).any():
        row = int(off.argmax())
        similar = diagonal.min() > 0 and diagonal.max() >= float(values.max())
        raise InputError(
            f"{place((row, row))} is {diagonal[row]:g}, but the diagonal of a distance matrix is 0"
            + ": similarities need similarity=True (--similarity)" * bool(similar)
        )
    if lowest < -max(rounding.linear * rounding.typical, 4 * np.abs(diagonal).max()):
        where = place_of(int(values.argmin()), rows, 0 if square else rows)
        raise InputError(f"{where} is {lowest:g}, but a distance cannot be negative")
    if square:
        yield from _check_symmetry(values, rounding)


def _check_symmetry(values: Array, rounding: Rounding) -> Steps[None]:
    rows, side = len(values), math.isqrt(piece_size(values) // 2)

    def first_fault(bands: slice) -> tuple[int, int] | None:
        for top in range(0, rows, side)[bands]:
            for left in range(top, rows, side):
                upper = values[top : top + side, left : left + side]
                lower = values[left : left + side, top : top + side].T
                if not (upper == lower).all() and (off := rounding.differ(upper, lower)).any():
                    i, j = divmod(int(off.argmax()), off.shape[1])
                    return top + i, left + j
        return None

    faults = yield from over_pieces(first_fault, values, (-(-rows // side), side * rows))
    for i, j in filter(None, faults):
        triangle = not (values[0].any() and values[:, 0].any())
        raise InputError(
            f"{place((i, j))} is {float(values[i, j]):.9g} but its mirror image is "
            f"{float(values[j, i]):.9g}: a distance matrix must be symmetric"
            + " (add its transpose to a triangle that is filled with zeros)"
            * triangle
        )
