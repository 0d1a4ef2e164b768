"""scikit-learn's rules for a connectivity, where they differ from those of `agglo.cluster`."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, issparse
from scipy.sparse.csgraph import connected_components

from agglo.graphs import connectivity_edges
from agglo.scikit_learn import PAIRED_DISTANCES, paired_distances, pairwise_distances
from agglo_kernels.errors import InputError
from agglo_kernels.graph.distance_list import DISTANCE_LIST_BY_SIZE
from agglo_kernels.graph.edges import check_ends, distinct_edges, starts_of_runs
from agglo_kernels.prepare.intake import Structured
from agglo_kernels.runtime.arrays import Array, Floats, Ints
from agglo_kernels.runtime.memory import require_memory

_BLOCK_VALUES = 1 << 22


def edges_among(connectivity: Any, rows: int, kept: Ints) -> Array:
    """The edges between the kept rows, which are numbered anew. A stored 0 is no edge."""
    if issparse(connectivity):
        connectivity = csr_array(connectivity, copy=True)
        connectivity.eliminate_zeros()
    edges = connectivity_edges(connectivity, rows)
    check_ends(edges, rows)
    place = np.full(rows, -1, np.int32)
    place[kept] = np.arange(len(kept))
    edges = place[edges]
    return distinct_edges(edges if len(kept) == rows else edges[(edges >= 0).all(axis=1)])


def in_one_piece(edges: Array, values: Any, metric: Any) -> tuple[Array, int]:
    """With an edge added between the closest rows of every two pieces; and how many there were."""
    if not (callable(metric) or metric == "precomputed" or metric in PAIRED_DISTANCES):
        raise InputError(
            f"with connectivity, metric must be a function of two rows, precomputed or one of "
            f"{', '.join(PAIRED_DISTANCES)}, not {metric!r:.80}; agglo.cluster takes every metric"
        )
    graph = coo_array((np.ones(len(edges)), edges.T), (values.shape[0],) * 2)
    count, piece = connected_components(graph, directed=False)
    if count == 1:
        return edges, count
    require_memory(100 * count * count, f"joining every two of {count:,} pieces")
    warnings.warn(
        f"the connectivity has {count} connected components. Completing it to avoid stopping the "
        "tree early, as scikit-learn does; agglo.cluster keeps the pieces apart",
        stacklevel=4,
    )
    order = np.argsort(piece, kind="stable")
    starts = starts_of_runs(piece[order])
    joins = [
        _closest_pairs(values, metric, rows, order[: starts[index]], starts[:index])
        for index, rows in enumerate(np.split(order, starts[1:]))
        if index
    ]
    return np.concatenate((edges, *joins)), count


def _closest_pairs(values: Any, metric: Any, rows: Ints, others: Ints, starts: Ints) -> Array:
    """The closest pair between the rows and each piece of the others, which begin at `starts`."""
    least, nearest = np.full(len(others), np.inf), np.zeros(len(others), int)
    step, targets = max(1, _BLOCK_VALUES // len(others)), None
    for first in range(0, len(rows), step):
        block = rows[first : first + step]
        if metric == "precomputed":
            apart = values[np.ix_(block, others)]
        else:
            targets = values[others] if targets is None else targets
            apart = pairwise_distances(values[block], targets, metric=metric)
        closer = apart.min(axis=0) < least
        least[closer], nearest[closer] = apart.min(axis=0)[closer], block[apart.argmin(0)[closer]]
    piece = np.searchsorted(starts, np.arange(len(others)), side="right")
    best = np.lexsort((nearest, least, piece))[starts]
    return np.column_stack((others[best], nearest[best]))


def along_edges(edges: Array, values: Any, metric: Any) -> Structured:
    """The distances of the edges alone, from which all linkages but Ward's are computed."""
    if metric == "precomputed":
        distances: Floats = values[edges[:, 1], edges[:, 0]]
    else:
        step = max(1, _BLOCK_VALUES // values.shape[1])
        distances = np.empty(len(edges))
        for first in range(0, len(edges), step):
            ends = (values[rows] for rows in edges[first : first + step].T)
            low, high = (rows.toarray() if issparse(rows) else rows for rows in ends)
            distances[first:][:step] = paired_distances(high, low, metric=metric)
    parts = {"edges": edges, "values": distances}
    return Structured(DISTANCE_LIST_BY_SIZE, (values.shape[0],) * 2, parts)
