"""Everything that needs a real GPU: tests, sanitizers, then timings. It runs from a plain checkout.

python -m benchmarks.gpu [PART ...]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from tests.oracle import assert_exact
from tests.samples import sample

ROOT = Path(__file__).resolve().parents[1]
METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
TIMINGS = (
    # data, rows, columns, metric, methods, the least ratio to cuhc, the most seconds
    ("gaussian", 1_000_000, 32, "euclidean", "ward single", 3, None),
    ("topics", 1_000_000, 384, "euclidean", "ward", None, 15),
    ("topics", 1_000_000, 384, "cosine", "average", None, 15),
    ("blobs", 1_000_000, 2, "euclidean", "ward single", 2, None),
    ("gaussian", 50_000, 32, "euclidean", "average complete", 3, None),
    ("gaussian", 500_000, 32, "euclidean", "average complete weighted", None, 60),
    ("topics", 100_000, 256, "euclidean", "centroid median", None, 10),
)
SANITIZED = "slices or few_queries or equal_rows or condensed or (every_metric and blobs)"


def use_checkout():
    """Import the packages from here, in child processes too, with any wheels that were carried."""
    folders = [ROOT / name for name in ("proto", "kernels", "server", "client")]
    sys.path[:0] = paths = [str(path) for path in (*folders, *ROOT.glob(".tools/wheels/*.whl"))]
    os.environ["PYTHONPATH"] = os.pathsep.join([*paths, os.environ.get("PYTHONPATH", str(ROOT))])
    os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".tools" / "numba"))


def make(kind, rows, columns):
    """float32, as embeddings come and as cuhc computes. Topics imitate embeddings of texts."""
    if kind != "topics":
        return sample(kind, rows, columns).astype("float32")
    normal = partial(np.random.default_rng(0).standard_normal, dtype="float32")
    data, picks = normal((rows, columns)), np.random.default_rng(1)
    for topics in (30, rows // 100 + 1):
        data += normal((topics, columns))[picks.integers(topics, size=rows)]
    data *= np.arange(1, columns + 1, dtype="float32") ** -0.3
    return data / np.linalg.norm(data, axis=1, keepdims=True)


def cluster(data, method, metric="euclidean", device="cuda"):
    import agglo

    return agglo.cluster(data, method, metric, device=device).linkage


def timed(call, runs):
    """The median seconds after a warm-up, and the result. A slow call is timed just once."""
    times = []
    while len(times) <= runs and sum(times) < 20:
        began, result = time.perf_counter(), call()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:] or times), result


def spot_check(data, linkage, method, metric):
    """What can be checked of a tree too large for the oracle: some subtrees, and some rows."""
    n, random = len(data), np.random.default_rng(0)
    children = linkage[:, :2].astype(np.int64)
    assert np.array_equal(np.sort(children, None), np.arange(2 * n - 2))
    small = np.flatnonzero(linkage[:, 3] <= 200)
    for top in small[np.argsort(linkage[small, 3])[-10:]]:
        nodes = [n + top]
        for node in nodes:
            nodes.extend(children[node - n] if node >= n else ())
        nodes = np.sort(nodes)
        part = linkage[nodes[nodes >= n] - n]
        part[:, :2] = np.searchsorted(nodes, part[:, :2])
        assert_exact(data[nodes[nodes < n]], part, method, metric)
    # While two rows are both alone, no merge may be higher than their distance.
    joined = np.empty(2 * n - 1, np.int64)
    joined[children] = np.arange(n - 1)[:, None]
    rows, highest = random.choice(n, 16), np.maximum.accumulate(linkage[:, 2])
    apart = cdist(data[rows], data, metric)
    apart[range(len(rows)), rows] = np.inf
    assert (highest[np.minimum.outer(joined[rows], joined[:n])] <= apart * (1 + 1e-9) + 1e-14).all()


def run_tests(mode, *selection, under=()):
    command = [*under, sys.executable, "-m", "pytest", "-q", "tests/gpu", *selection]
    command += ["--ignore=tests/gpu/test_compile.py"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"AGGLO_TEST_GPU": mode}, check=True)


def tests(options):
    run_tests("1")


def sanitize(tool, options):
    sanitizer = "compute-sanitizer", "--tool", tool, "--error-exitcode", "1"
    run_tests("unpooled", "-k", SANITIZED, under=sanitizer)


def agreement(options):
    """At sizes that fill the card: the CPU's tree, and the same bits twice, ties or not."""
    rows = 20_000 // options.shrink
    for kind, columns in (("blobs", 2), ("gaussian", 32), ("topics", 200)):
        data = make(kind, rows, columns) * (1 + 1e-9 * sample("uniform", rows, columns))  # no ties
        for method in METHODS:
            found = cluster(data, method)
            np.testing.assert_allclose(found, cluster(data, method, device="cpu"), rtol=1e-9)
            assert np.array_equal(found, cluster(data, method))
    data = make("small-integers", rows, 12)
    for method in METHODS:
        spot_check(data, found := cluster(data, method), method, "euclidean")
        assert np.array_equal(found, cluster(data, method))


