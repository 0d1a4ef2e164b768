"""Count the work of GPU jobs on the emulator. It shows what the kernels do, and times nothing.

python -m tests.gpu.emulator python -m benchmarks.gpu_work [PART ...]
"""

import argparse
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from unittest.mock import patch

import cupy
import numpy as np
from cupy.cuda import compiler

import agglo
from agglo_kernels.algorithms.state import Clusters, Neighbours, Points, Query
from agglo_kernels.cuda import gpus, launch, products, strategy
from agglo_kernels.devices import backend_on
from agglo_kernels.events import result_of
from agglo_kernels.linkages import WARD
from agglo_kernels.metrics import SQEUCLIDEAN
from benchmarks.gpu import make
from tests.gpu import emulator

COSTS = ("instructions", "global_bytes")
_SEARCH = ("filter_pairs", "filter_mutual_pairs", "filter_even_pairs", "collect")
COUNTED = (*COSTS, "products")


@contextmanager
def counting():
    """The emulator's counts by kernel, and those of fill_distances' pairs."""
    work, counts, kernel_named = defaultdict(Counter), emulator.counts(), launch._kernel

    def counted(name):
        def run(grid, block, arguments):
            before = {what: getattr(counts, what) for what in COUNTED}
            kernel_named(name)(grid, block, arguments)
            work[name].update({what: getattr(counts, what) - before[what] for what in COUNTED})
            if name == "fill_distances":
                _, rows, columns = map(int, arguments[-1]["fields"][0])
                work[name]["pairs"] += rows * columns

        return run

    emulator.settings().count_bytes = True
    with patch.object(launch, "_kernel", counted):
        yield work


def work_of(data, method, metric="euclidean"):
    result_of(gpus.self_test(0, method, data.shape[1]))
    with counting() as work:
        agglo.cluster(data, method, metric, device="cuda")
    return work


def pairs(options):
    """Whole jobs. A pair in 16 bits is one that tensor cores multiply, padding included."""
    print(f"{'input':24}{'linkage':18}{'16-bit pairs':>14}{'float64 pairs':>15}", end="")
    print(f"{'instructions':>14}{'bytes':>8}  (of all our kernels; each over n²)")
    for kind, rows, columns, linkage in (
        ("gaussian", 8192, 32, "ward"),
        ("gaussian", 8192, 32, "single"),
        ("topics", 2048, 384, "ward"),
        ("gaussian", 4096, 32, "average"),
        ("topics", 2048, 384, "complete"),
        ("gaussian", 2048, 32, "single cityblock"),
    ):
        work = sum(work_of(make(kind, rows, columns), *linkage.split()).values(), Counter())
        each = {what: work[what] / rows**2 for what in (*COUNTED, "pairs")}
        print(
            f"{f'{kind} {rows:,} x {columns}':24}{linkage:18}{each['products'] / columns:14.2f}"
            f"{each['pairs']:15.2f}{each['instructions']:14.1f}{each['global_bytes']:8.1f}",
            flush=True,
        )


def cells_from(rows):
    """The strategy as if this many rows were the least that get a trial of cells."""
    queries = rows * strategy._CELL_QUERIES / strategy._CELL_POINTS
    return patch.multiple(strategy, _CELL_POINTS=rows, _CELL_QUERIES=queries)


def cells(options):
    """Whole jobs that are just large enough for cells. CuPy's own kernels count too."""
    print(f"{'input':24}{'linkage':10}{'cells':8}{'16-bit pairs':>14}{'float64 pairs':>15}", end="")
    print(f"{'instructions':>14}{'bytes':>8}{'launches':>10}  (all but launches over n²)")
    rows, columns, counts = options.rows, 32, emulator.counts()
    for kind, method in product(("blobs", "gaussian"), ("ward", "single")):
        result_of(gpus.self_test(0, method, columns))
        for tried, least in (("off", rows + 1), ("on", rows)):
            before = {what: getattr(counts, what) for what in (*COUNTED, "launches")}
            with cells_from(least):
                exact = work_of(make(kind, rows, columns), method)["fill_distances"]["pairs"]
            spent = {what: getattr(counts, what) - before[what] for what in before}
            instructions, read, halves = (spent[what] / rows**2 for what in COUNTED)
            print(
                f"{f'{kind} {rows:,} x {columns}':24}{method:10}{tried:8}{halves / columns:14.3f}"
                f"{exact / rows**2:15.3f}{instructions:14.3f}{read:8.2f}{spent['launches']:10}",
                flush=True,
            )


