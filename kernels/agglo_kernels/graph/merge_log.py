"""The merges that a graph loop has made, and the driver that streams them as it goes."""

from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.cpu.executor import Executor
from agglo_kernels.events import MERGING, Found, Loop, Progress
from agglo_kernels.graph.adjacency import Adjacency, compact, is_full
from agglo_kernels.runtime.arrays import Array, Ints
from agglo_kernels.runtime.jit import inline

_WORK_A_CALL = 1_000_000  # in steps of some tens of nanoseconds, such as moving an edge


class MergeLog(NamedTuple):
    kept: Array
    gone: Array
    score: Array
    count: Array

    @classmethod
    def for_rows(cls, rows: int) -> "MergeLog":
        kept, gone = np.empty((2, rows), np.int64)
        return cls(kept, gone, np.empty(rows), np.zeros(1, np.int64))

    def since(self, first: int) -> Loop:
        if first < (last := int(self.count[0])):
            score = self.score[first:last]
            yield Found(self.kept[first:last], self.gone[first:last], score, float(score.max()))

    def live_slots(self) -> Ints:
        return np.delete(np.arange(len(self.gone)), self.gone[: self.count[0]])


@inline
def record(log: MergeLog, kept: int, gone: int, score: float) -> None:
    step = log.count[0]
    log.kept[step], log.gone[step], log.score[step], log.count[0] = kept, gone, score, step + 1


def drive(
    executor: Executor,
    kernel: Any,
    adjacency: Adjacency,
    log: MergeLog,
    *arguments: object,
    cost: float = 0.0,
) -> Loop:
    """Call kernel(adjacency, log, *arguments, work) until it says that it has finished.

    It stops early when it has done that much work, or when the adjacency must be compacted.
    With a high `cost` it runs in another thread, where `executor.halt` can cut it short.
    """
    finished = False

    def work(first: int, last: int) -> None:
        nonlocal finished
        finished = kernel(adjacency, log, *arguments, _WORK_A_CALL * (last - first))

    while not finished:
        if is_full(adjacency):
            compact(adjacency)
        done = int(log.count[0])
        yield from executor.run(kernel, work, 1, cost)
        yield Progress(MERGING, done, len(log.gone) - 1)
        yield from log.since(done)
