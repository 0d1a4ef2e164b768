"""Numba decorators with a disk cache that is safe to trust."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from agglo_kernels.runtime.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

as_int64: Any = numba.int64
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
    return not function.overloads and bool(function._cache.is_empty())


def _lean(function: Callable[..., Any], **options: bool) -> Any:
    return numba.njit(error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)(function)


def _cached(function: F, dispatcher: Any) -> F:
    dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)
