"""Array expressions over large tables: in small pieces on all cores, or large ones on a GPU."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from agglo_kernels.events import PREPARING, Progress, Steps
from agglo_kernels.runtime.arrays import Array, array_module
from agglo_kernels.runtime.threads import in_parallel, thread_count

_HOST_VALUES, _DEVICE_VALUES = 1 << 17, 1 << 24
_VALUES_A_STEP = 1 << 24
_Result = TypeVar("_Result")


def piece_size(like: Array) -> int:
    return _HOST_VALUES if array_module(like) is np else _DEVICE_VALUES


def over_pieces(
    function: Callable[[slice], _Result], like: Array, shape: tuple[int, int] | None = None
) -> Steps[list[_Result]]:
    """The results, in order, for slices that cover the rows of this table or of that shape."""
    count, width = shape or like.shape
    grain = max(1, piece_size(like) // width)
    if 0 < count <= grain:
        return [function(slice(0, count))]
    results: dict[int, _Result] = {}

    def work(first: int, last: int) -> None:
        results[first] = function(slice(first, last))

    on_host = array_module(like) is np
    step = grain * max(thread_count(), _VALUES_A_STEP // (grain * width)) if on_host else grain
    for first in range(0, count, step):
        if first:
            yield Progress(PREPARING, first, count)
        if on_host:
            in_parallel(work, first, min(first + step, count), grain)
        else:  # the current GPU belongs to this thread
            work(first, min(first + step, count))
    return [results[first] for first in sorted(results)]


def map_rows(
    function: Callable[[Array], Array],
    values: Array,
    order: Array = None,
    in_place: bool = False,
    width: int | None = None,
) -> Steps[Array]:
    """A float64 table of function(rows), for the rows in `order` or else for all."""
    shape = len(values if order is None else order), width or values.shape[1]
    out = values if in_place and shape == values.shape else array_module(values).empty(shape)

    def fill(piece: slice) -> None:
        out[piece] = function(values[piece] if order is None else values.take(order[piece], axis=0))

    yield from over_pieces(fill, out, (shape[0], max(shape[1], values.shape[1])))
    return out
