"""Time clustering along graphs beside higra, and its growth with the edges; print Markdown tables.

python -m benchmarks.graphs [peers] [growth] [--runs N] [--only TEXT]
"""

import argparse
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from benchmarks.contenders import peak_bytes

# input, linkage, and "rows" for connectivity= or the value of absent=
PEERS = [
    ("photo", "ward", "rows"),
    ("photo", "average", "skip"),
    ("photo", "complete", "skip"),
    ("neighbours 100000", "ward", "rows"),
    ("neighbours 100000", "average", "skip"),
]
LISTED = [("single", None), ("complete", "skip"), ("average", "skip"), ("average", 10.0)]
GROWTH = [("neighbours 170000", "neighbours 1700000"), ("star 100000", "star 1000000")]


def graph(name):
    """Rows, and a sparse matrix with the distance along each edge."""
    kind, _, count = name.partition(" ")
    if kind == "photo":
        from sklearn.datasets import load_sample_image

        image = load_sample_image("china.jpg")
        rows, grid = image.reshape(-1, 3) / 1.0, np.arange(image.size // 3).reshape(image.shape[:2])
        a, b = np.r_[grid[:-1].flat, grid[:, :-1].flat], np.r_[grid[1:].flat, grid[:, 1:].flat]
    else:
        rows = np.random.default_rng(0).normal(size=(int(count), 3))
        if kind == "star":
            a, b = np.zeros(len(rows) - 1, int), np.arange(1, len(rows))
        else:
            nearest = KDTree(rows).query(rows, 11, workers=-1)[1][:, 1:]
            ends = np.arange(len(rows)).repeat(10), nearest.ravel()
            marks = sparse.coo_array((np.ones(nearest.size), ends), (len(rows),) * 2)
            a, b = sparse.triu(marks + marks.T).coords
    distances = np.linalg.norm(rows[a] - rows[b], axis=1)
    return rows, sparse.coo_array((distances, (a, b)), (len(rows),) * 2)


def agglo(rows, edges, method, kind):
    import agglo

    if kind == "rows":
        return agglo.cluster(rows, method, connectivity=edges).linkage[:, 2]
    return agglo.cluster(edges, method, "precomputed", absent=kind).linkage[:, 2]


def higra(rows, edges, method, kind):
    import higra

    joined = higra.UndirectedGraph(len(rows))
    joined.add_edges(*edges.coords)
    if method == "ward":
        tree = higra.binary_partition_tree_ward_linkage(joined, rows, altitude_correction="none")
        return np.sqrt(2 * tree[1][len(rows) :])
    build = getattr(higra, f"binary_partition_tree_{method}_linkage")
    return build(joined, edges.data)[1][len(rows) :]


def _timed(contender, rows, edges, method, kind, runs):
    path = sparse.coo_array(sparse.eye_array(9, k=1))
    contender(rows[:9], path, method, kind)
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        heights = contender(rows, edges, method, kind)
        times.append(time.perf_counter() - start)
    return statistics.median(times), peak_bytes() / 1e6, heights


def measure(*job):
    """Seconds, peak megabytes and heights, from a warm process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed, *job).result()


def label(method, kind):
    return f"{method}, " + ("connectivity" if kind == "rows" else f"absent={kind}")


def peers(options):
    print("| input | linkage | agglo | higra | ratio | sums of heights differ by |")
    print("|---|---|--:|--:|--:|--:|")
    for name, method, kind in PEERS:
        if options.only not in f"{name} {label(method, kind)}":
            continue
        job = *graph(name), method, kind, options.runs
        (ours, our_peak, heights), (theirs, their_peak, expected) = (
            measure(contender, *job) for contender in (agglo, higra)
        )
        if name != "photo":  # whose ties allow many trees
            np.testing.assert_allclose(heights, expected, rtol=1e-9)
        print(
            f"| {name} | {label(method, kind)} | {ours:.2f} s, {our_peak:.0f} MB "
            f"| {theirs:.2f} s, {their_peak:.0f} MB | {theirs / ours:.1f}x "
            f"| {abs(heights.sum() / expected.sum() - 1):.0e} |",
            flush=True,
        )


def growth(options):
    print("| input | linkage | edges | a tenth of them | all | growth | peak |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for names in GROWTH:
        wanted = [job for job in LISTED if options.only in f"{names[1]} {label(*job)}"]
        graphs = [graph(name) for name in names] if wanted else []
        for method, kind in wanted:
            (small, _, _), (large, peak, _) = (
                measure(agglo, *each, method, kind, options.runs) for each in graphs
            )
            print(
                f"| {names[1]} | {label(method, kind)} | {graphs[1][1].nnz:,} | {small:.3f} s "
                f"| {large:.2f} s | {large / small:.1f}x | {peak:.0f} MB |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["peers", "growth"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="only the rows that have this text")
    options = parser.parse_args()
    for part in options.parts:
        {"peers": peers, "growth": growth}[part](options)


if __name__ == "__main__":
    main()
