"""Numba decorators that compile little, with a disk cache that is safe to trust."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core.errors import TypingError
from numba.core.registry import CPUDispatcher

from agglo_kernels.runtime.compiler import KernelCompiler
from agglo_kernels.runtime.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

as_int64: Any = numba.int64
"""Widens an int32 index, so that a routine is compiled for one kind of integer only."""
as_bool: Any = numba.boolean
"""Hides that a flag is constant, for the same reason."""

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """A function that Python calls: it releases the GIL and is compiled once for each machine."""
    return _cached(function, _jit(function, _Kernel, nogil=True))


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so spends no time on counting references."""
    return _cached(function, _lean(function, _Kernel, nogil=True))


def routine(function: F) -> F:
    """A function that only lean kernels call."""
    return cast(F, _lean(function, no_cpython_wrapper=True))


def inline(function: F) -> F:
    """A routine that is always copied into its caller."""
    return cast(F, _lean(function, _Inline, no_cpython_wrapper=True, forceinline=True))


def must_compile(function: Any) -> bool:
    """Whether the next call of this kernel has to wait for the compiler."""
    return not function.overloads and bool(function._cache.is_empty())


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def compile(self, signature: Any) -> Any:
        with self._cache.claim(signature):
            return super().compile(signature)


class _Inline(CPUDispatcher):  # type: ignore[misc]
    """Numba would compile it again for each constant argument, which LLVM fills in anyway."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        try:
            return super().get_call_template([*map(numba.types.unliteral, arguments)], keywords)
        except TypingError:  # a type depends on the constant, as on a count of lanes
            return super().get_call_template(arguments, keywords)


def _jit(function: Callable[..., Any], kind: Any = CPUDispatcher, **options: bool) -> Any:
    return kind(function, targetoptions=_OPTIONS | options, pipeline_class=KernelCompiler)


_lean = partial(_jit, _nrt=False)


def _cached(function: F, dispatcher: Any) -> F:
    dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)
