"""The names of the steps that a job can take, and what a back end's strategy must decide."""

from abc import ABC, abstractmethod
from enum import StrEnum

from agglo_kernels.algorithms.state import Clusters, Points
from agglo_kernels.linkages import Linkage
from agglo_kernels.runtime.arrays import Array


class Route(StrEnum):
    """docs/internals.md describes each."""

    EQUAL_ROWS = "equal-rows"

    KD_TREE = "kd-tree-search"
    PRODUCTS = "product-search"
    MEMBER_BOUNDS = "member-bound-search"
    BYTE_FILTER = "byte-filter"
    CELLS = "cells"
    CENTRE_FILTER = "centre-filter"
    EXTREMES = "extreme-members"
    BRUTE_FORCE = "brute-force-search"
    DASK_SEARCH = "dask-search"

    GRAM = "gram-matrix"

    PRIM = "prim"
    BORUVKA = "boruvka"
    ROUNDS = "reciprocal-rounds"
    HULLS = "convex-hulls"
    BLOCK_MATRICES = "block-matrices"
    SEPARATED_BLOCKS = "separated-blocks"
    ROUNDS_ON_MATRIX = "reciprocal-rounds-on-matrix"
    GENERIC_MATRIX = "generic-on-matrix"
    GENERIC_STORED = "generic-on-stored"
    GENERIC_ROWS = "generic-on-rows"
    GENERIC_KD_TREE = "generic-on-kd-tree"
    GENERIC_LISTS = "generic-on-lists"
    GENERIC_CENTRES = "generic-on-centres"
    DASK_MATRIX = "dask-matrix"


class Strategy(ABC):
    """One job's choices. They follow from the input and options alone, so its bits do too."""

    few_rows: int
    """Up to this many rows go straight to their whole matrix."""
    forced: frozenset[Route] = frozenset()
    """Set by tests and benchmarks: routes to take wherever they can work, even at a loss."""

    def __init__(self) -> None:
        self.ran: dict[StrEnum, None] = {}
        """The routes taken so far, in the order of their first use."""

    def note(self, route: StrEnum) -> None:
        self.ran[route] = None

    def choose(self, *choices: tuple[Route, bool, bool]) -> Route:
        """The first route that can work and pays. Each choice is (route, can work, pays)."""
        forced = [route for route, works, _ in choices if works and route in self.forced]
        return (forced or [route for route, works, pays in choices if works and pays])[0]

    def takes_whole_matrix(self, points: Points, count: int, linkage: Linkage) -> bool:
        """Whether this many of the points go straight to their matrix, with no lists."""
        return count <= self.few_rows

    def orders_rows(self, points: Points, count: int) -> bool:
        """Whether the search first puts nearby points in nearby slots."""
        return self.allows_kd_tree(points)

    def has_cells(self) -> bool:
        """Whether searches skip far cells, and so gain much from a score to beat."""
        return False

    def block_route(self, clusters: Clusters, live: Array) -> Route | None:
        """The loop, if any, to try on blocks of nearby rows once they all have lists."""
        return None

    @abstractmethod
    def allows_kd_tree(self, points: Points) -> bool:
        """If so, clusters keep their centres even where their members decide the scores."""

    @abstractmethod
    def list_length(self, clusters: Clusters) -> int:
        """How many candidates each cluster lists."""

    @abstractmethod
    def loop(self, clusters: Clusters, live: Array, queries: Array | None = None) -> Route:
        """The loop that merges next. `queries` is what another round would first search for, or
        None if rounds cannot go on."""
