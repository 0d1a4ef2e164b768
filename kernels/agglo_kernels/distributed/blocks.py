"""Cut the pairs of one search into blocks, a task each. The cut depends on the work alone."""

import math
from itertools import combinations, pairwise, product
from typing import NamedTuple

import numpy as np

from agglo_kernels.arrays import Ints
from agglo_kernels.distributed.replicas import Held

TASK_WORK = 6.4e10
"""Pairs times columns. In smaller blocks, filling the lists from empty costs too large a part."""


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
    sides = _runs(shards, max(2, math.sqrt(2 * work / TASK_WORK)))
    return [*(Block(*pair) for pair in combinations(sides, 2)), *(Block(s, []) for s in sides)]


def each_with_all(queries: list[Held], targets: list[Held], work: float) -> list[Block]:
    """The targets are split first, since they then stay where they are."""
    rights = _runs(targets, max(2, work / TASK_WORK))
    lefts = _runs(queries, work / TASK_WORK / len(rights))
    return [Block(*pair) for pair in product(lefts, rights)]


def _runs(shards: list[Held], wanted: float) -> list[list[Held]]:
    """Runs of shards: a power of two of them, or one for each shard."""
    count = min(len(shards), 2 ** max(0, round(math.log2(wanted))))
    cuts = [len(shards) * i // count for i in range(count + 1)]
    return [shards[first:last] for first, last in pairwise(cuts)]
