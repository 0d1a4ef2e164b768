import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import agglo
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.cpu.strategy import CpuStrategy
from agglo_kernels.options import METHODS
from tests.oracle import assert_exact, assert_sampled_merges_exact, point_distances
from tests.samples import KINDS, sample

ANY_METRIC = METHODS[:4]
METRICS = [
    *((name, None) for name in ("sqeuclidean", "cityblock", "chebyshev", "hamming", "jaccard")),
    *((name, None) for name in ("cosine", "correlation", "spearman")),
    *((name, None) for name in ("dice", "canberra", "braycurtis", "seuclidean", "mahalanobis")),
    *(("minkowski", p) for p in (1.5, 3, 40)),
]


def linkage(data, method, metric="euclidean", **options):
    return agglo.cluster(data, method, metric, device="cpu", **options).linkage


@pytest.mark.parametrize("columns", [1, 3, 9, 40])
@pytest.mark.parametrize("kind", KINDS)
def test_every_linkage_on_every_kind_of_data(route, kind, columns):
    data = sample(kind, 150, columns)
    for method in METHODS:
        assert_exact(data, linkage(data, method), method)


@pytest.mark.parametrize(("metric", "p"), METRICS)
@pytest.mark.parametrize(("kind", "columns"), [("blobs", 3), ("blobs", 21), ("small-integers", 7)])
def test_every_metric(route, metric, p, kind, columns):
    data = sample(kind, 140, columns)
    data = data[np.ptp(data, axis=1) > 0]
    for method in ANY_METRIC:
        assert_exact(data, linkage(data, method, metric, p=p), method, metric, p=p)


@pytest.mark.parametrize("kind", ["blobs", "equal", "grid", "growing-gaps", "hub", "outlier"])
def test_precomputed_square_and_condensed(route, kind):
    data = sample(kind, 170, 5)
    condensed = pdist(data)
    for method in METHODS:
        tree = linkage(condensed, method, "precomputed")
        assert_exact(data, tree, method)
        assert np.array_equal(tree, linkage(squareform(condensed), method, "precomputed"))


@pytest.mark.parametrize("decades", [1, 12])
@pytest.mark.parametrize(("kind", "columns"), [("blobs", 2), ("duplicates", 6), ("gaussian", 30)])
def test_weights(route, kind, columns, decades):
    data = sample(kind, 160, columns)
    weights = 10 ** np.random.default_rng(1).uniform(-decades, decades, len(data))
    for method in METHODS:
        assert_exact(data, linkage(data, method, weights=weights), method, weights=weights)
        tree = linkage(pdist(data), method, "precomputed", weights=weights)
        assert_exact(data, tree, method, weights=weights)


@pytest.mark.parametrize("seed", range(40))
def test_random_shapes_and_options(route, seed):
    random = np.random.default_rng(seed)
    rows, columns = random.integers(3, 130), random.integers(1, 24)
    data = sample(random.choice(list(KINDS)), rows, columns, seed)
    weights = random.integers(1, 5, rows) if seed % 2 else None
    for method in METHODS:
        metrics = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "hamming", "jaccard"]
        metric = str(random.choice(metrics if method in ANY_METRIC else metrics[:1]))
        assert_exact(data, linkage(data, method, metric, weights=weights), method, metric, weights)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("rows", "columns"), [(100, 4), (8300, 2), (2000, 10), (2500, 33)])
def test_agrees_with_scipy_where_nothing_ties(method, rows, columns):
    data = sample("blobs", rows, columns)
    np.testing.assert_allclose(linkage(data, method), hierarchy.linkage(data, method), rtol=1e-9)


@pytest.mark.parametrize("method", ["complete", "average", "single"])
def test_more_ties_than_a_list_holds(route, method):
    data = np.eye(200)
    assert_exact(data, linkage(data, method, "chebyshev"), method, "chebyshev")


