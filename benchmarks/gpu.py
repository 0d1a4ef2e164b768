"""What needs a real GPU, from a plain checkout. With no part named, what fits ten minutes.

python -m benchmarks.gpu [PART ...]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
import traceback
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from tests.oracle import assert_exact
from tests.samples import sample

ROOT = Path(__file__).resolve().parents[1]
METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
TIMINGS = (
    # data, rows, columns, metric, methods, whether cuhc is timed too; the headline comes first
    ("gaussian", 100_000, 32, "euclidean", "ward single", True),
    ("gaussian", 1_000_000, 32, "euclidean", "ward single", True),
    ("topics", 1_000_000, 384, "euclidean", "ward", False),
    ("topics", 1_000_000, 384, "cosine", "average", False),
    ("gaussian", 50_000, 32, "euclidean", "average complete", True),
    ("topics", 100_000, 256, "euclidean", "centroid median", False),
    ("blobs", 1_000_000, 2, "euclidean", "ward single", True),
    ("gaussian", 500_000, 32, "euclidean", "average complete weighted", False),
)
SANITIZED = "slices or few_queries or weights or condensed or (every_metric and blobs) or are_full"


def use_checkout():
    """Import the packages from here, in child processes too, with any that were carried."""
    carried, described = ROOT / ".tools", ROOT / ".tools" / "metadata"
    describe_checkout(described)
    folders = [ROOT / name for name in ("proto", "kernels", "server", "client")]
    folders += [described, carried / "packages", *carried.glob("wheels/*.whl")]
    sys.path[:0] = paths = list(map(str, folders))
    os.environ["PYTHONPATH"] = os.pathsep.join([*paths, os.environ.get("PYTHONPATH", str(ROOT))])
    os.environ.setdefault("NUMBA_CACHE_DIR", str(carried / "numba"))


def describe_checkout(folder):
    """The server and Dask ask `importlib.metadata` for the version, which an install records."""
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    (record := folder / "agglo.dist-info").mkdir(parents=True, exist_ok=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: agglo\nVersion: {version}\n")


def report(options, line):
    """Each line is saved at once, since the machine may be taken away at any time."""
    print(line, flush=True)
    with options.log.open("a") as log:
        print(line, file=log)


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
    while len(times) <= runs and sum(times) < 10:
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


def tests(options, *selection, under=()):
    command = [*under, sys.executable, "-m", "pytest", "-q", "tests/gpu", *selection]
    command += ["--ignore=tests/gpu/test_compile.py"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"AGGLO_TEST_GPU": "1"}, check=True)


def sanitize(tool, options):
    sanitizer = "compute-sanitizer", "--tool", tool, "--error-exitcode", "1"
    tests(options, "-k", SANITIZED, under=sanitizer)


def agreement(options):
    """At sizes that fill the card: the CPU's tree, and the same bits twice, ties or not."""
    rows = max(20_000 // options.shrink, 600)  # more than go straight to their matrix
    for kind, columns in (("blobs", 2), ("gaussian", 32), ("topics", 200)):
        data = make(kind, rows, columns) * (1 + 1e-9 * sample("uniform", rows, columns))  # no ties
        for method in options.methods:
            found = cluster(data, method)
            np.testing.assert_allclose(found, cluster(data, method, device="cpu"), rtol=1e-9)
            assert np.array_equal(found, cluster(data, method))
        report(options, f"{kind} {rows:,} x {columns}: the CPU's trees, and the same bits twice")
    data = sample("blobs", 6 * rows, 32)  # enough for cells
    for method in sorted({"single", "ward"} & {*options.methods}):
        found = cluster(data, method)
        np.testing.assert_allclose(found, cluster(data, method, device="cpu"), rtol=1e-9)
        assert np.array_equal(found, cluster(data, method))
    data = make("small-integers", rows, 12)
    for method in options.methods:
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
        report(options, f"{len(found):,} merges streamed in {time.perf_counter() - began:.2f} s")
    assert np.array_equal(found, cluster(data, "ward"))
    spot_check(data, found, "ward", "euclidean")


def speed(options):
    """All our timings, then cuhc's, which may each take a minute."""
    jobs = [
        (kind, rows // options.shrink, columns, metric, method, compared)
        for kind, rows, columns, metric, methods, compared in TIMINGS
        for method in methods.split()
        if method in options.methods
    ]
    made, ours = lru_cache(1)(make), {}

    def title(kind, rows, columns, metric, method, _):
        return f"{f'{kind} {rows:,} x {columns}':26}{f'{method}, {metric}':22}"

    for job in jobs:
        data, (metric, method) = made(*job[:3]), job[3:5]
        ours[job], linkage = timed(partial(cluster, data, method, metric), options.runs)
        spot_check(data, linkage, method, metric)
        report(options, f"{title(*job)}agglo{ours[job]:9.3f} s")
    if not find_spec("cuhc"):
        return report(options, "cuhc is not installed")
    import cuhc

    for job in (job for job in jobs if job[-1]):
        theirs, _ = timed(partial(cuhc.linkage, made(*job[:3]), method=job[4]), options.runs)
        report(options, f"{title(*job)}cuhc {theirs:9.3f} s, {theirs / ours[job]:.1f} times ours")


def crossover(options):
    """The figures from which to set the sizes at which `auto` prefers the GPU."""
    report(options, f"{'input':26}{'linkage':18}{'CPU':>10}{'GPU':>10}")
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
            report(options, f"{f'blobs {len(data):,} x {columns}':26}{method:18}{times}")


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
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--methods", nargs="+", default=METHODS, help="the linkages to time")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, help="divide all row counts by this")
    parser.add_argument("--log", type=Path, default=ROOT / ".tools" / "gpu.log", help="to add to")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    use_checkout()
    from agglo_kernels.devices import backend_on
    from agglo_kernels.errors import DeviceError

    began, failed = time.perf_counter(), False
    try:
        backend = backend_on("cuda")
    except DeviceError as error:
        raise SystemExit(str(error)) from None
    card = backend.xp.cuda.runtime.getDeviceProperties(int(backend.name.partition(":")[2]))
    report(options, f"{card['name'].decode()}: ready in {time.perf_counter() - began:.1f} s")
    for part in options.parts or ("agreement", "speed"):
        began, outcome = time.perf_counter(), "passed"
        try:
            PARTS[part](options)
        except Exception:
            report(options, traceback.format_exc())
            outcome, failed = "FAILED", True
        report(options, f"{part} {outcome} in {time.perf_counter() - began:.0f} s")
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
