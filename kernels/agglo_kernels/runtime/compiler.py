"""Numba's compiler, without the steps that kernels do not need."""

from functools import cache
from importlib import import_module
from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.compiler import Compiler

from agglo_kernels.runtime.linking import linking_late

_FOR_ALLOCATION = (
    untyped_passes.InlineClosureLikes,  # comprehensions
    typed_passes.NopythonRewrites,  # expressions on whole arrays
    typed_passes.IRLegalization,  # frees each variable after its last use
)


class KernelCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        _import_without_blas()
        super().__init__(*arguments)

    def compile_extra(self, function: Any) -> Any:
        with linking_late():
            return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        if not self.state.flags.nrt:
            pipeline.passes = [each for each in pipeline.passes if each[0] not in _FOR_ALLOCATION]
            pipeline.finalize()
        return [pipeline]


@cache
def _import_without_blas() -> None:
    """Numba would spend 0.15 s on importing scipy.linalg, only to learn that it is installed."""
    from numba.np import linalg

    check, linalg.ensure_blas = linalg.ensure_blas, lambda: None
    try:
        import_module("numba.np.arraymath")
    finally:
        linalg.ensure_blas = check
