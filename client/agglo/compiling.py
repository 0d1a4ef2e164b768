"""Small jobs that between them use the CPU's kernels for each kind of data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from agglo.calls import cluster
from agglo_kernels.warm_up import warm_up

KINDS = ("plain rows", "graphs", "gaps and other metrics", "sparse rows", "bits", "large tables")


def compile_kind(kind: str) -> str:
    if kind == "plain rows":
        warm_up("cpu")
    for data, methods, options in _jobs(kind):
        for method in methods.split():
            cluster(data, method, device="cpu", **options)
    return kind


def _jobs(kind: str) -> Iterator[tuple[Any, str, dict[str, Any]]]:
    random = np.random.default_rng(0)
    rows = random.random((2100, 200))
    grouped = random.random((12_000, 200)) + 9 * rows[random.integers(20, size=12_000)]
    if kind == "graphs":
        yield rows[:9], "ward single", {"connectivity": "adjacent"}
        for absent in (None, 2):
            yield sparse.eye_array(9, k=1), "single", {"metric": "precomputed", "absent": absent}
    elif kind == "gaps and other metrics":
        for count in (10, 2100):
            yield rows[:count, :2], "single average", {"metric": "haversine"}
        yield rows[:, :20], "average", {"metric": "braycurtis"}
        yield 90 * random.random((33_000, 2)), "complete", {"metric": "haversine"}
    elif kind in ("sparse rows", "bits"):
        data = sparse.csr_array(rows * (rows < 0.1)) if kind == "sparse rows" else rows < 0.5
        for count in (10, 2100):
            yield (
                data[:count],
                "single average",
                {"metric": "jaccard" if kind == "bits" else "cosine"},
            )
        if kind == "bits":
            yield grouped < 5, "average", {"metric": "jaccard"}
        else:
            yield sparse.csr_array(grouped * (grouped < 2)), "average", {"metric": "cityblock"}
    elif kind == "large tables":
        yield rows[:9], "ward", {}
        yield rows[:, :2], "complete", {}
        yield random.random((33_000, 3)), "complete", {}
        yield grouped[:, :20], "ward complete", {}
        yield grouped, "average centroid", {}
