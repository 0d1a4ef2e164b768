"""Notice distances or similarities that were given as if they were observations.

Each test asks for a pattern that measurements do not have by chance. Large matrices are judged
by a sample of their rows and of the same columns.
"""

import math

import numpy as np

from agglo_kernels.prepare.distance_matrix import Rounding
from agglo_kernels.runtime.arrays import Array, Floats, to_host

_SAMPLE_ROWS = 400
_PRECOMPUTED = "set the metric to precomputed"


def lookalike(values: Array) -> str | None:
    """What this finite float64 table looks like and what to do about it, or None."""
    rows, columns = values.shape
    found = _square(values) or _reordered(values) if rows == columns else None
    if found is None and abs(rows - columns) <= 1:
        found = _with_ids(values)
    if found is None and columns == 3:
        found = _pair_list(values)
    if found is None:
        return None
    return f"the data looks like {found}, or to euclidean if the rows really are observations"


def _square(values: Array) -> str | None:
    rows = len(values)
    step = -(-rows // _SAMPLE_ROWS)
    sample = to_host(values[::step, ::step]).copy()
    diagonal, others = sample.diagonal(), sample[~np.eye(len(sample), dtype=bool)]
    if not others.any():
        return None
    rounding = Rounding.of(sample)
    # Far from 0, any two values are equal but for rounding.
    varied = sample.max() / 2 - sample.min() / 2 > 5 * rounding.linear * rounding.typical
    symmetric = varied and not rounding.differ(sample, sample.T).any()
    if np.abs(diagonal).max() <= rounding.near_zero and others.min() >= -rounding.near_zero:
        if symmetric:
            return f"a distance matrix (square, symmetric, zero diagonal): {_PRECOMPUTED}"
        return _asymmetric(sample, others, rows) if rows > 2 else None
    if rows < 3 or others.min() == others.max():
        return None
    level = not rounding.differ(diagonal, diagonal[0]).any()
    on_top = level and (others < diagonal.min()).mean() > 0.9 and sample.max() <= 1.01 * diagonal[0]
    if (symmetric and (level or rows > 3)) or (on_top and rows > 3 and len(np.unique(others)) > 3):
        shape = "symmetric" if symmetric else "largest on the diagonal"
        return (
            f"a matrix of similarities (square, {shape}): pass similarity=True and {_PRECOMPUTED}"
        )
    return None


def _asymmetric(sample: Floats, others: Floats, rows: int) -> str | None:
    filled = (others > 0).mean()
    if not (np.triu(sample, 1).any() and np.tril(sample, -1).any()) and filled > 0.4:
        return f"one triangle of a distance matrix: add its transpose to it and {_PRECOMPUTED}"
    close = np.allclose(sample, sample.T, rtol=0.25, atol=0)
    if close or (rows > 3 and filled * (rows - 1) >= 3):
        return (
            "a distance matrix that is not symmetric (square, zero diagonal): "
            f"make it so, as by the mean of both sides, and {_PRECOMPUTED}"
        )
    return None


def _reordered(values: Array) -> str | None:
    """The diagonal's value is then in every row, and the columns still add up as the rows do."""
    if len(values) < 4 or len(np.unique(first_rows := to_host(values[:_SAMPLE_ROWS:4]))) < 3:
        return None
    rounding = Rounding.of(first_rows)
    lowest, highest = first_rows.min(axis=1), first_rows.max(axis=1)
    zeros = np.abs(lowest).max() <= rounding.near_zero
    if not zeros and rounding.differ(highest, highest[0]).any():
        return None
    with np.errstate(all="ignore"):
        across, down = (np.sort(to_host(values.sum(axis=axis))) for axis in (1, 0))
        alike = np.allclose(across, down, rtol=1e-5, atol=0) and np.ptp(across) > 1e-3 * across[-1]
    if zeros and not alike and np.count_nonzero(first_rows == 0) == len(first_rows):
        places = to_host(values.argmin(axis=1))
        alike = len(values) > 7 and len(np.unique(places)) == len(values)
    if not alike:
        return None
    return (
        "distances or similarities with the columns in another order than the rows: "
        f"put distances in one order and {_PRECOMPUTED}"
    )


def _with_ids(values: Array) -> str | None:
    rows, columns = values.shape
    top, left = int(rows >= columns), int(columns >= rows)
    if rows - top < 3:
        return None
    ids = to_host(values[top:, 0] if left else values[0])
    if (ids % 1).any() or len(np.unique(ids)) < len(ids):
        return None
    found = _square(values[top:, left:])
    return found and f"ids, which must be left out, beside {found}"


def _pair_list(values: Array) -> str | None:
    """Every pair of some ids, in one direction or both, with or without an id's own pair."""
    rows = len(values)
    triangular, root = math.isqrt(8 * rows + 1) ** 2 == 8 * rows + 1, math.isqrt(rows)
    if rows < 6 or not (triangular or rows in (root * root, root * (root + 1))):
        return None
    if (to_host(values[:_SAMPLE_ROWS])[:, :2] % 1).any():
        return None
    table = to_host(values)
    ids, ends = np.unique(table[:, :2], return_inverse=True)
    count = len(ids)
    pairs = math.comb(count, 2)
    if count < 4 or rows not in (pairs, pairs + count, 2 * pairs, 2 * pairs + count):
        return None
    matrix = np.full((count, count), np.nan)
    matrix[tuple(ends.reshape(-1, 2).T)] = table[:, 2]
    known = ~np.isnan(matrix)
    complete = known.sum() == rows and (known | known.T | np.eye(count, dtype=bool)).all()
    if not complete or (abs(matrix - matrix.T) > 0.25 * abs(matrix)).any():
        return None
    if len(np.unique(matrix.diagonal().round(3))) > 1 or np.ptp(table[:, 2]) == 0:
        return None
    return f"a list of pairs (id, id, distance): make a square matrix of it and {_PRECOMPUTED}"
