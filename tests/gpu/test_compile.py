import pytest
from cuda.core import Program, ProgramOptions

from agglo_kernels.cuda.source import OPTIONS, program_text
from tests.gpu.host.modules import kernel_names


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_every_kernel_compiles_as_cupy_would(architecture):
    assert OPTIONS == ("--std=c++17",)
    options = ProgramOptions(arch=architecture, std="c++17", ftz=True)
    binary = Program(program_text(), "c++", options).compile("cubin").code
    names = kernel_names(program_text())
    assert len(names) == program_text().count("\nKERNEL ")
    assert [name for name in names if f".text.{name}".encode() not in binary] == []
