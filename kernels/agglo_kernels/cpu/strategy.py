"""Every choice between routes on the CPU.

`python -m benchmarks.routes` times the routes on both sides of each threshold, in the part that
its comment names. docs/performance.md has the figures.
"""

import math

from agglo_kernels.algorithms.cell_strategy import CellSizes, CellStrategy
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import Clusters, Points
from agglo_kernels.cpu.byte_products import HAS_BYTE_PRODUCTS
from agglo_kernels.cpu.distance.coarse import MOST_COLUMNS
from agglo_kernels.cpu.distance.large_pairs import prunes_members
from agglo_kernels.cpu.distance.scores import pair_cost, point_cost
from agglo_kernels.cpu.generic.matrix_sources import LEAST_ROWS
from agglo_kernels.linkages import COMPLETE, Linkage
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.memory import (
    BLOCK_BYTES,
    FEW_ROWS,
    GRAM_COLUMNS,
    MATRIX_BYTES,
    block_bytes,
    gram_rows,
)

# Part "columns". Between these two, a trial on some of the rows decides.
_ALWAYS_KD_COLUMNS, _MOST_KD_COLUMNS = 4, 16
# Part "columns". A centre met in the k-d tree costs as much as this many pairs met otherwise.
_PRODUCT_PAIRS_A_VISIT, _EXACT_PAIRS_A_VISIT = 12, 5
# Part "wide". From these nanoseconds a distance (about 220 and 460 columns), twice as many rows
# get their matrix; and members get theirs at once, rather than be compared twice.
_WIDE_COST, _VERY_WIDE_COST = 6, 12
_PRODUCT_COLUMNS = 96  # part "wide", as is GRAM_COLUMNS
# Part "members". Nanoseconds for each cell of the matrix at which it beats one more search.
_CELL_COST_BESIDE_BOUNDS, _CELL_COST_BESIDE_EXACT = 9.0, 3.0
# Part "cells". From this many points a trial is made.
_CELL_POINTS = 12_000
# Part "filter". On fewer points, the matrix takes over before many searches are made.
CENTRE_FILTER_POINTS = 32_768
# Part "blocks". From this many points they are tried. A cell of their matrices takes so many
# nanoseconds, and they save up to so many searches by members.
_BLOCK_POINTS, _BLOCK_CELL_COST, _SEARCHES_SAVED = 8_000, 7.0, 7
_BLOCK_ROWS, _MOST_SEPARATED = (256, 6000), 1024
_BYTE_COLUMNS, _BYTE_POINTS = 96, 8_000  # part "bytes"
# Estimates: searches may meet this share of all pairs, and so much more for all clusters merged.
_FREE_PASSES, _PASSES_FOR_ALL = 0.55, 8


