"""The operations on points of any kind. Each kind's routine is chosen by the compiler."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from agglo_kernels.algorithms.state import BitPoints, IrregularPoints, Points, SparsePoints
from agglo_kernels.cpu.distance import bits, irregular, metrics, sparse
from agglo_kernels.cpu.distance.quantized_points import any_tile
from agglo_kernels.runtime.jit import inline


@inline
def _no_sums(
    points: Any, clusters: Any, rows: Any, columns: Any, packed: bool, workspace: Any
) -> bool:
    return False


_KINDS: dict[type, tuple[Callable[..., Any], ...]] = {
    Points: (metrics.distance, metrics.pack, any_tile, _no_sums),
    IrregularPoints: (irregular.distance, metrics.pack, irregular.tile, _no_sums),
    BitPoints: (bits.distance, metrics.pack, bits.tile, _no_sums),
    SparsePoints: (sparse.distance, sparse.pack, sparse.tile, sparse.mean_squares),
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


distance, pack, tile, mean_squares = map(_by_kind, range(4))
