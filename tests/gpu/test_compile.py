import io
import re
import subprocess
import sys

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
    on_panels = [name for name in spills if name.startswith("filter_") or name == "fold_members"]
    assert [spills[name] for name in on_panels] == ["0"] * 5


_FIRST_JOB = """
import sys, numpy, agglo
from unittest.mock import patch
from cupy.cuda import compiler
data = numpy.random.default_rng(0).normal(size=(600, int(sys.argv[2]))).astype("float32")
name = "_compile_module_with_cache"
with patch.object(compiler, name, wraps=getattr(compiler, name)) as compiles:
    agglo.cluster(data, sys.argv[1], device="cuda")
print(compiles.call_count + 1)  # CuPy also runs the compiler once for the key of its cache
"""


@pytest.mark.parametrize(
    "job", ["ward 32", "ward 3", "single 3", "single 32", "average 32", "complete 3", "centroid 32"]
)
def test_a_first_job_takes_few_compiles(emulated, job):
    """Each expression on CuPy arrays is one, for each type. runtime/arrays.py has ways round."""
    assert 1 < int(subprocess.check_output([sys.executable, "-c", _FIRST_JOB, *job.split()])) <= 25
