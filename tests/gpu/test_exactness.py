"""Whole clusterings on the GPU's back end, judged by the oracle."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import agglo
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.cuda.strategy import CudaStrategy
from agglo_kernels.options import METHODS
from benchmarks.gpu import make
from benchmarks.gpu_work import work_of
from tests.kernels.test_exactness import ANY_METRIC, METRICS
from tests.oracle import assert_exact, point_distances
from tests.samples import KINDS, sample

pytestmark = pytest.mark.usefixtures("unpooled")


def linkage(data, method, metric="euclidean", **options):
    tree = agglo.cluster(data, method, metric, device="cuda", **options)
    assert tree.device == "cuda:0"
    return tree.linkage


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [1, 2, 3, 70])
def test_few_rows(trusted, method, rows):
    data, weights = sample("duplicates", 70, 5)[:rows], np.arange(rows) % 3 + 0.5
    assert_exact(data, linkage(data, method, weights=weights), method, weights=weights)


@pytest.mark.parametrize("columns", [3, 33])
@pytest.mark.parametrize("kind", KINDS)
def test_every_linkage_on_every_kind_of_data(by_lists, kind, columns):
    data = sample(kind, 70, columns)
    for method in METHODS:
        assert_exact(data, linkage(data, method), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("kind", "rows", "columns"),
    [("blobs", 200, 2), ("gaussian", 270, 12), ("hub", 110, 35), ("growing-gaps", 100, 1)],
)
def test_work_cut_into_slices(in_slices, method, kind, rows, columns):
    data = sample(kind, rows, columns)
    assert_exact(data, linkage(data, method), method)


@pytest.mark.parametrize("columns", [2, 35])
@pytest.mark.parametrize("kind", ["blobs", "grid", "hub", "offset", "outlier", "tight-groups"])
def test_the_generic_loop_in_slices_with_no_room_for_the_matrix(in_slices, kind, columns):
    data = sample(kind, 80, columns)
    for method in ("centroid", "median"):
        assert_exact(data, linkage(data, method), method)


@pytest.mark.parametrize(("metric", "p"), METRICS)
@pytest.mark.parametrize(("kind", "columns"), [("blobs", 21), ("small-integers", 7)])
def test_every_metric(in_slices, metric, p, kind, columns):
    data = sample(kind, 80, columns)
    data = data[np.ptp(data, axis=1) > 0]
    for method in ANY_METRIC:
        assert_exact(data, linkage(data, method, metric, p=p), method, metric, p=p)


@pytest.mark.parametrize("method", METHODS)
def test_precomputed_square_and_condensed(in_slices, method):
    data = sample("blobs", 90, 5)
    tree = linkage(pdist(data), method, "precomputed")
    assert_exact(data, tree, method)
    assert np.array_equal(tree, linkage(squareform(pdist(data)), method, "precomputed"))


@pytest.mark.parametrize(("kind", "columns"), [("duplicates", 6), ("gaussian", 30)])
def test_weights(in_slices, kind, columns):
    data = sample(kind, 90, columns)
    weights = 10 ** np.random.default_rng(1).uniform(-12, 12, len(data))
    for method in ("ward", "average", "centroid"):
        assert_exact(data, linkage(data, method, weights=weights), method, weights=weights)
        tree = linkage(pdist(data), method, "precomputed", weights=weights)
        assert_exact(data, tree, method, weights=weights)


@pytest.mark.parametrize("method", ["complete", "average", "single"])
def test_more_ties_than_a_list_holds(by_lists, method):
    data = np.eye(100)
    assert_exact(data, linkage(data, method, "chebyshev"), method, "chebyshev")


@pytest.mark.parametrize("method", ["average", "complete"])
def test_a_chain_that_stalls_the_rounds(in_slices, method):
    apart = np.maximum.outer(np.arange(90.0), np.arange(90.0)) * (1 - np.eye(90))
    assert_exact(apart, linkage(apart, method, "precomputed"), method, "precomputed")


@pytest.mark.parametrize("power", [-1000, 1000])
def test_magnitudes_whose_squares_leave_float64(by_lists, power):
    data = sample("blobs", 60, 20)
    expected = linkage(data, "ward") * [1, 1, 2.0**power, 1]
    assert np.array_equal(linkage(data * 2.0**power, "ward"), expected)


@pytest.mark.parametrize("scale", ["standard", "minmax", "unit"])
def test_scaling(by_lists, scale):
    data = sample("blobs", 50, 4)
    expected = agglo.cluster(data, "ward", scale=scale, device="cpu").linkage
    np.testing.assert_allclose(linkage(data, "ward", scale=scale), expected, rtol=1e-9)


@pytest.mark.parametrize("method", METHODS[:5])
@pytest.mark.parametrize("columns", [2, 12])
def test_labels_below_a_height(by_lists, method, columns):
    data = sample("gaussian", 130, columns)
    heights = hierarchy.linkage(data, method)[:, 2]
    cut = {"height": heights[30:32].mean(), "method": method}
    expected = agglo.labels(data, device="cpu", **cut)
    assert np.array_equal(agglo.labels(data, device="cuda", **cut), expected)


@pytest.mark.parametrize(("metric", "p"), [("euclidean", None), *METRICS])
def test_distance_matrices(trusted, metric, p):
    data = sample("small-integers", 70, 19) * sample("blobs", 70, 19).round()
    found = agglo.distances(data, metric=metric, p=p, device="cuda")
    np.testing.assert_allclose(found, point_distances(data, metric, p), rtol=1e-12, atol=1e-14)
    assert np.array_equal(found, found.T)


@pytest.mark.parametrize("method", METHODS)
def test_the_order_of_threads_changes_no_bit(in_slices, emulated, method):
    data = sample("small-integers", 75, 10 if method != "centroid" else 33)
    first = linkage(data, method)
    assert_exact(data, first, method)
    emulated.unruly = True
    assert np.array_equal(first, linkage(data, method))


@pytest.mark.parametrize(
    ("forced", "method"),
    [
        *((route, "ward") for route in (Route.KD_TREE, Route.PRODUCTS, Route.BRUTE_FORCE)),
        *((route, "ward") for route in (Route.ROUNDS, Route.GENERIC_MATRIX, Route.GENERIC_CENTRES)),
        *((route, "average") for route in (Route.ROUNDS_ON_MATRIX, Route.GENERIC_ROWS)),
        *((Route.MEMBER_BOUNDS, method) for method in ("average", "complete")),
    ],
)
def test_a_forced_route_runs_and_is_exact(by_lists, monkeypatch, forced, method):
    monkeypatch.setattr(CudaStrategy, "forced", {forced})
    monkeypatch.setattr("agglo_kernels.cuda.strategy.LONG_LIST", 3)  # so that rounds search again
    columns = 12 if forced is Route.MEMBER_BOUNDS else 3
    tree = agglo.cluster(data := sample("gaussian", 70, columns), method, device="cuda")
    assert forced in tree.algorithm
    assert_exact(data, tree.linkage, method)


@pytest.mark.parametrize(
    ("method", "metric"),
    [*((method, "euclidean") for method in ("centroid", "median", "ward")), ("average", "cosine")],
)
@pytest.mark.parametrize(
    ("kind", "room", "each"),
    [
        ("gaussian", 8, 400),
        ("blobs", 40, 200),
        ("small-integers", 399, 400),
        ("tight-groups", 1, 200),
    ],
)
def test_bounds_carried_through_merges(
    gpu, by_lists, monkeypatch, kind, room, each, method, metric
):
    """With room for that many rows of them. A block takes its clusters in one pass or in two."""
    monkeypatch.setattr(gpu.generic, "COLUMNS_A_BLOCK", each)
    monkeypatch.setattr(CudaStrategy, "forced", {Route.GENERIC_CENTRES})
    monkeypatch.setattr(CudaStrategy, "matrix_rows", lambda *_: room)
    data = sample(kind, 400, 40)
    weights = 10 ** np.random.default_rng(1).uniform(-2, 2, 400) if kind == "blobs" else None
    assert_exact(
        data, linkage(data, method, metric, weights=weights), method, metric, weights=weights
    )


@pytest.mark.parametrize("method", ["centroid", "median"])
def test_the_loop_on_centres_reads_few_of_them(by_lists, emulated, monkeypatch, method):
    monkeypatch.setattr(CudaStrategy, "matrix_rows", lambda *_: 32)
    rows, columns = 512, 256
    work = work_of(make("topics", rows, columns), method)["advance"]
    assert 0 < work["global_bytes"] / (rows * rows / 2) < 8 * columns / 5
