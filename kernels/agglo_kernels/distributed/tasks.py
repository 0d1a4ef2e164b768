"""What runs on the workers. The scheduler imports this too, so it loads no compiler."""

import math
import os
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.state import Neighbours, Query
from agglo_kernels.devices import backend_on, on_device
from agglo_kernels.distributed.shards import Shard, joined, table
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array, Floats, Ints, to_host
from agglo_kernels.runtime.threads import thread_count

_one_at_a_time = threading.Lock()


class Candidates(NamedTuple):
    """Entries for the coordinator's lists. One with other = -1 gives a list's radius."""

    slot: Array
    other: Array
    bound: Array
    exact: bool
    """Whether all the entries are scores, not just bounds."""


def updated(kept: Ints, shard: Shard, news: Shard) -> Shard:
    """The clusters of the shard that have not changed, then the new ones."""
    return joined([(shard, shard.rows_of(kept)), (news, None)])


def selected(slots: Ints, shard: Shard) -> Shard:
    return joined([(shard, shard.rows_of(slots))])


@dataclass(eq=False, repr=False)  # Dask asks each task for its repr, and arrays' are slow
class Comparison:
    """The first `left` clusters of some shards against the rest, or against each other."""

    device: str
    left: int

    def __call__(self, *shards: Shard) -> Any:
        """Each comparison uses all of the worker's threads, so the next one waits its turn."""
        worker = get_worker()
        task = worker.state.tasks[worker.get_current_task()]
        with _one_at_a_time:
            os.environ.setdefault("AGGLO_THREADS", str(worker.state.nthreads))
            thread_count.cache_clear()
            backend = backend_on(self.device)
            steps = on_device(backend.name, self.steps(backend, shards))
            with closing(backend.search), closing(steps):
                while task.state != "cancelled":  # Dask never interrupts a running task
                    try:
                        next(steps)
                    except StopIteration as finished:
                        return finished.value
        raise InterruptedError("the job was cancelled")

    def steps(self, backend: Backend, shards: Sequence[Shard]) -> Steps[Any]:
        raise NotImplementedError

    def sides(self, slots: Array) -> tuple[Array, Array]:
        if self.left == len(slots):
            return slots, slots
        return slots[: self.left], slots[self.left :]


class ScoreBlock(Comparison):
    """A block of the matrix of scores."""

    def steps(self, backend: Backend, shards: Sequence[Shard]) -> Steps[Floats]:
        clusters, slots, _ = table(backend.xp, shards)
        scores = yield from backend.points.scores(clusters, *self.sides(slots))
        return np.ascontiguousarray(to_host(scores))


@dataclass(eq=False, repr=False)
class SearchBlock(Comparison):
    """Neighbours for the first len(limits) clusters: those on the left, or all."""

    exact: bool
    ceiling: float
    groups: Array
    limits: Floats
    """The radii of the coordinator's lists so far: nothing beyond them is worth sending."""
    enough: Floats | None

    def steps(self, backend: Backend, shards: Sequence[Shard]) -> Steps[Candidates]:
        xp = backend.xp
        clusters, slots, owner = table(xp, shards)
        reach = min(self.ceiling, math.nextafter(self.limits.max(), math.inf))
        lists = Neighbours.empty(xp, len(owner), backend.strategy.list_length(clusters), reach)
        groups = xp.zeros(len(owner), "int32")
        groups[slots] = xp.asarray(self.groups)
        left, right = self.sides(slots)
        searches = [(left, right)]
        if len(self.limits) > self.left:
            query = Query(clusters, lists, left, right, groups)
            done = yield from backend.search.both_ways(query, self.exact)
            searches = [] if done else [(left, right), (right, left)]
        for queries, targets in searches:
            enough = xp.full(len(queries), self.ceiling)
            enough = enough if self.enough is None else xp.asarray(self.enough)
            query = Query(clusters, lists, queries, targets, groups)
            if self.exact or (yield from backend.search.bounded(query, enough)) is None:
                yield from backend.search.exact(query)
        return self._candidates(lists, slots[: len(self.limits)], owner.astype(np.int32))

    def _candidates(self, lists: Neighbours, slots: Array, owner: Array) -> Candidates:
        other, bound, exact = (to_host(array[slots]) for array in lists[:3])
        asker = owner[to_host(slots)]
        listed = (other >= 0) & (bound <= self.limits[:, None])
        narrower = np.flatnonzero(bound[:, -1] < self.limits)
        return Candidates(
            np.concatenate([asker.repeat(listed.sum(axis=1)), asker[narrower]]),
            np.concatenate([owner[other[listed]], np.full(len(narrower), -1, np.int32)]),
            np.concatenate([bound[listed], bound[narrower, -1]]),
            bool(exact[listed].all()),
        )
