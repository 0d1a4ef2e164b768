"""Time the CPU's routes on both sides of each threshold in cpu/strategy.py.

python -m benchmarks.routes [PART ...]
"""

import sys
import time
from itertools import count
from unittest.mock import patch

import numpy as np

import agglo
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.cpu import strategy
from agglo_kernels.cpu.strategy import CpuStrategy
from benchmarks.clustering import title
from tests.samples import sample


def forcing(*routes, few_rows=CpuStrategy.few_rows):
    return lambda: patch.multiple(CpuStrategy, forced=set(routes), few_rows=few_rows)


WAYS = {
    "chosen": forcing(),
    "matrix": forcing(few_rows=10**5),
    "lists": forcing(few_rows=100),
    "k-d tree": forcing(Route.KD_TREE),
    "products": forcing(Route.PRODUCTS, Route.MEMBER_BOUNDS),
    "brute force": forcing(Route.BRUTE_FORCE),
    "early matrix": forcing(Route.GENERIC_MATRIX),
    "rounds only": forcing(Route.ROUNDS),
    "cells": forcing(Route.CELLS),
    "no cells": lambda: patch.object(strategy, "_CELL_POINTS", np.inf),
    "gram": forcing(Route.GRAM),
    "no gram": lambda: patch.object(strategy, "GRAM_COLUMNS", np.inf),
    "filter": forcing(Route.CENTRE_FILTER),
    "no filter": lambda: patch.object(strategy, "CENTRE_FILTER_POINTS", np.inf),
    "blocks": forcing(Route.BLOCK_MATRICES, Route.SEPARATED_BLOCKS),
    "no blocks": lambda: patch.object(strategy, "_BLOCK_POINTS", np.inf),
    "bytes": forcing(Route.BYTE_FILTER),
    "no bytes": lambda: patch.object(strategy, "_BYTE_POINTS", np.inf),
}
# For each part: the ways to compare, then the inputs and their linkages.
PARTS = {
    "rows": (("matrix", "lists"), [(f"blobs {n} 16", "single ward") for n in (1000, 4000)]),
    "columns": (
        ("k-d tree", "products", "brute force"),
        [(f"gaussian 20000 {d}", "ward centroid") for d in (3, 6, 16)],
    ),
    "wide": (("gram", "no gram"), [(f"blobs 5000 {d}", "ward single") for d in (500, 5000)]),
    "members": (
        ("early matrix", "rounds only", "brute force"),
        [(f"blobs 12000 {d}", "average") for d in (2, 64)],
    ),
    "cells": (
        ("cells", "no cells"),
        [(f"{kind} {n} 32", "ward") for kind in ("blobs", "gaussian") for n in (6000, 24000)],
    ),
    "filter": (("filter", "no filter"), [(f"uniform {n} 8", "average") for n in (16000, 48000)]),
    "blocks": (
        ("blocks", "no blocks"),
        [
            (f"{name} 32", "average centroid")
            for name in ("blobs 4000", "blobs 24000", "gaussian 16000")
        ],
    ),
    "bytes": (("bytes", "no bytes"), [(f"gaussian 20000 {d}", "ward") for d in (32, 256)]),
}


def race(data, method, ways):
    """The least time of each way, over turns that last about three seconds in all."""
    times, heights, began = dict.fromkeys(ways, np.inf), None, time.perf_counter()
    for turn in count():
        for way in ways:
            with WAYS[way]():
                start = time.perf_counter()
                found = agglo.cluster(data, method, device="cpu").linkage[:, 2]
                times[way] = min(times[way], time.perf_counter() - start)
            heights = found if heights is None else heights
            np.testing.assert_allclose(found, heights, rtol=1e-9)
        if turn and time.perf_counter() - began > 3:
            return times


def main():
    print("| input | linkage | as chosen | times as long, if forced |\n|---|---|--:|---|")
    for ways, cases in map(PARTS.get, sys.argv[1:] or PARTS):
        for name, methods in cases:
            kind, rows, columns = name.split()
            for method in methods.split():
                times = race(sample(kind, int(rows), int(columns)), method, ("chosen", *ways))
                chosen = times.pop("chosen")
                others = ", ".join(f"{way} {taken / chosen:.1f}" for way, taken in times.items())
                cells = title(name, "euclidean"), method, f"{chosen * 1e3:,.1f} ms", others
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
