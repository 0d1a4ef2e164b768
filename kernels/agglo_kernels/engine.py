"""Run a job: check the input, choose a device, and turn what the merge loop finds into events.

`data` is anything np.asarray takes, a CuPy array or a DLPack tensor. 1-D data is points on a
line, or condensed distances under "precomputed". `scheduler` is a Dask address or client. Errors
in the input come before Started, as may Progress. Closing a generator cancels its job.
"""

import math
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from agglo_kernels import cuts
from agglo_kernels.arrays import Array, Floats, to_host
from agglo_kernels.backend import Backend
from agglo_kernels.devices import backend_on, confined, open_backend, placed
from agglo_kernels.events import (
    DistanceRows,
    Event,
    Labels,
    Merges,
    Started,
    result_of,
)
from agglo_kernels.geometry import recast
from agglo_kernels.intake import as_numbers
from agglo_kernels.options import Options
from agglo_kernels.problem import Problem, check
from agglo_kernels.rounds import NeedsWholeRun
from agglo_kernels.run import progress_only, run

Events = Generator[Event, None, None]

_BLOCK_VALUES = 1 << 19


def cluster(
    data: Array, options: Options, weights: Array = None, scheduler: object = None
) -> Events:
    """Started, then Progress and Merges until all the merges are out."""
    return _job(_cluster, data, options, weights, scheduler)


def labels(
    data: Array,
    options: Options,
    weights: Array = None,
    scheduler: object = None,
    *,
    k: int | None = None,
    height: float | None = None,
) -> Events:
    """Started, Progress, then the Labels that cutting the whole tree at k or height would give."""
    return _job(partial(_labels, k=k, height=height), data, options, weights, scheduler)


def distances(data: Array, options: Options) -> Events:
    """Started, then the square matrix as DistanceRows of a few megabytes each."""
    return _job(_distances, data, replace(options, method="single"), None, None)


def linkage(data: Array, options: Options) -> Floats:
    """The whole linkage matrix, with no events."""
    batches = [event.linkage for event in cluster(data, options) if isinstance(event, Merges)]
    return np.concatenate([np.empty((0, 4)), *batches])


def cross_distances(a: Floats, b: Floats, options: Options) -> Floats:
    """Exact distances from each row of a to each row of b, by the options' metric and p."""
    options = Options(None, options.metric, options.p, None, "cpu").resolved()
    problem = result_of(check(np.concatenate([a, b]), options))
    _, both, _, units = result_of(recast(problem, "average"))
    others = both._replace(values=both.values[len(a) :], total=len(b))
    return units.heights(result_of(backend_on("cpu").distances(both, np.arange(len(a)), others)))


def _job(
    work: Callable[[Backend, Problem], Events],
    data: Array,
    given: Options,
    weights: Array,
    scheduler: object,
) -> Events:
    options, array = given.resolved(), as_numbers(data)
    backend = open_backend(array, options, scheduler)

    def on_device() -> Events:
        with closing(backend):
            values, settled = placed(array, backend), replace(options, device=backend.name)
            problem = yield from check(values, settled, weights, ask=given.metric is None)
            yield from work(backend, problem)

    yield from confined(backend.name, on_device())


def _started(problem: Problem) -> Started:
    return Started(problem.rows, problem.options, problem.scaling)


def _cluster(backend: Backend, problem: Problem) -> Events:
    yield _started(problem)
    yield from run(backend, problem, problem.rows - 1)


def _labels(backend: Backend, problem: Problem, k: int | None, height: float | None) -> Events:
    cuts.check_cut(problem.rows, k, height)
    yield _started(problem)
    steps, limit = problem.rows - int(k or 1), math.inf if height is None else float(height)
    ledger = None
    with suppress(NeedsWholeRun):
        ledger = yield from progress_only(run(backend, problem, steps, limit, skip_above=True))
    if ledger is None:
        backend.close()
        ledger = yield from progress_only(run(backend, problem, steps, limit))
    yield Labels(cuts.labels_of_groups(ledger.groups()))


def _distances(backend: Backend, problem: Problem) -> Events:
    yield _started(problem)
    _, points, _, units = yield from recast(problem, "average")
    step = max(1, _BLOCK_VALUES // problem.rows)
    for first in range(0, problem.rows, step):
        rows = backend.xp.arange(first, min(first + step, problem.rows))
        scores = yield from backend.distances(points, rows, points)
        yield DistanceRows(first, units.heights(to_host(scores)))
