"""Fit a scaling to the columns of a table."""

import operator
from collections.abc import Callable
from functools import reduce

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.prepare.weights import counted_weights
from agglo_kernels.runtime.arrays import Array, array_module, to_host
from agglo_kernels.runtime.chunks import over_pieces
from agglo_kernels.scaling import Scaling


def fit_scaling(kind: str, data: Array, weights: Array) -> Steps[Scaling]:
    """A row of weight w counts as w equal rows. Gaps are left out."""
    if kind == "unit":
        return Scaling(kind, np.empty(0), np.empty(0))
    xp = array_module(data)

    def total(of: Callable[[slice], Array], combine: Callable[..., Array]) -> Steps[Array]:
        return reduce(combine, (yield from over_pieces(of, data)))

    def filled(rows: Array, filler: float) -> Array:
        return xp.where(xp.isnan(rows), filler, rows) if gaps else rows

    def weighted_sum(of: Callable[[Array], Array]) -> Steps[Array]:
        def part(piece: slice) -> Array:
            terms = filled(of(data[piece]), 0.0)
            return (terms if weights is None else terms * shares[piece]).sum(axis=0)

        return total(part, operator.add)

    gaps = any((yield from over_pieces(lambda piece: bool(xp.isnan(data[piece]).any()), data)))
    lowest = yield from total(lambda piece: filled(data[piece], np.inf).min(axis=0), xp.minimum)
    highest = yield from total(lambda piece: filled(data[piece], -np.inf).max(axis=0), xp.maximum)
    if gaps:  # a column may have no value at all
        lowest, highest = (xp.where(highest < lowest, 0.0, end) for end in (lowest, highest))
    centre = lowest
    with np.errstate(over="ignore"):
        extent = highest - lowest
    if not xp.isfinite(extent).all():
        column = int(xp.isfinite(extent).argmin())
        raise InputError(f"column {column} spans more than float64 can hold")
    spread = unit = xp.where(extent > 0, extent, 1.0)
    if kind == "standard" and len(data) > 1:
        shares, count, one_row = counted_weights(weights, len(data))
        if gaps:
            count = xp.where(extent > 0, (yield from weighted_sum(lambda rows: rows * 0 + 1)), 2.0)
            one_row = xp.minimum(one_row, count / 2)
        # In units of the extent, squares neither overflow nor underflow.
        mean = (yield from weighted_sum(lambda rows: (rows - lowest) / unit)) / count
        squares = yield from weighted_sum(lambda rows: ((rows - lowest) / unit - mean) ** 2)
        centre = lowest + unit * mean
        spread = xp.where(extent > 0, unit * xp.sqrt(squares / (count - one_row)), 1.0)
    return Scaling(kind, to_host(centre), to_host(spread))
