"""Time each kind of data beside the fastest peer, check every tree, and print a Markdown table.

python -m benchmarks.kinds [TEXT ...]     # only the rows whose title has one of these texts
"""

import resource
import statistics
import sys
import time

import fastcluster
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import normalize

import agglo
from tests import kinds
from tests.samples import sample


def by_simsimd(bits, metric):
    import simsimd

    packed = np.packbits(bits, axis=1)
    return squareform(
        np.asarray(simsimd.cdist(packed, packed, metric, dtype="bin8", threads=0)), checks=False
    )


def by_products(data, metric):
    """One BLAS or sparse product, and what follows from it done in place."""
    if metric == "correlation":
        data = data - data.mean(axis=1, keepdims=True)
    data = data if metric == "euclidean" else normalize(data, copy=metric == "cosine")
    gram = data @ data.T
    gram = gram if isinstance(gram, np.ndarray) else gram.toarray()
    if metric != "euclidean":
        return np.maximum(1 - squareform(gram, checks=False), 0)
    norms = gram.diagonal().copy()
    gram *= -2
    gram += norms
    gram += norms[:, None]
    return np.sqrt(np.maximum(squareform(gram, checks=False), 0))


def by_gower(frame, metric):
    import gower

    return squareform(gower.gower_matrix(frame), checks=False).astype(float)


def by_scikit_learn(data, metric):
    if metric == "haversine":
        return 6371 * squareform(pairwise_distances(np.radians(data), metric=metric), checks=False)
    return squareform(pairwise_distances(data, metric="nan_euclidean"), checks=False)


def customers(rows, categories=6, levels=5):
    numbers, codes = kinds.customers(rows, 8, categories, levels)
    texts = pd.DataFrame(codes).astype(int).astype(str).astype(object).add_prefix("kind")
    return pd.DataFrame(numbers).add_prefix("x").join(texts)


TEXT = "average:cosine ward:euclidean single:euclidean"
FIELDS = " ".join(
    f"average:{name}" for name in ("canberra", "braycurtis", "seuclidean", "mahalanobis")
)
# title, input, linkage:metric pairs, the peer's distances (fastcluster then clusters them)
ROWS = [
    (
        "bits 10,000 x 2,048",
        lambda: kinds.fingerprints(10_000, 2048),
        "average:jaccard",
        by_simsimd,
    ),
    (
        "bits 15,000 x 881, 30% set",
        lambda: kinds.fingerprints(15_000, 881, 0.3),
        "complete:jaccard",
        by_simsimd,
    ),
    ("sparse 3,000 x 20,000", lambda: kinds.documents(3000, 20_000), "average:cosine", by_products),
    ("sparse 20,000 x 100,000", lambda: kinds.documents(20_000, 100_000), TEXT, by_products),
    (
        "sparse 5,000 x 50,000, 600 words",
        lambda: kinds.documents(5000, 50_000, 600),
        "average:cosine centroid:euclidean",
        by_products,
    ),
    (
        "wide 3,000 x 20,000",
        lambda: sample("gaussian", 3000, 20_000),
        "ward:euclidean average:correlation single:euclidean",
        by_products,
    ),
    ("wide 6,000 x 3,000", lambda: sample("blobs", 6000, 3000), "complete:euclidean", by_products),
    ("mixed 10,000 x (8 + 6)", lambda: customers(10_000), "average:gower", by_gower),
    ("mixed 2,500 x (8 + 40)", lambda: customers(2500, 40, 50), "complete:gower", by_gower),
    (
        "5% gaps 20,000 x 32",
        lambda: kinds.with_gaps(sample("blobs", 20_000, 32), 0.05),
        "average:euclidean",
        by_scikit_learn,
    ),
    ("blobs 20,000 x 32", lambda: abs(sample("blobs", 20_000, 32)), FIELDS, pdist),
    (
        "shares 10,000 x 32",
        lambda: abs(sample("blobs", 10_000, 32)),
        "average:jensenshannon",
        pdist,
    ),
    (
        "places 20,000",
        lambda: kinds.places(20_000),
        "average:haversine single:haversine",
        by_scikit_learn,
    ),
    (
        "large bits 100,000 x 2,048",
        lambda: kinds.fingerprints(100_000, 2048),
        "single:jaccard average:jaccard complete:jaccard",
        None,
    ),
    (
        "large sparse 200,000 x 400,000",
        lambda: kinds.documents(200_000, 400_000),
        "average:cosine",
        None,
    ),
]


