"""A stand-in for the part of CuPy that we use, with two devices. Tests put it in `sys.modules`."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np

from tests.gpu.host.arrays import current, forward, ndarray
from tests.gpu.host.modules import RawModule as RawModule

_FUNCTIONS = {
    **dict.fromkeys(["abs", "isfinite", "maximum", "minimum", "sqrt", "where"], ()),
    **dict.fromkeys(["bincount", "cumsum", "flatnonzero", "roll", "sort"], ()),
    "searchsorted": ("side",),
    "unique": ("return_counts",),
}
globals().update({name: forward(getattr(np, name), words) for name, words in _FUNCTIONS.items()})
arange, full, ones, zeros = (
    forward(function, ("dtype",), of_array=False)
    for function in (np.arange, np.full, np.ones, np.zeros)
)


def concatenate(arrays):
    return forward(lambda *parts: np.concatenate(parts), ())(*arrays)


def empty(shape, dtype=float):
    """Full of NaN or of indices far out of range, so that reading it shows."""
    values = np.empty(shape, dtype)
    values.reshape(-1).view(np.uint8)[:] = 0x7F if values.dtype.kind == "i" else 0xFF
    return ndarray(values)


def argsort(a, axis=-1):
    return a.argsort(axis)


def asarray(a):
    if isinstance(a, ndarray):
        return a if a.device.id == current.device else ndarray(a.get())
    return ndarray(np.array(a))


def from_dlpack(array):
    return array.__dlpack__()


def get_default_memory_pool():
    return MemoryPool()


class MemoryPool:
    """Counts bytes; a real pool also rounds them up and splits blocks."""

    def __init__(self):
        self._used = self._total = 0

    def malloc(self, size):
        self._used += size
        self._total = max(self._total, self._used)

        def release():
            self._used -= size

        return release

    def total_bytes(self):
        return self._total

    def free_all_blocks(self):
        self._total = self._used


@contextmanager
def _setting(name, value):
    before = getattr(current, name)
    setattr(current, name, value)
    try:
        yield
    finally:
        setattr(current, name, before)


def _error(name, base):
    return {name: type(name, (base,), {})}


cuda = SimpleNamespace(
    Device=lambda device: _setting("device", device),
    using_allocator=lambda allocator: _setting("allocator", allocator),
    MemoryPool=MemoryPool,
    Stream=SimpleNamespace(null=nullcontext()),
    get_current_stream=lambda: SimpleNamespace(synchronize=lambda: None),
    memory=SimpleNamespace(**_error("OutOfMemoryError", MemoryError)),
    driver=SimpleNamespace(**_error("CUDADriverError", RuntimeError)),
    runtime=SimpleNamespace(
        getDevice=lambda: current.device,
        getDeviceCount=lambda: 2,
        memGetInfo=lambda: (15 * 10**9, 16 * 10**9),
        **_error("CUDARuntimeError", RuntimeError),
    ),
)
