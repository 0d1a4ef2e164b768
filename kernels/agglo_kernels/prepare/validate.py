"""Checks on the values of a job, which end in a Problem that the merge loops can trust."""

import math
from typing import NamedTuple

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.options import Options
from agglo_kernels.prepare import column_fits
from agglo_kernels.prepare.distance_matrix import check_distances, top_similarity
from agglo_kernels.prepare.fit_scaling import fit_scaling
from agglo_kernels.prepare.intake import count_rows, place, place_of, writable_alias
from agglo_kernels.prepare.lookalikes import lookalike
from agglo_kernels.prepare.weights import checked_weights
from agglo_kernels.runtime.arrays import Array, any_tiny, array_module, to_host
from agglo_kernels.runtime.chunks import map_rows, over_pieces
from agglo_kernels.scaling import Scaling

SQUARED_SPAN, _SQUARED_DISTANCE_SPAN, _PLAIN_SPAN = 800, 940, 1400
"""How many powers of two below the largest value still count, once `transform` has scaled them."""


class Problem(NamedTuple):
    values: Array
    """Finite, float64, C-contiguous and scaled. For another form, what its own check made."""
    rows: int
    largest: float
    """The largest magnitude among the values."""
    weights: Array
    options: Options
    scaling: Scaling | None
    is_copy: bool = False
    """Whether the values are the job's own. The caller's must never be changed."""
    has_gaps: bool = False


def check(
    array: Array,
    options: Options,
    weights: object = None,
    ask: bool = False,
    fitted: int | None = None,
) -> Steps[Problem]:
    """`options` are resolved. With `ask`, refuse observations that look like distances.

    A metric that learns from the columns does so from the first `fitted` rows, or from all.
    """
    metric = options.metric_properties
    rows = count_rows(array.shape, metric.stored)
    values, is_copy = yield from _as_float64(array.reshape(len(array), -1 if array.size else 1))
    if weights is not None:
        weights = array_module(values).asarray(checked_weights(weights, fitted or rows))
    if metric.stored:
        values, largest = yield from _checked_distances(values, rows, array.ndim == 1, options)
        return Problem(values, rows, largest, weights, options, None)
    allow_gaps, scaling = options.missing is not None or metric.name == "gower", None
    lowest, highest, gaps = yield from finite_range(values, allow_gaps=allow_gaps)
    if ask and not gaps and (message := lookalike(values)):
        raise InputError(message)
    if options.scale is not None:
        if options.scale == "unit":
            yield from _check_directions(values, False, "it has no direction")
        scaling = yield from fit_scaling(options.scale, values, weights)
        values, is_copy = (yield from map_rows(scaling.apply, values, in_place=is_copy)), True
    if metric.fit:
        function = yield from getattr(column_fits, metric.fit)(values[:fitted], weights, options)
        width = function(values[:1]).shape[1]
        values, is_copy = (yield from map_rows(function, values, None, is_copy, width)), True
    if scaling or metric.fit:
        lowest, highest, _ = yield from finite_range(values, allow_gaps=gaps)
    largest = max(highest, -lowest)
    if metric.transform == "shares" and lowest < 0:
        where = place_of(int(values.argmin()), values.shape[1], 0)
        raise InputError(f"{where} is {lowest:g}, but {metric.name} takes no negative values")
    if (metric.angular and not gaps) or metric.transform == "shares":
        undefined = f"its {options.metric} distance is undefined"
        yield from _check_directions(values, metric.centred, undefined)
    elif metric.degree:
        yield from _check_span(values, largest, metric.has_products or metric.fit is not None)
    return Problem(values, rows, largest, weights, options, scaling, is_copy, gaps)


def _checked_distances(
    values: Array, rows: int, condensed: bool, options: Options
) -> Steps[tuple[Array, float]]:
    lowest, highest, _ = yield from finite_range(values, rows * condensed)
    rounding = None
    if options.similarity:
        top, rounding = top_similarity(values, condensed, highest)
        values = yield from map_rows(lambda similar: top - similar, values)
        lowest, highest = top - highest, top - lowest
    yield from _check_distance_span(values, rows * condensed, lowest, highest, options)
    values = values.reshape(1, -1) if condensed else values
    yield from check_distances(values, rows, lowest, rounding)
    return values, max(highest, -lowest)


