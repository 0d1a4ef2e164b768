"""The nearest clustered row to each new row."""

import numpy as np

from agglo_kernels.analysis.pairs import Pairs
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Ints
from agglo_kernels.runtime.threads import thread_count

_KD_COLUMNS = 8
_KD_PAIRS = 10**8
_KD_QUERIES = 200


def nearest_rows(pairs: Pairs, clustered: int) -> Ints:
    """`pairs` has the clustered rows, then the new ones."""
    points, count = pairs.points, pairs.points.total - clustered
    many = count >= _KD_QUERIES and count * clustered >= _KD_PAIRS
    if points.properties.box_power is None or points.values.shape[1] > _KD_COLUMNS or not many:
        return _by_tiles(pairs, clustered, count)
    from scipy.spatial import KDTree

    # A k-d tree cannot split equal rows, and would search a heap of them one by one.
    rows, new = points.values[:clustered], points.values[clustered:]
    distinct = np.unique(rows.view(f"V{rows.itemsize * rows.shape[1]}")[:, 0], return_index=True)[1]
    search = KDTree(rows[distinct], balanced_tree=False)
    nearest: Ints = distinct[
        search.query(new, p=points.properties.box_power, workers=thread_count())[1]
    ]
    return nearest


def _by_tiles(pairs: Pairs, clustered: int, count: int) -> Ints:
    nearest, least = np.zeros(count, np.int64), np.full(count, np.inf)
    for down, across, distances in pairs.tiles(clustered + np.arange(count), np.arange(clustered)):
        distances[np.isnan(distances)] = np.inf
        best = distances.argmin(axis=1)
        found = distances[np.arange(len(best)), best]
        nearest[down] = np.where(found < least[down], best + across.start, nearest[down])
        least[down] = np.minimum(found, least[down])
    if np.isinf(least).any():
        raise InputError(f"row {least.argmax()} has too little in common with every clustered row")
    return nearest
