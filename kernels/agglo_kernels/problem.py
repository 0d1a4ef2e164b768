"""Checks on the values of a job, which end in a Problem that the merge loops can trust."""

import math
from typing import NamedTuple

import numpy as np

from agglo_kernels.arrays import Array, array_module, to_host
from agglo_kernels.chunks import map_rows, over_pieces, piece_size
from agglo_kernels.errors import InputError
from agglo_kernels.intake import as_numbers, count_rows, place, writable_alias
from agglo_kernels.options import ANGULAR_METRICS, Options
from agglo_kernels.scaling import Scaling

_ROUNDING = 1e-6  # what a distance matrix computed in float32 may be off by, relative to its values
_WEIGHT_RANGE = 1e30
_VALUE_RANGE = 2.0**800


class Problem(NamedTuple):
    values: Array
    """Finite, float64, C-contiguous, scaled, and perhaps the caller's own: never to be changed."""
    rows: int
    largest: float
    """The largest magnitude among the values."""
    weights: Array
    options: Options
    scaling: Scaling | None


def check(array: Array, options: Options, weights: object = None, ask: bool = False) -> Problem:
    """`options` are resolved. With `ask`, refuse observations that look like distances."""
    precomputed = options.metric == "precomputed"
    rows = count_rows(array.shape, precomputed)
    condensed = precomputed and array.ndim == 1
    values = _as_float64(array.reshape(len(array), -1 if array.size else 1))
    lowest, highest = _finite_range(values, rows if condensed else 0)
    scaling = None
    if precomputed:
        values = values.reshape(1, -1) if condensed else values
        if fault := _distance_fault(values, rows, lowest):
            raise InputError(fault)
    elif ask and values.shape[1] == rows and highest and not _distance_fault(values, rows, lowest):
        raise InputError(
            "the data looks like a distance matrix (square, symmetric, zero diagonal): set the "
            "metric to precomputed, or to euclidean if the rows really are observations"
        )
    if options.scale is not None:
        scaling = Scaling.fit(options.scale, values)
        values = scaling.apply(values)
        lowest, highest = _finite_range(values, 0)
    largest = max(highest, -lowest)
    if options.metric in ANGULAR_METRICS:
        _check_directions(values, str(options.metric))
    elif options.metric in ("euclidean", "sqeuclidean") or options.p == 2:
        _check_span(values, largest)
    return Problem(values, rows, largest, _weights(weights, rows, values), options, scaling)


def _as_float64(array: Array) -> Array:
    aligned = array_module(array) is not np or array.flags.aligned
    if array.dtype == np.float64 and array.flags.c_contiguous and aligned:
        return writable_alias(array)
    return map_rows(lambda rows: rows, array)


def _finite_range(values: Array, condensed_rows: int) -> tuple[float, float]:
    def extremes(piece: slice) -> tuple[float, float]:
        return float(values[piece].min()), float(values[piece].max())

    found = over_pieces(extremes, values) or [(0.0, 0.0)]
    if not all(math.isfinite(low) and math.isfinite(high) for low, high in found):
        flat = int(array_module(values).isfinite(values).argmin())
        where = _place_of(flat, values.shape[1], condensed_rows)
        raise InputError(f"{where} is {float(values.ravel()[flat])}: every value must be finite")
    return min(low for low, _ in found), max(high for _, high in found)


def _place_of(flat: int, width: int, condensed_rows: int) -> str:
    if not condensed_rows:
        return place(divmod(flat, width))
    ends = np.cumsum(np.arange(condensed_rows - 1, 0, -1))
    row = int(np.searchsorted(ends, flat, side="right"))
    return place((row, condensed_rows - (ends[row] - flat)))


def _distance_fault(values: Array, rows: int, lowest: float) -> str | None:
    """Why these are not distances. Rounding is forgiven: the upper triangle is what counts."""
    if not values.size:
        return None
    xp, square = array_module(values), len(values) == rows
    sample = xp.abs(values.ravel()[1 :: values.size // 1024 | 1])
    sample = xp.sort(sample[sample > 0])
    noise = _ROUNDING * float(sample[len(sample) // 2]) if len(sample) else 0.0
    if square and (off := xp.abs(values.diagonal()) > noise).any():
        row = int(off.argmax())
        value = float(values[row, row])
        return f"{place((row, row))} is {value:g}, but the diagonal of a distance matrix is 0"
    if lowest < -noise:
        where = _place_of(int(values.argmin()), rows, 0 if square else rows)
        return f"{where} is {lowest:g}, but a distance cannot be negative"
    side = math.isqrt(piece_size(values) // 2)

    def asymmetry(bands: slice) -> str | None:
        for top in range(0, rows, side)[bands]:
            for left in range(top, rows, side):
                upper = values[top : top + side, left : left + side]
                lower = values[left : left + side, top : top + side].T
                if (upper == lower).all():
                    continue
                if (off := xp.abs(upper - lower) > _ROUNDING * upper + noise).any():
                    i, j = divmod(int(off.argmax()), off.shape[1])
                    return (
                        f"{place((top + i, left + j))} is {float(upper[i, j]):g} but its mirror "
                        f"image is {float(lower[i, j]):g}: a distance matrix must be symmetric"
                    )
        return None

    faults = over_pieces(asymmetry, values, (-(-rows // side) * square, side * rows))
    return next(filter(None, faults), None)


def _check_directions(values: Array, metric: str) -> None:
    def first_flat(piece: slice) -> int | None:
        rows = values[piece]
        varied = (rows != (0 if metric == "cosine" else rows[:, :1])).any(axis=1)
        return None if varied.all() else piece.start + int(varied.argmin())

    for row in over_pieces(first_flat, values):
        if row is not None:
            fault = "all zeros" if metric == "cosine" else "constant"
            raise InputError(f"row {row} is {fault}, so its {metric} distance is undefined")


def _check_span(values: Array, largest: float) -> None:
    """Refuse rows so close, beside the largest value, that their squared distance would vanish."""
    xp, tiny = array_module(values), largest / _VALUE_RANGE

    def has_tiny(piece: slice) -> bool:
        return bool(((xp.abs(values[piece]) < tiny) & (values[piece] != 0)).any())

    if any(over_pieces(has_tiny, values)):
        rows = to_host(values)
        fine = {hash((row + 0.0).tobytes()) for row in rows}
        coarse = {hash(np.where(np.abs(row) < tiny, 0.0, row).tobytes()) for row in rows}
        if len(coarse) < len(fine):
            raise InputError(
                f"{place(divmod(int(np.abs(rows).argmax()), rows.shape[1]))} has magnitude "
                f"{largest:g} but some rows differ only below {tiny:g}: float64 cannot square both"
            )


def _weights(weights: object, rows: int, like: Array) -> Array:
    if weights is None:
        return None
    given = to_host(as_numbers(weights, "the weights")).astype(np.float64)
    if given.shape != (rows,):
        raise InputError(f"the weights need one value for each of {rows} rows, not {given.shape}")
    if not (valid := np.isfinite(given) & (given > 0)).all():
        row = int(valid.argmin())
        raise InputError(f"row {row} has weight {given[row]}: weights must be finite and positive")
    if given.max() / _WEIGHT_RANGE > given.min():
        raise InputError(f"the largest weight is over {_WEIGHT_RANGE:g} times the smallest")
    return array_module(like).asarray(given)
