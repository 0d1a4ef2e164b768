"""The generic loop's priority queue: each cluster's nearest, checked only when it comes up.

After Müllner, "Modern hierarchical, agglomerative clustering algorithms" (2011). Every live pair
is covered by the younger of the two, whose key is at most their score. So a merge need only find
the union's nearest, and a key whose nearest has since merged is still a lower bound.

The clusters at the start are the *leaves*; the last of them counts as the oldest.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Neighbours
from agglo_kernels.events import Found
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, routine

NEAREST, OLDER, YOUNGER = range(3)
_NEAREST_CREATED, _FIRST, _SECOND = range(3, 6)
_FEW = 512  # for so few items, copying the arrays saves a noticeable part of a job


class MergeQueue(NamedTuple):
    key: Array
    """A tournament: item i is at len(key) // 2 + i, and each parent is its lesser child."""
    winner: Array
    created: Array
    """Negative for a leaf, the step for a union, and infinite once merged away."""
    links: Array
    """By item. OLDER and YOUNGER chain the live unions in a ring through one extra last item."""
    scores: Array
    done: Array

    @classmethod
    def start(cls, count: int) -> "MergeQueue":
        """With nothing known about any item."""
        return cls(*(map(np.ndarray.copy, _kept_blank(count)) if count <= _FEW else _blank(count)))

    @classmethod
    def from_lists(cls, lists: Neighbours, live: Array) -> "MergeQueue":
        queue, place = cls.start(len(live)), np.full(len(lists.other) + 1, len(live))
        place[live] = np.arange(len(live))
        queue.key[len(queue.key) // 2 :][: len(live)] = lists.bound[:, 0][live]
        queue.links[NEAREST, :-1] = nearest = place[lists.other[:, 0][live]]
        queue.links[_NEAREST_CREATED, :-1] = -1 - nearest
        return queue

    def since(self, first: int, slots: Array) -> Found:
        steps = slice(first, self.done.item())
        a, b = slots[self.links[_FIRST, steps]], slots[self.links[_SECOND, steps]]
        return Found(a, b, self.scores[steps], self.key.item(1))


def _blank(count: int) -> tuple[Array, ...]:
    width = max(16, 1 << (count - 1).bit_length())
    keys, created = np.full((2, 2 * width), np.inf)
    keys[width : width + count], created[:count] = 0.0, np.arange(-1, -1 - count, -1)
    links = np.full((6, count + 1), count)
    return keys, np.arange(-width, width), created, links, np.empty(count), np.zeros(1, int)


_kept_blank = lru_cache(8)(_blank)


@inline
def build_tournament(queue: MergeQueue) -> None:
    """Play the whole tournament, unless that has been done."""
    if queue.winner[0] < 0:
        for node in range(len(queue.key) // 2 - 1, 0, -1):
            side = 2 * node + (queue.key[2 * node + 1] < queue.key[2 * node])
            queue.key[node], queue.winner[node] = queue.key[side], queue.winner[side]
        queue.winner[0] = 0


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
def set_nearest(queue: MergeQueue, item: int, nearest: int, score: float) -> None:
    """With a nearest of -1, the score is only a lower bound."""
    queue.links[NEAREST, item] = nearest if nearest >= 0 else len(queue.scores)
    queue.links[_NEAREST_CREATED, item] = queue.created[nearest] if nearest >= 0 else 0.0
    _replay(queue.key, queue.winner, item, score)


@inline
def partner(queue: MergeQueue, item: int) -> int:
    """The item's nearest, or -1 if it must be found again."""
    nearest: int = queue.links[NEAREST, item]
    return nearest if queue.created[nearest] == queue.links[_NEAREST_CREATED, item] else -1


@inline
def record(queue: MergeQueue, a: int, b: int, score: float) -> None:
    """Note that b joined a. The caller then sets a's nearest."""
    links, step, ring = queue.links, queue.done[0], len(queue.scores)
    for part in (a, b):
        if queue.created[part] >= 0:
            links[YOUNGER, links[OLDER, part]] = links[YOUNGER, part]
            links[OLDER, links[YOUNGER, part]] = links[OLDER, part]
    youngest = links[OLDER, ring]
    links[OLDER, a], links[YOUNGER, a] = youngest, ring
    links[YOUNGER, youngest] = links[OLDER, ring] = a
    links[_FIRST, step], links[_SECOND, step], queue.scores[step] = a, b, score
    queue.created[a], queue.created[b], queue.done[0] = step, np.inf, step + 1
    _replay(queue.key, queue.winner, b, np.inf)
