"""Share out a comparison of all queries with all targets, so that no two threads share a list."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Neighbours
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.search.lists import clear
from agglo_kernels.events import SEARCHING, Progress, Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.threads import thread_count

Scan = Callable[[Array, Array, bool], None]
"""Inserts targets in the queries' lists and, if the flag is set, queries in the targets' lists."""

_PART, _FIXED_PART = 8192, 1024
_STAYS_IN_CACHE = 4096


class Pairs(NamedTuple):
    queries: Array
    targets: Array
    mutual: bool
    """The targets' lists are filled too. They are then the queries themselves, or none is."""
    by_cells: Callable[[Scan, float], Steps[None]] | None = None
    """If given, it chooses which pairs to scan."""

    @classmethod
    def covering(cls, queries: Array, targets: Array) -> "Pairs":
        """Comparing every pair once is less work than comparing most of the targets with all."""
        most = 2 * len(queries) > len(targets) and queries[0] in targets
        return cls(targets if most else queries, targets, most)

    @property
    def filled(self) -> tuple[Array, ...]:
        """The sides whose lists a scan fills."""
        both = self.mutual and self.targets is not self.queries
        return (self.queries, self.targets) if both else (self.queries,)

    def clear(self, lists: Neighbours, exact: bool) -> None:
        for slots in self.filled:
            clear(lists, slots, exact)

    def scan(
        self,
        executor: Executor,
        kernel: Any,
        scan: Scan,
        lanes: int,
        cost: float,
        fixed: bool = False,
    ) -> Steps[None]:
        """`cost` is that of comparing each query with each target.

        Where the way the work is cut up changes the rounding, `fixed` keeps it from following
        the number of threads.
        """
        if self.by_cells is not None:
            yield from executor.run(
                kernel, lambda *_: scan(self.queries[:0], self.targets, False), 0, 0.0
            )
            yield from self.by_cells(scan, cost)
            return
        # In sorted data each next target would be nearer than the last, and displace it.
        order = np.argsort((self.targets >> 5) * 0x9E3779B1 & 0xFFFFFFFF, kind="stable")
        queries, targets = self.queries, self.targets[order]

        def panels(first: int, last: int) -> None:
            scan(queries[first * lanes : last * lanes], targets, False)

        if not self.mutual:
            yield from executor.run(kernel, panels, -(-len(queries) // lanes), cost)
            return
        yield from executor.run(kernel, panels, 0, 0.0)  # compiles
        count = min(len(targets) // (_FIXED_PART if fixed else _PART), 64)
        count = max(count, 4 if fixed else 2 * thread_count()) if cost > 1e6 else 1
        if queries is self.targets:
            turns, cost = list(_round_robin(_split(targets, 2 * count - 1, lanes))), cost / 2
        else:
            turns = list(_crossings(_split(queries, count, lanes), _split(targets, count, lanes)))
        for done, meetings in enumerate(turns):

            def meet(first: int, last: int, meetings: list[tuple[Array, Array]] = meetings) -> None:
                for own, other in meetings[first:last]:
                    _meet(scan, own, other, 4 * lanes)

            for _ in executor.run(kernel, meet, len(meetings), cost / len(turns)):
                yield Progress(SEARCHING, done, len(turns))
            yield Progress(SEARCHING, done + 1, len(turns))


def _split(slots: Array, count: int, lanes: int) -> list[Array]:
    length = -(-len(slots) // (count * lanes)) * lanes
    return [slots[i * length : (i + 1) * length] for i in range(count)]


def _round_robin(parts: list[Array]) -> Iterator[list[tuple[Array, Array]]]:
    """For an odd count of parts. The one that meets itself has least to do, so it comes last."""
    count = len(parts)
    for turn in range(count):
        steps = range(count // 2, -1, -1)
        yield [(parts[(turn + step) % count], parts[(turn - step) % count]) for step in steps]


def _crossings(ours: list[Array], theirs: list[Array]) -> Iterator[list[tuple[Array, Array]]]:
    for turn in range(len(ours)):
        yield list(zip(ours, theirs[turn:] + theirs[:turn], strict=True))


def _meet(scan: Scan, own: Array, other: Array, width: int) -> None:
    if own is not other:
        for at in range(0, len(other), _STAYS_IN_CACHE):
            scan(own, other[at : at + _STAYS_IN_CACHE], True)
        return
    for at in range(0, len(own), width):
        strip = own[at : at + width]
        scan(strip, strip, False)
        scan(strip, own[:at], True)
