"""A GPU for the real CuPy: it stands in for CUDA's driver, and interprets the PTX that NVRTC makes.

`python -m tests.gpu.emulator COMMAND ...` runs a command on it, with all of its child processes.
"""

import ctypes
import os
import subprocess
import threading
import traceback
from importlib.util import find_spec
from pathlib import Path

from tests.gpu.emulator.ptx import Decoder

LIBRARY = os.environ.get("EMULATOR_LIBRARY")
"""None in a process that does not run on the emulator."""

_ALIKE = {
    "cuDriverGetVersion": "RuntimeGetVersion DriverGetVersion",
    "runtime_StreamSynchronize": "DeviceSynchronize",
    "runtime_Memset": "MemsetAsync",
    "runtime_Memcpy": "MemcpyAsync",
    "runtime_MemcpyPeer": "MemcpyPeerAsync",
    "runtime_StreamCreate": "StreamCreateWithFlags StreamCreateWithPriority EventCreateWithFlags",
    "nothing_to_do": "StreamDestroy StreamWaitEvent EventRecord EventQuery EventSynchronize "
    "EventDestroy GetLastError",
}
"""Our functions that serve for further calls of the runtime."""


def _words(*names):
    return [(name, ctypes.c_uint64) for name in names]


class Settings(ctypes.Structure):
    """`capacity` is each card's bytes. `unruly` runs lanes one by one and blocks side by side."""

    _fields_ = _words("cards", "capacity", "compute_capability", "unruly", "count_bytes")


class Counts(ctypes.Structure):
    """`instructions` are PTX's, once for each warp; `products` are those of the tensor cores.

    `global_bytes` are the 32-byte sectors that each load or store of a warp touches, as if there
    were no cache. `held` and `peak` are allocated bytes.
    """

    _fields_ = _words(
        "launches", "waits", "instructions", "products", "global_bytes", "held", "peak"
    )


def settings():
    return Settings.in_dll(ctypes.CDLL(LIBRARY), "settings")


def counts():
    return Counts.in_dll(ctypes.CDLL(LIBRARY), "counts")


_this_thread = threading.local()


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p)
def _decode(ptx, kernel):
    try:
        listing = Decoder(ptx.decode(), kernel.decode()).listing()
    except Exception:
        return traceback.print_exc()
    _this_thread.listing = ctypes.create_string_buffer(listing.encode())
    return ctypes.addressof(_this_thread.listing)


def _address(function):
    return ctypes.cast(function, ctypes.c_void_p).value


def _divert(extension, replacements):
    """CuPy links CUDA's runtime and Thrust statically, so their functions are made to begin with a
    jump to ours. Only this process's memory changes."""
    table = subprocess.check_output(["nm", "--defined-only", "-C", extension], text=True)
    rows = (line.split(" ", 2) for line in table.splitlines())
    offsets = {name: int(offset, 16) for offset, kind, name in rows if kind in "tT"}
    entry = f"PyInit_{extension.name.partition('.')[0]}"
    base = _address(ctypes.CDLL(extension)[entry]) - offsets[entry]
    with Path("/proc/self/mem").open("r+b", buffering=0) as memory:  # this may write to code
        for name, offset in offsets.items():
            if "." not in name and (ours := replacements(name.partition("(")[0])):
                memory.seek(base + offset)
                # mov rax, ours; jmp rax
                memory.write(b"\x48\xb8" + _address(ours).to_bytes(8, "little") + b"\xff\xe0")


def install():
    """Call this before CuPy is imported. The library calls itself libcuda.so.1."""
    library = ctypes.CDLL(LIBRARY)
    ctypes.c_void_p.in_dll(library, "decode").value = _address(_decode)
    card = settings()
    card.cards = len(os.environ.get("CUDA_VISIBLE_DEVICES", "0,1").replace(",", " ").split())
    card.capacity = 80 << 30
    card.compute_capability = int(os.environ.get("EMULATOR_CAPABILITY", 90))

    def of_the_runtime(name):
        if name.startswith("cuda") and name.isidentifier() and name[4].isupper():
            alike = (ours for ours, calls in _ALIKE.items() if name[4:] in calls.split())
            return getattr(library, next(alike, f"runtime_{name[4:]}"), library.unsupported)

    def of_thrust(name):
        return name in ("thrust_sort", "thrust_argsort") and library[name]

    packages = Path(find_spec("cupy").origin).parents[1]
    ctypes.CDLL(packages / "nvidia/cu13/lib/libnvrtc.so.13")  # not another that is installed
    _divert(next(packages.glob("cupy_backends/cuda/api/runtime.*.so")), of_the_runtime)
    _divert(next(packages.glob("cupy/cuda/thrust.*.so")), of_thrust)
