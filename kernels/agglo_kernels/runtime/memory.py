"""How much host memory a job takes."""

import math

from agglo_kernels.errors import CapacityError
from agglo_kernels.metrics import kernel_for, needs_members
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import Outline, count_rows
from agglo_kernels.runtime.limits import memory_available
from agglo_kernels.runtime.threads import thread_count

MATRIX_BYTES = 1_400_000_000
"""The most that the generic loop's rows of scores take."""
BLOCK_BYTES = 400_000_000
"""The most that centroid and median take for the blocks that they merge at once."""
FEW_ROWS = 1000
"""So few clusters get their whole matrix on the CPU, or twice as many if they are wide."""
GRAM_COLUMNS = 1024
"""Rows this wide get their whole matrix too, if they are no more than `gram_rows`."""
_BYTES_A_ROW = 1800  # lists, the dendrogram and the result
_ALWAYS_FITS = 1 << 26  # looking costs more than a job this small


def gram_rows(columns: int) -> int:
    """The matrix takes no more than MATRIX_BYTES, or than the rows themselves."""
    return max(math.isqrt(MATRIX_BYTES // 8), columns)


def block_bytes(rows: int, columns: int) -> int:
    """A block's own centres, residues, 16-bit copies and lists."""
    return rows * (21 * columns + 1000)


def memory_needed(outline: Outline, options: Options) -> int:
    """An upper estimate of the bytes that clustering this adds; the options are resolved."""
    shape, stored = outline.shape, options.metric_properties.stored
    rows, size = count_rows(shape, stored), 8 * math.prod(shape)
    working = size * (outline.parts[0].dtype != "<f8") + size * options.similarity  # float64 copies
    if not stored:  # centres, residues and rounded copies; each thread transposes 32 rows at a time
        working += size * 22 // 8 + 32 * size // rows * min(thread_count(), -(-rows // 32))
        if size // rows >= 8 * GRAM_COLUMNS and rows <= gram_rows(shape[1]):
            working += 8 * rows * rows
        if not options.linkage.reducible and rows > 2 * FEW_ROWS:
            working += min(block_bytes(rows, size // rows // 8), BLOCK_BYTES)
    return working + loop_bytes(rows, options, options.missing is None)


def loop_bytes(rows: int, options: Options, plain: bool) -> int:
    """For lists, the dendrogram and any rows of scores. Only plain points have centres."""
    metric, linkage = options.metric_properties, options.linkage
    scores = 8 * min(rows, 2 * FEW_ROWS) ** 2
    if rows > 2 * FEW_ROWS and needs_members(kernel_for(metric, linkage)[0], linkage, plain):
        matrix = (4 if metric.stored else 8) * rows * rows
        read_in_place = metric.stored and not linkage.reducible
        scores = max(scores, matrix if read_in_place else min(matrix, MATRIX_BYTES))
    return _BYTES_A_ROW * rows + scores


def require_memory(needed: int, purpose: str) -> None:
    """Raise CapacityError, with both sizes, unless that many bytes are available."""
    if needed > _ALWAYS_FITS and needed > (available := memory_available()):
        raise CapacityError(
            f"{purpose} needs about {needed / 1e9:,.2f} GB of memory, "
            f"but only {available / 1e9:,.2f} GB is available"
        )
