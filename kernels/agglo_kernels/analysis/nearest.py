"""The nearest clustered row to each new row."""

import math

import numpy as np

from agglo_kernels.analysis.pairs import Pairs
from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Floats, Ints
from agglo_kernels.runtime.threads import thread_count

_KD_COLUMNS = 8
_KD_PAIRS = 10**8
_KD_QUERIES = 200


def nearest_rows(new: Floats, rows: Floats, options: Options) -> Ints:
    power = options.metric_properties.box_power
    many = len(new) >= _KD_QUERIES and len(new) * len(rows) >= _KD_PAIRS
    if power is None or rows.shape[1] > _KD_COLUMNS or not many:
        return _by_tiles(new, rows, options)
    from scipy.spatial import KDTree

    # A k-d tree cannot split equal rows, and would search a heap of them one by one.
    whole_rows = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}")
    distinct = np.unique(whole_rows[:, 0], return_index=True)[1]
    # Scaling by a power of two is exact, and keeps squares within the range of float64.
    exponent = -math.frexp(max(np.abs(rows).max(), np.abs(new).max()))[1]
    search = KDTree(np.ldexp(rows[distinct], exponent), balanced_tree=False)
    nearest: Ints = distinct[
        search.query(np.ldexp(new, exponent), p=power, workers=thread_count())[1]
    ]
    return nearest


def _by_tiles(new: Floats, rows: Floats, options: Options) -> Ints:
    nearest = np.zeros(len(new), np.int64)
    least = np.full(len(new), np.inf)
    pairs, places = Pairs(np.concatenate([rows, new]), options), np.arange(len(rows) + len(new))
    for down, across, distances in pairs.tiles(places[len(rows) :], places[: len(rows)]):
        best = distances.argmin(axis=1)
        found = distances[np.arange(len(best)), best]
        nearest[down] = np.where(found < least[down], best + across.start, nearest[down])
        least[down] = np.minimum(found, least[down])
    return nearest
