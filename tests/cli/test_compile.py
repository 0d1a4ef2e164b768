import subprocess
import sys

from agglo.compiling import KINDS


def test_after_compiling_no_kind_of_data_waits_for_the_compiler():
    done = subprocess.run(
        [sys.executable, "-m", "agglo", "compile"], capture_output=True, text=True
    )
    assert done.stderr.splitlines() == [f"Compiled the kernels for {kind}." for kind in KINDS]
    program = """
import agglo
from agglo_kernels.runtime.kernel_cache import KernelCache
from tests import kinds, samples
KernelCache.save_overload = None
agglo.cluster(kinds.fingerprints(1500, 300), "complete", "jaccard")
agglo.cluster(kinds.documents(1500, 5000, 20), "average", "cosine")
agglo.cluster(kinds.with_gaps(samples.sample("blobs", 1500, 20), 0.02), missing="pairwise")
agglo.cluster(samples.sample("blobs", 13000, 20), "single")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
