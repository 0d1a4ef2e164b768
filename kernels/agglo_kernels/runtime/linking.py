"""Optimise a kernel and all that it calls once, as one module.

Numba makes machine code for every function, and then optimises it again inside each caller, and
inside the caller's callers. Here a function that Python cannot call stays as LLVM's IR.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target

_NO_ENGINE = SimpleNamespace(set_env=lambda name, environment: None)


@contextmanager
def linking_late() -> Iterator[None]:
    """For a thread that holds the compiler's lock. Other code is compiled in Numba's own way."""
    codegen = cpu_target.target_context.codegen()
    usual, codegen._library_class = codegen._library_class, _Library
    try:
        yield
    finally:
        codegen._library_class = usual


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """The code of one function. It overrides methods of Numba's class."""

    _meets_python = _stays_ir = False

    @property
    def codegen(self) -> Any:
        return _NO_ENGINE if self._stays_ir else self._codegen

    def add_ir_module(self, module: Any) -> None:
        if module.name != "cfunc_wrapper":  # Numba gives its own `min` and `max` one, for C
            self._meets_python |= any(each.name.startswith("Py") for each in module.functions)
            super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Only put variables in registers, which leaves far less to copy into each kernel."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def finalize(self) -> None:
        if not self._meets_python:
            self._finalized = self._stays_ir = True
            return
        own = {function.name for function in self.get_defined_functions()}
        self._link_callees()
        for function in self.get_defined_functions():
            if function.name not in own:
                function.linkage = "internal"  # so that LLVM drops the arguments that it ignores
        super().finalize()

    def _get_module_for_linking(self) -> Any:
        """Only Numba's own class asks for this, and it expects the callees to be included."""
        self._link_callees()
        return super()._get_module_for_linking()

    def _link_callees(self) -> None:
        for library in _reached(self._linking_libraries, {}):
            module = JITCodeLibrary._get_module_for_linking(library)
            self._final_module.link_in(module, preserve=True)
            self._shared_module = None  # a copy that lacks the callees
        self._linking_libraries: list[Any] = []


def _reached(libraries: list[Any], found: dict[Any, None]) -> list[Any]:
    """Callers come before their callees, since the linker skips what nothing has called yet."""
    for library in libraries:
        if library not in found:
            _reached(library._linking_libraries, found)
            found[library] = None
    return list(reversed(found))
