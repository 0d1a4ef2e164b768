import numpy as np
import pytest
from scipy.spatial.distance import pdist

import agglo
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.cpu.backend import cpu_backend
from agglo_kernels.cpu.search.searcher import CpuSearch
from agglo_kernels.cpu.strategy import CpuStrategy
from agglo_kernels.distributed import search
from agglo_kernels.distributed.connection import Connection
from agglo_kernels.distributed.tasks import SearchBlock
from agglo_kernels.events import result_of
from agglo_kernels.options import METHODS
from tests.oracle import assert_exact
from tests.samples import sample

SHARED = METHODS[:5]


def assert_same(found, expected):
    assert np.array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(found[:, 2], expected[:, 2], rtol=1e-12)


def recorded(monkeypatch, owner, name):
    """The arguments of each call, from now on."""
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or original(*given))
    return calls


@pytest.mark.parametrize("method", SHARED)
@pytest.mark.parametrize(("kind", "columns"), [("blobs", 40), ("blobs", 6), ("offset", 12)])
def test_the_tree_is_that_of_one_machine(pair, many_blocks, monkeypatch, method, kind, columns):
    data, weights = sample(kind, 1200, columns), np.random.default_rng(1).uniform(1, 9, 1200)
    folded = recorded(monkeypatch, search, "combine")
    tree = agglo.cluster(data, method, weights=weights, scheduler=pair.client)
    assert len(folded) >= 6
    assert_same(tree.linkage, agglo.cluster(data, method, weights=weights).linkage)


@pytest.mark.parametrize(
    ("method", "metric", "p"),
    [
        ("average", "cosine", None),
        ("weighted", "sqeuclidean", None),
        ("complete", "cityblock", None),
        ("single", "minkowski", 3),
    ],
)
def test_other_metrics(pair, method, metric, p):
    data = sample("blobs", 1200, 20)
    tree = agglo.cluster(data, method, metric, p=p, scheduler=pair.address)
    assert_same(tree.linkage, agglo.cluster(data, method, metric, p=p).linkage)


@pytest.mark.parametrize("method", ["single", "complete", "ward"])
@pytest.mark.parametrize("kind", ["binary", "duplicates", "grid", "hub", "outlier", "tight-groups"])
def test_ties_and_awkward_data_stay_exact(pair, many_blocks, monkeypatch, kind, method):
    monkeypatch.setattr(CpuStrategy, "few_rows", 8)
    data = sample(kind, 240, 18)
    assert_exact(data, agglo.cluster(data, method, scheduler=pair.client).linkage, method)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["single", "ward", "complete"])
def test_workers_skip_the_cells_of_clustered_data(pair, monkeypatch, method):
    data, sent = sample("blobs", 26_000, 24), recorded(monkeypatch, Connection, "place")
    tree = agglo.cluster(data, method, scheduler=pair.client)
    assert_same(tree.linkage, agglo.cluster(data, method).linkage)
    shards, backend = [shard for _, shard, _ in sent[:3]], cpu_backend()
    left, count = len(shards[0].fields["size"]), sum(len(s.fields["size"]) for s in shards)
    limits, groups = np.full(count, np.inf), np.arange(count, dtype=np.int32)
    result_of(SearchBlock("cpu", left, False, np.inf, groups, limits, None).steps(backend, shards))
    assert backend.strategy.cell_share < 0.2 and Route.CELLS in backend.strategy.ran


def test_more_ties_than_the_lists_hold(pair, many_blocks, monkeypatch):
    monkeypatch.setattr(CpuStrategy, "few_rows", 8)
    tree = agglo.cluster(np.eye(200), "average", "hamming", scheduler=pair.client)
    assert_exact(np.eye(200), tree.linkage, "average", "hamming")


@pytest.mark.parametrize("method", ["single", "average", "ward"])
def test_labels_by_height_and_by_count(pair, many_blocks, method):
    data = sample("gaussian", 1500, 20)
    tree = agglo.cluster(data, method)
    low, high = tree.linkage[[100, 101], 2].mean(), tree.linkage[[-9, -8], 2].mean()
    for cut in ({"height": low}, {"height": high}, {"k": 7}):
        labels = agglo.labels(data, method, scheduler=pair.address, **cut)
        assert np.array_equal(labels, tree.cut(**cut))


def test_merges_stream_before_the_last_search(pair, many_blocks, monkeypatch):
    data, folded = sample("gaussian", 3000, 20), recorded(monkeypatch, search, "combine")
    seen = [(merge.height, len(folded)) for merge in agglo.stream(data, scheduler=pair.client)]
    assert 0 < seen[0][1] < seen[-1][1]
    np.testing.assert_allclose([height for height, _ in seen], agglo.cluster(data).linkage[:, 2])


def test_a_row_is_sent_once_and_then_only_unions(pair, many_blocks, monkeypatch):
    placed = recorded(monkeypatch, Connection, "place")
    agglo.cluster(sample("gaussian", 2000, 20), scheduler=pair.client)
    sent = [(shard.fields["owner"], shard.fields["size"]) for _, shard, _ in placed]
    clusters = np.concatenate(sent, axis=1).T
    assert len(np.unique(clusters, axis=0)) == len(clusters) > 2000
    assert (clusters[:, 1] == 1).sum() == 2000


@pytest.mark.parametrize("method", ["complete", "average", "weighted"])
def test_the_coordinator_makes_no_pass_over_the_members(pair, monkeypatch, method):
    searches = recorded(monkeypatch, CpuSearch, "exact")
    tree = agglo.cluster(sample("blobs", 3000, 30), method, scheduler=pair.client)
    assert {Route.DASK_SEARCH, Route.DASK_MATRIX} <= {*tree.algorithm}
    assert sum(query.clusters.size[query.queries].sum() for _, query in searches) < 300


@pytest.mark.parametrize(
    ("data", "options", "reason"),
    [
        (sample("blobs", 1100, 20), {"method": "centroid"}, "centroid linkage"),
        (sample("blobs", 1100, 20), {"method": "median"}, "median linkage"),
        (pdist(sample("blobs", 1100, 20)), {"metric": "precomputed"}, "precomputed"),
        (sample("blobs", 50, 20), {}, "50 rows"),
        (sample("blobs", 1100, 2), {}, "k-d tree"),
        (sample("blobs", 1100, 2), {"method": "complete", "metric": "seuclidean"}, "k-d tree"),
    ],
)
def test_jobs_that_stay_on_the_coordinator_say_so(pair, caplog, data, options, reason):
    tree = agglo.cluster(data, scheduler=pair.client, **options)
    (message,) = caplog.messages
    assert reason in message and "on the coordinator" in message
    assert np.array_equal(tree.linkage, agglo.cluster(data, **options).linkage)


def test_kernel_threads_follow_the_workers_threads(pair):
    def threads(dask_worker):
        from agglo_kernels.runtime.threads import thread_count

        return dask_worker.state.nthreads, thread_count()

    agglo.cluster(sample("blobs", 1100, 20), scheduler=pair.client)
    assert sorted(pair.client.run(threads).values()) == [(1, 1), (2, 2)]
