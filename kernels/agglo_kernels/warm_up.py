"""Small jobs that between them use the kernels for plain points and for stored distances.

The first job of another kind (bits, sparse rows, gaps, graphs) compiles its own on demand.
"""

import numpy as np

from agglo_kernels import devices, engine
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


def warm_up(device: str) -> None:
    """Compile or load those kernels for "cpu" or "cuda:N"; DeviceError if it does not work."""
    random = np.random.default_rng(0)
    for each in dict.fromkeys((device, "cpu")):  # `auto` gives small jobs to the CPU
        for rows, columns, method, metric in _JOBS:
            data = random.random((rows, columns))
            if metric == "precomputed":
                data = np.abs(data - data.T)
            engine.linkage(data, Options(method, metric, device=each))
    devices.warmed_up |= {device} - {"cpu"}
