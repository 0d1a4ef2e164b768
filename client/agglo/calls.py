"""The four calls, written once over a source of events: this process, or a server."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing
from typing import Any, TypeVar, Unpack

from agglo.callbacks import Callbacks, OnMerge, OnProgress, merges_in
from agglo.callbacks import Merge as Merge
from agglo.collectors import Collector, LabelsCollector, MatrixCollector, TreeCollector
from agglo.job_input import InputOptions, JobInput, job_input
from agglo.tree import Tree
from agglo_kernels.events import Events
from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Array, Floats, Ints
from agglo_kernels.task import Task

T = TypeVar("T")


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
        events = self._events(given, scheduler)
        return _collect(events, TreeCollector(given), Callbacks(progress, on_merge))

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
        return merges_from(self._events(given, scheduler), Callbacks(progress))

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
        return _collect(self._events(given, scheduler), LabelsCollector(), Callbacks(progress))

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
        return _collect(events, MatrixCollector(), Callbacks(progress))


def _collect(events: Events, collector: Collector[T], callbacks: Callbacks) -> T:
    with closing(events):
        for event in events:
            collector.add(event)
            for callback, news in callbacks.due(event):
                callback(news)
    return collector.result()


def merges_from(events: Events, callbacks: Callbacks) -> Generator[Merge, None, None]:
    with closing(events):
        for event in events:
            for callback, news in callbacks.due(event):
                callback(news)
            yield from merges_in(event)


class _Embedded(Calls):
    def _events(self, given: JobInput, scheduler: object) -> Events:
        from agglo_kernels import engine

        return engine.run(given.task, given.values, given.weights, scheduler)


_embedded = _Embedded()
cluster = _embedded.cluster
stream = _embedded.stream
labels = _embedded.labels
distances = _embedded.distances
