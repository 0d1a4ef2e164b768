"""How much host memory a job takes."""

import math

from agglo_kernels.errors import CapacityError
from agglo_kernels.intake import count_rows
from agglo_kernels.limits import memory_available
from agglo_kernels.options import ANGULAR_METRICS, GEOMETRIC_METHODS, Options
from agglo_kernels.threads import thread_count

ROW_BYTES = 1_400_000_000
"""The most that the greedy loop's rows of scores take."""
FEW_ROWS = 1000
"""So few clusters get their whole matrix on the CPU, or twice as many if they are wide."""
_BYTES_A_ROW = 1800  # lists, the ledger and the result
_ALWAYS_FITS = 1 << 26  # looking costs more than a job this small


def memory_needed(shape: tuple[int, ...], options: Options, copies: int = 0) -> int:
    """An upper estimate of the bytes that clustering float64 data of this shape adds."""
    precomputed = options.metric == "precomputed"
    rows, size = count_rows(shape, precomputed), 8 * math.prod(shape)
    working = 0 if precomputed else size * 21 // 8  # centres, residues and 16-bit sketches
    working += size * (copies + (options.scale is not None))
    if not precomputed:  # each thread transposes 32 rows at a time
        working += 32 * size // rows * min(thread_count(), -(-rows // 32))
    scores = max(_score_bytes(rows, options.resolved()), 8 * min(rows, 2 * FEW_ROWS) ** 2)
    return working + _BYTES_A_ROW * rows + scores


def _score_bytes(rows: int, options: Options) -> int:
    if options.method == "single":
        return 0
    if options.metric == "precomputed":
        copy = 4 * rows * rows
        return copy if options.method in ("centroid", "median") else min(copy, ROW_BYTES)
    mean = options.method in ("average", "weighted")
    by_centres = mean and options.metric in ("sqeuclidean", *ANGULAR_METRICS)
    return 0 if by_centres or options.method in GEOMETRIC_METHODS else min(8 * rows**2, ROW_BYTES)


def require_memory(needed: int, purpose: str) -> None:
    """Raise CapacityError, with both sizes, unless that many bytes are available."""
    if needed > _ALWAYS_FITS and needed > (available := memory_available()):
        raise CapacityError(
            f"{purpose} needs about {needed / 1e9:,.2f} GB of memory, "
            f"but only {available / 1e9:,.2f} GB is available"
        )