def _as_float64(array: Array) -> Steps[tuple[Array, bool]]:
    aligned = array_module(array) is not np or array.flags.aligned
    if array.dtype == np.float64 and array.flags.c_contiguous and aligned:
        return writable_alias(array), False
    return (yield from map_rows(lambda rows: rows, array)), True


def finite_range(
    values: Array, condensed_rows: int = 0, allow_gaps: bool = False
) -> Steps[tuple[float, float, bool]]:
    """The least and the greatest value, and whether there are gaps; InputError for any infinity."""
    xp = array_module(values)

    def extremes(piece: slice) -> tuple[float, float, bool]:
        rows = values[piece]
        if gaps := math.isnan(low := float(rows.min())) and allow_gaps:
            low = float((rows := xp.where(xp.isnan(rows), 0.0, rows)).min())
        return low, float(rows.max()), gaps

    found = (yield from over_pieces(extremes, values)) if values.size else [(0.0, 0.0, False)]
    lows, highs, gaps = zip(*found, strict=True)
    if not all(map(math.isfinite, lows + highs)):
        flat = int((xp.isinf(values) if allow_gaps else ~xp.isfinite(values)).argmax())
        where, value = place_of(flat, values.shape[1], condensed_rows), float(values.ravel()[flat])
        raise InputError(f"{where} is {value}: every value must be finite")
    return min(lows), max(highs), any(gaps)


def _check_directions(values: Array, centred: bool, consequence: str) -> Steps[None]:
    def first_flat(piece: slice) -> int | None:
        rows = values[piece]
        varied = (rows != (rows[:, :1] if centred else 0)).any(axis=1)
        return None if varied.all() else piece.start + int(varied.argmin())

    for row in (yield from over_pieces(first_flat, values)):
        if row is not None:
            fault = "constant" if centred else "all zeros"
            raise InputError(f"row {row} is {fault}, so {consequence}")


def _check_distance_span(
    values: Array, condensed_rows: int, lowest: float, highest: float, options: Options
) -> Steps[None]:
    """Refuse a distance that would vanish beside the largest."""
    squared = options.linkage.geometric
    tiny = math.ldexp(highest, -(_SQUARED_DISTANCE_SPAN if squared else _PLAIN_SPAN))

    def first_tiny(piece: slice) -> int | None:
        lost = (values[piece] < tiny) & (values[piece] > 0)
        return piece.start * values.shape[1] + int(lost.argmax()) if lost.any() else None

    for flat in (yield from over_pieces(first_tiny, values)) if tiny > max(lowest, 0) else ():
        if flat is not None:
            raise InputError(
                f"{place_of(flat, values.shape[1], condensed_rows)} is "
                f"{float(values.ravel()[flat]):g} but the largest distance is {highest:g}: "
                f"float64 cannot {'square' if squared else 'compute with'} both"
            )


def _check_span(values: Array, largest: float, squared: bool) -> Steps[None]:
    """Refuse rows so close, beside the largest value, that their distance would vanish."""
    tiny = math.ldexp(largest, -(SQUARED_SPAN if squared else _PLAIN_SPAN))
    if tiny and any((yield from over_pieces(lambda piece: any_tiny(values[piece], tiny), values))):
        rows = to_host(values)
        fine = {hash((row + 0.0).tobytes()) for row in rows}
        coarse = {hash(np.where(np.abs(row) < tiny, 0.0, row).tobytes()) for row in rows}
        if len(coarse) < len(fine):
            raise InputError(
                f"{place(divmod(int(np.nanargmax(np.abs(rows))), rows.shape[1]))} has magnitude "
                f"{largest:g} but some rows differ only below {tiny:g}: "
                f"float64 cannot {'square' if squared else 'compute with'} both"
            )
