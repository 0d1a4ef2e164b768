"""The nearest clustered row to each new row."""

import math

import numpy as np

from agglo_kernels.analysis.pairs import tile_slices
from agglo_kernels.arrays import Floats, Ints
from agglo_kernels.engine import cross_distances
from agglo_kernels.options import Options
from agglo_kernels.threads import thread_count

_POWERS = {"euclidean": 2.0, "sqeuclidean": 2.0, "cityblock": 1.0, "chebyshev": math.inf}
_KD_COLUMNS = 8
_KD_PAIRS = 10**8
_KD_QUERIES = 200


def nearest_rows(new: Floats, rows: Floats, options: Options) -> Ints:
    power = _POWERS.get(options.metric or "")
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
    for down, across in tile_slices(len(new), len(rows)):
        distances = cross_distances(new[down], rows[across], options)
        best = distances.argmin(axis=1)
        found = distances[np.arange(len(best)), best]
        nearest[down] = np.where(found < least[down], best + across.start, nearest[down])
        least[down] = np.minimum(found, least[down])
    return nearest
