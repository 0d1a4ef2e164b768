"""Skipping cells on the GPU changes no tree, and saves pairs where the data has structure."""

import math

import numpy as np
import pytest

import agglo
from agglo_kernels.algorithms import cells
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import Clusters, Neighbours, Points, Query
from agglo_kernels.cuda.strategy import CudaStrategy
from agglo_kernels.devices import backend_on
from agglo_kernels.events import result_of
from agglo_kernels.linkages import WARD
from agglo_kernels.metrics import SQEUCLIDEAN
from agglo_kernels.options import METHODS
from agglo_kernels.runtime.arrays import to_host
from benchmarks.gpu_work import cells_from, counting
from tests.gpu.test_primitives import assert_bounds_hold, search
from tests.oracle import assert_exact
from tests.samples import KINDS, sample

pytestmark = pytest.mark.usefixtures("unpooled")


@pytest.fixture
def small_cells(gpu, by_lists, monkeypatch):
    """Short lists, so that unions are searched for too; and a launch for each panel."""
    monkeypatch.setattr(CudaStrategy, "forced", {Route.CELLS, Route.PRODUCTS})
    monkeypatch.setattr(gpu.strategy, "SHORT_LIST", 4)
    monkeypatch.setattr(cells, "_ROWS_A_CELL", 4)
    monkeypatch.setattr(gpu.cells, "SLAB_VALUES", 1)


def exact_by_cells(data, method, metric="euclidean", weights=None):
    tree = agglo.cluster(data, method, metric, weights=weights, device="cuda")
    assert Route.CELLS in tree.algorithm
    assert_exact(data, tree.linkage, method, metric, weights=weights)
    return tree


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"equal"}))
def test_every_kind_of_data_with_weights_and_equal_rows(small_cells, kind):
    data = sample(kind, 280, 40 if kind == "one-hot" else 17)
    data[1] = data[0]
    weights = np.random.default_rng(0).lognormal(0, 2, len(data))
    for method in ("ward", "single"):
        assert Route.EQUAL_ROWS in exact_by_cells(data, method, weights=weights).algorithm


@pytest.mark.parametrize(
    ("method", "metric"), [*((method, "euclidean") for method in METHODS), ("average", "cosine")]
)
def test_every_linkage(small_cells, monkeypatch, method, metric):
    monkeypatch.setattr("agglo_kernels.cuda.strategy.MATRIX_BYTES", 8 * 100 * 100)
    exact_by_cells(sample("blobs", 270, 35), method, metric)


@pytest.mark.parametrize("method", ["ward", "single"])
def test_labels_below_a_height(small_cells, method):
    tree = agglo.cluster(data := sample("blobs", 400, 12), method, device="cpu")
    height = tree.linkage[60:62, 2].mean()
    labels = agglo.labels(data, method, height=height, device="cuda")
    assert np.array_equal(labels, tree.cut(height=height))


def test_the_order_of_threads_changes_no_bit(small_cells, emulated):
    data = sample("small-integers", 300, 10)
    first = exact_by_cells(data, "ward").linkage
    emulated.unruly = True
    assert np.array_equal(first, agglo.cluster(data, "ward", device="cuda").linkage)


@pytest.mark.parametrize("kind", ["blobs", "sorted", "growing-gaps", "tight-groups", "outlier"])
@pytest.mark.parametrize("grouped", [1, 300])
def test_lists_are_full_and_their_bounds_hold(trusted, monkeypatch, kind, grouped):
    """With enough panels that most can be skipped, and groups that fill whole cells."""
    monkeypatch.setattr(CudaStrategy, "forced", {Route.CELLS})
    monkeypatch.setattr(cells, "_ROWS_A_CELL", 32)
    mass = 10 ** np.random.default_rng(0).uniform(-2, 0, 1300)
    job = sample(kind, 1300, 12), mass, np.arange(1300) // grouped
    assert_bounds_hold(*search(backend_on("cuda"), *job))


@pytest.mark.parametrize("kind", ["blobs", "growing-gaps", "offset", "outlier", "tight-groups"])
def test_bounds_hold_after_merges_for_queries_that_are_no_targets(gpu, kind):
    xp, data, random = gpu.cupy, sample(kind, 1300, 12), np.random.default_rng(0)
    points, meter = Points(xp.asarray(data), 1300, SQEUCLIDEAN, 1.0), gpu.launch.WorkMeter()
    index = gpu.cells.CudaCells(meter, gpu.products.Frame.around(points))
    result_of(index.trial(points, xp.arange(1300)))
    mass, groups = random.lognormal(0, 2, 1300), xp.arange(1300, dtype="int32")
    clusters = Clusters.of_points(xp, WARD, points, xp.asarray(mass), False, points.values)
    lists = Neighbours.empty(xp, 1300, 16, math.inf)
    query = Query(clusters, lists, xp.arange(100), xp.arange(100, 1300), groups)
    result_of(index.run(query, xp.full(100, math.inf)))
    data[100:200] = (data[100:200] + data[:100]) / 2
    points.values[:], clusters.size[100:200] = xp.asarray(data), 2
    found = result_of(index._cells(clusters, points.values, query.targets, groups, 0.0))
    bounds = to_host(result_of(index._bounds(found, clusters, query.queries, groups)))
    targets, sizes = to_host(found.targets), np.diff(to_host(found.starts))
    squares = ((data[:100, None] - data[targets]) ** 2).sum(axis=2)
    scores = squares / np.add.outer(0.5 / mass[:100], 0.5 / mass[targets])
    assert (bounds.repeat(sizes, axis=1) <= scores).all() and (bounds[:, sizes > 0] > 0).any()


@pytest.mark.parametrize(("kind", "skips"), [("growing-gaps", True), ("gaussian", False)])
def test_the_trial_decides(trusted, emulated, kind, skips):
    backend, rows = backend_on("cuda"), 2560
    with cells_from(rows), counting() as work:
        found = search(backend, sample(kind, rows, 32), np.ones(rows), np.arange(rows))
    assert_bounds_hold(*found)
    assert (Route.CELLS in backend.strategy.ran) == backend.strategy.has_cells() == skips
    assert (0 < work["filter_cells"]["products"] / 32 < 0.25 * rows**2) == skips