class CpuStrategy(CellStrategy):
    few_rows = FEW_ROWS  # part "rows"
    kd_tree_share: float | None = None
    """The share of the centres that a query of the trial met, once there has been one."""

    _mark, _spent = math.inf, 0.0
    """The cost of the searches by members, the next one included, since so many were left."""

    def allows_kd_tree(self, points: Points) -> bool:
        boxed = points.properties.box_power is not None
        return boxed and points.values.shape[1] <= _MOST_KD_COLUMNS

    def takes_whole_matrix(self, points: Points, count: int, linkage: Linkage) -> bool:
        if count <= self.few_rows:
            return True
        columns = points.values.shape[1] if points.properties.has_products else 0
        wide = columns >= (GRAM_COLUMNS * 4 if linkage.spanning_tree else GRAM_COLUMNS)
        return (wide or Route.GRAM in self.forced) and count <= gram_rows(columns)

    def uses_gram(self, points: Points) -> bool:
        """Whether a matrix of distances comes from products."""
        pays = points.values.shape[1] >= _PRODUCT_COLUMNS
        return points.properties.has_products and (pays or Route.GRAM in self.forced)

    def list_length(self, clusters: Clusters) -> int:
        """Longer where a search costs more."""
        few_columns = len(clusters.centre) > 0 and clusters.centre.shape[1] <= _ALWAYS_KD_COLUMNS
        if not clusters.linkage.reducible:
            return 1 if few_columns else 16
        if clusters.linkage.spanning_tree:
            return 7 if few_columns else 8
        if clusters.by_members:
            return 8 if few_columns else 16
        return 6 if few_columns else 12

    def search(self, clusters: Clusters) -> Route:
        products = clusters.points.properties.has_products
        visit = _PRODUCT_PAIRS_A_VISIT if products else _EXACT_PAIRS_A_VISIT
        pays = (
            clusters.centre.shape[1] <= _ALWAYS_KD_COLUMNS or (self.kd_tree_share or 0) * visit < 1
        )
        return self.choose(
            (Route.KD_TREE, self._has_kd_tree(clusters), pays),
            (Route.PRODUCTS, products and not clusters.by_members, True),
            (Route.MEMBER_BOUNDS, products and clusters.by_members, True),
            (Route.BRUTE_FORCE, True, True),
        )

    def orders_rows(self, points: Points, count: int) -> bool:
        cells = points.properties.has_products and count >= _CELL_POINTS
        return cells or self.allows_kd_tree(points)

    def cell_sizes(self) -> CellSizes:
        return CellSizes(_CELL_POINTS, trial_queries=1024, queries=128)

    def sifts(self, points: Points) -> bool:
        """Whether products of bytes go before those of 16 bits."""
        pays = points.values.shape[1] >= _BYTE_COLUMNS and points.total >= _BYTE_POINTS
        works = HAS_BYTE_PRODUCTS and points.values.shape[1] <= MOST_COLUMNS
        return works and (pays or Route.BYTE_FILTER in self.forced)

    def keeps_hulls(self, clusters: Clusters) -> bool:
        """Only with the k-d tree: to 16-bit copies, the same size means the same cluster."""
        flat = clusters.points.properties.has_products and clusters.points.values.shape[1] <= 2
        return flat and clusters.method == COMPLETE and self._by_kd_tree(clusters)

    def takes_extremes(self, clusters: Clusters, live: Array) -> bool:
        """Once the clusters have half as many members again as extremes."""
        pays = clusters.count_points(live) > 3 * clusters.points.values.shape[1] * len(live)
        works = prunes_members(clusters) and len(live) < len(clusters.size)
        return works and ((pays and self._by_kd_tree(clusters)) or Route.EXTREMES in self.forced)

    def filters_by_centres(self, clusters: Clusters) -> bool:
        pays = clusters.points.total >= CENTRE_FILTER_POINTS or Route.CENTRE_FILTER in self.forced
        return clusters.by_members and clusters.points.properties.convex and pays

    def block_route(self, clusters: Clusters, live: Array) -> Route | None:
        if clusters.linkage.reducible:
            route, works = Route.BLOCK_MATRICES, clusters.by_members
        else:
            route, works = Route.SEPARATED_BLOCKS, not clusters.by_members
        cheap_searches = clusters.points.properties.stored or self._by_kd_tree(clusters)
        pays = len(live) >= _BLOCK_POINTS and not cheap_searches
        return route if works and (pays or route in self.forced) else None

    def block_rows(self, clusters: Clusters) -> tuple[int, int]:
        """The sizes up to which small blocks are pooled, and up to which a block may grow."""
        return _BLOCK_ROWS if clusters.by_members else (1, clusters.points.total)

    def blocks_pay(self, clusters: Clusters, sizes: Array, inside: float) -> bool:
        """`inside` is the share of the lists' entries that name their own block."""
        if not clusters.by_members:
            fits = block_bytes(sizes[0], clusters.centre.shape[1]) <= BLOCK_BYTES
            return fits and len(sizes) <= _MOST_SEPARATED and sizes[0] <= 0.8 * sizes.sum()
        pair = point_cost(clusters.points)
        search = clusters.points.total**2 * pair * min(2 * (self.cell_share or 1), 1)
        # A cluster grows within its block only while about a dozen neighbours all lie there.
        saved = (_SEARCHES_SAVED * inside**12 - 0.5) * search
        cells = float(sizes @ sizes + 2 * sizes[0] ** 2)  # memory is slow when first touched
        pays = cells * (_BLOCK_CELL_COST + pair / 2) < saved
        return len(sizes) > 1 and (pays or Route.BLOCK_MATRICES in self.forced)

    def loop(self, clusters: Clusters, live: Array, queries: Array | None = None) -> Route:
        count, members, stored = len(live), clusters.by_members, clusters.points.properties.stored
        small, fits = self._is_small(clusters, count), self.matrix_rows(clusters, count) == count
        if queries is not None and members and not self._by_kd_tree(clusters):
            self._count_search(clusters, live, queries)
            if self._searches_gain_little(clusters, count) and Route.ROUNDS not in self.forced:
                queries = None
        matrix_pays = small or (
            members and fits and self._members_are_done(clusters, live, queries)
        )
        return self.choose(
            (Route.GENERIC_STORED, stored and not clusters.linkage.reducible, True),
            (Route.GENERIC_MATRIX, fits or small, matrix_pays),
            (Route.ROUNDS, queries is not None, True),
            (Route.GENERIC_KD_TREE, self._has_kd_tree(clusters), self._by_kd_tree(clusters)),
            (Route.GENERIC_LISTS, not members, True),
            (Route.GENERIC_ROWS, members and count > LEAST_ROWS, True),
        )

    def matrix_rows(self, clusters: Clusters, count: int) -> int:
        """How many rows of this length may be held."""
        allowed = MATRIX_BYTES // 8
        if clusters.points.properties.stored:  # no more than a condensed copy of the input
            allowed = min(allowed, clusters.points.total**2 // 2)
        return min(count, max(allowed // count, LEAST_ROWS))

    def left_for_matrix(self, clusters: Clusters) -> int:
        """How many clusters a k-d tree leaves to the matrix, which compares members in tiles."""
        most = 500 if prunes_members(clusters) else 2000  # part "members"
        return min(len(clusters.size) // 16, most) + 1 if clusters.by_members else 1

    def _has_kd_tree(self, clusters: Clusters) -> bool:
        return len(clusters.centre) > 0 and self.allows_kd_tree(clusters.points)

    def _by_kd_tree(self, clusters: Clusters) -> bool:
        return self.search(clusters) is Route.KD_TREE

    def _is_small(self, clusters: Clusters, count: int) -> bool:
        if self._by_kd_tree(clusters):
            return count <= 0.6 * self.few_rows
        wide = count == len(clusters.size) and point_cost(clusters.points) > _WIDE_COST
        return count <= self.few_rows * (2 if wide else 1)

    def _count_search(self, clusters: Clusters, live: Array, queries: Array) -> None:
        if len(live) < 0.8 * self._mark or len(live) == len(clusters.size):
            self._mark, self._spent = len(live), 0.0
        cost = pair_cost(clusters, live, queries) / (2 if 2 * len(queries) > len(live) else 1)
        self._spent += cost * min(2 * (self.cell_share or 1), 1)

    def _searches_gain_little(self, clusters: Clusters, count: int) -> bool:
        """As where all lists name the same few clusters. Rows of scores are then less work."""
        points = clusters.points
        one_pass = (
            points.total**2 * point_cost(points) * (3 if points.properties.has_products else 1)
        )
        allowed = _FREE_PASSES + _PASSES_FOR_ALL * (1 - count / self._mark)
        return count > LEAST_ROWS and self._spent > allowed * one_pass

    def _members_are_done(self, clusters: Clusters, live: Array, queries: Array | None) -> bool:
        """Whether one pass over all members, for the matrix, is quicker than going on by lists."""
        count, points = len(live), clusters.points
        if queries is None:
            return not self._by_kd_tree(clusters)
        if count == len(clusters.size):
            return point_cost(points) > _VERY_WIDE_COST
        if self._by_kd_tree(clusters):
            return count <= self.left_for_matrix(clusters)
        cell = (
            _CELL_COST_BESIDE_BOUNDS if points.properties.has_products else _CELL_COST_BESIDE_EXACT
        )
        return len(queries) > 0 and self._spent > cell * count * count
