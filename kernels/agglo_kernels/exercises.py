"""Small jobs that between them use every kernel, so that no later job waits for the compiler."""

from collections import deque

import numpy as np

from agglo_kernels import engine
from agglo_kernels.options import Options

_JOBS = (
    # rows, columns, method, metric
    (10, 2, "ward", "euclidean"),
    (10, 2, "single", "euclidean"),
    (1100, 2, "single", "euclidean"),
    (1100, 2, "centroid", "euclidean"),
    (1100, 20, "centroid", "euclidean"),
    (1100, 20, "average", "euclidean"),
    (1100, 20, "complete", "cityblock"),
    (1100, 1100, "centroid", "precomputed"),
)


def exercise(device: str) -> None:
    random = np.random.default_rng(0)
    for rows, columns, method, metric in _JOBS:
        data = random.random((rows, columns))
        if metric == "precomputed":
            data = np.abs(data - data.T)
        deque(engine.cluster(data, Options(method, metric, device=device)), 0)
