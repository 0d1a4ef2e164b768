"""A priority queue over a fixed set of items, in which most changes stop after a level or two."""

from typing import NamedTuple

import numpy as np

from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import lean_kernel, routine


class Tournament(NamedTuple):
    """Item i is node len(key) // 2 + i. A parent is its lesser child, so node 1 is the least."""

    key: Array
    winner: Array

    @classmethod
    def of(cls, keys: Array) -> "Tournament":
        count = len(keys)
        tournament = cls(np.tile(keys, 2), np.arange(-count, count, dtype=np.int32))
        _play(tournament)
        return tournament


@lean_kernel
def _play(tournament: Tournament) -> None:
    key, winner = tournament
    for node in range(len(key) // 2 - 1, 0, -1):
        side = 2 * node + (key[2 * node + 1] < key[2 * node])
        key[node], winner[node] = key[side], winner[side]


@routine
def set_key(tournament: Tournament, item: int, score: float) -> None:
    key, winner = tournament
    node = np.uint64(len(key) // 2 + item)
    while key[node] != score or winner[node] != item:
        key[node], winner[node] = score, item
        if node == np.uint64(1):
            return
        rival = node ^ np.uint64(1)
        challenge, challenger = key[rival], winner[rival]
        item = challenger if challenge < score else item
        score = challenge if challenge < score else score
        node >>= np.uint64(1)
