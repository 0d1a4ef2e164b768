"""Every choice of what goes to the Dask cluster. `python -m benchmarks.distributed` times a job."""

import math

from agglo_kernels.algorithms.routes import Route, Strategy
from agglo_kernels.algorithms.state import Clusters, Points, Query
from agglo_kernels.distributed import blocks
from agglo_kernels.metrics import METRIC_TABLE, kernel_for
from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.memory import MATRIX_BYTES

_FEW_COLUMNS = 4
_QUERIES_AS_SLOW_AS_SENDING = 256  # an estimate


def reason_to_stay(shape: tuple[int, ...], options: Options, local: Strategy) -> str | None:
    """Why the whole job is quicker on the coordinator, if it is."""
    metric = options.metric_properties
    if not options.linkage.reducible:
        return f"{options.method} linkage merges one pair at a time"
    if metric.stored:
        return "precomputed distances take longer to send than to search"
    if shape[0] <= local.few_rows:
        return f"{shape[0]:,} rows are too few to share"
    kernel = METRIC_TABLE[kernel_for(metric, options.linkage)[0]]
    if kernel.box_power is not None and (len(shape) == 1 or shape[1] <= _FEW_COLUMNS):
        return f"up to {_FEW_COLUMNS} columns are quicker to search in one k-d tree"
    return None


class DaskStrategy(Strategy):
    """The coordinator's own choices, but for the work that is worth sending."""

    def __init__(self, local: Strategy) -> None:
        self._local, self.ran, self.few_rows = local, local.ran, local.few_rows

    def allows_kd_tree(self, points: Points) -> bool:
        return self._local.allows_kd_tree(points)

    def list_length(self, clusters: Clusters) -> int:
        return self._local.list_length(clusters)

    def loop(self, clusters: Clusters, live: Array, queries: Array | None = None) -> Route:
        route = self._local.loop(clusters, live, queries)
        fits = clusters.by_members and 8 * len(live) ** 2 <= MATRIX_BYTES
        return Route.DASK_MATRIX if fits and route is not Route.ROUNDS else route

    def sends_search(self, query: Query) -> bool:
        """Not if it is quicker done here than sent, and a small part of the job too."""
        clusters, _, queries, targets, _ = query
        total, columns = clusters.points.values.shape
        sending = _QUERIES_AS_SLOW_AS_SENDING * clusters.count_points(targets) * columns
        slight = min(blocks.TASK_WORK / 8 + sending, total * total / 2 * (columns + 16) / 50)
        return bool(blocks.work_of(clusters, queries, targets) >= slight)

    def compresses(self, query: Query) -> bool:
        """Whether workers would bound scores in 16 bits, and so need no more than that."""
        points = query.clusters.points
        by_products = points.properties.has_products and not self.allows_kd_tree(points)
        return by_products and not query.clusters.by_members and query.lists.ceiling == math.inf
