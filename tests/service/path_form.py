"""A form of input for the tests: the rows in a line, as their order and the gaps between them."""

import numpy as np

from agglo_kernels.algorithms.plan import Plan
from agglo_kernels.errors import InputError
from agglo_kernels.events import Found
from agglo_kernels.forms import Form
from agglo_kernels.prepare.transform import Units
from agglo_kernels.prepare.validate import Problem


def memory_needed(outline, options):
    if [part.name for part in outline.parts] != ["order", "gaps"]:
        raise InputError("a path has an order and gaps")
    return 100 * outline.shape[0]


def check(data, options, weights, ask):
    yield from ()
    return Problem(data.arrays, data.shape[0], 1.0, weights, options, None)


def plan(backend, problem):
    def loop(ceiling):
        backend.strategy.note("path")
        order = problem.values["order"].astype(np.int64)
        yield Found(order[:-1], order[1:], problem.values["gaps"] * problem.weights[0], 0.0)

    yield from ()
    return Plan(Units(False, 0, 1), loop)


PATH = Form(memory_needed, check, plan)
