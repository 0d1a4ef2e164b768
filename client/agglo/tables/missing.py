"""Missing values: an error, unless the caller has said what to do with them."""

from collections.abc import Callable, Container
from typing import NamedTuple

import numpy as np

from agglo.tables.wording import counted
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats, Ints

STRATEGIES = ("error", "drop-rows", "drop-columns", "median", "pairwise")


class Mended(NamedTuple):
    values: Floats
    remainders: Floats | None
    dropped_rows: Ints = np.empty(0, np.int64)
    dropped_columns: Ints = np.empty(0, np.int64)
    filled: int = 0
    kept: int = 0


def mend(
    values: Floats,
    remainders: Floats | None,
    strategy: str,
    where: Callable[[int, int], str],
    axis: int,
    weights: Floats | None,
    categories: Container[int],
) -> Mended:
    """Apply the strategy, overwriting both arrays. A feature runs along `axis`."""
    if np.isfinite(np.vdot(values, values)):
        return Mended(values, remainders)
    if (infinite := np.isinf(values)).any():
        raise InputError(f"{where(*divmod(int(infinite.argmax()), values.shape[1]))} is infinite")
    gaps = np.isnan(values)
    count = int(gaps.sum())
    if not count:
        return Mended(values, remainders)
    rows, columns = np.flatnonzero(gaps.any(axis=1)), np.flatnonzero(gaps.any(axis=0))
    if strategy == "error":
        first = [(row, column) for row in rows[:3] for column in np.flatnonzero(gaps[row])[:3]]
        places = "; ".join(where(int(row), int(column)) for row, column in first[:3])
        raise InputError(
            f"{counted(count, 'missing value')} in {counted(len(rows), 'row')}, at {places}"
            f"{'; ...' * (count > 3)}: use --missing drop-rows, drop-columns, median or pairwise"
        )
    if strategy == "pairwise":
        return Mended(values, remainders, kept=count)
    if strategy == "median":
        features, feature_gaps = (values.T, gaps.T) if axis == 0 else (values, gaps)
        for place in (columns if axis == 0 else rows).tolist():
            known = features[place][~feature_gaps[place]]
            if not len(known):
                cell = where(0, place) if axis == 0 else where(place, 0)
                raise InputError(f"{cell} is missing, like all the values its median would need")
            counts = None if weights is None else weights[~feature_gaps[place]]
            if place in categories:
                commonest = np.bincount(known.astype(np.int64), counts).argmax()
                features[place][feature_gaps[place]] = commonest
                continue
            features[place][feature_gaps[place]] = median = _median(known, counts)
            if remainders is not None:
                lost = (remainders.T if axis == 0 else remainders)[place]
                exact = known - median + lost[~feature_gaps[place]]
                lost[feature_gaps[place]] = _median(exact, counts)
        return Mended(values, remainders, filled=count)
    dropped, along = (rows, 0) if strategy == "drop-rows" else (columns, 1)
    values = np.delete(values, dropped, along)
    if remainders is not None:
        remainders = np.delete(remainders, dropped, along)
    if not values.size:
        raise InputError(
            f"--missing {strategy} leaves nothing, as each has a gap: try median or pairwise"
        )
    if strategy == "drop-rows":
        return Mended(values, remainders, dropped_rows=rows)
    return Mended(values, remainders, dropped_columns=columns)


def _median(values: Floats, weights: Floats | None) -> float:
    """With whole weights, the median of the values repeated that many times each."""
    if weights is None:
        return float(np.median(values))
    low, high = (
        sign * float(np.quantile(sign * values, 0.5, method="inverted_cdf", weights=weights))
        for sign in (1, -1)
    )
    return low / 2 + high / 2
