"""Choose the device that runs a job. CuPy is loaded only when a GPU might be used."""

import logging
import math
from collections.abc import Generator
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.cuda.source import has_kernel
from agglo_kernels.errors import DeviceError
from agglo_kernels.forms import Form
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import Structured, outline_of
from agglo_kernels.runtime.arrays import Array, array_module, to_host
from agglo_kernels.runtime.memory import require_memory

_Steps = TypeVar("_Steps", bound=Generator[Any, None, Any])
_log = logging.getLogger("agglo")

# Where the CPU should need about as long as starting CUDA does. Neither is measured on a GPU.
GPU_WORK = 10**11
GPU_TREE_ROWS = 500_000
_FEW_COLUMNS = 4
_USABLE_SHARE = 0.9


def open_backend(data: Array, options: Options, form: Form) -> Backend:
    """A back end with room for this job; the options are resolved."""
    index = None if options.device == "cpu" else _choose_gpu(data, options, form)
    backend = _backend(index)  # first, since under ulimit -v the compiler takes from the same room
    if index is None:
        require_memory(form.memory_needed(outline_of(data), options), "clustering this data")
    return backend


def backend_on(device: str) -> Backend:
    """A back end on that device, whatever the job; "auto" is a working GPU if there is one."""
    if device == "auto":
        return _backend(_gpu_if_any("cuda"))
    return _backend(None if device == "cpu" else _working_gpu(device))


def on_device(device: str, steps: _Steps) -> _Steps:
    """These steps, run on that device whichever thread resumes them."""
    if not device.startswith("cuda"):
        return steps
    from agglo_kernels.cuda import session

    return cast(_Steps, session.on_device(int(device.partition(":")[2]), steps))


def placed(array: Array, backend: Backend) -> Array:
    """The array on the back end's device, copied only if it is elsewhere. Call it `on_device`."""
    if backend.xp is np:
        return array if isinstance(array, Structured) else to_host(array)
    from agglo_kernels.cuda import session

    if isinstance(array, Structured):
        return array._replace(
            arrays={name: session.upload(part) for name, part in array.arrays.items()}
        )
    return session.upload(array)


def working_gpus() -> tuple[str, ...]:
    """Names ("cuda:0", ...) of the GPUs that pass a self-test. This starts CUDA in this process."""
    with suppress(ImportError, DeviceError):
        from agglo_kernels.cuda import gpus

        names = (f"cuda:{index}" for index in range(gpus.count()))
        return tuple(name for name in names if _gpu_if_any(name) is not None)
    return ()


def _backend(gpu: int | None) -> Backend:
    if gpu is None:
        from agglo_kernels.cpu.backend import cpu_backend

        return cpu_backend()
    from agglo_kernels.cuda.backend import cuda_backend

    return cuda_backend(gpu)


def _choose_gpu(array: Array, options: Options, form: Form) -> int | None:
    """What is free at the moment may refuse a job, but only a card's size moves it to the CPU."""
    on_a_gpu, automatic = array_module(array) is not np, options.device == "auto"
    if automatic and not on_a_gpu and not _gpu_pays(array.shape, options):
        return None
    if not form.on_gpu or not has_kernel(options):
        if automatic:
            return None
        what = f"the {options.metric} metric" if form.on_gpu else f"{array.form} input"
        raise DeviceError(f"{what} has no GPU kernel: use the device cpu or auto")
    wanted = "cuda" if automatic else options.device
    if wanted == "cuda" and on_a_gpu:
        wanted = f"cuda:{array.device.id}"
    index = _gpu_if_any(wanted) if automatic else _working_gpu(wanted)
    if index is None:
        return None
    from agglo_kernels.cuda import gpus, session

    table = max(array.arrays.values(), key=np.size) if isinstance(array, Structured) else array
    needed = gpus.memory_needed(index, table, options)
    if automatic and needed > _USABLE_SHARE * gpus.memory_of(index)[1]:
        _log.warning("the job is too large for cuda:%d, so it runs on the CPU", index)
        return None
    gpus.require_room(index, needed)
    if on_a_gpu:
        session.wait_for(array)
    return index


def _gpu_pays(shape: tuple[int, ...], options: Options) -> bool:
    if options.metric_properties.stored or not shape:  # the upload would take as long as the job
        return False
    rows, columns = shape[0], math.prod(shape[1:])
    if columns <= _FEW_COLUMNS and not options.linkage.reducible:
        return False  # one merge at a time, each of which the CPU's tree makes in microseconds
    if columns <= _FEW_COLUMNS and (options.linkage.geometric or options.linkage.spanning_tree):
        return rows >= GPU_TREE_ROWS
    return rows * rows * (columns + 32) >= GPU_WORK


def _working_gpu(device: str) -> int:
    """The index of "cuda:N", or for "cuda" of the first GPU that works."""
    try:
        from agglo_kernels.cuda import gpus

        present = range(gpus.count())
    except ImportError as error:
        reason = f"CuPy cannot be loaded ({error}); install the cuda12 or cuda13 extra"
        raise DeviceError(f"no working GPU: {reason}") from error
    except DeviceError as error:
        raise DeviceError(f"no working GPU: {error}") from None
    number, faults = device.partition(":")[2], []
    for index in present[int(number) :][:1] if number else present:
        if (fault := gpus.fault(index)) is None:
            return index
        faults.append(fault)
    reason = "; ".join(faults) or f"there is no {device}, as CUDA sees {len(present)} GPUs"
    raise DeviceError(f"no working GPU: {reason}")


@cache
def _gpu_if_any(device: str) -> int | None:
    try:
        return _working_gpu(device)
    except DeviceError as error:
        if not isinstance(error.__cause__, ModuleNotFoundError):  # a CPU install is no fault
            _log.warning("%s; using the CPU instead", error)
        return None
