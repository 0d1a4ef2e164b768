"""Cut the pairs of one search into blocks, a task each. The cut depends on the work alone."""

import math
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from agglo_kernels.arrays import Ints
from agglo_kernels.distributed.replicas import Held

TASK_WORK = 4e9
"""Pairs times columns. A smaller task would be mostly Dask's own overhead."""


class Block(NamedTuple):
    left: list[Held]
    right: list[Held]
    """Empty if the left side meets itself."""

    @property
    def shards(self) -> list[Held]:
        return self.left + self.right


def slots_of(shards: list[Held]) -> Ints:
    return np.concatenate([shard.slots for shard in shards])


def all_pairs(shards: list[Held], work: float) -> list[Block]:
    """Each pair once. The half-sized blocks come last, to even out the finish."""
    sides = _dealt(shards, max(2, math.sqrt(2 * work / TASK_WORK)))
    return [*(Block(*pair) for pair in combinations(sides, 2)), *(Block(s, []) for s in sides)]


def each_with_all(queries: list[Held], targets: list[Held], work: float) -> list[Block]:
    """The targets are split first, since they then stay where they are."""
    rights = _dealt(targets, max(2, work / TASK_WORK))
    lefts = _dealt(queries, work / TASK_WORK / len(rights))
    return [Block(*pair) for pair in product(lefts, rights)]


def _dealt(shards: list[Held], wanted: float) -> list[list[Held]]:
    """A power of two of hands, or one shard to a hand, so that the hands are about even."""
    count = min(len(shards), 2 ** max(0, round(math.log2(wanted))))
    return [shards[i::count] for i in range(count)]
