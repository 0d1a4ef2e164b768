"""The coordinator's record of what the workers hold, so that it sends only what has changed."""

from functools import partial
from typing import NamedTuple

import numpy as np
from distributed import Future

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.distributed import tasks
from agglo_kernels.distributed.compression import Compressor
from agglo_kernels.distributed.connection import Connection
from agglo_kernels.distributed.shards import Shard
from agglo_kernels.events import Progress, Steps
from agglo_kernels.runtime.arrays import Array, Ints, array_module, to_host

SENDING = "sending rows to the workers"


class RemoteShard(NamedTuple):
    """A shard on the cluster."""

    future: Future
    home: str
    slots: Ints
    """In the shard's own order."""


def shard_count(rows: int) -> int:
    """From the rows alone, like every other split: the cluster's size then changes no bit."""
    return max(2, round(rows**0.4 / 19))


class Replicas:
    """Slot s is in shard s mod their count, which keeps shards even as clusters merge away."""

    def __init__(self, connection: Connection, clusters: Clusters, compressed: bool) -> None:
        self.compressor = Compressor(clusters) if compressed else None
        self._connection, self.clusters = connection, clusters
        self._sent_size = np.zeros(clusters.points.total, np.int64)
        self._count = shard_count(clusters.points.total)
        self._held: dict[int, RemoteShard] = {}
        self._order = [np.empty(0, np.int64)] * self._count

    def forget(self) -> None:
        """Free the workers' memory. The next update sends everything, in the same order."""
        for held in self._held.values():
            held.future.release()
        self._held.clear()

    def order(self) -> Ints:
        """The live slots as of the last update, shard after shard."""
        return np.concatenate(self._order)

    def update(self, live: Ints) -> Steps[list[RemoteShard]]:
        """The shards that have any of the live clusters, brought up to date."""
        size, workers = to_host(self.clusters.size), self._connection.workers
        homes = (live % self._count).astype(np.int16)
        ends = np.cumsum(np.bincount(homes, minlength=self._count))
        for i, slots in enumerate(np.split(live[homes.argsort(kind="stable")], ends[:-1])):
            before = self._order[i]
            # Every merge adds to a size, so a cluster of the same size is the same.
            kept = before[np.isin(before, slots) & (size[before] == self._sent_size[before])]
            new = slots[size[slots] != self._sent_size[slots]]
            self._order[i] = order = np.concatenate([kept, new])
            self._sent_size[before] = 0
            self._sent_size[order] = size[order]
            if i not in self._held:
                home = workers[i * len(workers) // self._count]
                self._held[i] = RemoteShard(self._send(order, home), home, order)
            elif len(new) or len(kept) < len(before):
                future, home, _ = self._held[i]
                inputs = future, self._send(new, home)
                future = self._connection.submit(partial(tasks.updated, kept), inputs, home)
                self._held[i] = RemoteShard(future, home, order)
            yield Progress(SENDING, i + 1, self._count)
        return [held for _, held in sorted(self._held.items()) if len(held.slots)]

    def _send(self, slots: Array, worker: str) -> Future:
        slots = array_module(self.clusters.size).asarray(slots)
        return self._connection.place(Shard.of(self.clusters, slots, self.compressor), worker)

    def select(self, shards: list[RemoteShard], queries: Ints) -> list[RemoteShard]:
        """The queries alone, taken from the shards where they lie."""
        asked = np.zeros(len(self._sent_size), bool)
        asked[queries] = True
        return [
            RemoteShard(
                self._connection.submit(partial(tasks.selected, some), [future], home), home, some
            )
            for future, home, slots in shards
            if len(some := slots[asked[slots]])
        ]
