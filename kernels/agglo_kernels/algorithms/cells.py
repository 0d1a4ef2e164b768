"""Cells of nearby clusters, and proven bounds from a query to everything in a cell.

Each row belongs to its nearest seed. A query q is no nearer to a member t of cell T than to the
ball around T's members. Nor is it nearer than it is along the line from its own seed A to T:

    (f(q) - f(t)) / (2 |T - A|),  where f(x) = |x - T|^2 - |x - A|^2 is linear in x.

For each T and A, the largest f among T's members is kept as their *extent*.
The seeds come from a little k-means. They only decide how much is skipped, never what is found.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Clusters, Points, Query
from agglo_kernels.events import Steps
from agglo_kernels.linkages import SINGLE
from agglo_kernels.runtime.arrays import Array, Floats, array_module, select, to_host

_ROWS_A_CELL, _SAMPLED_A_CELL, _K_MEANS_STEPS = 128, 8, 2
_PROBES, _NEIGHBOURS = 16, 12

Seeds = Any
"""A back end's record of the seeds. Its `apart` has the distances between them."""


class Placed(NamedTuple):
    home: Array
    """Each slot's cell, or -1."""
    distance: Array
    """From that cell's seed."""
    extent: Array
    """extent[T, A]"""

    @classmethod
    def blank(cls, slots: int, cells: int, xp: Any = np) -> "Placed":
        return cls(xp.full(slots, -1), xp.zeros(slots), xp.full((cells, cells), -np.inf))

    def by_cell(self, slots: Array) -> tuple[Array, Array]:
        """These slots in the order of their cells, and where each cell starts, then the end."""
        xp, home = array_module(slots), self.home[slots].astype(np.uint16)
        order = xp.argsort(home, kind="stable")
        cells = xp.arange(len(self.extent) + 1, dtype=np.uint16)
        return slots[order], xp.searchsorted(home[order], cells)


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


def residue_margin(clusters: Clusters) -> float:
    return 2 * math.sqrt(float(clusters.residue_norm.max()))


