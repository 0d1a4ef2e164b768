"""Every choice between routes on a GPU. No threshold here has been timed on a card."""

from agglo_kernels.algorithms.cell_strategy import CellSizes, CellStrategy
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import Clusters, Points
from agglo_kernels.cuda.source import LONG_LIST, SHORT_LIST, TREE_COLUMNS
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.memory import MATRIX_BYTES

_MOST_PRODUCT_COLUMNS = (
    1 << 16
)  # beyond this, the allowance for rounding leaves the bounds too weak
_LEAST_ROWS = 8
# A search by cells has one block for each panel of queries, so few would leave the card idle.
_CELL_POINTS, _CELL_QUERIES = 100_000, 8192


class CudaStrategy(CellStrategy):
    few_rows = 512
    in_kd_order = False
    """The GPU's k-d tree is the order of the slots, which a Dask worker's block does not have."""

    def allows_kd_tree(self, points: Points) -> bool:
        return points.properties.box_power is not None and points.values.shape[1] <= TREE_COLUMNS

    def list_length(self, clusters: Clusters) -> int:
        """Long where each search is a pass over all the members."""
        return LONG_LIST if clusters.by_members and not len(clusters.centre) else SHORT_LIST

    def search(self, clusters: Clusters) -> Route:
        points = clusters.points
        products = (
            points.properties.has_products and points.values.shape[1] <= _MOST_PRODUCT_COLUMNS
        )
        return self.choose(
            (Route.KD_TREE, self.in_kd_order and self.allows_kd_tree(points), True),
            (Route.PRODUCTS, products and not clusters.by_members, True),
            (Route.MEMBER_BOUNDS, products and clusters.by_members, True),
            (Route.BRUTE_FORCE, True, True),
        )

    def cell_sizes(self) -> CellSizes:
        return CellSizes(_CELL_POINTS, _CELL_QUERIES, _CELL_QUERIES)

    def loop(self, clusters: Clusters, live: Array, queries: Array | None = None) -> Route:
        count, members = len(live), clusters.by_members
        fits, shrunk = self.matrix_rows(count) == count, count <= clusters.points.total // 4
        condensable = members and fits and shrunk and not clusters.linkage.geometric
        return self.choose(
            (Route.ROUNDS_ON_MATRIX, condensable, count > self.few_rows),
            (Route.ROUNDS, queries is not None, count > self.few_rows),
            (Route.GENERIC_MATRIX, fits, True),
            (Route.GENERIC_CENTRES, not members, True),
            (Route.GENERIC_ROWS, members and count > _LEAST_ROWS, True),
        )

    def matrix_rows(self, count: int) -> int:
        """How many rows of this length may be held."""
        return min(count, max(MATRIX_BYTES // 8 // count, _LEAST_ROWS))