def steady_costs(columns, queries, rows=4096):
    """The product search as on a large input: few pairs are near, and each block has many turns."""
    values = cupy.asarray(make("gaussian", rows, columns).astype("float64"))
    points = Points(values, rows, SQEUCLIDEAN, 1.0)
    clusters = Clusters.of_points(cupy, WARD, points, cupy.ones(rows), False, values)
    slots = cupy.arange(queries), cupy.arange(rows), cupy.arange(rows, dtype="int32")
    query = Query(clusters, Neighbours.empty(cupy, rows, 16, 1e-3), *slots)
    search = backend_on("cuda").search
    with patch.object(products, "_BLOCKS", 1), counting() as work:
        result_of(search.bounded(query, None))
    return [sum(work[name][what] for name in _SEARCH) / queries / rows for what in COSTS]


def steady(options):
    print(f"{'columns':10}{'queries':10}{'instructions':>14}{'bytes':>8}  (for each query and row)")
    for columns, (which, queries) in product((32, 384), (("all", 4096), ("half", 2048))):
        instructions, read = steady_costs(columns, queries)
        print(f"{columns:<10}{which:10}{instructions:14.3f}{read:8.2f}")


def centres(options):
    """The generic loop with room for a sixtieth of the matrix, as it has at 100,000 rows."""
    print(f"{'input':24}{'linkage':10}{'instructions':>14}{'bytes':>8}  (for each pair of rows)")
    inputs = {"topics": make("topics", rows := 2048, 256)}
    if options.data:
        inputs["embeddings"] = np.load(options.data / "embeddings.npy")[:rows]
    for (name, data), method in product(inputs.items(), ("centroid", "median")):
        with patch.object(strategy, "MATRIX_BYTES", 8 * rows * (rows // 60)):
            loop = work_of(data, method)["advance"]
        each, title = (
            [loop[what] / (rows * rows / 2) for what in COSTS],
            f"{name} {rows:,} x {data.shape[1]}",
        )
        print(f"{title:24}{method:10}{each[0]:14.1f}{each[1]:8.0f}", flush=True)


def first_use(options):
    """A first job with an empty cache. Each source is also compiled to machine code, and timed."""
    compile_ptx, seconds = compiler._NVRTCProgram.compile, []

    def timed(program, flags=(), log=None):
        began, for_a_card = time.thread_time(), [f.replace("=compute_", "=sm_") for f in flags]
        compile_ptx(compiler._NVRTCProgram(program.src, method="cubin"), for_a_card)
        seconds.append(time.thread_time() - began)
        return compile_ptx(program, flags, log)

    with patch.object(compiler._NVRTCProgram, "compile", timed):
        for method in ("ward", "single", "average", "centroid"):
            agglo.cluster(make("gaussian", 1000, 32), method, device="cuda")
            print(f"after {method}: {len(seconds)} compiles, {sum(seconds):.1f} s of one core")


PARTS = {
    "first-use": first_use,
    "pairs": pairs,
    "cells": cells,
    "steady": steady,
    "centres": centres,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--data", type=Path, help="the folder that docs/performance.md describes")
    parser.add_argument("--rows", type=int, default=16384, help="for the part `cells`")
    parts = (options := parser.parse_args()).parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if "first-use" in parts:
        compiler._kernel_cache_backend.load = lambda name: None
    for part in (name for name in PARTS if name in parts):
        print(f"\n{part}")
        PARTS[part](options)


if __name__ == "__main__":
    main()
