"""What a caller hears while a job runs: its progress, and each merge."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from agglo_kernels.errors import InputError
from agglo_kernels.events import Event, Merges, Progress


class Merge(NamedTuple):
    """One final row of the linkage. Ids below n are rows; this merge makes id n + step."""

    step: int
    left: int
    right: int
    height: float
    size: int


OnProgress: TypeAlias = Callable[[Progress], object] | None
OnMerge: TypeAlias = Callable[[Merge], object] | None


class Callbacks:
    def __init__(self, progress: OnProgress = None, on_merge: OnMerge = None) -> None:
        for name, callback in (("progress", progress), ("on_merge", on_merge)):
            if not (callback is None or callable(callback)):
                raise InputError(f"{name} must be a function, such as print, not {callback!r:.80}")
        self._progress, self._on_merge = progress, on_merge

    def due(self, event: Event) -> Iterator[tuple[Callable[[Any], object], Progress | Merge]]:
        """The calls to make for this event: each function with its argument."""
        if self._progress is not None and isinstance(event, Progress):
            yield self._progress, event
        if self._on_merge is not None:
            for merge in merges_in(event):
                yield self._on_merge, merge


def merges_in(event: Event) -> Iterator[Merge]:
    if isinstance(event, Merges):
        # A slice at a time: a whole batch as Python numbers could take hundreds of megabytes.
        for first in range(0, len(event.linkage), 4096):
            rows = event.linkage[first : first + 4096].tolist()
            for step, (left, right, height, size) in enumerate(rows, event.first_step + first):
                yield Merge(step, int(left), int(right), height, int(size))
