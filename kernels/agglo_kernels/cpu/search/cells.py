"""Cells of nearby clusters, and proven bounds from a query to everything in a cell.

Each row belongs to its nearest seed. A query q is no nearer to a member t of cell T than to the
ball around T's members. Nor is it nearer than it is along the line from its own seed A to T:

    (f(q) - f(t)) / (2 |T - A|),  where f(x) = |x - T|^2 - |x - A|^2 is linear in x.

For each T and A, the largest f among T's members is kept as their *extent*.
The seeds come from a little k-means. They only decide how much is skipped, never what is found.
"""

import math
from typing import NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.metrics import fold_rows
from agglo_kernels.cpu.executor import Executor, aligned
from agglo_kernels.cpu.simd import PANEL, greater, load, store
from agglo_kernels.events import Steps
from agglo_kernels.metrics import EUCLIDEAN
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel, routine

BATCH = 32
_ROWS_A_CELL, _SAMPLED_A_CELL, _K_MEANS_STEPS = 128, 8, 2


class Placed(NamedTuple):
    home: Array
    """Each slot's cell, or -1."""
    distance: Array
    """From that cell's seed."""
    extent: Array
    """extent[T, A]"""

    @classmethod
    def blank(cls, slots: int, cells: int) -> "Placed":
        return cls(np.full(slots, -1), np.zeros(slots), np.full((cells, cells), -np.inf))


class Seeds(NamedTuple):
    panels: Array
    """The seeds transposed, PANEL at a time. The last panel repeats the last seed."""
    apart: Array
    """The distances between them."""

    @classmethod
    def of(cls, values: Array) -> "Seeds":
        padded = values[np.arange(len(values) + -len(values) % PANEL).clip(max=len(values) - 1)]
        panels = padded.reshape(-1, PANEL, values.shape[1]).transpose(0, 2, 1).copy()
        seeds = cls(panels, np.empty((len(padded), len(padded))))
        _squares_to_seeds(padded, np.arange(len(padded)), seeds, aligned(BATCH, PANEL), seeds.apart)
        np.sqrt(seeds.apart, out=seeds.apart)
        return seeds

    @classmethod
    def fitted(
        cls, executor: Executor, centres: Array, slots: Array
    ) -> Steps[tuple["Seeds", Array]]:
        """Seeds for these centres, with neighbours next to each other; and the sample they fit."""
        count = max(
            min(
                len(slots) // _ROWS_A_CELL,
                int(1.5 * math.sqrt(len(slots))),
            ),
            2,
        )
        sample = np.random.default_rng(0).choice(
            slots, min(_SAMPLED_A_CELL * count, len(slots)), replace=False
        )
        rows, places = centres[sample], np.arange(len(sample))
        values = rows[:count].copy()
        for _ in range(_K_MEANS_STEPS):
            cell = yield from cls.of(values).nearest(executor, rows, places)
            order, sizes = cell.argsort(kind="stable"), np.bincount(cell)
            used = np.flatnonzero(sizes)
            values = (
                np.add.reduceat(rows[order], (sizes.cumsum() - sizes)[used]) / sizes[used, None]
            )
        return cls.of(values[_tour(cls.of(values).apart, len(values))]), sample

    def nearest(self, executor: Executor, centres: Array, slots: Array) -> Steps[Array]:
        """Each centre's cell."""
        found = np.empty(len(slots), np.int64)

        def work(first: int, last: int) -> None:
            room = aligned(BATCH, PANEL), aligned(BATCH, len(self.apart))
            _assign(centres, slots, self, room, found, first, last)

        cost = len(slots) * len(self.apart) * (0.2 + 0.025 * centres.shape[1])
        yield from executor.run(_assign, work, len(slots), cost)
        return found

    def stretch(
        self, executor: Executor, centres: Array, slots: Array, placed: Placed
    ) -> Steps[None]:
        """Bring the distances and extents up to date for these members of their cells."""
        home, _, extent = placed
        slots = slots[home[slots].astype(np.uint16).argsort(kind="stable")]
        starts = np.r_[0, np.bincount(home[slots], minlength=len(extent)).cumsum()]

        def work(first: int, last: int) -> None:
            room = aligned(BATCH, PANEL), aligned(BATCH, len(extent))
            _stretch(centres, slots[starts[first] : starts[last]], placed, self, room)

        return executor.run(_stretch, work, len(extent), len(slots) * self.panels.size * 0.03)


