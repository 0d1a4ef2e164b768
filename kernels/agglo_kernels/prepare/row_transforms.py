"""What is done to each row before rows are compared. The table of metrics names these."""

from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array, array_module


def presence(rows: Array) -> Array:
    return rows != 0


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
    ordered, position = rows.ravel()[order], xp.arange(n * d) % d
    run = xp.cumsum((position == 0) | (ordered != xp.roll(ordered, 1))) - 1
    ranks = xp.empty(n * d)
    ranks[order] = (xp.bincount(run, position.astype("float64")) / xp.bincount(run))[run]
    return centred_unit_rows(ranks.reshape(n, d))
