"""Compiled kernels on disk. Whatever happens to the files costs a recompile and nothing else.

Numba's own cache has no checksum, and numbers its files through an index that processes on
different CPUs can mix up. Here a file's name says all that its code depends on.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from agglo_kernels.runtime.notice import say_compiling

_PACKAGE = Path(__file__).parent.parent
_COMPILER_SOURCES = ("runtime/jit.py", "runtime/compiler.py", "runtime/linking.py")
_TYPE_SOURCES = ("algorithms/state.py", "algorithms/cells.py")
_SHARED_SOURCES = (*_COMPILER_SOURCES, *_TYPE_SOURCES, "metrics.py", "linkages.py")
_ALSO_USES = {"graph": ("cpu",)}


class KernelCache:
    """Takes the place of a Numba dispatcher's cache, whose method names it has."""

    claims: str | None = None
    """A folder of locks. Of the processes that name it, one compiles a kernel and the rest wait."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._subpackage = function.__module__.split(".")[1]
        self._name = f"{function.__module__.partition('.')[2]}.{function.__qualname__}"

    def claim(self, signature: Any) -> AbstractContextManager[object]:
        if self.claims is None:
            return nullcontext()
        from filelock import FileLock

        return FileLock(Path(self.claims, self._path(signature).name))

    @property
    def cache_path(self) -> Path:
        return _folder(self._subpackage)

    def is_empty(self) -> bool:
        with suppress(OSError):
            return not any(self.cache_path.glob(f"{self._name}-*.kernel"))
        return True

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # loading needs none of the compiler's slow imports
        with suppress(OSError):
            path = self._path(signature)
            content = path.read_bytes()
            if content[:32] == _checksum(path, content[32:]):
                return CompileResult._rebuild(context, *pickle.loads(content[32:]))
        say_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path, code = self._path(signature), serialize.dumps(compiled._reduce())
        draft = path.with_suffix(f".{os.urandom(8).hex()}")
        with suppress(OSError):  # a full or read-only disk
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(_checksum(path, code) + code)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any) -> Path:
        types = ", ".join(map(str, signature))
        return self.cache_path / f"{self._name}-{_digest(types.encode())}.kernel"


@cache
def _folder(subpackage: str) -> Path:
    """Named after the CPU, the compiler and every source that the subpackage's kernels may use."""
    folders = (subpackage, *_ALSO_USES.get(subpackage, ()))
    sources = sorted(path for folder in folders for path in (_PACKAGE / folder).rglob("*.py"))
    sources += [_PACKAGE / name for name in _SHARED_SOURCES]
    cpu = cpu_target.target_context.codegen().magic_tuple()
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    built_for = repr((cpu, versions, numba.config.BOUNDSCHECK)).encode()
    if not (root := os.environ.get("NUMBA_CACHE_DIR")):
        from platformdirs import user_cache_dir

        root = user_cache_dir("agglo")
    return Path(root, _digest(built_for + b"".join(map(Path.read_bytes, sources))))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _checksum(path: Path, code: bytes) -> bytes:
    """It covers the name too, so that a file that has been moved is not run as another kernel."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()
