"""Run a task: choose a device, check the input, and turn what the merge loop finds into events."""

import logging
import math
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.reciprocal import NeedsWholeRun
from agglo_kernels.algorithms.run import progress_only, run_loop
from agglo_kernels.analysis.cuts import check_cut, check_pieces, labels_of_groups
from agglo_kernels.devices import on_device, open_backend, placed
from agglo_kernels.errors import InputError
from agglo_kernels.events import DistanceRows, Events, Finished, Labels, Merges, Started, Steps
from agglo_kernels.forms import Form, form_named
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import DENSE, Structured, as_numbers
from agglo_kernels.prepare.transform import transform
from agglo_kernels.prepare.undefined import check_pairs
from agglo_kernels.prepare.validate import Problem
from agglo_kernels.runtime.arrays import Array, Floats, to_host
from agglo_kernels.task import Task

_BLOCK_VALUES = 1 << 22


def run(task: Task, data: Array, weights: Array = None, scheduler: object = None) -> Events:
    """Started, the result in order, then Finished; Progress at any point. Closing it cancels.

    `data` is anything np.asarray takes, a CuPy array, a DLPack tensor or a Structured input. 1-D
    data is points on a line, or condensed distances. `scheduler` is a Dask address or client.
    Errors in the input come before Started, except for a pair that has no distance.
    """
    data = data if isinstance(data, Structured) else as_numbers(data)
    form = form_named(name := data.form if isinstance(data, Structured) else DENSE)
    if task.output == "distances" and not form.has_points:
        raise InputError(f"{name} input has no matrix of distances")
    if scheduler is not None and not form.on_gpu:
        logging.getLogger("agglo").warning(f"{name} input runs on the coordinator alone")
        scheduler = None
    given = replace(task.options, method="single") if task.output == "distances" else task.options
    options = given.resolved()
    backend = yield from open_backend(data, options, form)
    if scheduler is not None:
        from agglo_kernels.distributed.backend import connect

        backend = connect(scheduler, data.shape, options, backend)
    options = replace(options, device=backend.name)

    def checked() -> Steps[Problem]:
        return form.check(placed(data, backend), options, weights, given.metric is None)

    yield from on_device(backend.name, _results(task, backend, form, checked))


def linkage(data: Array, options: Options) -> Floats:
    """The whole linkage matrix, with no events."""
    events = run(Task("merges", options), data)
    return np.concatenate([np.empty((0, 4)), *(e.linkage for e in events if isinstance(e, Merges))])


def _results(
    task: Task, backend: Backend, form: Form, checked: Callable[[], Steps[Problem]]
) -> Events:
    merge = partial(run_loop, backend, planner=form.plan, in_order=form.in_order)
    with closing(backend.search):
        problem = yield from checked()
        if task.output == "labels":
            check_cut(problem.rows, task.k, task.height)
        yield Started(problem.rows, problem.options, problem.scaling)
        if task.output == "distances":
            yield from _distances(backend, problem)
        elif task.output == "merges":
            whole = yield from merge(problem, steps=problem.rows - 1)
            yield from whole.join_pieces()
        else:
            height = float(math.inf if task.height is None else task.height)
            cut = partial(merge, steps=problem.rows - int(task.k or 1), height=height)
            dendrogram = None
            with suppress(NeedsWholeRun):
                dendrogram = yield from progress_only(cut(problem, skip_above=True))
            if dendrogram is None:
                backend.search.close()
                if problem.is_copy:  # the first run has changed it
                    del problem  # frees it before the next copy is made
                    problem = yield from checked()
                dendrogram = yield from progress_only(cut(problem))
            if task.k is not None:
                check_pieces(problem.rows - dendrogram.released, task.k)
            yield Labels(labels_of_groups(dendrogram.groups()))
    yield Finished(tuple(map(str, backend.strategy.ran)))


def _distances(backend: Backend, problem: Problem) -> Events:
    """The square matrix, some megabytes at a time."""
    points, _, units = yield from transform(problem)
    yield from check_pairs(backend, points, problem)
    everyone, step = backend.xp.arange(problem.rows), max(1, _BLOCK_VALUES // problem.rows)
    for first in range(0, problem.rows, step):
        rows = everyone[first : first + step]
        scores = yield from backend.points.distances(points, rows, everyone)
        scores[rows - first, rows] = 0  # also for a row whose distances are undefined
        yield DistanceRows(first, units.heights(to_host(scores)))
