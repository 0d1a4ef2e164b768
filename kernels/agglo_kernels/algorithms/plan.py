"""The course of a job: merge equal rows, then run the loops that the strategy names."""

import math
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.boruvka import boruvka
from agglo_kernels.algorithms.candidates import Search
from agglo_kernels.algorithms.reciprocal import NeedsWholeRun, rounds
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import PLAIN, Clusters, Points, SparsePoints
from agglo_kernels.events import Found, Loop, Steps
from agglo_kernels.linkages import LINKAGE_TABLE
from agglo_kernels.metrics import PRECOMPUTED, needs_members
from agglo_kernels.prepare.sparse import first_equal_sparse_rows
from agglo_kernels.prepare.transform import Units, transform
from agglo_kernels.prepare.undefined import check_pairs
from agglo_kernels.prepare.validate import Problem
from agglo_kernels.runtime.arrays import Array, true_places
from agglo_kernels.runtime.chunks import map_rows

_PROBES = 64
_WITHOUT_LISTS = (
    Route.GENERIC_MATRIX,
    Route.GENERIC_STORED,
    Route.ROUNDS_ON_MATRIX,
    Route.DASK_MATRIX,
)


class Plan(NamedTuple):
    units: Units
    loop: Callable[[float], Loop]
    """Finds every merge that scores below a ceiling, with clusters named by rows of the input."""


def plan_dense(backend: Backend, problem: Problem) -> Steps[Plan]:
    method = LINKAGE_TABLE.index(problem.options.linkage)
    points, mass, units = yield from transform(problem, method)
    yield from check_pairs(backend, points, problem)
    return Plan(units, partial(_find_merges, backend, method, points, mass))


def _find_merges(
    backend: Backend, method: int, points: Points, mass: Array, ceiling: float
) -> Loop:
    xp, strategy = backend.xp, backend.strategy
    rows = everyone = xp.arange(points.total)
    if not points.properties.stored and len(rows) > strategy.few_rows:
        # Equal rows merge first in any case, and would fill each other's lists.
        if isinstance(points, SparsePoints):
            first = first_equal_sparse_rows(points)
        else:
            first = yield from backend.points.first_equal_rows(points)
        if len(copies := true_places(first != rows)):
            strategy.note(Route.EQUAL_ROWS)
            yield Found(first[copies], copies, xp.zeros(len(copies)), 0.0)
            rows, mass = true_places(first == rows), backend.points.sum_by(first, mass)
        del first
    few = strategy.takes_whole_matrix(points, len(rows), LINKAGE_TABLE[method])
    if not few and strategy.orders_rows(points, len(rows)):
        rows = yield from backend.search.nearby_order(points, rows)
    if reordered := rows is not everyone:
        points, mass = (yield from _taken(points, rows)), mass[rows]
    del everyone
    loop = (
        backend.generic.on_few_points(method, points, mass)
        if few
        else _on_lists(backend, method, points, mass, ceiling)
    )
    yield from renamed(loop, rows) if reordered else loop


def _taken(points: Points, rows: Array) -> Steps[Points]:
    if isinstance(points, SparsePoints):
        return points.take(rows)
    values = points.values[: len(rows)]  # the job's own array, so no second one is kept
    values[:] = yield from map_rows(lambda piece: piece, points.values, rows)
    return points._replace(values=values, total=len(rows))


def renamed(loop: Loop, names: Array) -> Loop:
    """The same merges, with names[slot] in place of each slot."""
    with closing(loop):
        for step in loop:
            yield (
                Found(names[step.a], names[step.b], *step[2:]) if isinstance(step, Found) else step
            )


def _on_lists(backend: Backend, method: int, points: Points, mass: Array, ceiling: float) -> Loop:
    strategy, linkage = backend.strategy, LINKAGE_TABLE[method]
    plain = points.layout == PLAIN and not points.properties.stored
    by_members, centre = needs_members(points.metric, linkage, plain), points.values
    if strategy.allows_kd_tree(points):
        centre = centre.copy() if by_members else centre
    elif by_members or not plain:
        centre = centre[:0]
    clusters = Clusters.of_points(backend.xp, method, points, mass, by_members, centre)
    search, live = Search(backend, clusters, ceiling), backend.xp.arange(points.total)
    if linkage.spanning_tree:
        yield from boruvka(search, live)
        return
    if ceiling < math.inf and linkage.reducible and (yield from _is_crowded(search, live)):
        raise NeedsWholeRun
    if strategy.loop(clusters, live, live if linkage.reducible else None) not in _WITHOUT_LISTS:
        yield from search.refill(live, live)
        if ceiling == math.inf and (in_blocks := strategy.block_route(clusters, live)):
            yield from backend.generic.run(in_blocks, clusters, search.lists, live)
            live = live[clusters.size[live] > 0]
    if linkage.reducible:
        route, live = yield from rounds(search, live)
    else:
        route = strategy.loop(clusters, live)  # a search has shown whether a k-d tree pays
        if route not in _WITHOUT_LISTS and 1 < len(live) < points.total:
            yield from search.refill(live, live)
    if len(live) < 2:
        return
    strategy.note(route)
    if route is Route.ROUNDS_ON_MATRIX:
        matrix = yield from backend.points.scores(clusters, live, live)
        stored = Points(matrix, len(live), PRECOMPUTED, 1.0)
        yield from renamed(_on_lists(backend, method, stored, clusters.mass[live], math.inf), live)
    else:
        yield from backend.generic.run(route, clusters, search.lists, live)


def _is_crowded(search: Search, live: Array) -> Steps[bool]:
    """Whether so much lies below the ceiling that the whole run is as quick."""
    probes = live[:: -(-len(live) // _PROBES)].copy()
    yield from search.refill(probes, live)
    return bool((search.lists.bound[probes, -1] < search.lists.ceiling).mean() > 0.5)
