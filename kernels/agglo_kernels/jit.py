"""Numba decorators with a disk cache that is safe to trust."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

wide: Any = numba.int64
"""Widens an int32 index, so that a routine is compiled for one kind of integer only."""


def kernel(function: F) -> F:
    """A function that Python calls: it releases the GIL and is compiled once for each machine."""
    return _cached(function, numba.njit(nogil=True, error_model="numpy")(function))


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so spends no time on counting references."""
    return _cached(function, _lean(function, nogil=True))


def routine(function: F) -> F:
    """A function that only lean kernels call."""
    return cast(F, _lean(function, no_cpython_wrapper=True))


def inline(function: F) -> F:
    """A routine that is always copied into its caller."""
    return cast(F, _lean(function, no_cpython_wrapper=True, forceinline=True))


def must_compile(function: Any) -> bool:
    """Whether the next call of this kernel has to wait for the compiler."""
    if function.overloads:
        return False
    folder = function.stats.cache_path
    return folder is None or not any(Path(folder).glob(f"*.{function.__name__}-*.nbc"))


def _lean(function: Callable[..., Any], **options: bool) -> Any:
    return numba.njit(error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)(function)


def _cached(function: F, dispatcher: Any) -> F:
    configured = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(Path(function.__code__.co_filename).parent)
    with suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher.enable_caching()
    numba.config.CACHE_DIR = configured
    return cast(F, dispatcher)


@cache
def _cache_folder(sources: Path) -> str:
    """Named after everything a kernel may use, since Numba watches only the kernel's own file."""
    digest = hashlib.sha256()
    for source in [
        *sorted(sources.glob("*.py")),
        Path(__file__),
        Path(__file__).with_name("state.py"),
    ]:
        digest.update(source.read_bytes())
    if not (root := os.environ.get("NUMBA_CACHE_DIR")):
        from platformdirs import user_cache_dir

        root = user_cache_dir("agglo")
    return str(Path(root, digest.hexdigest()[:16]))
