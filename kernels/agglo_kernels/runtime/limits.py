"""The cores and the memory that this process may use, within its cgroups and ulimit."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import proclimits

_CGROUP_FILES = (  # versions 2 and 1: the limit, the usage, the prefix of totals in memory.stat
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def cores_available() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, proclimits.get_cpu_limit() or math.inf))


def memory_available() -> int:
    """Bytes that this process can still take. The page cache counts as free."""
    import psutil

    machine, process = psutil.virtual_memory(), psutil.Process()
    room = [machine.available, *_room_in_cgroups()]
    if wired := getattr(machine, "wired", 0):
        # macOS counts file pages in use as active, and makes room by compressing all but the wired.
        room[0] = machine.total - wired - process.memory_info().rss
    if psutil.LINUX:
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - taken)
    return max(0, int(min(room)))


def _room_in_cgroups() -> Iterator[int]:
    """proclimits finds the groups. Its own figure is not used, as it counts active file pages."""
    source = proclimits.describe().memory_source
    for group in map(Path, source.levels if source else ()):
        for limit, usage, total in _CGROUP_FILES:
            with suppress(OSError, ValueError):  # the other version, or no limit
                room = int((group / limit).read_text()) - int((group / usage).read_text())
                stat = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                cached = (stat.get(f"{total}{kind}_file", 0) for kind in ("active", "inactive"))
                yield room + sum(map(int, cached))
