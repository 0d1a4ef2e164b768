"""The compiler, the kernel cache, forks and the limits of the machine."""

import os
import shutil
import subprocess
import sys

import proclimits
import psutil
import pytest

from agglo_kernels.runtime import limits

pytestmark = pytest.mark.slow

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")

# The smallest kernel that a job uses. It prints the result, and whether the cache had the code.
ONE_KERNEL = """
import numpy as np
from agglo_kernels.cpu.numbering import enforce_monotonic
score = np.array([1.0])
enforce_monotonic(np.array([0.0, 3.0]), np.array([0]), np.array([1]), score)
print(score[0], "loaded" if enforce_monotonic.stats.cache_hits else "compiled")
"""


def python(script, cache=None, **env):
    env |= {} if cache is None else {"NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-c", script]
    done = subprocess.run(
        command, env=os.environ | env, capture_output=True, timeout=120, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture(scope="module")
def filled_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    assert python(ONE_KERNEL, folder) == "3.0 compiled"
    return folder


@pytest.mark.parametrize(
    "damage",
    [lambda code: code[:100], lambda code: code[:600] + bytes(512) + code[1112:]],
    ids=["cut-short", "zeroed"],
)
def test_a_damaged_cache_costs_one_recompile(filled_cache, tmp_path, damage):
    for path in files_in(shutil.copytree(filled_cache, tmp_path / "cache")):
        path.write_bytes(damage(path.read_bytes()))
    assert python(ONE_KERNEL, tmp_path / "cache") == "3.0 compiled"
    assert python(ONE_KERNEL, tmp_path / "cache") == "3.0 loaded"


@linux
def test_a_full_or_unusable_cache_fails_no_job(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    assert python(full + ONE_KERNEL, tmp_path) == "3.0 compiled"
    assert files_in(tmp_path) == []
    (tmp_path / "file").touch()
    assert python(ONE_KERNEL, tmp_path / "file") == "3.0 compiled"


def test_another_cpus_code_is_never_loaded(filled_cache, tmp_path):
    assert python(ONE_KERNEL, tmp_path, NUMBA_CPU_NAME="generic") == "3.0 compiled"
    largest = (max(files_in(each), key=os.path.getsize) for each in (filled_cache, tmp_path))
    shutil.copyfile(*largest)
    assert python(ONE_KERNEL, tmp_path, NUMBA_CPU_NAME="generic") == "3.0 compiled"


FIRST_CALLS = """
import logging, sys, numpy as np, agglo
logging.basicConfig(stream=sys.stdout, format="%(name)s %(message).9s")
rows = np.random.default_rng(0).random((50, 5))
print([agglo.cluster(rows, method).linkage.tolist() for method in ("ward", "single")])
"""


def test_a_first_call_says_once_that_it_compiles_and_gives_what_later_calls_do(tmp_path):
    first, second = (python(FIRST_CALLS, tmp_path).splitlines() for _ in range(2))
    assert first == ["agglo Compiling", *second] and len(second) == 1


def test_other_numba_code_may_use_what_was_compiled_for_a_kernel(tmp_path):
    script = """
import numba
from agglo_kernels.runtime.jit import lean_kernel, routine
inner = routine(lambda x: max(x, 5))
outer = routine(lambda x: inner(x) + 1)
def first(x): return outer(x)
def later(x): return -outer(x)
first.__module__ = later.__module__ = "agglo_kernels.cpu"
print(lean_kernel(first)(1), numba.njit(lambda x: outer(x))(7), lean_kernel(later)(9))
"""
    assert python(script, tmp_path).split() == ["6", "8", "-10"]


FORK_DURING_FIRST_CALL = """
import os, signal, sys, threading, time
import agglo

def call():
    return agglo.cluster([0, 1, 5], "single").linkage[:, 2].tolist()

def is_in(module):
    normalisation = sys._current_frames()[thread.ident]
    while normalisation and not normalisation.f_globals.get("__name__", "").startswith(module):
        normalisation = normalisation.f_back
    return normalisation is not None

thread = threading.Thread(target=call)
thread.start()
while not is_in(os.environ["MODULE"]):
    time.sleep(0.001)
if os.fork() == 0:
    signal.alarm(100)
    os._exit(call() != [1, 4])
print(os.wait()[1])
"""


@linux
@pytest.mark.parametrize("module", ["numpy", "numba", "numba.core.compiler_machinery"])
def test_a_fork_during_another_threads_first_call(tmp_path, module):
    script, cache = FORK_DURING_FIRST_CALL, None
    if "compiler" in module:  # wait until the imports are over, and leave something to compile
        script, cache = "import agglo_kernels.cpu.backend" + script, tmp_path
    assert python(script, cache, MODULE=module) == "0"


GB = 10**9
CGROUP_V2 = {
    "cgroup": "0::/job/step",
    "mountinfo": "1 0 0:1 / ROOT rw - cgroup2 cgroup2 rw",
    "cgroup.controllers": "cpu memory",
    "job/cpu.max": "100000 100000",
    "job/memory.max": 2 * GB,
    "job/memory.current": 1.9 * GB,
    "job/memory.stat": f"active_file {GB // 2}\ninactive_file {GB // 10}",
    "job/step/cpu.max": "max 100000",
    "job/step/memory.max": "max",
    "job/step/memory.current": GB,
}
CGROUP_V1 = {
    "cgroup": "1:cpu,memory:/job/step",
    "mountinfo": "1 0 0:1 / ROOT rw - cgroup cgroup rw,cpu,memory",
    "job/cpu.cfs_quota_us": 100000,
    "job/cpu.cfs_period_us": 100000,
    "job/memory.limit_in_bytes": 2 * GB,
    "job/memory.usage_in_bytes": 1.9 * GB,
    "job/memory.stat": f"total_active_file {GB // 2}\ntotal_inactive_file {GB // 10}",
    "job/step/cpu.cfs_quota_us": -1,
    "job/step/memory.usage_in_bytes": GB,
}


@linux
@pytest.mark.parametrize("files", [CGROUP_V2, CGROUP_V1], ids=["v2", "v1"])
def test_a_parent_cgroups_limits_count_and_its_page_cache_is_free(monkeypatch, tmp_path, files):
    (tmp_path / "job/step").mkdir(parents=True)
    for name, content in files.items():
        text = content if isinstance(content, str) else str(round(content))
        (tmp_path / name).write_text(text.replace("ROOT", str(tmp_path)) + "\n")
    monkeypatch.setattr(proclimits._cgroup, "_PROC_SELF_CGROUP", tmp_path / "cgroup")
    monkeypatch.setattr(proclimits._cgroup, "_PROC_SELF_MOUNTINFO", tmp_path / "mountinfo")
    proclimits.clear_cache()
    try:
        assert (limits.cores_available(), limits.memory_available()) == (1, 0.7 * GB)
    finally:
        proclimits.clear_cache()


def test_on_macos_only_wired_memory_is_taken(monkeypatch):
    class Mac:
        total, available, wired = 2 * GB, GB // 100, GB // 2

    monkeypatch.setattr(psutil, "virtual_memory", Mac)
    expected = 1.5 * GB - psutil.Process().memory_info().rss
    assert limits.memory_available() == pytest.approx(max(0, expected), abs=1e7)


@linux
def test_ulimit_refuses_a_job_before_it_starts():
    script = """
import resource, numpy, psutil, agglo, agglo_kernels.cpu.backend
room = psutil.Process().memory_info().vms + 5 * 10**8
resource.setrlimit(resource.RLIMIT_AS, (room, room))
try:
    agglo.cluster(numpy.zeros((50_000, 4)), "average", device="cpu")
except agglo.CapacityError as error:
    print(error)
"""
    assert "but only 0." in python(script)
