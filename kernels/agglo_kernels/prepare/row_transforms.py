"""What is done to each row before rows are compared. The table of metrics names these."""

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array, array_module

_ONES_IN_A_BYTE = np.bitwise_count(np.arange(256, dtype=np.uint8))


def presence(rows: Array) -> Array:
    """1 for a value that is not 0. Gaps stay."""
    xp = array_module(rows)
    return xp.where(xp.isnan(rows), rows, rows != 0)


def shares(rows: Array) -> Array:
    rows = rows / rows.max(axis=1, keepdims=True)  # so that the sum is finite
    return rows / rows.sum(axis=1, keepdims=True)


def levelled(rows: Array) -> Array:
    """Each row times the power of two that leaves its squares most room. Gaps stay."""
    xp = array_module(rows)
    exponent = xp.frexp(xp.where(xp.isnan(rows), 0.0, abs(rows)).max(axis=1))[1]
    return xp.ldexp(rows, (400 - exponent)[:, None])


def bit_rows(packed: Array) -> Array:
    """From rows of bytes to the rows of `BitPoints`."""
    xp, words = array_module(packed), -(-packed.shape[1] // 8)
    rows = xp.zeros((len(packed), words + 1))
    rows.view("uint8")[:, : packed.shape[1]] = packed
    rows[:, -1] = xp.asarray(_ONES_IN_A_BYTE)[packed].sum(axis=1)
    return rows


def nonzero_bit_rows(rows: Array) -> Array:
    return bit_rows(packed_bits(rows))


def packed_bits(rows: Array) -> Array:
    """A bit for each value that is not 0, eight to a byte, the first in the highest place."""
    xp = array_module(rows)
    padded = xp.zeros((len(rows), rows.shape[1] + -rows.shape[1] % 8), bool)
    padded[:, : rows.shape[1]] = rows != 0
    return xp.packbits(padded).reshape(len(rows), -1)


def unit_rows(data: Array) -> Array:
    """A copy with each row scaled to length 1, whatever its magnitude."""
    xp = array_module(data)
    largest = xp.maximum(data.max(axis=1), -data.min(axis=1))
    if not largest.all():
        raise InputError(f"row {int(largest.argmin())} is all zeros, so it has no direction")
    rows = data / largest[:, None]
    rows /= xp.sqrt((rows * rows).sum(axis=1))[:, None]
    return rows


def centred_unit_rows(rows: Array) -> Array:
    if float(abs(rows).max()) > 1e290:
        rows = rows * array_module(rows).where(abs(rows).max(axis=1) > 1, 2.0**-64, 1.0)[:, None]
    rows = rows - rows[:, :1]  # exact where a row lies far from 0, unlike taking off its mean
    rows -= rows.mean(axis=1, keepdims=True)
    return unit_rows(rows)


def ranked_unit_rows(rows: Array) -> Array:
    """Of the ranks within each row; equal values share their mean rank."""
    xp, (n, d) = array_module(rows), rows.shape
    order = (xp.argsort(rows, axis=1) + xp.arange(n)[:, None] * d).ravel()
    ordered, begins = rows.ravel()[order], xp.ones(n * d + 1, bool)
    begins[1:-1] = ordered[1:] != ordered[:-1]
    begins[::d] = True
    edges, ranks = xp.flatnonzero(begins), xp.empty(n * d)
    del ordered
    ranks[order] = (edges[:-1] % d + (xp.diff(edges) - 1) / 2)[xp.cumsum(begins[:-1]) - 1]
    return centred_unit_rows(ranks.reshape(n, d))
