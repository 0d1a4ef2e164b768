"""Our own thread pool for `nogil` kernels: Numba's is not safe across threads and forks."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def thread_count() -> int:
    """AGGLO_THREADS, or the cores that this process and its container may use."""
    if setting := os.environ.get("AGGLO_THREADS"):
        return max(1, int(setting))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):  # no cgroup, or no quota
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores or 1, math.ceil(quota / period))
    return cores or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="agglo")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_parallel(work: Callable[[int, int], object], start: int, stop: int, grain: int = 1) -> None:
    """Call work(first, last) on slices of `grain` items that cover start..stop, on all cores."""
    firsts = range(start, stop, grain)
    waiting = iter(firsts)

    def drain() -> None:
        for first in waiting:
            work(first, min(first + grain, stop))

    helpers = [_pool().submit(drain) for _ in range(min(thread_count(), len(firsts)) - 1)]
    try:
        drain()
    finally:
        for _ in waiting:  # after an interrupt, leave the helpers nothing more to start
            pass
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
