"""Start kernels, and keep the host from running so far ahead that a cancel would wait."""

import struct
from functools import cache
from typing import Any

import cupy
import numpy as np

from agglo_kernels.cuda.source import OPTIONS, THREADS, program_text
from agglo_kernels.events import SEARCHING, Progress, Steps

WARP = 32
SLICE = 1 << 34
"""Work for one launch, in float64 coordinates compared: milliseconds on a data-centre card, and
some tenths of a second on one with few float64 units."""


def launch(name: str, threads: int, *arguments: object) -> None:
    """Run at least that many threads, in whole blocks."""
    if threads:
        _kernel(name)((-(-threads // THREADS),), (THREADS,), tuple(map(_argument, arguments)))


class WorkMeter:
    """Counts the work that is queued, and now and then waits for it and reports."""

    def __init__(self) -> None:
        self._queued, self.done, self.total = 0, 0, 1

    def spend(self, work: int) -> Steps[None]:
        self._queued += work
        if self._queued >= SLICE:
            cupy.cuda.get_current_stream().synchronize()
            self._queued = 0
            yield Progress(SEARCHING, self.done, self.total)


@cache
def program() -> Any:
    return cupy.RawModule(code=program_text(), options=OPTIONS)


@cache
def _kernel(name: str) -> Any:
    return program().get_function(name)


def _argument(value: object) -> object:
    """CuPy passes a NumPy array of one element by value, which is how a kernel gets a struct."""
    if isinstance(value, cupy.ndarray) and value.ndim < 2:
        return _dense(value)
    if isinstance(value, tuple | cupy.ndarray):
        fields = _fields(value)
        return np.frombuffer(fields, [("fields", np.uint64, (len(fields) // 8,))])
    return np.float64(value) if isinstance(value, float) else np.int64(value)  # type: ignore[arg-type]


def _fields(value: Any) -> bytes:
    if isinstance(value, tuple):
        return b"".join(map(_fields, value))
    if isinstance(value, cupy.ndarray):
        address = _dense(value).data.ptr
        return (
            struct.pack("Qqq", address, *value.shape)
            if value.ndim == 2
            else struct.pack("Q", address)
        )
    return struct.pack("d" if isinstance(value, float) else "q", value)


def _dense(array: Any) -> Any:
    if not array.flags.c_contiguous:
        raise ValueError("kernels ignore strides, so their arrays must be contiguous")
    return array
