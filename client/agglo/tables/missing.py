"""Missing values: an error, unless the caller has said what to do with them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agglo.tables.wording import counted
from agglo_kernels.arrays import Floats, Ints
from agglo_kernels.errors import InputError

STRATEGIES = ("error", "drop-rows", "drop-columns", "median")


class Mended(NamedTuple):
    values: Floats
    dropped_rows: Ints = np.empty(0, np.int64)
    dropped_columns: Ints = np.empty(0, np.int64)
    filled: int = 0


def mend(values: Floats, strategy: str, where: Callable[[int, int], str], axis: int) -> Mended:
    """Apply the strategy, overwriting `values`. A feature runs along `axis`."""
    with np.errstate(all="ignore"):
        if np.isfinite(values.sum()):
            return Mended(values)
    if (infinite := np.isinf(values)).any():
        raise InputError(f"{where(*divmod(int(infinite.argmax()), values.shape[1]))} is infinite")
    gaps = np.isnan(values)
    count = int(gaps.sum())
    if not count:
        return Mended(values)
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
            features[place][feature_gaps[place]] = np.median(known)
        return Mended(values, filled=count)
    if strategy == "drop-rows":
        mended = Mended(np.delete(values, rows, axis=0), dropped_rows=rows)
    else:
        mended = Mended(np.delete(values, columns, axis=1), dropped_columns=columns)
    if not mended.values.size:
        raise InputError(f"--missing {strategy} leaves nothing, as each has a gap: try median")
    return mended
