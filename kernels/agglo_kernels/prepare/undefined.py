"""Find two rows that have no distance, such as rows with no column in common.

Few rows could be one of such a pair, so only those are compared with the others.
"""

from typing import cast

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.state import BITS, GAPS, SPARSE, Points, SparsePoints
from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.prepare.validate import Problem
from agglo_kernels.runtime.arrays import Array, array_module
from agglo_kernels.runtime.chunks import over_pieces

_CELLS = 1 << 21


def check_pairs(backend: Backend, points: Points, problem: Problem) -> Steps[None]:
    metric, xp = problem.options.metric_properties, backend.xp
    if points.layout != GAPS and not metric.needs_nonzero:
        return
    if points.layout in (BITS, SPARSE):
        margin = points.values[:, -1] if points.layout == BITS else cast(SparsePoints, points).own
        gaps = xp.zeros(points.total)
    else:
        parts = yield from over_pieces(
            lambda piece: _counts(points.values[piece], problem), points.values
        )
        margin, gaps = map(xp.concatenate, zip(*parts, strict=True))
    rows, others = xp.flatnonzero(margin <= gaps.max()), xp.flatnonzero(gaps >= margin.min())
    step = _CELLS // max(len(others), 1) + 1
    for first in range(0, len(rows), step):
        some = rows[first : first + step]
        undefined = ~xp.isfinite((yield from backend.points.distances(points, some, others)))
        if (undefined := undefined & (some[:, None] != others)).any():
            a, b = divmod(int(undefined.argmax()), len(others))
            why = "have too little in common" if points.layout == GAPS else "add up to all zeros"
            raise InputError(
                f"row {int(some[a])} and row {int(others[b])} {why}, "
                f"so their {metric.name} distance is undefined"
            )


def _counts(rows: Array, problem: Problem) -> tuple[Array, Array]:
    """For each row, the fewest values that it must lose to have no distance; and its gaps."""
    metric, xp = problem.options.metric_properties, array_module(rows)
    present = ~xp.isnan(rows)
    if metric.centred:  # a constant row has no correlation
        ordered = xp.sort(rows, axis=1)
        margin = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
    elif metric.needs_nonzero:  # a negative value may be cancelled by the other row's
        margin = (rows > 0).sum(axis=1) * ~(rows < 0).any(axis=1)
    else:
        margin = (present & (rows != 0) if metric.angular else present).sum(axis=1)
    return margin, rows.shape[1] - present.sum(axis=1)
