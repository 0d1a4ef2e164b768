"""Which GPUs work, and whether a job fits on one."""

import math

import cupy
import numpy as np

from agglo_kernels.algorithms.plan import plan_dense
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.run import run_loop
from agglo_kernels.cuda.backend import cuda_backend
from agglo_kernels.cuda.launch import program
from agglo_kernels.cuda.products import room_for_candidates
from agglo_kernels.cuda.session import on_device, on_gpu, upload
from agglo_kernels.cuda.source import LONG_LIST, PANEL, TREE_COLUMNS
from agglo_kernels.cuda.tiles import LEAST_SLAB, SLAB_PAIRS
from agglo_kernels.errors import CapacityError, DeviceError
from agglo_kernels.events import COMPILING, Merges, Progress, Steps
from agglo_kernels.metrics import kernel_for, needs_members
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import count_rows
from agglo_kernels.prepare.validate import check
from agglo_kernels.runtime.arrays import Array, Floats
from agglo_kernels.runtime.memory import MATRIX_BYTES

_BYTES_A_ROW = 1536 + 8 * room_for_candidates(LONG_LIST)
_PIECES = 10 << 27  # temporary arrays of the checks and transforms, which work in pieces
_TRIAL_ROWS, _FEW_COLUMNS, _MANY_COLUMNS = 300, 3, 40
_faults: dict[tuple[int, str, int], str | None] = {}


def count() -> int:
    try:
        return int(cupy.cuda.runtime.getDeviceCount())
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise DeviceError(str(error)) from None


def self_test(index: int, method: str, columns: int) -> Steps[str | None]:
    """Why this GPU cannot run such a job, if a small one fails there or differs from SciPy's.

    It takes the routes of the job itself, so it compiles little that the job would not.
    """
    trial = index, method, _FEW_COLUMNS if columns <= TREE_COLUMNS else _MANY_COLUMNS
    if trial not in _faults:
        _faults[trial] = yield from _fault(*trial)
    return _faults[trial]


def _fault(index: int, method: str, columns: int) -> Steps[str | None]:
    from scipy.cluster.hierarchy import linkage

    data = np.random.default_rng(0).normal(size=(_TRIAL_ROWS, columns))
    try:
        found = yield from on_device(index, _trial(index, data, method))
    except Exception as error:  # a missing library or a card too old to compile for, among others
        return f"cuda:{index} failed its self-test: {type(error).__name__}: {error}"
    if not np.allclose(found, linkage(data, method), rtol=1e-9, atol=0):
        return f"cuda:{index} gave a wrong tree for {method} linkage in its self-test"
    return None


def _trial(index: int, data: Array, method: str) -> Steps[Floats]:
    backend, batches = cuda_backend(index), []
    backend.strategy.few_rows = 16
    if not (options := Options(method).resolved()).linkage.reducible:
        backend.strategy.forced = frozenset({Route.GENERIC_CENTRES})  # as a large input would
    yield Progress(COMPILING, 0, 3)
    program().compile()
    yield Progress(COMPILING, 1, 3)
    problem = yield from check(upload(data), options)
    for event in run_loop(backend, problem, plan_dense, len(data) - 1):
        batches += [event.linkage] if isinstance(event, Merges) else []
        yield Progress(COMPILING, 2, 3)
    return np.concatenate(batches)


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
    lists = _BYTES_A_ROW * (rows + PANEL)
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
