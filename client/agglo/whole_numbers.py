"""Whole numbers above 2^53, such as nanosecond timestamps, which float64 would round.

They are held as a rounded value and its remainder. Before clustering they are moved towards 0,
which changes no distance and lets float64 hold them exactly.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agglo_kernels.errors import InputError
from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Array, Floats

EXACT_UP_TO = 2**53
_HARMLESS_SHARE = 1e-10


def is_large(values: Array) -> bool:
    return bool(values.size and max(float(values.max()), -float(values.min())) >= EXACT_UP_TO)


def remainders_of(exact: NDArray[Any], rounded: Floats) -> Floats:
    """exact - rounded, for the cells that are too large for float64 to hold every integer."""
    remainders = np.zeros(rounded.shape)
    large = (np.abs(rounded) >= EXACT_UP_TO) & np.isfinite(rounded)
    cells, near = exact[large], rounded[large]
    if cells.dtype.kind in "iu":
        low_bits = cells & 2047  # the other 53 bits convert exactly
        remainders[large] = ((cells - low_bits) - near) + low_bits
    elif cells.dtype.kind == "f":
        remainders[large] = cells - near
    else:
        pairs = zip(cells.tolist(), near.tolist(), strict=True)
        remainders[large] = [
            0 if isinstance(x, np.floating | bytes) else _less(x, y) for x, y in pairs
        ]
    return remainders


def _less(exact: Any, rounded: float) -> float:
    exact = int(exact) if isinstance(exact, np.integer) else exact
    return float(Fraction(exact) - Fraction(rounded))


def moved_towards_zero(
    values: Floats, remainders: Floats, options: Options
) -> tuple[Floats, Floats | None]:
    """Rows with the distances of values + remainders, and what each column was moved by."""
    by_columns = options.scale in ("standard", "minmax") or options.metric == "gower"
    metric = options.resolved().metric_properties
    ratios_only = options.scale == "unit" or not (metric.differences or metric.centred)
    if (ratios_only and not by_columns) or values.ndim > 2 or np.isinf(values).any():
        return values, None  # nothing is subtracted, or the kernels will name the fault
    shape = values.shape
    values, remainders = values.reshape(len(values), -1), remainders.reshape(len(values), -1)
    if metric.centred and not by_columns:
        moved = _moved(values.T, remainders.T, "row")[0].T
        return moved.reshape(shape), None
    # Scaling rounds to 16 digits of a column's extent, so it needs no more than those.
    moved, origin = _moved(values, remainders, None if by_columns else "column")
    return moved.reshape(shape), origin


def _moved(values: Floats, remainders: Floats, checked_as: str | None) -> tuple[Floats, Floats]:
    moved, origin = values.copy(), np.zeros(values.shape[1])
    for column in np.flatnonzero(remainders.any(axis=0)):
        order = np.lexsort((remainders[:, column], values[:, column]))
        order = order[~np.isnan(values[order, column])]
        origin[column] = values[order[len(order) // 2], column]
        near, first_error = _sum_and_error(values[:, column], -origin[column])
        moved[:, column], error = _sum_and_error(near, remainders[:, column] + first_error)
        gaps, slips = np.diff(moved[order, column]), np.abs(np.diff(error[order]))
        if checked_as and (slips > _HARMLESS_SHARE * gaps).any():
            raise InputError(
                f"{checked_as} {column} has whole numbers that lie over 2^53 apart, so float64 "
                "cannot hold their small differences: use a coarser unit, scale the columns, or "
                "convert them to floats to accept the rounding"
            )
    return moved, origin


def _sum_and_error(a: Floats, b: Any) -> tuple[Floats, Floats]:
    """Knuth's two-sum: the rounded sum, and exactly what rounding took from it."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
