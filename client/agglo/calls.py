"""The four calls, written once over a source of events: this process, or a server."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, Unpack

import numpy as np

from agglo.job_input import InputOptions, JobInput, job_input
from agglo.tree import Tree
from agglo_kernels.errors import InputError
from agglo_kernels.events import DistanceRows, Events, Finished, Labels, Merges, Progress, Started
from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Array, Floats, Ints
from agglo_kernels.runtime.memory import require_memory
from agglo_kernels.task import Task


class Merge(NamedTuple):
    """One final row of the linkage. Ids below n are rows; this merge makes id n + step."""

    step: int
    left: int
    right: int
    height: float
    size: int


OnProgress: TypeAlias = Callable[[Progress], None] | None
OnMerge: TypeAlias = Callable[[Merge], None] | None


class Calls(ABC):
    """What `agglo` and `agglo.Client` have in common."""

    @abstractmethod
    def _events(self, given: JobInput, scheduler: object) -> Events:
        """Run the task. Closing the generator cancels it."""

    def cluster(
        self,
        data: Any,
        method: str | None = None,
        metric: str | None = None,
        scale: str | None = None,
        weights: Array | None = None,
        device: str = "auto",
        *,
        p: float | None = None,
        progress: OnProgress = None,
        on_merge: OnMerge = None,
        scheduler: object = None,
        **kind: Unpack[InputOptions],
    ) -> Tree:
        """Cluster the rows of `data` and return the whole tree.

        `method` defaults to ward for Euclidean observations and to average otherwise, and
        `metric` to euclidean; `p` is minkowski's power. `scale` is "standard", "minmax" or
        "unit". A row with weight w counts as w equal rows. `progress` and `on_merge` are called
        as the work goes on. `scheduler` is a Dask address or client, for embedded calls only.
        """
        task = Task("merges", Options(method, metric, p, scale, device))
        given = job_input(task, data, weights, **kind)
        events = reporting(self._events(given, scheduler), progress)
        return tree_from(events, given.names, given.columns, given.weights, on_merge, given.origin)

    def stream(
        self,
        data: Any,
        method: str | None = None,
        metric: str | None = None,
        scale: str | None = None,
        weights: Array | None = None,
        device: str = "auto",
        *,
        p: float | None = None,
        progress: OnProgress = None,
        scheduler: object = None,
        **kind: Unpack[InputOptions],
    ) -> Generator[Merge, None, None]:
        """Yield the merges of `cluster` in order, each once it is final. Leaving cancels."""
        task = Task("merges", Options(method, metric, p, scale, device))
        given = job_input(task, data, weights, **kind)
        events = self._events(given, scheduler)
        return merges_from(reporting(events, progress))

    def labels(
        self,
        data: Any,
        method: str | None = None,
        metric: str | None = None,
        scale: str | None = None,
        weights: Array | None = None,
        device: str = "auto",
        *,
        k: int | None = None,
        height: float | None = None,
        p: float | None = None,
        progress: OnProgress = None,
        scheduler: object = None,
        **kind: Unpack[InputOptions],
    ) -> Ints:
        """What `cluster(...).cut(k=, height=)` gives, doing only the work that the cut needs."""
        task = Task("labels", Options(method, metric, p, scale, device), k, height)
        given = job_input(task, data, weights, **kind)
        events = self._events(given, scheduler)
        return labels_from(reporting(events, progress))

    def distances(
        self,
        data: Any,
        metric: str | None = None,
        scale: str | None = None,
        device: str = "auto",
        *,
        p: float | None = None,
        progress: OnProgress = None,
        **kind: Unpack[InputOptions],
    ) -> Floats:
        """The square matrix of distances between the rows of `data`."""
        task = Task("distances", Options(None, metric, p, scale, device))
        events = self._events(job_input(task, data, **kind), None)
        with closing(reporting(events, progress)) as events:
            rows = _start_of(events).rows
            require_memory(8 * rows * rows, f"a matrix of {rows:,} x {rows:,} distances")
            matrix = np.empty((rows, rows))
            for event in events:
                if isinstance(event, DistanceRows):
                    matrix[event.first_row :][: len(event.distances)] = event.distances
        return matrix


def reporting(events: Events, progress: OnProgress) -> Events:
    """The same events, with those of progress given to the callback instead."""
    _check_callback("progress", progress)
    with closing(events):
        for event in events:
            if not isinstance(event, Progress):
                yield event
            elif progress is not None:
                progress(event)


def _check_callback(name: str, callback: object) -> None:
    if not (callback is None or callable(callback)):
        raise InputError(f"{name} must be a function, such as print, not {callback!r:.80}")


def tree_from(
    events: Events,
    names: Sequence[str] | None,
    columns: Sequence[str] | None,
    weights: Array | None,
    on_merge: OnMerge,
    origin: Floats | Sequence[float] | None = None,
) -> Tree:
    _check_callback("on_merge", on_merge)
    with closing(events):
        started = _start_of(events)
        linkage, finished = np.empty((started.rows - 1, 4)), Finished(())
        for event in events:
            if isinstance(event, Finished):
                finished = event
            elif isinstance(event, Merges):
                linkage[event.first_step :][: len(event.linkage)] = event.linkage
                if on_merge is not None:
                    for merge in _one_by_one(event):
                        on_merge(merge)
    scaling = started.scaling
    if scaling is not None and origin is not None:
        scaling = replace(scaling, centre=scaling.centre + origin)
    return Tree(
        linkage,
        names=names,
        columns=columns,
        options=started.options,
        scaling=scaling,
        weights=weights,
        algorithm=finished.algorithm,
    )


def merges_from(events: Events) -> Generator[Merge, None, None]:
    with closing(events):
        for event in events:
            if isinstance(event, Merges):
                yield from _one_by_one(event)


def labels_from(events: Events) -> Ints:
    with closing(events):
        return np.concatenate([event.labels for event in events if isinstance(event, Labels)])


def _start_of(events: Events) -> Started:
    return next(event for event in events if isinstance(event, Started))


def _one_by_one(batch: Merges) -> Iterator[Merge]:
    # A slice at a time: a whole batch as Python numbers could take hundreds of megabytes.
    for first in range(0, len(batch.linkage), 4096):
        rows = batch.linkage[first : first + 4096].tolist()
        for step, (left, right, height, size) in enumerate(rows, batch.first_step + first):
            yield Merge(step, int(left), int(right), height, int(size))


class _Embedded(Calls):
    def _events(self, given: JobInput, scheduler: object) -> Events:
        from agglo_kernels import engine

        return engine.run(given.task, given.values, given.weights, scheduler)


_embedded = _Embedded()
cluster = _embedded.cluster
stream = _embedded.stream
labels = _embedded.labels
distances = _embedded.distances
