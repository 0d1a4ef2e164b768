"""When a search skips cells, on any device."""

from abc import abstractmethod
from typing import NamedTuple

from agglo_kernels.algorithms.routes import Route, Strategy
from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.runtime.arrays import Array

_SHARE = 0.25  # of all pairs, below which cells pay; part "cells" of benchmarks.routes


class CellSizes(NamedTuple):
    """The least numbers of points with which a device can gain."""

    job: float
    trial_queries: int
    queries: int


class CellStrategy(Strategy):
    cell_share: float | None = None
    """The share of all pairs that the last search by cells met, or that their trial foresaw."""

    @abstractmethod
    def cell_sizes(self) -> CellSizes: ...

    def tries_cells(self, clusters: Clusters, queries: Array) -> bool:
        """At the first search that is large enough to pay for the trial."""
        points, least = clusters.points, self.cell_sizes()
        pays = points.total >= least.job and clusters.count_points(queries) >= least.trial_queries
        works = self.cell_share is None and points.properties.has_products and points.total > 32
        return works and (pays or Route.CELLS in self.forced)

    def skips_cells(self, clusters: Clusters, queries: Array, targets: Array) -> bool:
        """Without cells, a search for most of the targets meets each pair only once."""
        asked, held = clusters.count_points(queries), clusters.count_points(targets)
        worth, least = _SHARE * (1 if 2 * len(queries) > len(targets) else 2), self.cell_sizes()
        pays = asked >= least.queries and held >= least.job / 2 and (self.cell_share or 0) < worth
        return pays or Route.CELLS in self.forced

    def has_cells(self) -> bool:
        return self.cell_share is not None and self.cell_share < _SHARE
