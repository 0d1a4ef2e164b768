"""Time large and clustered jobs, check each tree, and print Markdown tables.

python -m benchmarks.more_rows [PART ...] [--data FOLDER] [--parchain PROGRAM] [--only TEXT]
"""

import argparse
import multiprocessing
import os
import re
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.clustering import load, title
from benchmarks.contenders import peak_bytes
from tests.oracle import assert_sampled_merges_exact

FEW_COLUMNS = [
    ("blobs 200000 2", "euclidean", "ward complete average"),
    ("blobs 100000 5", "euclidean", "ward complete average"),
]
LARGE = [
    ("blobs 100000 2", "euclidean", "ward"),
    ("blobs 200000 32", "euclidean", "ward single centroid complete"),
    ("gaussian 100000 32", "euclidean", "ward single"),
    ("patches 200000 48", "euclidean", "ward single"),
    ("patches 100000 48", "euclidean", "average complete centroid"),
    ("mixtures 100000 384", "euclidean", "ward"),
    ("mixtures 100000 384", "cosine", "average"),
]
VECTORS = [
    ("blobs 100000 2", "euclidean", "ward"),
    ("letter", "euclidean", "ward average"),
    ("gaussian 20000 32", "euclidean", "ward"),
    ("embeddings", "euclidean", "ward"),
    ("embeddings", "cosine", "average"),
]
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


def timed(data, method, metric, weights):
    """The median seconds of up to five runs, or of three seconds' worth; then the processor's
    seconds, the peak bytes and the tree."""
    import agglo

    def call(rows):
        some = None if weights is None else weights[:rows]
        return agglo.cluster(data[:rows], method, metric, weights=some, device="cpu").linkage

    call(33_000)  # enough rows to take the routes that the job takes
    runs = []
    while len(runs) < 5 and sum(seconds for seconds, _ in runs) < 3:
        began, used, tree = time.perf_counter(), time.process_time(), call(None)
        runs.append((time.perf_counter() - began, time.process_time() - used))
    return *map(statistics.median, zip(*runs, strict=True)), peak_bytes(), tree


def in_process(data, method, metric, weights=None, **settings):
    """`timed`, with these environment variables. Without weights, it checks the tree."""
    context = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, settings), ProcessPoolExecutor(1, context) as process:
        *figures, tree = process.submit(timed, data, method, metric, weights).result()
    if weights is None:
        assert_sampled_merges_exact(data, tree, method, metric, samples=6)
    return *figures, tree


def by_parchain(program, data, method):
    """Its own clock, which leaves out reading the file; and the sum of its heights."""
    with tempfile.NamedTemporaryFile() as points:
        np.savetxt(points.name, data)
        command = [program, "-method", method.replace("average", "avg"), "-d", str(data.shape[1])]
        command += ["-cachesize", "32" if method == "average" else "1", points.name]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [float(re.search(rf"{key} (\S+)", said)[1]) for key in ("PBBS-time:", "COST =")]


def beside_parchain(options, data, method, metric):
    ours, *_, tree = in_process(data, method, metric, AGGLO_THREADS="1")
    theirs, heights = by_parchain(options.parchain, data, method)
    np.testing.assert_allclose(tree[:, 2].sum(), heights, rtol=1e-9)
    return f"{ours:.3g} s", f"{theirs:.3g} s", f"{theirs / ours:.1f}x"


def on_two_threads(options, data, method, metric):
    """While one thread works alone, the other's time is not used."""
    seconds, used, peak, _ = in_process(data, method, metric, AGGLO_THREADS="2")
    return f"{seconds:.3g} s", f"{peak / 1e9:.2f} GB", f"{(2 * seconds - used) / used:.0%}"


def with_avx2(options, data, method, metric):
    (own, *_, tree), (narrow, *_, same) = (
        in_process(data, method, metric, **s) for s in ({}, AVX2)
    )
    np.testing.assert_allclose(same[:, 2].sum(), tree[:, 2].sum(), rtol=1e-3)  # ties may differ
    return f"{own:.3g} s", f"{narrow:.3g} s", f"{narrow / own:.1f}"


def with_weights(options, data, method, metric):
    weights = np.random.default_rng(0).lognormal(0, 2, len(data))
    plain, weighted = (in_process(data, method, metric, each)[0] for each in (None, weights))
    return f"{plain:.3g} s", f"{weighted:.3g} s", f"{weighted / plain:.1f}"


PARTS = {
    "parchain": (beside_parchain, FEW_COLUMNS, "agglo | ParChain | ratio"),
    "large": (on_two_threads, LARGE, "time | peak | on one thread"),
    "avx2": (with_avx2, VECTORS, "as built for this processor | for AVX2 | times as long"),
    "weights": (
        with_weights,
        [("gaussian 32000 17", "euclidean", "ward")],
        "no weights | weights | times as long",
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, help="a folder with letter.csv and embeddings.npy")
    parser.add_argument("--parchain", help="its program `linkage`, built for one thread")
    parser.add_argument("--only", default="", help="text in 'INPUT METRIC LINKAGE'")
    options = parser.parse_args()
    for part in options.parts or [part for part in PARTS if options.parchain or part != "parchain"]:
        measure, rows, headings = PARTS[part]
        print(f"\n### {part}\n\n| input | linkage | {headings} |\n|---|---|--:|--:|--:|")
        for name, metric, methods in rows:
            wanted = [each for each in methods.split() if options.only in f"{name} {metric} {each}"]
            if wanted and (data := load(name, options.data)) is not None:
                for method in wanted:
                    cells = title(name, metric), method, *measure(options, data, method, metric)
                    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