def stream(options):
    import agglo
    from tests.servers import ServerProcess

    data = make("gaussian", 1_000_000 // options.shrink, 32)
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(folder, "--device", "cuda") as server,
        agglo.Client(server.address) as client,
    ):
        began, merges = time.perf_counter(), client.stream(data, "ward", device="cuda")
        found = np.array([(merge.left, merge.right, merge.height, merge.size) for merge in merges])
        print(f"{len(found):,} merges streamed in {time.perf_counter() - began:.2f} s")
    assert np.array_equal(found, cluster(data, "ward"))
    spot_check(data, found, "ward", "euclidean")


def speed(options):
    if has_cuhc := find_spec("cuhc"):
        import cuhc
    print(f"{'input':26}{'linkage':18}{'agglo':>10}{'cuhc':>10}  target")
    for kind, rows, columns, metric, methods, ratio, limit in TIMINGS:
        chosen = [method for method in methods.split() if method in options.methods]
        data = make(kind, rows // options.shrink, columns) if chosen else None
        for method in chosen:
            ours, linkage = timed(partial(cluster, data, method, metric), options.runs)
            spot_check(data, linkage, method, metric)
            theirs, target = "", f"{limit} s" if limit else f"{ratio}x: cuhc is not installed"
            if ratio and has_cuhc:
                seconds, _ = timed(partial(cuhc.linkage, data, method=method), options.runs)
                theirs, target, limit = f"{seconds:.3f} s", f"{ratio}x", seconds / ratio
            if limit is not None and options.shrink == 1:
                target += ": met" if ours <= limit else ": MISSED"
            name = method if metric == "euclidean" else f"{method}, {metric}"
            shape = f"{kind} {len(data):,} x {columns}"
            print(f"{shape:26}{name:18}{ours:8.3f} s{theirs:>10}  {target}", flush=True)


def crossover(options):
    """The figures from which to set the sizes at which `auto` prefers the GPU."""
    print(f"{'input':26}{'linkage':18}{'CPU':>10}{'GPU':>10}")
    for columns, method, sizes in (
        (2, "ward", (30_000, 100_000, 500_000)),
        (32, "ward", (3000, 10_000, 40_000)),
        (32, "average", (3000, 10_000, 40_000)),
        (384, "ward", (1000, 5000, 15_000)),
        (384, "centroid", (1000, 5000, 15_000)),
    ):
        for rows in sizes:
            data = make("blobs", max(rows // options.shrink, 2), columns)
            calls = (partial(cluster, data, method, device=device) for device in ("cpu", "cuda"))
            times = "".join(f"{timed(call, options.runs)[0]:8.3f} s" for call in calls)
            print(f"{f'blobs {len(data):,} x {columns}':26}{method:18}{times}", flush=True)


PARTS = {
    "tests": tests,
    "agreement": agreement,
    "memcheck": partial(sanitize, "memcheck"),
    "racecheck": partial(sanitize, "racecheck"),
    "stream": stream,
    "speed": speed,
    "crossover": crossover,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--methods", nargs="+", default=METHODS, help="the linkages to time")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, help="divide all row counts by this")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    use_checkout()
    from agglo_kernels.devices import backend_on
    from agglo_kernels.errors import DeviceError

    try:
        backend = backend_on("cuda")
    except DeviceError as error:
        raise SystemExit(str(error)) from None
    card = backend.xp.cuda.runtime.getDeviceProperties(int(backend.name.partition(":")[2]))
    outcomes = []
    for part in options.parts or PARTS:
        print(f"\n{part}", flush=True)
        began, outcome = time.perf_counter(), "passed"
        try:
            PARTS[part](options)
        except Exception:
            traceback.print_exc()
            outcome = "FAILED"
        outcomes.append(f"{part:12}{outcome:8}{time.perf_counter() - began:6.0f} s")
    print(f"\n{card['name'].decode()}", *outcomes, sep="\n")
    raise SystemExit(any("FAILED" in line for line in outcomes))


if __name__ == "__main__":
    main()
