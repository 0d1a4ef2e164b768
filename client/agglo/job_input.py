"""From the arguments of a call to a task and the input that it computes on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict, Unpack

from agglo.compact import compact
from agglo.containers import is_table
from agglo.graphs import graph_input
from agglo.inputs import mixed_observations, observations
from agglo.mixed import listed
from agglo.source import Source
from agglo.whole_numbers import moved_towards_zero
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array, Floats
from agglo_kernels.task import Task


class InputOptions(TypedDict, total=False):
    """Keywords of every call that takes data. They say what kind of data it is."""

    missing: str | None
    categorical: Sequence[str | int] | None
    connectivity: Any
    absent: float | str | None
    similarity: bool


class JobInput(NamedTuple):
    """What a job computes on, and what its tree needs to know besides."""

    task: Task
    values: Array
    weights: Array | None
    names: Sequence[str] | None
    columns: Sequence[str] | None
    origin: Floats | None
    """What was taken from each column, if any held whole numbers above 2^53."""
    source: Source


def job_input(
    task: Task, data: Any, weights: Array | None = None, **kind: Unpack[InputOptions]
) -> JobInput:
    options = task.options
    if kind:
        if unknown := kind.keys() - InputOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        missing, absent, similarity = (
            kind.get("missing"),
            kind.get("absent"),
            kind.get("similarity", False),
        )
        options = replace(options, missing=missing, absent=absent, similarity=similarity)
        task = replace(task, options=options)
    if is_table(data):
        if data.lookalike and options.metric is None:
            raise InputError(data.lookalike)
        weights = data.weights if weights is None else weights
    categorical, origin = listed(kind.get("categorical")), None
    if options.metric == "gower":
        given = mixed_observations(data, categorical)
        task = replace(task, options=replace(options, categorical=tuple(given.categories or ())))
    elif (given := observations(data)).categories or categorical:
        raise InputError('columns of categories need metric="gower"')
    values = given.values
    if given.remainders is not None:
        values, origin = moved_towards_zero(values, given.remainders, options)
    values = compact(
        graph_input(values, given.names, task.options, kind.get("connectivity")), options
    )
    return JobInput(task, values, weights, given.names, given.columns, origin, Source.of(data))