class CellIndex(ABC):
    """One job's seeds, and the cell of each of its clusters. A back end adds the kernels."""

    share = 1.0
    """Of the pairs of queries and targets, that the last search or the trial met."""

    def trial(self, points: Points, live: Array) -> Steps[None]:
        """Fit the seeds, and see how much of a sample lies in cells that a few queries visit."""
        xp = array_module(live)
        self._seeds, sample = yield from self._fitted(points.values, live)
        self._placed = Placed.blank(points.total, len(self._seeds.apart), xp)
        self._size_when_placed = xp.zeros(points.total, np.int64)
        alone = Clusters.of_points(
            xp, SINGLE, points, xp.ones(points.total), False, points.values[:0]
        )
        probes, groups = sample[-_PROBES:].copy(), xp.arange(points.total, dtype=np.int32)
        reach = yield from self._reach(alone, probes, live, _NEIGHBOURS)
        cells = yield from self._cells(alone, points.values, sample, groups, 0.0)
        bounds = yield from self._bounds(cells, alone, probes, groups)
        visited = (to_host(bounds) <= to_host(reach)[:, None]).mean(axis=0)
        # The sample's extents fall short of the true ones, which the first search soon shows.
        self.share = float(visited @ np.diff(to_host(cells.starts))) / len(sample)
        self._size_when_placed[:], self._placed.home[:] = 0, -1  # rows may yet get other slots

    def _fitted(self, centres: Array, slots: Array) -> Steps[tuple[Seeds, Array]]:
        """Seeds for these centres, with neighbours next to each other; and the sample they fit."""
        xp = array_module(slots)
        count = max(min(len(slots) // _ROWS_A_CELL, int(1.5 * math.sqrt(len(slots)))), 2)
        places = np.random.default_rng(0).choice(
            len(slots), min(_SAMPLED_A_CELL * count, len(slots)), replace=False
        )
        sample = slots[xp.asarray(places)]
        rows = to_host(centres[sample])
        values = rows[:count].copy()
        for _ in range(_K_MEANS_STEPS):
            cell = to_host((yield from self._nearest(self._seeds_at(values), centres, sample)))
            order, sizes = cell.argsort(kind="stable"), np.bincount(cell)
            used = np.flatnonzero(sizes)
            values = (
                np.add.reduceat(rows[order], (sizes.cumsum() - sizes)[used]) / sizes[used, None]
            )
        tour = _tour(to_host(self._seeds_at(values).apart), len(values))
        return self._seeds_at(values[tour]), sample

    def _house(self, centres: Array, slots: Array) -> Steps[None]:
        """Give a cell to those that have none. A union stays in the cell of its slot."""
        new = select(slots, self._placed.home[slots] < 0)
        self._placed.home[new] = yield from self._nearest(self._seeds, centres, new)

    def _cells(
        self, clusters: Clusters, centres: Array, targets: Array, groups: Array, margin: float
    ) -> Steps[Cells]:
        xp, placed, moved = array_module(targets), self._placed, targets
        if centres.shape[1] > 2:  # a hull may keep its size in a merge
            moved = select(targets, self._size_when_placed[targets] != clusters.size[targets])
        yield from self._house(centres, moved)
        self._size_when_placed[moved] = clusters.size[moved]
        yield from self._stretch(centres, moved)
        targets, starts = placed.by_cell(targets)
        own = groups[targets].astype(np.float64)
        radius, divisor, high, minus_low = (
            self._largest(values, starts)
            for values in (placed.distance[targets], clusters.divisor[targets], own, -own)
        )
        group, extent = xp.where(high == -minus_low, high, -1.0), placed.extent.T.copy()
        return Cells(self._seeds, targets, starts, radius, divisor, group, extent, margin)

    def _begin(
        self, query: Query, enough: Array, centres: Array, margin: float
    ) -> Steps[tuple[Cells, Array]]:
        """The targets and the queries by cell. The queries' cleared lists get their radii."""
        clusters, lists, queries, targets, groups = query
        yield from self._house(centres, queries)  # in a block of Dask's, they may be no targets
        cells = yield from self._cells(clusters, centres, targets, groups, margin)
        if enough.min() < lists.ceiling:
            lists.bound[queries] = array_module(enough).minimum(enough, lists.ceiling)[:, None]
        return cells, self._placed.by_cell(queries)[0]

    def _note_met(self, query: Query, pairs: float) -> None:
        if 16 * len(query.queries) >= len(query.targets):  # a few queries are seldom typical ones
            self.share = pairs / (len(query.queries) * len(query.targets))

    @abstractmethod
    def _seeds_at(self, values: Floats) -> Seeds:
        """From rows on the host. The last seed may be repeated."""

    @abstractmethod
    def _nearest(self, seeds: Seeds, centres: Array, slots: Array) -> Steps[Array]:
        """Each centre's nearest seed."""

    @abstractmethod
    def _stretch(self, centres: Array, slots: Array) -> Steps[None]:
        """Bring the distances and extents up to date for these members of their cells."""

    @abstractmethod
    def _largest(self, values: Array, starts: Array) -> Array:
        """Of each run of the values; 0 for an empty run."""

    @abstractmethod
    def _reach(self, alone: Clusters, probes: Array, live: Array, rank: int) -> Steps[Array]:
        """About the score from each probe to its neighbour of that rank."""

    @abstractmethod
    def _bounds(
        self, cells: Cells, clusters: Clusters, queries: Array, groups: Array
    ) -> Steps[Array]:
        """out[q, cell] is below every score between them, and -1 for the query's own cell.

        It is NaN for a cell that lies wholly in the query's group.
        """


def _tour(apart: Floats, count: int) -> list[int]:
    """The seeds in an order in which each is the nearest that is left to the one before."""
    order, taken = [0], np.zeros(count)
    for _ in range(count - 1):
        taken[order[-1]] = np.inf
        order.append(int((apart[order[-1], :count] + taken).argmin()))
    return order
