"""Cut the pairs of one search into blocks, a task each. The cut depends on the work alone."""

import math
from itertools import combinations, pairwise, product
from typing import NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.distributed.replicas import RemoteShard
from agglo_kernels.runtime.arrays import Array, Ints

TASK_WORK = 6.4e10
"""Pairs times columns. In smaller blocks, filling the lists from empty costs too large a part."""


class Block(NamedTuple):
    left: list[RemoteShard]
    right: list[RemoteShard]
    """Empty if the left side meets itself."""

    @property
    def shards(self) -> list[RemoteShard]:
        return self.left + self.right


def work_of(clusters: Clusters, queries: Array, targets: Array) -> float:
    """Pairs times columns, counting the upkeep of the lists as 16 more."""
    asked, held = clusters.count_points(queries), clusters.count_points(targets)
    return min(asked, held / 2) * held * int(clusters.points.values.shape[1] + 16)


def slots_of(shards: list[RemoteShard]) -> Ints:
    return np.concatenate([shard.slots for shard in shards])


def all_pairs(shards: list[RemoteShard], work: float) -> list[Block]:
    sides = _runs(shards, max(2, math.sqrt(2 * work / TASK_WORK)))
    return [*(Block(*pair) for pair in combinations(sides, 2)), *(Block(s, []) for s in sides)]


def each_with_all(
    queries: list[RemoteShard], targets: list[RemoteShard], work: float
) -> list[Block]:
    """The targets are split first, since they then stay where they are."""
    rights = _runs(targets, max(2, work / TASK_WORK))
    lefts = _runs(queries, work / TASK_WORK / len(rights))
    return [Block(*pair) for pair in product(lefts, rights)]


def _runs(shards: list[RemoteShard], wanted: float) -> list[list[RemoteShard]]:
    """Runs of shards: a power of two of them, or one for each shard."""
    count = min(len(shards), 2 ** max(0, round(math.log2(wanted))))
    cuts = [len(shards) * i // count for i in range(count + 1)]
    return [shards[first:last] for first, last in pairwise(cuts)]
