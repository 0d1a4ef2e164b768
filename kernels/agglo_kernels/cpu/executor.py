"""Run a kernel over a range of items on all cores, reporting progress and allowing a cancel."""

import threading
from collections.abc import Callable
from ctypes import addressof, c_char
from typing import Any

import numpy as np

from agglo_kernels.events import COMPILING, Progress, Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import must_compile
from agglo_kernels.runtime.threads import in_background, in_parallel, thread_count

_WORTH_A_THREAD = 2e5  # nanoseconds, as are all costs
_WORTH_WATCHING = 2e7
_SLICE = 2e7

Work = Callable[[int, int], object]


def aligned(rows: int, columns: int, dtype: Any = np.float64, make: Any = np.zeros) -> Array:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = rows * columns * np.dtype(dtype).itemsize
    raw = make(size + 64, np.uint8)
    return np.ndarray((rows, columns), dtype, raw, -addressof(c_char.from_buffer(raw)) % 64)


def announce(kernel: Any) -> Steps[None]:
    if must_compile(kernel):
        yield Progress(COMPILING, 0, 1)


class Executor:
    """The threads of one job."""

    def __init__(self, alone: bool = False) -> None:
        """Work that already has a thread of the pool goes on `alone`, so it never waits for one."""
        self._alone = alone
        self.halt = np.zeros(1, np.uint8)
        """Set on a cancel, for kernels in which a single item can take long."""
        self.kept = threading.local()
        """Working space that each thread uses again, until the job ends."""

    def run(self, kernel: Any, work: Work, count: int, cost: float) -> Steps[None]:
        """Call work(first, last), which calls the kernel, on slices that cover all the items.

        The slices depend on the thread count, so results must not depend on the slices.
        """
        if not kernel.overloads:
            yield from announce(kernel)
            work(0, 0)  # compile in this thread, where Ctrl-C can stop it
        if cost < _WORTH_A_THREAD or self._alone:
            work(0, count)
            return
        slices = max(min(8 * thread_count(), cost / _WORTH_A_THREAD * 2), cost / _SLICE)
        grain = max(1, int(np.ceil(count / slices)))
        if cost < _WORTH_WATCHING:
            in_parallel(work, 0, count, grain)
        else:
            yield from in_background(work, count, grain, lambda: self.halt.fill(1))

    def map(self, kernel: Any, count: int, cost: float, *arguments: object) -> Steps[None]:
        """`run` for a kernel that takes these arguments and then the slice."""
        return self.run(kernel, lambda first, last: kernel(*arguments, first, last), count, cost)

    def call(self, kernel: Any, *arguments: object) -> Steps[Any]:
        """Call a quick kernel in this thread."""
        yield from announce(kernel)
        return kernel(*arguments)
