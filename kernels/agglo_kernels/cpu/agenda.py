"""The greedy loop's priority queue: each cluster's nearest, checked only when it comes up.

After Müllner, "Modern hierarchical, agglomerative clustering algorithms" (2011). Every live pair
is covered by the younger of the two, whose key is at most their score. So a merge need only find
the union's nearest, and a key whose nearest has since merged is still a lower bound.

The clusters at the start are the *leaves*; the last of them counts as the oldest.
"""

from typing import NamedTuple

import numpy as np

from agglo_kernels.arrays import Array
from agglo_kernels.events import Found
from agglo_kernels.jit import inline, routine
from agglo_kernels.state import Neighbours

NEAREST, OLDER, YOUNGER = range(3)
_NEAREST_BORN, _FIRST, _SECOND = range(3, 6)


class Agenda(NamedTuple):
    key: Array
    """A tournament: item i is at len(key) // 2 + i, and each parent is its lesser child."""
    winner: Array
    born: Array
    """Negative for a leaf, the step for a union, and infinite once merged away."""
    links: Array
    """By item. OLDER and YOUNGER chain the live unions in a ring through one extra last item."""
    scores: Array
    done: Array

    @classmethod
    def start(cls, count: int) -> "Agenda":
        """With nothing known about any item."""
        width = max(16, 1 << (count - 1).bit_length())
        keys, born = np.full((2, 2 * width), np.inf)
        keys[width : width + count], born[:count] = 0.0, np.arange(-1, -1 - count, -1)
        links = np.full((6, count + 1), count)
        return cls(keys, np.arange(-width, width), born, links, np.empty(count), np.zeros(1, int))

    @classmethod
    def from_lists(cls, lists: Neighbours, live: Array) -> "Agenda":
        agenda, place = cls.start(len(live)), np.full(len(lists.other) + 1, len(live))
        place[live] = np.arange(len(live))
        agenda.key[len(agenda.key) // 2 :][: len(live)] = lists.bound[:, 0][live]
        agenda.links[NEAREST, :-1] = nearest = place[lists.other[:, 0][live]]
        agenda.links[_NEAREST_BORN, :-1] = -1 - nearest
        return agenda

    def since(self, first: int, slots: Array) -> Found:
        a, b = slots.take(self.links[_FIRST:, first : self.done[0]])
        return Found(a, b, self.scores[first : self.done[0]], float(self.key[1]))


@inline
def prime(agenda: Agenda) -> None:
    """Play the whole tournament, unless that has been done."""
    if agenda.winner[0] < 0:
        for node in range(len(agenda.key) // 2 - 1, 0, -1):
            side = 2 * node + (agenda.key[2 * node + 1] < agenda.key[2 * node])
            agenda.key[node], agenda.winner[node] = agenda.key[side], agenda.winner[side]
        agenda.winner[0] = 0


@routine
def _replay(key: Array, winner: Array, item: int, score: float) -> None:
    node = np.uint64(len(key) // 2 + item)
    key[node] = score
    while node > np.uint64(1):
        rival = node ^ np.uint64(1)
        challenge, challenger = key[rival], winner[rival]
        item = challenger if challenge < score else item
        score = challenge if challenge < score else score
        node >>= np.uint64(1)
        key[node], winner[node] = score, item


@inline
def set_nearest(agenda: Agenda, item: int, nearest: int, score: float) -> None:
    """With a nearest of -1, the score is only a lower bound."""
    agenda.links[NEAREST, item] = nearest if nearest >= 0 else len(agenda.scores)
    agenda.links[_NEAREST_BORN, item] = agenda.born[nearest] if nearest >= 0 else 0.0
    _replay(agenda.key, agenda.winner, item, score)


@inline
def partner(agenda: Agenda, item: int) -> int:
    """The item's nearest, or -1 if it must be found again."""
    nearest: int = agenda.links[NEAREST, item]
    return nearest if agenda.born[nearest] == agenda.links[_NEAREST_BORN, item] else -1


@inline
def record(agenda: Agenda, a: int, b: int, score: float) -> None:
    """Note that b joined a. The caller then sets a's nearest."""
    links, step, ring = agenda.links, agenda.done[0], len(agenda.scores)
    for part in (a, b):
        if agenda.born[part] >= 0:
            links[YOUNGER, links[OLDER, part]] = links[YOUNGER, part]
            links[OLDER, links[YOUNGER, part]] = links[OLDER, part]
    youngest = links[OLDER, ring]
    links[OLDER, a], links[YOUNGER, a] = youngest, ring
    links[YOUNGER, youngest] = links[OLDER, ring] = a
    links[_FIRST, step], links[_SECOND, step], agenda.scores[step] = a, b, score
    agenda.born[a], agenda.born[b], agenda.done[0] = step, np.inf, step + 1
    _replay(agenda.key, agenda.winner, b, np.inf)
