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
    listed: Array
    listed_bound: Array
    """Each item's neighbour list at the start."""

    @classmethod
    def start(cls, count: int) -> "Agenda":
        """With nothing known about any item."""
        width = max(16, 1 << (count - 1).bit_length())
        keys, born = np.full((2, 2 * width), np.inf)
        keys[width : width + count], born[:count] = 0.0, np.arange(count)
        nearest = np.full(count, -1), np.empty(count)
        log = np.empty((count, 2), np.int64), np.empty(count), np.zeros(1, np.int64)
        listed = np.empty((count, 0), np.int32), np.empty((count, 0))
        return cls(keys, np.arange(-width, width), *nearest, born, *log, *listed)

    @classmethod
    def from_lists(cls, lists: Neighbours, live: Array) -> "Agenda":
        agenda, place = cls.start(len(live)), np.full(len(lists.other) + 1, -1, np.int32)
        place[live] = np.arange(len(live))
        listed, bound = place[lists.other.take(live, axis=0)], lists.bound.take(live, axis=0)
        agenda.key[len(agenda.key) // 2 :][: len(live)] = bound[:, 0]
        agenda.nearest[:] = agenda.nearest_born[:] = listed[:, 0]
        return agenda._replace(listed=listed, listed_bound=bound)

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


@inline
def skip_merged(agenda: Agenda, item: int) -> bool:
    """Raise an item's key past the listed neighbours that younger clusters now cover."""
    if agenda.born[item] != item:
        return False
    bound = 0.0
    for place in range(agenda.listed.shape[1]):
        other, bound = agenda.listed[item, place], agenda.listed_bound[item, place]
        if other < 0 or agenda.born[other] == other:
            break
    if bound <= agenda.key[len(agenda.key) // 2 + item]:
        return False
    set_nearest(agenda, item, -1, bound)
    return True
