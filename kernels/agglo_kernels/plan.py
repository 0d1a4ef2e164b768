"""Choose the merge loop for a job. The choice depends on the input and options alone."""

import math
from contextlib import closing

from agglo_kernels.arrays import Array
from agglo_kernels.backend import Backend
from agglo_kernels.boruvka import boruvka
from agglo_kernels.chunks import map_rows
from agglo_kernels.events import Found, Loop, Steps
from agglo_kernels.geometry import Geometry
from agglo_kernels.rounds import NeedsWholeRun, rounds
from agglo_kernels.search import Search
from agglo_kernels.state import CENTROID, SINGLE, STORED, Clusters

_PROBES = 64


def find_merges(backend: Backend, geometry: Geometry, ceiling: float) -> Loop:
    """Every merge that scores below the ceiling, with clusters named by rows of the input."""
    origin = backend.xp.arange(geometry.points.total)
    if geometry.points.metric < STORED and len(origin) > backend.few_rows:
        # Equal rows merge first in any case, and would fill each other's lists.
        first = yield from backend.first_equal_rows(geometry.points.values)
        if len(copies := backend.xp.flatnonzero(first != origin)):
            yield Found(first[copies], copies, backend.xp.zeros(len(copies)), 0.0)
            origin = backend.xp.flatnonzero(first == origin)
            mass = backend.sum_by(first, geometry.mass)
            geometry = yield from _take(geometry._replace(mass=mass), origin)
        del first
    if len(origin) <= backend.few_rows:
        loop = backend.cluster_few(geometry)
    else:
        order = yield from backend.arrange(geometry.points)
        if order is not None:
            origin, geometry = origin[order], (yield from _take(geometry, order))
        del order
        loop = _run(backend, geometry, ceiling)
    with closing(loop):
        for step in loop:
            if isinstance(step, Found):
                step = Found(origin[step.a], origin[step.b], step.score, step.floor)
            yield step


def _take(geometry: Geometry, rows: Array) -> Steps[Geometry]:
    values = yield from map_rows(lambda piece: piece, geometry.points.values, rows)
    points = geometry.points._replace(values=values, total=len(rows))
    return geometry._replace(points=points, mass=geometry.mass[rows])


def _run(backend: Backend, geometry: Geometry, ceiling: float) -> Loop:
    rule, points, mass, _ = geometry
    centre = points.values
    if geometry.by_members and backend.needs_centres(points):
        centre = centre.copy()
    elif geometry.by_members or points.metric >= STORED:
        centre = centre[:0]
    clusters = Clusters.of_points(backend.xp, rule, points, mass, geometry.by_members, centre)
    search, live = Search(backend, clusters, ceiling), backend.xp.arange(points.total)
    if rule == SINGLE:
        yield from boruvka(search, live)
    elif rule < CENTROID:
        if ceiling < math.inf and (yield from _is_crowded(search, live)):
            raise NeedsWholeRun
        yield from rounds(search)
    else:
        if not backend.prefers_matrix(clusters, live, live):
            yield from search.refill(live, live)
        yield from backend.greedy(clusters, search.lists, live)


def _is_crowded(search: Search, live: Array) -> Steps[bool]:
    """Whether so much lies below the ceiling that the whole run is as quick."""
    probes = live[:: -(-len(live) // _PROBES)].copy()
    yield from search.refill(probes, live)
    return bool((search.lists.bound[probes, -1] < search.lists.ceiling).mean() > 0.5)
