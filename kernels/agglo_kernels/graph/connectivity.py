"""The form of input that is a dense table, with edges that say which clusters may merge."""

import math
from typing import NamedTuple

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.plan import Plan
from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.graph.edges import check_ends, graph_parts
from agglo_kernels.linkages import LINKAGE_TABLE
from agglo_kernels.options import Options
from agglo_kernels.prepare import validate
from agglo_kernels.prepare.intake import Outline, Structured, count_rows
from agglo_kernels.prepare.transform import transform
from agglo_kernels.prepare.undefined import check_pairs
from agglo_kernels.prepare.validate import Problem
from agglo_kernels.runtime.arrays import Array

CONNECTIVITY = "connectivity"
_BYTES_AN_EDGE, _BYTES_A_ROW = 100, 800  # most of the latter is for lists of members


class _Connected(NamedTuple):
    table: Problem
    edges: Array


def memory_needed(outline: Outline, options: Options) -> int:
    values, edges = graph_parts(outline)
    if values.shape != outline.shape:
        raise InputError(f"the values have shape {values.shape}, not {outline.shape}")
    stored = options.metric_properties.stored
    rows = count_rows(outline.shape, stored)
    copies = (values.dtype != "<f8") + 3 * (not stored)  # float64; points, centres and residues
    return 8 * copies * math.prod(values.shape) + _BYTES_A_ROW * rows + _BYTES_AN_EDGE * edges


def check(data: Structured, options: Options, weights: object, ask: bool) -> Steps[Problem]:
    table = yield from validate.check(data.arrays["values"], options, weights, ask)
    check_ends(data.arrays["edges"], table.rows)
    return table._replace(values=_Connected(table, data.arrays["edges"]))


def plan(backend: Backend, problem: Problem) -> Steps[Plan]:
    from agglo_kernels.graph.on_clusters import merge_neighbours

    table, edges = problem.values
    method = LINKAGE_TABLE.index(problem.options.linkage)
    points, mass, units = yield from transform(table, method)
    yield from check_pairs(backend, points, table)
    return Plan(units, lambda _: merge_neighbours(backend.strategy, method, points, mass, edges))