@pytest.mark.parametrize("power", [-1000, -600, 600, 1000])
def test_magnitudes_whose_squares_leave_float64(route, power):
    data = sample("blobs", 100, 20)
    for method in METHODS:
        expected = linkage(data, method) * [1, 1, 2.0**power, 1]
        assert np.array_equal(linkage(data * 2.0**power, method), expected)


@pytest.mark.parametrize(("metric", "p"), [("euclidean", None), *METRICS])
def test_distance_matrices(metric, p):
    data = sample("small-integers", 1100, 19) * sample("blobs", 1100, 19).round()
    found = agglo.distances(data, metric=metric, p=p)
    np.testing.assert_allclose(found, point_distances(data, metric, p), rtol=1e-12, atol=1e-14)
    assert np.array_equal(found, found.T)


@pytest.mark.parametrize("judge", [assert_exact, assert_sampled_merges_exact])
def test_the_oracle_rejects_wrong_trees(judge):
    data = sample("blobs", 30, 3)
    right = hierarchy.linkage(data, "average")
    judge(data, right, "average")
    for wrong in (right * [1, 1, 1 + 1e-8, 1], hierarchy.linkage(data, "weighted")):
        with pytest.raises(AssertionError):
            judge(data, wrong, "average")
    with pytest.raises(AssertionError):
        judge([[0], [1], [3]], np.array([[1, 2, 2, 2], [0, 3, 1, 3]]), "median")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_search_for_most_points_keeps_what_is_known_of_a_tight_patch(metric):
    random = np.random.default_rng(0)
    loose = np.repeat(random.normal(0, 10, (150, 32)), 10, axis=0) + random.normal(size=(1500, 32))
    patch = random.normal(0, 10, 32) + 1e-3 * random.random((400, 2)) @ random.normal(size=(2, 32))
    data = np.r_[loose, patch]
    expected = hierarchy.linkage(data, "single", metric)[:, 2]
    np.testing.assert_allclose(linkage(data, "single", metric)[:, 2], expected, 1e-9, 1e-14)


@pytest.mark.parametrize("method", ["average", "complete"])
def test_gaps_over_three_hundred_orders_of_magnitude(method):
    data = np.random.default_rng(0).permutation(1.5 ** np.arange(-900.0, 900))[:, None]
    expected = hierarchy.linkage(data, method, "cityblock")
    np.testing.assert_allclose(linkage(data, method, "cityblock"), expected, rtol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("method", ["average", "complete", "weighted"])
def test_large_clusters_beside_a_chain_that_stalls_the_rounds(monkeypatch, method, metric):
    monkeypatch.setattr(CpuStrategy, "few_rows", 300)
    chain = 1e3 + np.outer(np.arange(900.0) ** 2, [1, 0.5]) * np.linspace(1, 1.1, 900)[:, None]
    data = np.r_[sample("gaussian", 600, 2), sample("uniform", 300, 2) + 30, chain]
    expected = hierarchy.linkage(data, method, metric)
    np.testing.assert_allclose(linkage(data, method, metric), expected, rtol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("kind", ["blobs", "tight-groups", "offset"])
def test_clusters_ruled_out_by_their_centres(monkeypatch, kind, metric):
    monkeypatch.setattr(CpuStrategy, "forced", {Route.CENTRE_FILTER})
    monkeypatch.setattr(CpuStrategy, "few_rows", 300)
    monkeypatch.setattr("agglo_kernels.cpu.strategy.MATRIX_BYTES", 0)
    ran = set()
    data = sample(kind, 2500, 18)
    for method in ("average", "complete", "weighted"):
        found = agglo.cluster(data, method, metric, device="cpu")
        ran.update(found.algorithm)
        tree = found.linkage
        assert_sampled_merges_exact(data, tree, method, metric, samples=40)
        if metric != "chebyshev":
            np.testing.assert_allclose(tree, hierarchy.linkage(data, method, metric), rtol=1e-9)
    assert Route.CENTRE_FILTER in ran
