"""SciPy's `linkage` call."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from agglo.calls import cluster
from agglo.containers import Observations, is_sparse, is_table
from agglo.inputs import observations
from agglo_kernels.errors import InputError
from agglo_kernels.options import METRICS, Options
from agglo_kernels.runtime.arrays import Array, Floats, to_host

Metric: TypeAlias = str | Callable[[Floats, Floats], float] | None


def linkage(
    y: Any,
    method: str = "single",
    metric: Metric = None,
    optimal_ordering: bool = False,
    *,
    device: str = "auto",
) -> Floats:
    """The linkage matrix of observations (2-D) or of condensed distances (1-D), as in SciPy.

    A metric that only SciPy knows, or a function of two rows, goes through `pdist`.
    """
    if metric == "gower":  # its columns need not be numbers
        tree = cluster(y, method, "gower", device=device)
        return (tree.optimal_order(y) if optimal_ordering else tree).linkage
    given = observations(y)
    values = given.values
    if len(values.shape) == 1:
        if not len(values):
            raise InputError("the condensed distance matrix is empty")
        metric = "precomputed"
    elif metric is not None and (metric not in METRICS or _scipy_differs(metric, values)):
        if is_sparse(values):
            raise InputError(f"SciPy computes {metric!r:.80} for these rows, and needs them dense")
        values, metric = condensed_distances(to_host(values), method, metric), "precomputed"
        given = Observations(values)
    if optimal_ordering and len(values.shape) == 2:
        from agglo_kernels.analysis.optimal_order import check_orderable

        check_orderable(values.shape[0])
    data = y if is_table(y) and metric is None else given  # which may look like distances
    tree = cluster(data, method, metric, device=device)
    return (tree.optimal_order(given) if optimal_ordering else tree).linkage


def _scipy_differs(metric: Metric, values: Array) -> bool:
    """agglo's dice asks only whether a number is 0, while SciPy's multiplies the numbers."""
    if metric != "dice":
        return False
    return not np.isin(values.tocoo().data if is_sparse(values) else to_host(values), (0, 1)).all()


def condensed_distances(rows: Floats, method: str, metric: Any) -> Floats:
    """`pdist`, once it is clear that the method can use its result and that it fits."""
    from scipy.spatial.distance import pdist

    from agglo_kernels.runtime.memory import require_memory

    if Options(method).resolved().linkage.geometric:
        raise InputError(f"{method} linkage needs the euclidean metric, not {metric!r:.80}")
    require_memory(8 * math.comb(len(rows), 2), f"the {metric!r:.80} distances")
    try:
        return np.asarray(pdist(rows, metric))
    except ValueError as error:
        raise InputError(str(error)) from error
