"""Our own thread pool for `nogil` kernels: Numba's is not safe across threads and forks."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

from agglo_kernels.errors import InputError
from agglo_kernels.events import SEARCHING, Progress, Steps
from agglo_kernels.runtime.limits import cores_available

_TICK_SECONDS = 0.1


@cache
def thread_count() -> int:
    """AGGLO_THREADS, or the cores that this process and its container may use."""
    if setting := os.environ.get("AGGLO_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"AGGLO_THREADS must be a whole number from 1, not {setting!r:.40}")
        return int(setting)
    return cores_available()


@cache
def _pool() -> ThreadPoolExecutor:
    # Threads start on demand; the spare room keeps one caller's long job from blocking another's.
    return ThreadPoolExecutor(16 * thread_count(), thread_name_prefix="agglo")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


class _Slices:
    def __init__(self, work: Callable[[int, int], object], firsts: range) -> None:
        self._work, self._firsts, self._waiting = work, firsts, iter(firsts)
        self.reached = 0

    def drain(self) -> None:
        for first in self._waiting:
            self.reached = first
            self._work(first, min(first + self._firsts.step, self._firsts.stop))

    def start(self, less: int = 0) -> list[Future[None]]:
        count = min(thread_count(), len(self._firsts)) - less
        return [_pool().submit(self.drain) for _ in range(count)]

    def finish(self, helpers: list[Future[None]]) -> None:
        for _ in self._waiting:  # after an interrupt, leave the helpers nothing more to start
            pass
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def in_parallel(work: Callable[[int, int], object], start: int, stop: int, grain: int = 1) -> None:
    """Call work(first, last) on slices of `grain` items that cover start..stop, on all cores."""
    slices = _Slices(work, range(start, stop, grain))
    helpers = slices.start(less=1)
    try:
        slices.drain()
    finally:
        slices.finish(helpers)


def in_background(
    work: Callable[[int, int], object], count: int, grain: int, halt: Callable[[], None]
) -> Steps[None]:
    """Like `in_parallel`, but this thread only reports; `halt` cuts short the slices under way."""
    slices = _Slices(work, range(0, count, grain))
    helpers = slices.start()
    try:
        while wait(helpers, _TICK_SECONDS).not_done:
            yield Progress(SEARCHING, slices.reached, count)
    except BaseException:
        halt()
        raise
    finally:
        slices.finish(helpers)
