import io
import re

import pytest
from cupy.cuda.compiler import _NVRTCProgram

from agglo_kernels.cuda.source import OPTIONS, program_text


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_every_kernel_compiles_to_machine_code(architecture):
    options = (
        *OPTIONS,
        "-ftz=true",
        "-default-device",
        f"-arch={architecture}",
        "--ptxas-options=-v",
    )
    _NVRTCProgram(program_text(), method="cubin").compile(options, log := io.StringIO())
    spills = dict(re.findall(r"properties for (\w+)\n.* (\d+) bytes spill stores", log.getvalue()))
    assert log.getvalue().count("Compiling entry function") == program_text().count("\nKERNEL ")
    assert {spills[name] for name in ("filter_pairs", "filter_mutual_pairs", "fold_members")} == {
        "0"
    }