def timed(call):
    """The median time of up to five runs, or of as many as three seconds allow; and the result."""
    times = []
    while len(times) < 5 and sum(times) < 3:
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return statistics.median(times), result


def race(data, method, metric, peer):
    options = {"missing": "pairwise"} if peer is by_scikit_learn and metric == "euclidean" else {}
    agglo.cluster(data[:2500], method, metric, device="cpu", **options)  # compiles
    ours, tree = timed(lambda: agglo.cluster(data, method, metric, device="cpu", **options))
    if peer is None:
        check_sampled_merges(data, tree)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        return f"{ours:.3g} s", "none fits", f"peak {peak:.1f} GB"
    theirs, linkage = timed(
        lambda: fastcluster.linkage(peer(data, metric), method, preserve_input=False)
    )
    check_sampled_merges(data, tree)
    # Ties make the trees differ, and two of the peers compute in float32.
    np.testing.assert_allclose(tree.linkage[:, 2].sum(), linkage[:, 2].sum(), rtol=1e-3)
    return f"{ours:.3g} s", f"{theirs:.3g} s", f"{theirs / ours:.1f}x"


def check_sampled_merges(data, tree):
    """Merges of two rows have the height that SciPy gives them."""
    metric = tree.options.metric
    if metric not in ("jaccard", "cosine", "euclidean") or tree.options.missing:
        return
    first = tree.linkage[tree.linkage[:, 3] == 2]
    for left, right, height, _ in first[:: len(first) // 20 + 1]:
        pair = data[[int(left), int(right)]]
        pair = pair if isinstance(pair, np.ndarray) else pair.toarray()
        np.testing.assert_allclose(height, pdist(pair, metric)[0], rtol=1e-9, atol=1e-14)


def matrix_row():
    data = sample("gaussian", 10_000, 384)
    ours, found = timed(lambda: agglo.distances(data, device="cpu"))
    theirs, expected = timed(lambda: pairwise_distances(data))
    np.testing.assert_allclose(found[::97], expected[::97], rtol=1e-9)
    print(f"| `distances` 10,000 x 384 | | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.1f}x |")


def warm(data, method, metric):
    agglo.cluster(data[:33_000], method, metric, device="cpu")
    return timed(lambda: agglo.cluster(data, method, metric, device="cpu"))[0]


def sphere_rows():
    """Haversine beside the Euclidean distance between the same places in space."""
    places = kinds.places(100_000)
    latitude, longitude = np.radians(places).T
    ring = np.cos(latitude)
    in_space = np.c_[ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    for method in ("single", "average", "complete"):
        arcs, chords = warm(places, method, "haversine"), warm(in_space, method, "euclidean")
        cells = f"{arcs:.3g} s | {chords:.3g} s | {chords / arcs:.1f}x"
        print(f"| 100,000 places, beside three columns | {method}, haversine | {cells} |")


def wanted(title):
    return any(text in title for text in sys.argv[1:] or [""])


def main():
    print("| input | linkage | agglo | peer | ratio |\n|---|---|--:|--:|--:|")
    for title, make, jobs, peer in ROWS:
        chosen = [job.split(":") for job in jobs.split() if wanted(f"{title} {job}")]
        data = make() if chosen else None
        for method, metric in chosen:
            cells = title, f"{method}, {metric}", *race(data, method, metric, peer)
            print("|", " | ".join(cells), "|", flush=True)
    if wanted("three columns"):
        sphere_rows()
    if wanted("distances"):
        matrix_row()


if __name__ == "__main__":
    main()
