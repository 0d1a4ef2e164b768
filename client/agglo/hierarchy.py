"""All of `scipy.cluster.hierarchy`, with agglo's clustering behind SciPy's names.

Change `from scipy.cluster import hierarchy` to `from agglo import hierarchy`.
"""

import warnings
from typing import Any

import numpy as np
from scipy.cluster import hierarchy as _scipy

from agglo import scipy_linkage
from agglo.inputs import observations
from agglo_kernels.errors import InputError
from agglo_kernels.prepare.lookalikes import lookalike
from agglo_kernels.runtime.arrays import Array, Floats

__all__ = list(_scipy.__all__)


def linkage(
    y: Any,
    method: str = "single",
    metric: scipy_linkage.Metric = "euclidean",
    optimal_ordering: bool = False,
    *,
    device: str = "auto",
) -> Floats:
    """`agglo.linkage`, except that rows which look like distances get a warning, as in SciPy."""
    matrix = scipy_linkage.linkage(y, method, metric, optimal_ordering, device=device)
    if metric == "euclidean" and len(matrix):
        rows = observations(y).values
        if isinstance(rows, np.ndarray) and rows.ndim == 2:
            message = lookalike(rows.astype(np.float64, copy=False))
            if message:
                advice = message.partition(", or to euclidean")[0]
                warnings.warn(advice, _scipy.ClusterWarning, stacklevel=2)
    return matrix


def single(y: Any) -> Floats:
    """Single linkage of observations or of condensed distances."""
    return linkage(y, "single")


def complete(y: Any) -> Floats:
    """Complete linkage of observations or of condensed distances."""
    return linkage(y, "complete")


def average(y: Any) -> Floats:
    """Average linkage (UPGMA) of observations or of condensed distances."""
    return linkage(y, "average")


def weighted(y: Any) -> Floats:
    """Weighted linkage (WPGMA) of observations or of condensed distances."""
    return linkage(y, "weighted")


def centroid(y: Any) -> Floats:
    """Centroid linkage (UPGMC) of observations or of condensed Euclidean distances."""
    return linkage(y, "centroid")


def median(y: Any) -> Floats:
    """Median linkage (WPGMC) of observations or of condensed Euclidean distances."""
    return linkage(y, "median")


def ward(y: Any) -> Floats:
    """Ward's linkage of observations or of condensed Euclidean distances."""
    return linkage(y, "ward")


def fclusterdata(
    X: Any,
    t: float,
    criterion: str = "inconsistent",
    metric: scipy_linkage.Metric = "euclidean",
    depth: int = 2,
    method: str = "single",
    R: Array | None = None,
) -> Array:
    """SciPy's `fcluster` of agglo's tree of the rows of X, with no matrix of distances."""
    given = observations(X)
    if len(given.values.shape) != 2:
        raise InputError("X must be a table with a row for each observation")
    return _scipy.fcluster(scipy_linkage.linkage(given, method, metric), t, criterion, depth, R)


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # these describe this module, not SciPy's
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_scipy, name)


def __dir__() -> list[str]:
    return __all__
