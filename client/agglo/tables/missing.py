"""Missing values: an error, unless the caller has said what to do with them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agglo.tables.wording import counted
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats, Ints

STRATEGIES = ("error", "drop-rows", "drop-columns", "median")


class Mended(NamedTuple):
    values: Floats
    remainders: Floats | None
    dropped_rows: Ints = np.empty(0, np.int64)
    dropped_columns: Ints = np.empty(0, np.int64)
    filled: int = 0


def mend(
    values: Floats,
    remainders: Floats | None,
    strategy: str,
    where: Callable[[int, int], str],
    axis: int,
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
            f"{'; ...' * (count > 3)}: use --missing drop-rows, drop-columns or median"
        )
    if strategy == "median":
        features, feature_gaps = (values.T, gaps.T) if axis == 0 else (values, gaps)
        for place in (columns if axis == 0 else rows).tolist():
            known = features[place][~feature_gaps[place]]
            if not len(known):
                cell = where(0, place) if axis == 0 else where(place, 0)
                raise InputError(f"{cell} is missing, like all the values its median would need")
            features[place][feature_gaps[place]] = median = np.median(known)
            if remainders is not None:
                lost = (remainders.T if axis == 0 else remainders)[place]
                lost[feature_gaps[place]] = np.median(known - median + lost[~feature_gaps[place]])
        return Mended(values, remainders, filled=count)
    dropped, along = (rows, 0) if strategy == "drop-rows" else (columns, 1)
    values = np.delete(values, dropped, along)
    if remainders is not None:
        remainders = np.delete(remainders, dropped, along)
    if not values.size:
        raise InputError(f"--missing {strategy} leaves nothing, as each has a gap: try median")
    if strategy == "drop-rows":
        return Mended(values, remainders, dropped_rows=rows)
    return Mended(values, remainders, dropped_columns=columns)
