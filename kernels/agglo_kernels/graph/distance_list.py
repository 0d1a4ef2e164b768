"""The form of input that is a list of distances, in which any pair may be absent."""

import math
from dataclasses import replace

import numpy as np

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.plan import Plan, plan_dense
from agglo_kernels.algorithms.state import condensed_start
from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.graph.edges import check_ends, graph_parts
from agglo_kernels.graph.listed_distances import DistanceList, checked_list
from agglo_kernels.options import Options
from agglo_kernels.prepare import validate
from agglo_kernels.prepare.intake import DENSE, Outline, Part, Structured, count_rows
from agglo_kernels.prepare.transform import Units
from agglo_kernels.prepare.validate import Problem
from agglo_kernels.prepare.weights import checked_weights
from agglo_kernels.runtime import memory

DISTANCE_LIST = "distance-list"
DISTANCE_LIST_BY_SIZE = "distance-list-by-size"
"""The same, with scikit-learn's average: the parts of a union count by size, not by edges."""
_BYTES_AN_EDGE, _BYTES_AN_EDGE_SORTED, _BYTES_A_ROW = 130, 70, 350


def memory_needed(outline: Outline, options: Options) -> int:
    values, edges = graph_parts(outline)
    if options.metric != "precomputed":
        raise InputError(f"a list of distances needs the precomputed metric, not {options.metric}")
    if len(outline.shape) != 2 or outline.shape[0] != outline.shape[1] or not outline.shape[0]:
        raise InputError(f"sparse distances must be square and have rows, not {outline.shape}")
    if values.shape != (edges,):
        raise InputError(f"{edges} edges need as many values, not the shape {values.shape}")
    rows = count_rows(outline.shape, precomputed=True)
    only_sorted = options.linkage.spanning_tree and not isinstance(options.absent, float)
    an_edge = _BYTES_AN_EDGE_SORTED if only_sorted else _BYTES_AN_EDGE
    needed, pairs = an_edge * edges + _BYTES_A_ROW * rows, math.comb(rows, 2)
    if edges >= pairs or _fills_matrix(options):
        condensed = Outline(DENSE, (pairs,), (Part("", (pairs,), "<f8"),))
        needed += 8 * pairs + memory.memory_needed(condensed, _for_matrix(options))
    return needed


def check(data: Structured, options: Options, weights: object, ask: bool) -> Steps[Problem]:
    """Its values are a DistanceList or, where every pair has a distance, a dense Problem."""
    rows, pairs = data.shape[0], math.comb(data.shape[0], 2)
    check_ends(data.arrays["edges"], rows)
    edges, distances = yield from checked_list(
        data.arrays["edges"], data.arrays["values"], options.similarity
    )
    if len(edges) < pairs:
        _check_absent(options, f"only {len(edges):,} of the {pairs:,} pairs have a distance")
        if not _fills_matrix(options):
            mass = None if weights is None else checked_weights(weights, rows)
            listed = DistanceList(edges, distances, data.form == DISTANCE_LIST_BY_SIZE)
            return Problem(listed, rows, float(distances.max(initial=0)), mass, options, None)
        condensed = np.full(pairs, options.absent)
        condensed[condensed_start(rows, edges[:, 0].astype(np.int64)) + edges[:, 1]] = distances
        distances = condensed
    matrix = yield from validate.check(distances, _for_matrix(options), weights)
    return matrix._replace(values=matrix, options=options)


def plan(backend: Backend, problem: Problem) -> Steps[Plan]:
    if isinstance(problem.values, Problem):
        return (yield from plan_dense(backend, problem.values))
    from agglo_kernels.graph.on_edges import merge_along_list

    return Plan(Units(False, 0, 1), lambda _: merge_along_list(backend.strategy, problem))


def _fills_matrix(options: Options) -> bool:
    """A geometric linkage gives each absent pair of clusters a distance of its own."""
    absent = options.absent
    return options.linkage.geometric and isinstance(absent, float) and absent < math.inf


def _for_matrix(options: Options) -> Options:
    return replace(options, absent=None, similarity=False)


def _check_absent(options: Options, lack: str) -> None:
    if options.linkage.geometric and not _fills_matrix(options):
        raise InputError(
            f"{lack}, and {options.method} linkage needs them all: set absent to the finite "
            "distance of the other pairs, or use single, complete, average or weighted linkage"
        )
    if options.absent is None and not options.linkage.ordinal:
        raise InputError(
            f"{lack}, so {options.method} linkage needs the option absent: the distance of "
            'the other pairs, or "skip" to leave them out of the mean'
        )
