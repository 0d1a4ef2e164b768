"""The CPU's kernels for cells. algorithms/cells.py has the proof of their bounds."""

import math
from typing import NamedTuple

import numpy as np

from agglo_kernels.algorithms.cells import Cells, Placed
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
        (slots, starts), extent = placed.by_cell(slots), placed.extent

        def work(first: int, last: int) -> None:
            room = aligned(BATCH, PANEL), aligned(BATCH, len(extent))
            _stretch(centres, slots[starts[first] : starts[last]], placed, self, room)

        return executor.run(_stretch, work, len(extent), len(slots) * self.panels.size * 0.03)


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
    """`CellIndex._bounds` says what `out` gets."""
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
