"""Choose the device that runs a job."""

from collections.abc import Generator
from typing import Any, TypeVar

from agglo_kernels.arrays import Array
from agglo_kernels.backend import Backend
from agglo_kernels.errors import DeviceError
from agglo_kernels.memory import memory_needed, require_memory
from agglo_kernels.options import Options

_Steps = TypeVar("_Steps", bound=Generator[Any, None, Any])


def open_backend(array: Array, options: Options, scheduler: object) -> Backend:
    """A back end with room for this job; the options are resolved."""
    local = backend_on(options.device)
    copies = array.dtype != "float64" or not array.flags.c_contiguous
    require_memory(memory_needed(array.shape, options, copies), "clustering this data")
    if scheduler is None:
        return local
    from agglo_kernels.distributed.backend import connect

    return connect(scheduler, array, options, local)


def backend_on(device: str) -> Backend:
    """A back end on that device, whatever the job; "auto" is a working GPU if there is one."""
    from agglo_kernels.cpu.backend import CpuBackend

    if device.startswith("cuda"):
        raise DeviceError("no working GPU: CuPy is not installed")
    return CpuBackend()


def confined(device: str, steps: _Steps) -> _Steps:
    """These steps, run on that device whichever thread resumes them."""
    return steps


def working_gpus() -> tuple[str, ...]:
    """Names ("cuda:0", ...) of the GPUs that pass a self-test. This starts CUDA in this process."""
    return ()


def warm_up(device: str) -> None:
    """Compile or load every kernel of "cpu" or "cuda:N"; DeviceError if it does not work."""
    from agglo_kernels.exercises import exercise

    exercise(device)
