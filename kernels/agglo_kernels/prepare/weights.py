"""Row weights: their one check, and what they count for in a variance."""

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.prepare.intake import as_numbers
from agglo_kernels.runtime.arrays import Array, Floats, to_host

_WIDEST_RATIO = 1e30


def checked_weights(weights: object, rows: int, allow_zeros: bool = False) -> Floats:
    """A float64 copy on the host, with a finite, positive weight for each row."""
    given = to_host(as_numbers(weights, "the weights")).astype(np.float64)
    if given.shape != (rows,):
        raise InputError(f"the weights need one value for each of {rows} rows, not {given.shape}")
    if not (valid := np.isfinite(given) & (given > 0) | (given == 0) & allow_zeros).all():
        row = int(valid.argmin())
        raise InputError(f"row {row} has weight {given[row]}: weights must be finite and positive")
    if not given.any():
        raise InputError("every weight is zero")
    if given.max() / _WIDEST_RATIO > given[given > 0].min():
        raise InputError(f"the largest weight is over {_WIDEST_RATIO:g} times the smallest")
    return given


def counted_weights(weights: Array, rows: int) -> tuple[Array, float, float]:
    """A column of the weights as shares of the largest, its sum, and the share of a single row."""
    if weights is None:
        return 1.0, rows, 1
    largest = float(weights.max())
    shares = (weights / largest)[:, None]
    count = float(shares.sum())
    # Weights that add up to less than two rows are proportions, not counts.
    return shares, count, 1 / largest if count * largest >= 2 else count / rows
