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
from agglo_kernels.events import Steps, result_of
from agglo_kernels.forms import Form
from agglo_kernels.metrics import kernel_for, needs_members
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import Structured, outline_of
from agglo_kernels.runtime.arrays import Array, array_module, to_host
from agglo_kernels.runtime.memory import require_memory
from agglo_kernels.runtime.threads import thread_count

_Steps = TypeVar("_Steps", bound=Generator[Any, None, Any])
_log = logging.getLogger("agglo")

# What one core does in a second, by docs/performance.md: rows² x (columns + 32) with products
# between centres, the same without, and rows in a k-d tree.
_PRODUCT_WORK, _OTHER_WORK, _TREE_ROWS = 2e11, 5e10, 4e5
_COLD_SECONDS, _WARM_SECONDS = 10.0, 0.1
_FEW_COLUMNS = 4
_USABLE_SHARE = 0.9
_ANY_JOB = "ward", 64

warmed_up: set[str] = set()
"""The GPUs that `warm_up` has made ready. What a cache on disk holds does not count, so that the
same call takes the same device each time."""


def open_backend(data: Array, options: Options, form: Form) -> Steps[Backend]:
    """A back end with room for this job; the options are resolved."""
    index = None if options.device == "cpu" else (yield from _choose_gpu(data, options, form))
    backend = _backend(index)  # first, since under ulimit -v the compiler takes from the same room
    if index is None:
        require_memory(form.memory_needed(outline_of(data), options), "clustering this data")
    return backend


def backend_on(device: str) -> Backend:
    """A back end on that device, whatever the job; "auto" is a working GPU if there is one."""
    if device == "cpu":
        return _backend(None)
    steps = _gpu_if_any("cuda", *_ANY_JOB) if device == "auto" else _working_gpu(device, *_ANY_JOB)
    return _backend(result_of(steps))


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
        return tuple(name for name in names if result_of(_gpu_if_any(name, *_ANY_JOB)) is not None)
    return ()


def _backend(gpu: int | None) -> Backend:
    if gpu is None:
        from agglo_kernels.cpu.backend import cpu_backend

        return cpu_backend()
    from agglo_kernels.cuda.backend import cuda_backend

    return cuda_backend(gpu)


def _choose_gpu(array: Array, options: Options, form: Form) -> Steps[int | None]:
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
    job = wanted, str(options.method), math.prod(array.shape[1:])
    index = yield from (_gpu_if_any(*job) if automatic else _working_gpu(*job))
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
    """Whether the host's cores would still be at work when a GPU is ready."""
    if options.metric_properties.stored or not shape:  # the upload would take as long as the job
        return False
    rows, columns = shape[0], math.prod(shape[1:])
    if columns <= _FEW_COLUMNS and not options.linkage.reducible:
        return False  # one merge at a time, each of which the CPU's tree makes in microseconds
    metric, linkage = options.metric_properties, options.linkage
    core_seconds = thread_count() * (_WARM_SECONDS if warmed_up else _COLD_SECONDS)
    if columns <= _FEW_COLUMNS and (linkage.geometric or linkage.spanning_tree):
        return rows >= _TREE_ROWS * core_seconds
    quick = metric.has_products and not needs_members(kernel_for(metric, linkage)[0], linkage)
    return rows * rows * (columns + 32) >= (_PRODUCT_WORK if quick else _OTHER_WORK) * core_seconds


def _working_gpu(device: str, method: str, columns: int) -> Steps[int]:
    """The index of "cuda:N", or for "cuda" of the first GPU that works for such a job."""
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
        if (fault := (yield from gpus.self_test(index, method, columns))) is None:
            return index
        faults.append(fault)
    reason = "; ".join(faults) or f"there is no {device}, as CUDA sees {len(present)} GPUs"
    raise DeviceError(f"no working GPU: {reason}")


def _gpu_if_any(device: str, method: str, columns: int) -> Steps[int | None]:
    try:
        return (yield from _working_gpu(device, method, columns))
    except DeviceError as error:
        if not isinstance(error.__cause__, ModuleNotFoundError):  # a CPU install is no fault
            _warn_once(f"{error}; using the CPU instead")
        return None


@cache
def _warn_once(message: str) -> None:
    _log.warning(message)
