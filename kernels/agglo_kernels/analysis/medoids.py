"""The most typical row of each cluster."""

import numpy as np

from agglo_kernels.analysis.pairs import Pairs
from agglo_kernels.runtime.arrays import Floats, Ints

_FINALISTS = 32
_THINNING = 4


def medoids(pairs: Pairs, order: Ints, edges: Ints, weights: Floats, exact_up_to: int) -> Ints:
    """Each cluster's row with the least weighted distance to its others; the first on a tie."""
    sizes = np.diff(edges)
    first, last = order[edges[:-1]], order[edges[1:] - 1]
    typical = np.where(weights[last] > weights[first], last, first)  # right for one or two rows
    for cluster in np.flatnonzero(sizes > 2):
        members = order[edges[cluster] : edges[cluster + 1]]
        finalists = members if len(members) <= exact_up_to else _shortlist(pairs, members, weights)
        typical[cluster] = finalists[_totals(pairs, finalists, members, weights[members]).argmin()]
    return typical


def _shortlist(pairs: Pairs, members: Ints, weights: Floats) -> Ints:
    """Ever fewer candidates meet ever larger samples, so each round is linear in the members."""
    random = np.random.default_rng(0)
    chances = weights[members] / weights[members].sum()
    candidates, judges = members, _FINALISTS
    while len(candidates) > _FINALISTS:
        jury = members[np.repeat(np.arange(len(members)), random.multinomial(judges, chances))]
        totals = _totals(pairs, candidates, jury, np.ones(judges))
        kept = max(_FINALISTS, len(candidates) // _THINNING)
        candidates = candidates[np.sort(np.argpartition(totals, kept - 1)[:kept])]
        judges *= _THINNING
    return candidates


def _totals(pairs: Pairs, rows: Ints, others: Ints, weights: Floats) -> Floats:
    totals = np.zeros(len(rows))
    for down, across, distances in pairs.tiles(rows, others):
        totals[down] += np.einsum("ij,j->i", distances, weights[across])
    return totals
