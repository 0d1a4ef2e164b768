"""Sparse rows as an input: SciPy's compressed rows, checked and made into points."""

from typing import cast

import numpy as np

from agglo_kernels.algorithms.state import SPARSE, Points, SparsePoints
from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.metrics import EUCLIDEAN, SQEUCLIDEAN, Metric
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import Structured, count_rows, place
from agglo_kernels.prepare.validate import SQUARED_SPAN, Problem
from agglo_kernels.prepare.weights import checked_weights
from agglo_kernels.runtime.arrays import Array, Floats
from agglo_kernels.scaling import Scaling

SPARSE_FORM = "sparse"
MOST_LANES = 32
SUMMED_COLUMNS = 1 << 15
"""A panel has room for so many columns, for when its lanes hold the sums of clusters."""


def check_sparse(data: Structured, options: Options, weights: object, ask: bool) -> Steps[Problem]:
    yield from ()
    rows, metric = count_rows(data.shape, False), options.metric_properties
    starts, columns = data.arrays["starts"].astype(np.int64), data.arrays["columns"]
    values = data.arrays["values"].astype(np.float64)
    if starts[0] != 0 or starts[-1] != len(values) or (starts[1:] < starts[:-1]).any():
        raise InputError("the starts of sparse rows must rise from 0 to the number of values")
    rising = np.r_[True, columns[1:] > columns[:-1], True]
    rising[starts[starts < len(rising)]] = True
    if not rising.all() or (
        len(columns) and not 0 <= columns.min() <= columns.max() < data.shape[1]
    ):
        raise InputError("the columns of each sparse row must rise, and lie within the shape")

    def where(entry: Array) -> str:
        return place((np.searchsorted(starts, entry, "right") - 1, columns[entry]))

    if not (finite := np.isfinite(values)).all():
        raise InputError(
            f"{where(finite.argmin())} is {values[finite.argmin()]}: every value must be finite"
        )
    scaling = Scaling("unit", np.empty(0), np.empty(0)) if options.scale else None
    if scaling or metric.angular:
        values = _unit_rows(starts, values)
    sizes = np.abs(values)
    largest = float(sizes.max(initial=0))
    if metric.degree and (tiny := (sizes < largest * 2.0**-SQUARED_SPAN) & (sizes > 0)).any():
        raise InputError(
            f"{where(tiny.argmax())} is {values[tiny.argmax()]:g} but the largest magnitude is "
            f"{largest:g}: float64 cannot compute with both"
        )
    checked = data._replace(arrays={"starts": starts, "columns": columns, "values": values})
    masses = None if weights is None else checked_weights(weights, rows)
    return Problem(checked, rows, largest, masses, options, scaling)


def sparse_points(
    data: Structured, metric: Metric, kernel: int, shift: int, geometric: bool
) -> Points:
    starts, columns, values = (data.arrays[name] for name in ("starts", "columns", "values"))
    values, width = (values != 0) * 1.0 if metric.binary else values * 2.0**shift, data.shape[1]
    if width > len(columns):  # as after feature hashing: keep only the columns in use
        used, columns = np.unique(columns, return_inverse=True)
        width = len(used)
    squares = kernel in (EUCLIDEAN, SQEUCLIDEAN)
    own = _by_row(np.add, starts, values * values if squares else np.abs(values))
    longest = np.sort(np.diff(starts))[-MOST_LANES:]
    room = int(min(width, max(longest.sum(), SUMMED_COLUMNS)) + longest[-1]) + 1
    # The panel ends with int32 tables, of which its narrowest rows hold 16 entries each.
    panel = np.empty((0, room + (room + width) // 16 + 1))
    rows = starts[:-1], starts[1:], columns.astype(np.int32), values, own, room
    return cast(Points, SparsePoints(panel, len(own), kernel, 1.0, geometric, SPARSE, *rows))


def first_equal_sparse_rows(points: SparsePoints) -> Array:
    """For each row, the lowest row with the same entries, unless their hash is another's too."""
    starts, lengths, words = points.starts, points.stops - points.starts, points.data.view(np.int64)
    mixed = (
        words ^ words >> 32 ^ points.columns * np.int64(0x2545F4914F6CDD1D)
    ) * 0x5851F42D4C957F2D
    sums = np.r_[0, np.cumsum((mixed ^ mixed >> 29) * 0x27BB2EE687B0B0FD)]
    _, firsts, which = np.unique(sums[points.stops] - sums[starts], True, True)
    everyone, first = np.arange(points.total), firsts[which]
    first = np.where(lengths[first] == lengths, first, everyone)
    row = everyone.repeat(lengths * (first != everyone))
    entry = starts[row] + np.arange(len(row)) - np.searchsorted(row, row)
    twin = entry + (starts[first] - starts)[row]
    unequal = row[(words[entry] != words[twin]) | (points.columns[entry] != points.columns[twin])]
    first[unequal] = unequal
    return first


def _by_row(operation: np.ufunc, starts: Array, values: Floats) -> Floats:
    results, filled = np.zeros(len(starts) - 1), starts[1:] > starts[:-1]
    results[filled] = operation.reduceat(values, starts[:-1][filled])
    return results


def _unit_rows(starts: Array, values: Floats) -> Floats:
    largest, lengths = _by_row(np.maximum, starts, np.abs(values)), np.diff(starts)
    if not largest.all():
        raise InputError(f"row {largest.argmin()} is all zeros, so it has no direction")
    values = values / largest.repeat(lengths)
    values /= np.sqrt(_by_row(np.add, starts, values * values)).repeat(lengths)
    return values
