"""Array expressions over large tables: in small pieces on all cores, or large ones on a GPU."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from agglo_kernels.arrays import Array, array_module
from agglo_kernels.events import PREPARING, Progress, Steps, result_of
from agglo_kernels.threads import in_parallel

_HOST_VALUES, _DEVICE_VALUES = 1 << 17, 1 << 24
_PIECES_A_STEP = 64
_Result = TypeVar("_Result")


def piece_size(like: Array) -> int:
    return _HOST_VALUES if array_module(like) is np else _DEVICE_VALUES


def over_pieces(
    function: Callable[[slice], _Result], like: Array, shape: tuple[int, int] | None = None
) -> list[_Result]:
    """The results, in order, for slices that cover the rows of this table or of that shape."""
    count, width = shape or like.shape
    step = max(1, piece_size(like) // width)
    if count <= step or array_module(like) is not np:  # the current GPU belongs to this thread
        return [function(slice(first, first + step)) for first in range(0, count, step)]
    results: dict[int, _Result] = {}
    in_parallel(
        lambda first, last: results.update({first: function(slice(first, last))}), 0, count, step
    )
    return [results[first] for first in sorted(results)]


def map_rows_in_steps(
    function: Callable[[Array], Array], values: Array, order: Array = None
) -> Steps[Array]:
    """A new float64 table of function(rows), for the rows in `order` or else for all."""
    count = len(values if order is None else order)
    out = array_module(values).empty((count, values.shape[1]))
    step = max(1, _PIECES_A_STEP * piece_size(values) // values.shape[1])
    for first in range(0, count, step):
        if first:
            yield Progress(PREPARING, first, count)
        part = slice(first, first + step)
        source, rows = (values[part], None) if order is None else (values, order[part])
        over_pieces(partial(_fill, function, source, rows, out[part]), out[part])
    return out


def map_rows(function: Callable[[Array], Array], values: Array) -> Array:
    return result_of(map_rows_in_steps(function, values))


def _fill(
    function: Callable[[Array], Array], values: Array, order: Array, out: Array, piece: slice
) -> None:
    out[piece] = function(values[piece] if order is None else values.take(order[piece], axis=0))
