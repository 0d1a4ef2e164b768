"""Exact scores between many clusters, a slab at a time."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cupy
import numpy as np

from agglo_kernels.algorithms.state import Clusters, Points, Query
from agglo_kernels.cuda.launch import SLICE, WARP, WorkMeter, launch
from agglo_kernels.cuda.source import THREADS, TILE
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array, Ints, to_host

LEAST_SLAB, SLAB_PAIRS = 1 << 20, 1 << 25
"""The free memory decides between the two, except where a slab's ends change how sums round."""
_BANDS = 16


def point_cost(points: Points) -> int:
    return 16 + (0 if points.properties.stored else points.work)


def distances(
    meter: WorkMeter, points: Points, rows: Array, columns: Array, flipped: Array = None
) -> Steps[Array]:
    """If there is a `flipped`, it gets the transpose."""
    out = cupy.empty((len(rows), len(columns)))
    step = max(TILE, SLICE // point_cost(points) // len(columns) // TILE * TILE)
    for top in range(0, len(rows), step):
        band = out[top : top + step]
        blocks = -(-len(band) // TILE) * -(-len(columns) // TILE)
        copy = 0 if flipped is None else flipped.ravel()[top:], len(rows)
        launch("fill_distances", blocks * THREADS, points, rows[top:], columns, copy, band)
        yield from meter.spend(band.size * point_cost(points))
    return out


def has_everyone(query: Query) -> bool:
    """Whether every point is both a query and a target, so that each pair need be met only once."""
    return len(query.queries) == len(query.targets) == query.clusters.points.total


def exact_search(meter: WorkMeter, query: Query) -> Steps[None]:
    (clusters, _, queries, targets, _), select = query, selection(query, exact=True)
    if not has_everyone(query):
        yield from _sweep(meter, clusters, queries, targets, select)
        return
    points, everyone = clusters.points, range(len(queries))
    for rows, columns in slabs(points, _slab_that_fits() // 2, everyone, everyone, upper=True):
        meter.done, meter.total = rows.start, len(queries)
        flipped = cupy.empty((len(everyone[columns]), len(everyone[rows])))
        bases = yield from distances(meter, points, queries[rows], queries[columns], flipped)
        select(rows, columns, bases)
        beyond = slice(max(columns.start, rows.stop), columns.stop)  # of the band's own square
        select(beyond, rows, flipped[beyond.start - columns.start :])
        del bases, flipped  # the next slab takes their memory


def selection(query: Query, exact: bool) -> Callable[[slice, slice, Array], None]:
    """Empty the queries' lists, and give a function that offers them a slab."""
    clusters, lists, queries, targets, groups = query

    def select(rows: slice, columns: slice, bases: Array) -> None:
        slots = queries[rows], targets[columns]
        launch("select_nearest", WARP * len(bases), clusters, lists, *slots, groups, bases, exact)

    launch("clear_lists", WARP * len(queries), lists, queries, len(queries))
    return select


def fill_scores(
    meter: WorkMeter,
    clusters: Clusters,
    slots: tuple[Array, Array],
    places: tuple[Array, Array],
    out: Array,
) -> Steps[None]:
    """out[places[0][i], places[1][j]] = score(slots[0][i], slots[1][j])

    If both sides are the same array, so must the places be, and each pair is computed once.
    """
    mirrored = slots[0] is slots[1]

    def keep(rows: slice, columns: slice, bases: Array) -> None:
        source, at = (
            (slots[0][rows], slots[1][columns], bases),
            (places[0][rows], places[1][columns]),
        )
        launch("keep_scores", bases.size, clusters, *source, *at, out, mirrored)

    return _sweep(meter, clusters, *slots, keep, mirrored)


class Members(NamedTuple):
    """The members of some clusters, end to end."""

    points: Array
    owners: Array
    shares: Array
    edges: Array
    host_edges: Ints

    @classmethod
    def of(cls, clusters: Clusters, slots: Array) -> "Members":
        host_edges = np.concatenate([[0], to_host(clusters.size[slots]).cumsum()])
        (points, owners), edges = cupy.empty((2, host_edges[-1]), "int64"), cupy.asarray(host_edges)
        launch(
            "list_members", WARP * len(slots), clusters, slots, len(slots), edges, points, owners
        )
        return cls(points, owners, clusters.share[points], edges, host_edges)

    def places(self, clusters: slice) -> range:
        return range(self.host_edges[clusters.start], self.host_edges[clusters.stop])

    def span(self, places: slice) -> tuple[int, "_Span"]:
        """The first cluster with a member in those places, and what the kernels call a Span."""
        first = int(self.host_edges.searchsorted(places.start, "right")) - 1
        count = int(self.host_edges.searchsorted(places.stop)) - first
        return first, _Span(
            self.shares[places], self.edges[first:], count, places.start, places.stop - places.start
        )


class _Span(NamedTuple):
    shares: Array
    edges: Array
    clusters: int
    first: int
    length: int


def _slab_that_fits() -> int:
    """A power of two, so that the pool can use its blocks again; at most a quarter of the room."""
    free: int = cupy.cuda.runtime.memGetInfo()[0]
    return min(max(1 << (free // 64).bit_length(), LEAST_SLAB), SLAB_PAIRS)


def slabs(
    points: Points, most: int, rows: range, columns: range, upper: bool = False
) -> Iterator[tuple[slice, slice]]:
    """With `upper`, in thin bands that begin at the diagonal."""
    pairs = min(most, max(SLICE // point_cost(points), TILE * TILE))
    height = min(len(rows), max(math.isqrt(pairs // 2), pairs // len(columns)))
    height = min(height, (len(rows) // (_BANDS * TILE) + 1) * TILE) if upper else height
    width = pairs // height
    for top in rows[::height]:
        for left in columns[top if upper else 0 :: width]:
            yield (
                slice(top, min(top + height, rows.stop)),
                slice(left, min(left + width, columns.stop)),
            )


def _sweep(
    meter: WorkMeter,
    clusters: Clusters,
    queries: Array,
    targets: Array,
    take: Callable[[slice, slice, Array], None],
    upper: bool = False,
) -> Steps[None]:
    """Hand over, slab by slab, the distances between centres or between members."""
    points, sides = clusters.points, None
    if clusters.by_members and len(targets) < points.total:
        sides = Members.of(clusters, queries), Members.of(clusters, targets)
    most = SLAB_PAIRS if sides else _slab_that_fits()
    for rows, columns in slabs(points, most, range(len(queries)), range(len(targets)), upper):
        meter.done, meter.total = rows.start, len(queries)
        if sides:
            bases = yield from _between_members(meter, clusters, sides, rows, columns)
        else:
            bases = yield from distances(meter, points, queries[rows], targets[columns])
        take(rows, columns, bases)
        del bases  # the next slab takes its memory


def _between_members(
    meter: WorkMeter,
    clusters: Clusters,
    sides: tuple[Members, Members],
    rows: slice,
    columns: slice,
) -> Steps[Array]:
    (down, across), points, width = sides, clusters.points, columns.stop - columns.start
    bases = cupy.empty((rows.stop - rows.start) * width)
    for some, others in slabs(points, SLAB_PAIRS, down.places(rows), across.places(columns)):
        slab = yield from distances(meter, points, down.points[some], across.points[others])
        (top, tall), (left, wide) = down.span(some), across.span(others)
        corner = bases[(top - rows.start) * width + left - columns.start :]
        launch("fold_rows", tall.clusters * wide.length, clusters, tall, slab)
        launch(
            "fold_columns", tall.clusters * wide.clusters, clusters, tall, wide, slab, corner, width
        )
        del slab
    return bases.reshape(-1, width)
