import os
import subprocess
import sys

import numpy as np
import psutil

from agglo.cli import rehearsal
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
agglo.cluster(kinds.fingerprints(20000, 600, 0.1), "average", "jaccard")
agglo.cluster(kinds.places(40000), "complete", "haversine")
for method in ("ward", "complete", "median"):
    for columns in (4, 30, 130):
        agglo.cluster(samples.sample("blobs", 34000, columns), method)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_first_run_shares_out_its_kernels_and_gives_what_a_later_run_does(tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).normal(size=(1500, 20)))
    (tmp_path / "sitecustomize.py").write_text(f"""
import os
from agglo_kernels.runtime.kernel_cache import KernelCache
def save_and_note(cache, signature, compiled, save=KernelCache.save_overload):
    save(cache, signature, compiled)
    with open({str(tmp_path / "compiled")!r}, "a") as log:
        print(os.getpid(), cache._path(signature).name, file=log)
KernelCache.save_overload = save_and_note
""")
    paths = os.pathsep.join((str(tmp_path), *sys.path))
    env = {"NUMBA_CACHE_DIR": str(tmp_path), "AGGLO_THREADS": "2", "PYTHONPATH": paths}
    command = [sys.executable, "-m", "agglo", "cluster", tmp_path / "rows.npy", "-k", "700"]
    first, second = (
        subprocess.run(command, env=os.environ | env, capture_output=True, check=True) for _ in "12"
    )
    assert first.stdout == second.stdout
    assert [run.stderr.count(b"Compiling") for run in (first, second)] == [1, 0]
    words = (tmp_path / "compiled").read_text().split()
    processes, kernels = words[::2], words[1::2]
    assert len(set(processes)) == 2 and len(set(kernels)) == len(kernels)


def test_rehearsals_need_a_large_job_and_end_with_it(monkeypatch):
    monkeypatch.setattr(rehearsal, "thread_count", lambda: 8)
    before = set(psutil.Process().children())
    for rows, count in ((1000, 0), (1001, 2)):
        with rehearsal.rehearsals(rows, None, None):
            assert len(set(psutil.Process().children()) - before) == count
        assert set(psutil.Process().children()) <= before
