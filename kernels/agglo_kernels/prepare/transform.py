"""Turn checked rows into points that a kernel compares, and its scores back into heights."""

import math
from typing import NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import BITS, GAPS, IRREGULAR, PLAIN, Points, points_of
from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.linkages import AVERAGE, LINKAGE_TABLE, WARD
from agglo_kernels.metrics import kernel_for
from agglo_kernels.prepare import row_transforms
from agglo_kernels.prepare.intake import Structured
from agglo_kernels.prepare.sparse import SPARSE_FORM, sparse_points
from agglo_kernels.prepare.validate import Problem
from agglo_kernels.runtime.arrays import Array, Floats, array_module
from agglo_kernels.runtime.chunks import map_rows

_TOP_EXPONENT = 460  # sums of squares stay finite, with all the room there is left below


class Units(NamedTuple):
    """height = (the score, or its root) / 2 ** exponent / divisor."""

    rooted: bool
    exponent: int
    divisor: float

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


def transform(problem: Problem, method: int = AVERAGE) -> Steps[tuple[Points, Array, Units]]:
    """The points, their masses and the units. Under average linkage, scores are plain distances.

    Unless the distances are stored, the points are the job's own, and it may change them.
    """
    values, metric, linkage = (
        problem.values,
        problem.options.metric_properties,
        LINKAGE_TABLE[method],
    )
    kernel, squared = kernel_for(metric, linkage, problem.has_gaps)
    # Multiplying by a power of two is exact. Ratios need it only where a sum could overflow.
    shift = min(_TOP_EXPONENT - math.frexp(problem.largest)[1], 1000)
    shift = shift if metric.degree else 0 if metric.per_column else min(shift + 500, 0)
    if metric.stored:
        points = Points(values, problem.rows, kernel, 2.0**shift, squared)
    elif isinstance(values, Structured) and values.form == SPARSE_FORM:
        points = sparse_points(values, metric, kernel, shift, linkage.geometric)
    else:
        points = yield from _rows_as_points(problem, kernel, shift)
    mass, exponent = array_module(points.values).full(problem.rows, 1.0), metric.degree * shift
    if problem.weights is not None:
        halvings = math.frexp(float(problem.weights.max()))[1] // 2
        mass = problem.weights * 2.0**-halvings * 2.0**-halvings
        exponent -= halvings if method == WARD else 0  # only Ward's heights grow with the masses
    divisor = 2 if metric.angular else values.shape[1] if metric.per_column else 1 / metric.unit
    return points, mass, Units(squared, exponent, divisor)


def _rows_as_points(problem: Problem, kernel: int, shift: int) -> Steps[Points]:
    values, metric, gaps = problem.values, problem.options.metric_properties, problem.has_gaps
    layout, width = GAPS if gaps else IRREGULAR if metric.irregular else PLAIN, None
    name = "levelled" if gaps and metric.angular else metric.transform
    if isinstance(values, Structured) or (metric.binary and not gaps):
        layout, width, name = BITS, -(-values.shape[1] // 64) + 1, "nonzero_bit_rows"
    if isinstance(values, Structured):
        values, name = values.arrays["bits"], "bit_rows"
    function = getattr(row_transforms, name) if name else lambda rows: rows * 2.0**shift
    values = yield from map_rows(function, values, None, problem.is_copy, width)
    return points_of(values, kernel, problem.options.p or 1.0, layout)