class Cells(NamedTuple):
    """The targets of one search, by cell. Cell i has targets[starts[i] : starts[i + 1]]."""

    seeds: Seeds
    targets: Array
    starts: Array
    radius: Array
    divisor: Array
    """The largest among a cell's clusters."""
    group: Array
    """The one group of a cell's clusters, or -1."""
    extent: Array
    """extent[A, T]"""
    margin: float
    """More than rounding can have moved two centres apart."""

    @classmethod
    def of(
        cls,
        seeds: Seeds,
        clusters: Clusters,
        placed: Placed,
        targets: Array,
        groups: Array,
        margin: float,
    ) -> "Cells":
        home = placed.home[targets]
        targets = targets[home.astype(np.uint16).argsort(kind="stable")]
        sizes = np.bincount(home, minlength=len(seeds.apart))
        starts, used = np.r_[0, sizes.cumsum()], np.flatnonzero(sizes)
        radius, divisor, group = np.zeros((3, len(sizes)))
        radius[used] = np.maximum.reduceat(placed.distance[targets], starts[used])
        divisor[used] = np.maximum.reduceat(clusters.divisor[targets], starts[used])
        low, high = (
            each.reduceat(groups[targets], starts[used]) for each in (np.minimum, np.maximum)
        )
        group[used] = np.where(low == high, low, -1)
        return cls(seeds, targets, starts, radius, divisor, group, placed.extent.T.copy(), margin)


def _tour(apart: Array, count: int) -> list[int]:
    """The seeds in an order in which each is the nearest that is left to the one before."""
    order, taken = [0], np.zeros(count)
    for _ in range(count - 1):
        taken[order[-1]] = np.inf
        order.append(int((apart[order[-1], :count] + taken).argmin()))
    return order


@routine
def _squares(centres: Array, rows: Array, seeds: Seeds, tile: Array, out: Array) -> None:
    for first in range(0, len(rows), BATCH):
        some = rows[first : first + BATCH]
        for panel in range(len(seeds.panels)):
            fold_rows(EUCLIDEAN, centres, centres.shape[1], some, seeds.panels[panel], tile)
            for r in range(len(some)):
                store(out, (first + r) * out.shape[1] + panel * PANEL, load(tile, r * PANEL, PANEL))


@lean_kernel
def _squares_to_seeds(centres: Array, rows: Array, seeds: Seeds, tile: Array, out: Array) -> None:
    _squares(centres, rows, seeds, tile, out)


@inline
def least_in_row(squares: Array, row: int) -> tuple[int, float]:
    width, least, at = squares.shape[1], simd.splat(np.inf, PANEL), 0
    for left in range(0, width, PANEL):
        least = simd.lesser(load(squares, row * width + left, PANEL), least)
    value = simd.lane_min(least)
    while not simd.not_above(load(squares, row * width + at, PANEL), value):
        at += PANEL
    return at + simd.lowest_bit(
        simd.not_above(load(squares, row * width + at, PANEL), value)
    ), value


@lean_kernel
def _assign(
    centres: Array,
    slots: Array,
    seeds: Seeds,
    room: tuple[Array, Array],
    out: Array,
    first: int,
    last: int,
) -> None:
    for top in range(first, last, BATCH):
        rows = slots[top : min(top + BATCH, last)]
        _squares(centres, rows, seeds, room[0], room[1])
        for r in range(len(rows)):
            out[top + r] = least_in_row(room[1], r)[0]


@lean_kernel
def _stretch(
    centres: Array,
    slots: Array,
    placed: Placed,
    seeds: Seeds,
    room: tuple[Array, Array],
) -> None:
    home, distance, extent = placed
    width = len(extent)
    for top in range(0, len(slots), BATCH):
        rows = slots[top : top + BATCH]
        _squares(centres, rows, seeds, room[0], room[1])
        for r in range(len(rows)):
            cell = home[rows[r]]
            distance[rows[r]] = math.sqrt(room[1][r, cell])
            for left in range(0, width, PANEL):
                along = room[1][r, cell] - load(room[1], r * width + left, PANEL)
                store(
                    extent,
                    cell * width + left,
                    greater(along, load(extent, cell * width + left, PANEL)),
                )


@lean_kernel
def bound_cells(
    cells: Cells,
    clusters: Clusters,
    centres: Array,
    queries: Array,
    groups: Array,
    tile: Array,
    out: Array,
) -> None:
    """out[q, cell] is below every score between them, and -1 for the query's own cell.

    It is NaN for a cell that lies wholly in the query's group.
    """
    _squares(centres, queries, cells.seeds, tile, out)
    width = out.shape[1]
    for q in range(len(queries)):
        slot, (home, own) = queries[q], least_in_row(out, q)
        for left in range(0, width, PANEL):
            square, radius = load(out, q * width + left, PANEL), load(cells.radius, left, PANEL)
            apart, to_seed = load(cells.seeds.apart, home * width + left, PANEL), simd.root(square)
            # The factors below 1 allow for rounding, here and in the extents.
            excess = square * (1 - 1e-10) - own - (radius + apart) * (radius + apart) * 1e-10
            excess = excess - load(cells.extent, home * width + left, PANEL)
            gap = greater(excess / (apart + apart), to_seed * (1 - 1e-10) - radius)
            gap = greater(gap * (1 - 1e-10) - cells.margin, 0.0)
            if clusters.points.metric != EUCLIDEAN:
                divisor = load(cells.divisor, left, PANEL) + clusters.divisor[slot]
                gap = (gap * gap + clusters.variance[slot]) / divisor
            gap = simd.if_equal(load(cells.group, left, PANEL), groups[slot], np.nan, gap)
            store(out, q * width + left, gap)
        out[q, home] = -1.0 if out[q, home] >= 0 else np.nan
