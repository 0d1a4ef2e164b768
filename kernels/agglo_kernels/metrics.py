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
    fit: str | None = None
    """The function in prepare/column_fits.py that learns how to rescale the columns."""
    compared_as: str | None = None
    """The metric whose kernel then compares the rows."""
    irregular: bool = False
    """It takes more than one sum over the columns: see cpu/distance/irregular.py."""
    binary: bool = False
    """Only whether a value is 0 counts, so rows are packed into bits."""
    needs_nonzero: bool = False
    """It is undefined between two rows of zeros."""
    takes_gaps: bool = True
    """It can compare rows on the columns that both have."""
    takes_sparse: bool = False
    """Sparse rows stay sparse."""
    unit: float = 1.0
    """Heights are the kernel's distances times this."""

    # The rest allow faster routes. A metric with none of them is searched by brute force.
    has_products: bool = False
    """It follows from dot products, so products of 16-bit copies can bound it."""
    convex: bool = False
    """Two clusters' members are, on average, no nearer than their centres."""
    box_power: float | None = None
    """The kernels can bound it by a box around points, as the Minkowski distance of this power."""
    cost: int = 1
    """The work for each coordinate, as a multiple of that of a squared difference."""


METRIC_TABLE: list[Metric] = []


def _add(name: str, **properties: object) -> int:
    """Gives the code by which kernels know the metric. Codes have no order."""
    METRIC_TABLE.append(Metric(name, **properties))  # type: ignore[arg-type]
    return len(METRIC_TABLE) - 1


_NORM = {"differences": True, "convex": True}
_SQUARES = {"has_products": True, "box_power": 2, "takes_sparse": True, **_NORM}
_ANGLE = {"degree": 0, "angular": True, "compared_as": "sqeuclidean"}
_BINARY = {
    "degree": 0,
    "transform": "presence",
    "binary": True,
    "takes_sparse": True,
    "irregular": True,
}
_WHITENED = {"degree": 1, "differences": True, "compared_as": "euclidean"}
EUCLIDEAN = _add("euclidean", degree=1, **_SQUARES)
SQEUCLIDEAN = _add("sqeuclidean", degree=2, **_SQUARES)
CITYBLOCK = _add("cityblock", degree=1, box_power=1, takes_sparse=True, **_NORM)
CHEBYSHEV = _add("chebyshev", degree=1, box_power=math.inf, **_NORM)
MINKOWSKI = _add("minkowski", degree=1, irregular=True, cost=40, **_NORM)
COSINE = _add("cosine", transform="unit_rows", takes_sparse=True, **_ANGLE)
CORRELATION = _add("correlation", transform="centred_unit_rows", centred=True, **_ANGLE)
SPEARMAN = _add("spearman", transform="ranked_unit_rows", centred=True, takes_gaps=False, **_ANGLE)
HAMMING = _add("hamming", degree=0, differences=True, per_column=True)
JACCARD = _add("jaccard", **_BINARY)
DICE = _add("dice", needs_nonzero=True, **_BINARY)
CANBERRA = _add("canberra", degree=0, cost=6)
BRAYCURTIS = _add("braycurtis", degree=0, irregular=True, needs_nonzero=True, cost=2)
JENSENSHANNON = _add(
    "jensenshannon", degree=0, transform="shares", irregular=True, takes_gaps=False, cost=40
)
SEUCLIDEAN = _add("seuclidean", fit="standardised", **_WHITENED)
MAHALANOBIS = _add("mahalanobis", fit="whitened", takes_gaps=False, **_WHITENED)
# A chord is never longer than its arc, so Euclidean boxes and centres bound this one too.
HAVERSINE = _add(
    "haversine",
    degree=0,
    fit="on_sphere",
    irregular=True,
    takes_gaps=False,
    unit=6371.0,
    convex=True,
    box_power=2,
    cost=8,
)
GOWER = _add("gower", degree=0, fit="by_range", differences=True, per_column=True, cost=2)
PRECOMPUTED = _add("precomputed", degree=1, stored=True, takes_gaps=False)

ALIASES = {"manhattan": "cityblock", "tanimoto": "jaccard"}
CODES = {metric.name: code for code, metric in enumerate(METRIC_TABLE)}


def kernel_for(metric: Metric, linkage: Linkage, gaps: bool = False) -> tuple[int, bool]:
    """The code of the metric that compares the transformed rows, and whether scores are squares.

    With gaps, the length of a row depends on the other row, so angles have kernels of their own.
    """
    code = CODES[metric.name if gaps and metric.angular else metric.compared_as or metric.name]
    squared = linkage.geometric or (code == EUCLIDEAN and linkage.ordinal)
    return SQEUCLIDEAN if squared and not metric.stored else code, squared


def needs_members(kernel: int, linkage: Linkage, plain: bool = True) -> bool:
    """Whether scores between clusters must be computed from all their members."""
    return not (linkage.spanning_tree or (linkage.has_centres and kernel == SQEUCLIDEAN and plain))
