"""The forms of input that become points without being one dense array: bits and sparse rows."""

from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import Outline, Structured, count_rows
from agglo_kernels.prepare.sparse import SUMMED_COLUMNS
from agglo_kernels.prepare.validate import Problem
from agglo_kernels.prepare.weights import checked_weights
from agglo_kernels.runtime.arrays import array_module
from agglo_kernels.runtime.memory import loop_bytes
from agglo_kernels.runtime.threads import thread_count

BITS_FORM = "bits"


def takes_bits(options: Options) -> bool:
    metric = options.metric_properties
    return (metric.binary or metric.name == "hamming") and options.scale is None


def takes_sparse(options: Options) -> bool:
    return options.metric_properties.takes_sparse and options.scale in (None, "unit")


def bits_memory(outline: Outline, options: Options) -> int:
    rows, columns = _table_shape(outline, takes_bits(options), options)
    if outline.parts != (("bits", (rows, -(-columns // 8)), "|u1"),):
        raise InputError("bits have one part, bits: a row of uint8 for each row")
    return 2 * rows * (columns // 8 + 16) + loop_bytes(rows, options, plain=False)


def check_bits(data: Structured, options: Options, weights: object, ask: bool) -> Steps[Problem]:
    yield from ()
    bits, (rows, columns) = data.arrays["bits"], data.shape
    if (bits[:, -1] & (1 << -columns % 8) - 1).any():
        raise InputError("the bits after a row's last column must be 0")
    masses = None if weights is None else array_module(bits).asarray(checked_weights(weights, rows))
    return Problem(data, rows, 1.0, masses, options, None)


def sparse_memory(outline: Outline, options: Options) -> int:
    rows, columns = _table_shape(outline, takes_sparse(options), options)
    found = [(name, shape, dtype[1]) for name, shape, dtype in outline.parts]
    size = found[-1][1] if found else ()
    expected = [("starts", (rows + 1,), "i"), ("columns", size, "i"), ("values", size, "f")]
    if found != expected or len(size) != 1:
        raise InputError(
            "sparse rows have three parts: starts and columns, of integers, and values"
        )
    used = max(320 * size[0] // rows, SUMMED_COLUMNS)  # for rows of ten times the mean
    panel = 300 * min(columns, size[0], used) + 4 * min(columns, size[0])
    return 48 * size[0] + panel * thread_count() + loop_bytes(rows, options, plain=False)


def _table_shape(outline: Outline, suits: bool, options: Options) -> tuple[int, int]:
    if not suits:
        scaled = f" with {options.scale} scaling" if options.scale else ""
        raise InputError(f"{outline.form} input cannot be compared by {options.metric}{scaled}")
    if len(outline.shape) != 2:
        raise InputError(f"{outline.form} input needs a shape of rows and columns")
    return count_rows(outline.shape, False), outline.shape[1]
