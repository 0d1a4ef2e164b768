"""Array operations by the kernels of arrays.cu, which also serve those of runtime/arrays.py."""

from typing import NamedTuple

import cupy

from agglo_kernels.cuda.launch import WARP, launch
from agglo_kernels.runtime import arrays
from agglo_kernels.runtime.arrays import Array, to_host

_MOST_WARPS, _LEAST_SPAN = 2048, 256


class _Spans(NamedTuple):
    length: int
    span: int
    totals: Array

    @classmethod
    def over(cls, values: Array) -> "_Spans":
        span = max(-(-len(values) // (_MOST_WARPS * WARP)) * WARP, _LEAST_SPAN)
        return cls(len(values), span, cupy.empty(-(-len(values) // span), "int64"))


def write_starts(sizes: Array, starts: Array) -> None:
    """Where each of these runs starts, if they lie end to end."""
    spans = _Spans.over(sizes)
    for totals_known in (False, True):
        launch("write_starts", WARP * len(spans.totals), sizes, spans, starts, totals_known)


def scatter(out: Array, places: Array, values: Array) -> None:
    """out[places] = values, all of int64."""
    launch("scatter", len(places), out, places, values, len(places))


@arrays.true_places.register(cupy.ndarray)
def true_places(flags: Array) -> Array:
    spans = _Spans.over(flags)
    launch("list_true", WARP * len(spans.totals), flags, spans, 0, False)
    places = cupy.empty(int(to_host(spans.totals).sum()), "int64")
    launch("list_true", WARP * len(spans.totals), flags, spans, places, True)
    return places


@arrays.select.register(cupy.ndarray)
def select(values: Array, flags: Array) -> Array:
    return values[true_places(flags)]


@arrays.any_tiny.register(cupy.ndarray)
def any_tiny(values: Array, limit: float) -> bool:
    found = cupy.zeros(1, bool)
    launch("find_tiny", values.size, values.ravel(), values.size, limit, found)
    return bool(to_host(found)[0])
