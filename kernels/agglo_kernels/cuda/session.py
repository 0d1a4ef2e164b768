"""What surrounds a job on a GPU: its device and memory, its upload, and CUDA's errors."""

import sys
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import cupy
import numpy as np

from agglo_kernels.errors import CapacityError, DeviceError, InputError
from agglo_kernels.runtime.arrays import Array


@contextmanager
def on_gpu(index: int) -> Iterator[None]:
    """Make that GPU current, and report its failures as our own errors."""
    try:
        with cupy.cuda.Device(index):
            yield
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise CapacityError(f"cuda:{index} ran out of memory: {error}") from None
    except (cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError) as error:
        raise DeviceError(f"cuda:{index} failed: {error}") from error


def on_device(index: int, steps: Generator[Any, None, Any]) -> Generator[Any, None, Any]:
    """CuPy's device, stream and allocator belong to a thread, and between steps to the caller.

    The job has a pool of its own, so that giving its memory back leaves the caller's cache alone.
    """
    pool = cupy.cuda.MemoryPool()

    @contextmanager
    def ours() -> Iterator[None]:
        with on_gpu(index), cupy.cuda.using_allocator(pool.malloc):
            # A `with` block would end on the stream of the block around it, not on one in `use`.
            theirs = cupy.cuda.get_current_stream()
            cupy.cuda.Stream.null.use()
            try:
                yield
            finally:
                theirs.use()

    try:
        while True:
            callers_error = sys.exception()
            try:
                with ours():
                    step = next(steps)
            except StopIteration as finished:
                return finished.value
            except BaseException as error:
                _drop_frames(error, until=callers_error)
                raise
            yield step
    finally:
        with ours():
            steps.close()
            pool.free_all_blocks()


def _drop_frames(error: BaseException | None, until: BaseException | None) -> None:
    """A traceback's frames hold the job's arrays. That of an unforeseen error is kept as text."""
    while error is not None and error is not until:
        if isinstance(error, Exception) and not isinstance(error, InputError | MemoryError):
            error.add_note("".join(traceback.format_tb(error.__traceback__)).rstrip())
        error.__traceback__ = None
        error = error.__context__


def wait_for(array: Array) -> None:
    """Let the caller's stream finish writing an array that is on a GPU."""
    with on_gpu(array.device.id):
        cupy.cuda.get_current_stream().synchronize()


def upload(array: Array) -> Array:
    """The array on the current GPU. `cupy.asarray` would keep a pinned copy of host data."""
    if isinstance(array, cupy.ndarray):
        return cupy.asarray(array)
    copy = cupy.empty(array.shape, array.dtype.newbyteorder("="))
    copy.set(np.ascontiguousarray(array, copy.dtype))
    return copy
