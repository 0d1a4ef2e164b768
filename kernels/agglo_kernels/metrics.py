"""The one table of metrics. Their kernels are in cpu/distance/metrics.py and cuda/metrics.cuh."""

import math
from typing import NamedTuple

from agglo_kernels.linkages import Linkage


class Metric(NamedTuple):
    name: str
    degree: int
    """Multiplying the data by f multiplies the distances by f ** degree."""
    transform: str | None = None
    """The function in prepare/row_transforms.py that each row goes through, once, at the start."""
    angular: bool = False
    """The transform gives rows of length 1, and the distance is half their squared distance."""
    centred: bool = False
    """Adding a number to a whole row changes no distance."""
    differences: bool = False
    """Adding a number to a whole column changes no distance."""
    per_column: bool = False
    """The kernel's sum is divided by the number of columns."""
    stored: bool = False
    """The input holds the distances themselves."""

    # The rest allow faster routes. A metric with none of them is searched by brute force.
    has_products: bool = False
    """It follows from dot products, so products of 16-bit copies can bound it."""
    convex: bool = False
    """Two clusters' members are, on average, no nearer than their centres."""
    box_power: float | None = None
    """The kernels can bound it by a box around points, as the Minkowski distance of this power."""
    slow: bool = False
    """Each coordinate takes tens of operations, not two or three."""


METRIC_TABLE: list[Metric] = []


def _add(name: str, **properties: object) -> int:
    """Gives the code by which kernels know the metric. Codes have no order."""
    METRIC_TABLE.append(Metric(name, **properties))  # type: ignore[arg-type]
    return len(METRIC_TABLE) - 1


_NORM = {"differences": True, "convex": True}
EUCLIDEAN = _add("euclidean", degree=1, has_products=True, box_power=2, **_NORM)
SQEUCLIDEAN = _add("sqeuclidean", degree=2, has_products=True, box_power=2, **_NORM)
CITYBLOCK = _add("cityblock", degree=1, box_power=1, **_NORM)
CHEBYSHEV = _add("chebyshev", degree=1, box_power=math.inf, **_NORM)
MINKOWSKI = _add("minkowski", degree=1, slow=True, **_NORM)
COSINE = _add("cosine", degree=0, transform="unit_rows", angular=True)
CORRELATION = _add(
    "correlation", degree=0, transform="centred_unit_rows", angular=True, centred=True
)
SPEARMAN = _add("spearman", degree=0, transform="ranked_unit_rows", angular=True, centred=True)
HAMMING = _add("hamming", degree=0, differences=True, per_column=True)
JACCARD = _add("jaccard", degree=0, transform="presence")
PRECOMPUTED = _add("precomputed", degree=1, stored=True)

ALIASES = {"manhattan": "cityblock"}


def kernel_for(metric: Metric, linkage: Linkage) -> tuple[int, bool]:
    """The code of the metric that compares the transformed rows, and whether scores are squares."""
    code = METRIC_TABLE.index(metric)
    squared = linkage.geometric or (code == EUCLIDEAN and linkage.ordinal)
    return SQEUCLIDEAN if metric.angular or (squared and not metric.stored) else code, squared


def needs_members(kernel: int, linkage: Linkage) -> bool:
    """Whether scores between clusters must be computed from all their members."""
    return not (linkage.spanning_tree or (linkage.has_centres and kernel == SQEUCLIDEAN))
