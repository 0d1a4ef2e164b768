"""The greedy loop's priority queue: each cluster's nearest, checked only when it comes up.

After Müllner, "Modern hierarchical, agglomerative clustering algorithms" (2011). Every live pair
is covered by the younger of the two, whose key is at most their score. So a merge need only find
the union's nearest, and a key whose nearest has since merged is still a lower bound.
"""

from typing import NamedTuple

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.events import Found
from agglo_kernels.jit import inline
from agglo_kernels.state import Neighbours


class Agenda(NamedTuple):
    key: Array
    """A tournament: item i is at len(key) // 2 + i, and each parent is its lesser child."""
    winner: Array
    nearest: Array
    nearest_born: Array
    born: Array
    """When the cluster in each place was made; infinite once it is merged away."""
    pairs: Array
    """The merges so far."""
    scores: Array
    done: Array

    @classmethod
    def start(cls, count: int, key: Array | float = 0.0, nearest: Array | int = -1) -> "Agenda":
        """From a floor under each item's scores, and its nearest where that is known."""
        width = max(16, 1 << (count - 1).bit_length())
        keys, born = np.full((2, 2 * width), np.inf)
        keys[width : width + count], born[:count] = key, np.arange(count)
        known = np.empty(count, np.int64)
        known[:] = nearest
        winner, done = np.arange(-width, width), np.zeros(1, np.int64)
        log = np.empty((count, 2), np.int64), np.empty(count)
        return cls(keys, winner, known, born[known], born, *log, done)

    @classmethod
    def from_lists(cls, lists: Neighbours, live: Array) -> "Agenda":
        place = np.full(len(lists.other) + 1, -1)
        place[live] = np.arange(len(live))
        nearest = place[np.where(lists.exact[live, 0], lists.other[live, 0], -1)]
        return cls.start(len(live), lists.bound[live, 0], nearest)

    def since(self, first: int, slots: Array) -> Found:
        a, b = slots[self.pairs[first : self.done[0]].T]
        return Found(a.copy(), b.copy(), self.scores[first : self.done[0]], float(self.key[1]))


@inline
def _play(agenda: Agenda, node: int) -> None:
    side = 2 * node + (agenda.key[2 * node + 1] < agenda.key[2 * node])
    agenda.key[node], agenda.winner[node] = agenda.key[side], agenda.winner[side]


@inline
def prime(agenda: Agenda) -> None:
    """Play the whole tournament, unless that has been done."""
    if agenda.winner[0] < 0:
        for node in range(len(agenda.key) // 2 - 1, 0, -1):
            _play(agenda, node)
        agenda.winner[0] = 0


@inline
def set_nearest(agenda: Agenda, item: int, nearest: int, score: float) -> None:
    agenda.nearest[item], agenda.nearest_born[item] = nearest, agenda.born[nearest]
    node = np.uint64(len(agenda.key) // 2 + item)
    agenda.key[node] = score
    while node > 1:
        rival = node ^ np.uint64(1)
        beaten = (agenda.key[rival] < score) | ((agenda.key[rival] == score) & (rival < node))
        score, item = min(score, agenda.key[rival]), agenda.winner[rival] if beaten else item
        node >>= np.uint64(1)
        agenda.key[node], agenda.winner[node] = score, item


@inline
def partner(agenda: Agenda, item: int) -> int:
    """The item's nearest, or -1 if it must be found again."""
    nearest: int = agenda.nearest[item]
    return nearest if nearest >= 0 and agenda.born[nearest] == agenda.nearest_born[item] else -1


@inline
def record(agenda: Agenda, a: int, b: int, score: float) -> None:
    """Note that b joined a. The caller then sets a's nearest."""
    step = agenda.done[0]
    agenda.pairs[step, 0], agenda.pairs[step, 1], agenda.scores[step] = a, b, score
    agenda.born[a], agenda.born[b] = len(agenda.nearest) + step, np.inf
    agenda.done[0] = step + 1
    set_nearest(agenda, b, -1, np.inf)
