"""Which GPUs work, and whether a job fits on one."""

import math
from functools import cache

import cupy
import numpy as np

from agglo_kernels.algorithms.plan import plan_dense
from agglo_kernels.algorithms.run import run_loop
from agglo_kernels.cuda.backend import cuda_backend
from agglo_kernels.cuda.session import on_device, on_gpu, upload
from agglo_kernels.cuda.tiles import LEAST_SLAB, SLAB_PAIRS
from agglo_kernels.errors import CapacityError, DeviceError
from agglo_kernels.events import Merges, result_of
from agglo_kernels.metrics import kernel_for, needs_members
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import count_rows
from agglo_kernels.prepare.validate import check
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.memory import MATRIX_BYTES

_BYTES_A_ROW = 1536
_PIECES = 10 << 27  # temporary arrays of the checks and transforms, which work in pieces
_CANDIDATES = 1 << 27
_TRIALS = ((2, "single"), (40, "ward"), (40, "average"), (3, "centroid"))


def count() -> int:
    try:
        return int(cupy.cuda.runtime.getDeviceCount())
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise DeviceError(str(error)) from None


@cache
def fault(index: int) -> str | None:
    """Why this GPU cannot be used, if small jobs on it fail or differ from SciPy's on the CPU."""
    from scipy.cluster.hierarchy import linkage

    try:
        for columns, method in _TRIALS:
            data = np.random.default_rng(0).normal(size=(200, columns))
            found = np.concatenate(list(on_device(index, _trial(index, data, method))))
            if not np.allclose(found, linkage(data, method), rtol=1e-9, atol=0):
                return f"cuda:{index} gave a wrong tree for {method} linkage in its self-test"
    except Exception as error:  # a missing library or a card too old to compile for, among others
        return f"cuda:{index} failed its self-test: {type(error).__name__}: {error}"
    return None


def _trial(index: int, data: Array, method: str) -> Array:
    backend = cuda_backend(index)
    backend.strategy.few_rows = 16
    problem = result_of(check(upload(data), Options(method).resolved()))
    events = run_loop(backend, problem, plan_dense, len(data) - 1)
    yield from (event.linkage for event in events if isinstance(event, Merges))


def memory_needed(index: int, array: Array, options: Options) -> int:
    """An upper estimate of the bytes that this job adds on that GPU."""
    precomputed = options.metric_properties.stored
    rows, size = count_rows(array.shape, precomputed), 8 * math.prod(array.shape)
    is_there = isinstance(array, cupy.ndarray) and array.device.id == index
    copies = int(array.dtype != "float64" or not array.flags.c_contiguous)
    # Centres, their copy while duplicates are taken out, residues and two float16 copies.
    working = size * copies + (0 if precomputed else size * 7 // 2) + min(10 * size, _PIECES)
    kernel, _ = kernel_for(options.metric_properties, options.linkage)
    slab = SLAB_PAIRS if needs_members(kernel, options.linkage) else LEAST_SLAB
    scores = 2 * 8 * min(rows * rows, slab) + min(8 * rows * rows, 2 * MATRIX_BYTES)
    lists = _BYTES_A_ROW * rows + min(rows * rows // 4, _CANDIDATES)
    return int(0 if is_there else array.nbytes) + working + scores + lists


def memory_of(index: int) -> tuple[int, int]:
    """The bytes free, and in all."""
    with on_gpu(index):
        free, total = cupy.cuda.runtime.memGetInfo()
    return free, total


def require_room(index: int, needed: int) -> None:
    free, total = memory_of(index)
    if needed > free:
        with on_gpu(index):
            cupy.get_default_memory_pool().free_all_blocks()
        free, total = memory_of(index)
    if needed > free:
        raise CapacityError(
            f"clustering this data needs about {needed / 1e9:,.2f} GB on cuda:{index}, "
            f"but only {free / 1e9:,.2f} of its {total / 1e9:,.2f} GB is free"
        )
