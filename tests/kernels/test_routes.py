"""Each route, forced by name, runs and gives the exact tree. Each row of a table has its kernel."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import agglo
from agglo_kernels import metrics
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.cpu.lance_williams import lance_williams
from agglo_kernels.cpu.strategy import CpuStrategy
from agglo_kernels.cuda.source import has_kernel
from agglo_kernels.options import METRICS, Options
from agglo_kernels.runtime.jit import lean_kernel
from tests.oracle import assert_exact
from tests.samples import sample

MEMBERS, CENTRES = ("average", "complete", "weighted"), ("ward", "centroid", "median")
_SEARCH_BY_MEMBERS = (Route.MEMBER_BOUNDS, Route.CENTRE_FILTER)
CPU_CASES = {
    Route.EQUAL_ROWS: ("single", "ward", "average", "median"),
    Route.KD_TREE: ("single", *MEMBERS, *CENTRES),
    Route.PRODUCTS: ("single", *MEMBERS, *CENTRES),
    Route.MEMBER_BOUNDS: MEMBERS,
    Route.CENTRE_FILTER: MEMBERS,
    Route.BRUTE_FORCE: ("single", *MEMBERS, *CENTRES),
    Route.GRAM: ("single", *MEMBERS, *CENTRES),
    Route.CELLS: ("single", *MEMBERS, *CENTRES),
    Route.BORUVKA: ("single",),
    Route.ROUNDS: ("ward", *MEMBERS),
    Route.GENERIC_MATRIX: MEMBERS + CENTRES,
    Route.GENERIC_ROWS: MEMBERS,
    Route.GENERIC_KD_TREE: MEMBERS + CENTRES,
    Route.GENERIC_LISTS: CENTRES,
}


@pytest.mark.parametrize("columns", [3, 12])
@pytest.mark.parametrize(
    ("forced", "method"), [(route, method) for route in CPU_CASES for method in CPU_CASES[route]]
)
def test_a_forced_route_runs_and_is_exact(monkeypatch, forced, method, columns):
    also = {Route.ROUNDS, Route.MEMBER_BOUNDS} if forced in _SEARCH_BY_MEMBERS else set()
    also |= {Route.PRODUCTS} if forced is Route.CELLS else set()
    monkeypatch.setattr(CpuStrategy, "few_rows", 8)
    monkeypatch.setattr(CpuStrategy, "forced", {forced, *also})
    data = sample("duplicates" if forced is Route.EQUAL_ROWS else "gaussian", 400, columns)
    tree = agglo.cluster(data, method, device="cpu")
    assert forced in tree.algorithm
    assert_exact(data, tree.linkage, method)


@pytest.mark.parametrize(
    ("data", "method", "metric", "algorithm"),
    [
        (sample("blobs", 50, 3), "single", None, ("prim",)),
        (sample("blobs", 50, 3), "ward", None, ("generic-on-matrix",)),
        (sample("blobs", 1200, 2), "single", None, ("kd-tree-search", "boruvka")),
        (sample("blobs", 1200, 30), "median", None, ("product-search", "generic-on-lists")),
        (pdist(sample("blobs", 1200, 2)), "median", "precomputed", ("generic-on-stored",)),
    ],
)
def test_a_tree_says_which_routes_ran(api, tmp_path, data, method, metric, algorithm):
    api.cluster(data, method, metric, device="cpu").save(tmp_path / "tree")
    assert agglo.load(tmp_path / "tree").algorithm == algorithm


def test_a_stored_job_and_the_log_say_so_too(server, client):
    job = client.submit(sample("blobs", 1200, 2), "single")
    for tree in (job.result(), client.job(job.id).result()):
        assert tree.algorithm == ("kd-tree-search", "boruvka")
    [entry] = (e for e in server.log() if (e["message"], e.get("job")) == ("job ended", job.id))
    assert entry["algorithm"] == "kd-tree-search,boruvka"


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_has_a_kernel_on_each_device(metric):
    data = sample("uniform", 5, 2)
    data = pdist(data) if metric == "precomputed" else data
    assert agglo.distances(data, metric, device="cpu").shape == (5, 5)
    assert has_kernel(Options("average", metric).resolved())


def test_a_row_without_a_kernel_fails_loudly(monkeypatch):
    table = [*metrics.METRIC_TABLE, metrics.Metric("novel", degree=0)]
    for module in ("metrics", "options", "algorithms.state"):
        monkeypatch.setattr(f"agglo_kernels.{module}.METRIC_TABLE", table)
    monkeypatch.setitem(metrics.CODES, "novel", len(table) - 1)
    monkeypatch.setattr("agglo_kernels.options.METRICS", [metric.name for metric in table])
    with pytest.raises(NotImplementedError, match="no branch"):
        agglo.cluster(sample("blobs", 5, 3), "average", "novel", device="cpu")
    with pytest.raises(agglo.DeviceError, match="novel metric has no GPU kernel"):
        agglo.cluster(sample("blobs", 5, 3), "average", "novel", device="cuda")
    with pytest.raises(NotImplementedError, match="no branch"):
        lean_kernel(lance_williams.py_func)(99, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize(
    "kind", ["gaussian", "grid", "hub", "offset", "sorted", "tight-groups", "tiny"]
)
def test_complete_linkage_in_the_plane_keeps_only_the_hulls(monkeypatch, kind, columns):
    monkeypatch.setattr(CpuStrategy, "few_rows", 2)
    monkeypatch.setattr(CpuStrategy, "forced", {Route.ROUNDS, Route.CENTRE_FILTER, Route.CELLS})
    tree = agglo.cluster(data := sample(kind, 400, columns), "complete", device="cpu")
    assert Route.HULLS in tree.algorithm
    assert_exact(data, tree.linkage, "complete")


@pytest.mark.parametrize("columns", [1, 3, 6])
@pytest.mark.parametrize("kind", ["blobs", "grid", "hub", "offset", "tight-groups", "uniform"])
def test_complete_linkage_searches_by_the_extreme_members(monkeypatch, one_way, kind, columns):
    monkeypatch.setattr(CpuStrategy, "few_rows", 2)
    monkeypatch.setattr(CpuStrategy, "list_length", lambda *_: 3)
    forced = {Route.ROUNDS, Route.BRUTE_FORCE, Route.CENTRE_FILTER, Route.EXTREMES}
    monkeypatch.setattr(CpuStrategy, "forced", forced)
    tree = agglo.cluster(data := sample(kind, 700, columns), "complete", device="cpu")
    assert {Route.EXTREMES, Route.CENTRE_FILTER} <= set(tree.algorithm)
    assert_exact(data, tree.linkage, "complete")


@pytest.mark.parametrize("columns", [2, 17])
def test_rounds_go_on_under_very_unequal_weights(columns):
    data = sample("gaussian", 8000, columns)
    weights = np.random.default_rng(0).lognormal(0, 2, len(data))
    tree = agglo.cluster(data, weights=weights, device="cpu")
    assert tree.algorithm[-1] == Route.GENERIC_MATRIX
    whole = agglo.cluster(pdist(data), "ward", "precomputed", weights=weights, device="cpu")
    np.testing.assert_allclose(tree.linkage, whole.linkage, rtol=1e-9)
