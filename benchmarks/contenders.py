"""agglo and its peers, each timed in a process of its own so that its peak memory can be read."""

import multiprocessing
import re
import time
from pathlib import Path

import numpy as np

MATRIX_ROWS = 40_000
"""Past this, a peer's distance matrix would not fit the machine."""
BURST = 0.1
"""Seconds for which a contender repeats its call before the next has its turn."""


def agglo(data, method, metric):
    import agglo

    return agglo.cluster(data, method, metric, device="cpu").linkage


def fastcluster(data, method, metric):
    import fastcluster

    return fastcluster.linkage(data, method, "euclidean" if metric == "precomputed" else metric)


def fastcluster_vector(data, method, metric):
    import fastcluster

    return fastcluster.linkage_vector(data, method, metric.replace("shev", "chev"))  # its spelling


def blas_fastcluster(data, method, metric):
    """What an expert does with wide data: distances by blocked float64 products."""
    import fastcluster

    rows = np.asarray(data, np.float64)
    if metric == "cosine":
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    n, norms, at = len(rows), np.einsum("ij,ij->i", rows, rows), 0
    condensed = np.empty(n * (n - 1) // 2)
    for top in range(0, n, 256):
        block = (-2 * rows[top : top + 256]) @ rows[top:].T
        for i, products in enumerate(block):
            out = condensed[at : (at := at + n - top - i - 1)]
            np.add(products[i + 1 :], norms[top + i + 1 :], out=out)
            np.maximum(np.add(out, norms[top + i], out=out), 0, out=out)
            np.divide(out, 2, out=out) if metric == "cosine" else np.sqrt(out, out=out)
    return fastcluster.linkage(condensed, method, preserve_input=False)


def quitefastmst(data, method, metric):
    """Only the spanning tree: it is not charged for making a linkage matrix of it."""
    import quitefastmst

    return quitefastmst.mst_euclid(np.asarray(data, np.float64))[0]


def scipy(data, method, metric):
    from scipy.cluster.hierarchy import linkage

    return linkage(data, method, "euclidean" if metric == "precomputed" else metric)


def scikit_learn(data, method, metric):
    from sklearn.cluster import AgglomerativeClustering

    model = AgglomerativeClustering(1, linkage=method, metric=metric, compute_distances=True)
    return model.fit(data).distances_


def peers_for(rows, columns, method, metric):
    """The peers that might be the fastest at this job, the likeliest winners first."""
    centres = method in ("single", "ward", "centroid", "median") and metric != "precomputed"
    matrix, narrow = rows <= MATRIX_ROWS, columns < 128  # wide rows are what BLAS is for
    able = {
        blas_fastcluster: matrix and columns >= 32 and metric in ("euclidean", "cosine"),
        quitefastmst: method == "single" and metric == "euclidean",
        fastcluster_vector: centres and narrow,
        fastcluster: matrix and narrow,
        scipy: rows <= 10_000 and narrow,
        scikit_learn: rows <= 2000  # beyond that it is SciPy with more checks
        and metric != "precomputed"
        and method in ("single", "complete", "average", "ward"),
    }
    return [peer for peer, can in able.items() if can]


class Contender:
    """A warm process that times one function on a saved array, a burst of runs at a time."""

    def __init__(self, function, path, method, metric):
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._child = context.Process(target=_serve, args=(function, path, method, metric, theirs))
        self._child.start()
        theirs.close()
        self._pipe.recv()
        self.name, self.times = function.__name__.replace("_", " "), []

    @property
    def seconds(self):
        return float(np.median(self.times))

    def burst(self, limit=None):
        """False if that takes more than `limit` seconds."""
        self._pipe.send("run")
        if not self._pipe.poll(limit):
            return False
        times, self.peak_bytes = self._pipe.recv()
        self.times += times
        return True

    def result(self):
        self._pipe.send("result")
        return self._pipe.recv()

    def close(self):
        self._child.kill()
        self._child.join()


def _serve(contender, path, method, metric, pipe):
    data, first = np.load(path), None
    contender(data[: 1500 * 1499 // 2 if data.ndim == 1 else 1500], method, metric)
    if contender is agglo:  # a larger input may load more kernels
        contender(data[: 3000 * 2999 // 2 if data.ndim == 1 else 3000], method, metric)
    pipe.send("warm")
    while pipe.recv() == "run":
        times = []
        while sum(times) < BURST:
            start = time.perf_counter()
            result = contender(data, method, metric)
            times.append(time.perf_counter() - start)
            first = result if first is None else first
            assert contender is not agglo or np.array_equal(result, first)
        pipe.send((times, peak_bytes()))
    pipe.send(first)


def peak_bytes():
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
