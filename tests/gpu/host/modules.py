"""`cupy.RawModule` on the host: g++ builds the same source against cuda.h."""

import ctypes
import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from tests.gpu.host.arrays import ndarray, unwrap

blocks_at_once = False
"""Run two blocks at a time, on two threads."""


@cache
def _build(code, options):
    exports = "".join(f"EXPORT({name})\n" for name in kernel_names(code))
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernels.so")
        command = ["g++", *options, "-O2", "-fno-strict-aliasing", "-shared", "-fPIC", "-pthread"]
        command += ["-Wl,-Bsymbolic"]  # the C library has an `advance` too
        command += [*os.environ.get("CXXFLAGS", "").split(), "-o", library, "-x", "c++", "-"]
        header = Path(__file__).with_name("cuda.h").read_text()
        subprocess.run(command, input=f"{header}\n{code}\n{exports}", text=True, check=True)
        return ctypes.CDLL(str(library))


def kernel_names(code):
    return re.findall(r"^KERNEL (?:__launch_bounds__\(.*?\)\s+)?(\w+)\(", code, re.MULTILINE)


class RawModule:
    def __init__(self, code=None, *, options=()):
        self._library = _build(code, options)

    def get_function(self, name):
        return RawKernel(self._library, name)


class RawKernel:
    """Unlike CuPy, it checks its arguments against the kernel's parameters."""

    def __init__(self, library, name):
        self._name, self._launch = name, library[f"launch_{name}"]
        signature = library[f"signature_{name}"]
        signature.restype, self._launch.restype = ctypes.c_char_p, ctypes.c_bool
        self._codes = signature().decode().split()

    def __call__(self, grid, block, args):
        assert 0 < grid[0] < 2**31 and len(grid) == len(block) == 1
        values = [self._bytes(*pair) for pair in zip(args, self._codes, strict=True)]
        pointers = (ctypes.c_char_p * len(values))(*values)
        if not self._launch(grid[0], block[0], blocks_at_once, pointers):
            raise RuntimeError(f"threads of {self._name} that must meet went different ways")

    def _bytes(self, value, code):
        if isinstance(value, ndarray):
            given = "*" + unwrap(value).dtype.str[1:]
            assert code == given or code.startswith("*V"), (self._name, code, given)
            return np.uint64(value.data.ptr).tobytes()
        assert value.size == 1 and code == value.dtype.str[1:], (self._name, code, value.dtype)
        return value.tobytes()
