"""Recast a metric and a linkage as points with a simple comparison, and scores as heights."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agglo_kernels import state
from agglo_kernels.arrays import Array, Floats, array_module
from agglo_kernels.chunks import map_rows
from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.options import ANGULAR_METRICS, GEOMETRIC_METHODS, METHODS
from agglo_kernels.problem import Problem
from agglo_kernels.scaling import unit_rows
from agglo_kernels.state import Points

_TOP_EXPONENT = 460  # sums of squares stay finite, with all the room there is left below
_COMPARISONS = {
    "euclidean": state.EUCLIDEAN,
    "cityblock": state.CITYBLOCK,
    "chebyshev": state.CHEBYSHEV,
    "minkowski": state.MINKOWSKI,
    "hamming": state.HAMMING,
    "jaccard": state.JACCARD,
    "precomputed": state.STORED,
}
_NAMED_POWERS = {1.0: "cityblock", 2.0: "euclidean", math.inf: "chebyshev"}


class Units(NamedTuple):
    """height = (the score, or its root) / 2 ** exponent / divisor."""

    rooted: bool
    exponent: int
    divisor: int

    def heights(self, scores: Floats) -> Floats:
        heights = np.sqrt(scores) if self.rooted else scores
        if self.exponent < 0 and math.frexp(heights.max(initial=0))[1] - self.exponent > 1024:
            raise InputError("the distances are too large for float64: scale the data down")
        if abs(self.exponent) < 1000:
            heights = heights * 2.0**-self.exponent
        else:
            heights = np.ldexp(heights, -self.exponent)
        return heights if self.divisor == 1 else heights / self.divisor

    def score(self, height: float) -> float:
        with np.errstate(over="ignore"):
            scaled = np.ldexp(height * self.divisor, self.exponent)
            return float(scaled * scaled if self.rooted else scaled)


class Geometry(NamedTuple):
    rule: int
    points: Points
    """Unless the distances are stored, the values are a copy that the job may change."""
    mass: Array
    units: Units

    @property
    def by_members(self) -> bool:
        """Whether a cluster has no summary that gives its scores."""
        summarised = self.points.metric == state.SQUARES and self.rule != state.COMPLETE
        return not summarised and self.rule != state.SINGLE


def recast(problem: Problem, method: str) -> Steps[Geometry]:
    """As "average", scores are the distances themselves, up to their units."""
    values, options = problem.values, problem.options
    name = _NAMED_POWERS.get(options.p or 0, str(options.metric))
    metric = _COMPARISONS.get(name, state.SQUARES)
    # Roots change no order, so only averages need them.
    rooted = method in GEOMETRIC_METHODS or (name == "euclidean" and method in METHODS[:2])
    if rooted:
        metric = state.STORED_SQUARED if name == "precomputed" else state.SQUARES

    shift = min(_TOP_EXPONENT - math.frexp(problem.largest)[1], 1000)
    if name in (*ANGULAR_METRICS, "hamming", "jaccard"):
        shift = 0
    if name != "precomputed":
        values = yield from map_rows(row_transform(name, 2.0**shift), values)
    points = Points(values, problem.rows, metric, options.p or 2.0**shift)

    xp, exponent = array_module(values), 2 * shift if name == "sqeuclidean" else shift
    if problem.weights is None:
        mass = xp.ones(problem.rows)
    else:
        halvings = math.frexp(float(problem.weights.max()))[1] // 2
        mass = problem.weights * 2.0**-halvings * 2.0**-halvings
        exponent -= halvings if method == "ward" else 0
    # On rows of length 1, one minus the cosine is half the squared distance.
    divisor = 2 if name in ANGULAR_METRICS else values.shape[1] if name == "hamming" else 1
    return Geometry(METHODS.index(method), points, mass, Units(rooted, exponent, divisor))


def row_transform(metric: str, factor: float) -> Callable[[Array], Array]:
    """From rows to the points that are compared. Metrics of plain coordinates use the factor."""
    if metric == "jaccard":
        return lambda rows: rows != 0
    if metric == "cosine":
        return unit_rows
    if metric == "correlation":
        return _centred_unit_rows
    if metric == "spearman":
        return lambda rows: _centred_unit_rows(_ranks(rows))
    return lambda rows: rows * factor


def _centred_unit_rows(rows: Array) -> Array:
    if float(abs(rows).max()) > 1e290:
        rows = rows * array_module(rows).where(abs(rows).max(axis=1) > 1, 2.0**-64, 1.0)[:, None]
    rows = rows - rows[:, :1]  # exact where a row lies far from 0, unlike taking off its mean
    rows -= rows.mean(axis=1, keepdims=True)
    return unit_rows(rows)


def _ranks(rows: Array) -> Array:
    """Ranks within each row; equal values share their mean rank."""
    xp, (n, d) = array_module(rows), rows.shape
    order = (xp.argsort(rows, axis=1) + xp.arange(n)[:, None] * d).ravel()
    ordered, position = rows.ravel()[order], xp.arange(n * d) % d
    run = xp.cumsum((position == 0) | (ordered != xp.roll(ordered, 1))) - 1
    ranks = xp.empty(n * d)
    ranks[order] = (xp.bincount(run, position.astype("float64")) / xp.bincount(run))[run]
    return ranks.reshape(n, d)
