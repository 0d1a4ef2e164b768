"""The three operations on points of any kind. Each kind's routine is chosen by the compiler."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from agglo_kernels.algorithms.state import BitPoints, IrregularPoints, Points, SparsePoints
from agglo_kernels.cpu.distance import bits, irregular, metrics, sparse
from agglo_kernels.cpu.distance.quantized_points import any_tile

_KINDS: dict[type, tuple[Callable[..., Any], ...]] = {
    Points: (metrics.distance, metrics.pack, any_tile),
    IrregularPoints: (irregular.distance, metrics.pack, irregular.tile),
    BitPoints: (bits.distance, metrics.pack, bits.tile),
    SparsePoints: (sparse.distance, sparse.pack, sparse.tile),
}
_OPTIONS = {"_nrt": False, "forceinline": True, "error_model": "numpy"}


def _by_kind(operation: int) -> Callable[..., Any]:
    def call(points: Any, *arguments: Any) -> Any:
        return _KINDS[type(points)][operation](points, *arguments)

    def compiled(points: Any, *arguments: Any) -> Any:
        routine = _KINDS[points.instance_class][operation]
        return lambda points, *arguments: routine(points, *arguments)

    overload(call, jit_options=_OPTIONS, strict=False)(compiled)
    return call


distance, pack, tile = map(_by_kind, range(3))
