"""A job's events put together as its result: a tree, labels or a matrix."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from agglo.source import Source
from agglo.tree import Tree
from agglo_kernels.events import DistanceRows, Event, Finished, Labels, Merges, Started
from agglo_kernels.runtime.arrays import Array, Floats, Ints
from agglo_kernels.runtime.memory import require_memory

T_co = TypeVar("T_co", covariant=True)


class Collector(Protocol[T_co]):
    def add(self, event: Event) -> None: ...
    def result(self) -> T_co: ...


class AboutInput(Protocol):
    """What a tree knows of its input, beyond what the events tell."""

    @property
    def names(self) -> Sequence[str] | None: ...
    @property
    def columns(self) -> Sequence[str] | None: ...
    @property
    def weights(self) -> Array | None: ...
    @property
    def origin(self) -> Floats | Sequence[float] | None: ...
    @property
    def source(self) -> Source: ...


class TreeCollector:
    def __init__(self, given: AboutInput) -> None:
        self._given = given
        self._started: Started | None = None
        self._finished = Finished(())

    def add(self, event: Event) -> None:
        # A watch that is resumed has a start of its own.
        if isinstance(event, Started) and self._started is None:
            self._started, self._linkage = event, np.empty((event.rows - 1, 4))
        elif isinstance(event, Merges):
            self._linkage[event.first_step :][: len(event.linkage)] = event.linkage
        elif isinstance(event, Finished):
            self._finished = event

    def result(self) -> Tree:
        assert self._started is not None
        given, scaling = self._given, self._started.scaling
        if scaling is not None and given.origin is not None:
            scaling = replace(scaling, centre=scaling.centre + given.origin)
        tree = Tree(
            self._linkage,
            names=given.names,
            columns=given.columns,
            options=self._started.options,
            scaling=scaling,
            weights=given.weights,
            algorithm=self._finished.algorithm,
        )
        tree.source = given.source
        return tree


class LabelsCollector:
    def __init__(self) -> None:
        self._blocks: list[Ints] = []

    def add(self, event: Event) -> None:
        if isinstance(event, Labels):
            self._blocks.append(event.labels)

    def result(self) -> Ints:
        return np.concatenate(self._blocks)


class MatrixCollector:
    def add(self, event: Event) -> None:
        if isinstance(event, Started):
            rows = event.rows
            require_memory(8 * rows * rows, f"a matrix of {rows:,} x {rows:,} distances")
            self._matrix = np.empty((rows, rows))
        elif isinstance(event, DistanceRows):
            self._matrix[event.first_row :][: len(event.distances)] = event.distances

    def result(self) -> Floats:
        return self._matrix
