"""Cut the rows into blocks whose neighbour lists mostly name each other."""

from typing import NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Neighbours
from agglo_kernels.cpu.boruvka import root_of
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, lean_kernel


class Blocks(NamedTuple):
    of_slot: Array
    """Numbered from 0, the largest first."""
    sizes: Array
    inside: float
    """The share of the lists' entries that name their own block."""

    @classmethod
    def joined(cls, executor: Executor, lists: Neighbours, most: int) -> Steps["Blocks"]:
        """Join rows that list each other, nearest first, into blocks of at most so many."""
        parent, size = np.arange(len(lists.other)), np.ones(len(lists.other), np.int64)
        outside = yield from executor.call(_join, lists.other.T.copy(), most, parent, size)
        return cls.numbered(parent, 1 - outside / lists.other.size)

    @classmethod
    def numbered(cls, names: Array, inside: float) -> "Blocks":
        sizes = np.bincount(names)
        used = np.flatnonzero(sizes)
        used = used[np.argsort(-sizes[used], kind="stable")]
        number = np.empty(len(sizes), np.int32)
        number[used] = np.arange(len(used))
        return cls(number[names], sizes[used], inside)

    def pooled(self, least: int) -> "Blocks":
        """With the smaller blocks put together, about that many rows at a time."""
        return self.numbered(
            ((self.sizes.cumsum() - self.sizes) // least)[self.of_slot], self.inside
        )

    def slots(self) -> list[Array]:
        return np.split(self.of_slot.argsort(kind="stable"), self.sizes.cumsum()[:-1])


@lean_kernel
def _join(listed: Array, most: int, parent: Array, size: Array) -> int:
    """Leave in `parent` a row that names each row's block. Count the entries that stay outside."""
    outside = 0
    for place in range(len(listed)):
        for slot in range(len(parent)):
            other = as_int64(listed[place, slot])
            if other < 0 or parent[other] == parent[slot]:
                continue
            a, b = root_of(parent, slot), root_of(parent, other)
            if a != b and size[a] + size[b] > most:
                outside += 1
            elif a != b:
                a, b = (a, b) if size[a] >= size[b] else (b, a)
                parent[b], size[a] = a, size[a] + size[b]
    for slot in range(len(parent)):
        parent[slot] = root_of(parent, slot)
    return outside
