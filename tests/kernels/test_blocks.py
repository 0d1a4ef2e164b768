"""Merging inside blocks changes no tree, wherever the blocks' borders fall."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import agglo
from agglo_kernels import engine
from agglo_kernels.algorithms.candidates import Search
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.cpu import strategy
from agglo_kernels.cpu.distance import large_pairs
from agglo_kernels.cpu.strategy import CpuStrategy
from agglo_kernels.events import Merges
from agglo_kernels.options import Options
from agglo_kernels.task import Task
from tests import kinds
from tests.oracle import assert_exact
from tests.samples import KINDS, sample

MEMBERS = ("average", "complete", "weighted")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(CpuStrategy, "few_rows", 8)
    monkeypatch.setattr(CpuStrategy, "forced", {Route.BLOCK_MATRICES, Route.SEPARATED_BLOCKS})
    monkeypatch.setattr(strategy, "_BLOCK_ROWS", (10, 40))


def groups(seed, columns, spread, count=5, rows=240):
    random = np.random.default_rng(seed)
    centres = random.normal(0, spread, (count, columns))
    return centres[random.integers(count, size=rows)] + random.normal(size=(rows, columns))


@pytest.mark.parametrize(
    ("columns", "metric"), [(3, "euclidean"), (20, "euclidean"), (20, "cityblock")]
)
@pytest.mark.parametrize(
    "kind", sorted(KINDS.keys() - {"equal", "one-hot", "repeated-binary", "binary"})
)
def test_blocks_that_cut_through_every_kind_of_data(small_blocks, kind, columns, metric):
    data = sample(kind, 220, columns)
    weights = np.random.default_rng(0).lognormal(0, 2, len(data))
    for method in MEMBERS:
        tree = agglo.cluster(data, method, metric, weights=weights, device="cpu")
        assert Route.BLOCK_MATRICES in tree.algorithm
        assert_exact(data, tree.linkage, method, metric, weights)


def test_blocks_of_bits_stored_distances_and_sparse_rows(small_blocks):
    bits, data, text = (
        kinds.fingerprints(200, 300, 0.2),
        groups(0, 6, 2),
        kinds.documents(200, 900, 20),
    )
    weights = np.random.default_rng(0).lognormal(0, 2, 200)
    for given, dense, method, metric, judged_by in [
        (bits, bits, "average", "jaccard", "jaccard"),
        (pdist(data[:200]), data[:200], "ward", "precomputed", "euclidean"),
        (text, text.toarray(), "ward", "euclidean", "euclidean"),
        (text, text.toarray(), "weighted", "cosine", "cosine"),
    ]:
        tree = agglo.cluster(given, method, metric, weights=weights, device="cpu")
        assert Route.BLOCK_MATRICES in tree.algorithm
        assert_exact(dense, tree.linkage, method, judged_by, weights)


@pytest.mark.parametrize("method", ["centroid", "median"])
@pytest.mark.parametrize("columns", [2, 7, 24])
def test_blocks_near_and_far_under_centroid_and_median(small_blocks, method, columns):
    ran = 0
    for seed, spread in enumerate(np.geomspace(1.5, 1e7, 12) ** np.linspace(0.3, 1, 12)):
        data = groups(seed, columns, spread) + 1e9 * (seed % 3 == 0)
        weights = np.random.default_rng(seed).lognormal(0, seed % 2, len(data))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(CpuStrategy, "list_length", lambda *_: 5)
            tree = agglo.cluster(data, method, weights=weights, device="cpu")
        ran += Route.SEPARATED_BLOCKS in tree.algorithm
        assert_exact(data, tree.linkage, method, weights=weights)
    assert ran >= 5


@pytest.mark.slow
@pytest.mark.parametrize("method", [*MEMBERS, "centroid", "median"])
def test_clustered_data_takes_blocks_and_noise_does_not(method):
    data, blocks = groups(0, 20, 2.5, 12, 8000), {Route.BLOCK_MATRICES, Route.SEPARATED_BLOCKS}
    tree = agglo.cluster(data, method, device="cpu")
    assert blocks & set(tree.algorithm)
    np.testing.assert_allclose(tree.linkage, hierarchy.linkage(data, method), rtol=1e-9)
    noise = agglo.cluster(sample("gaussian", 20_000, 20), method, device="cpu")
    assert not blocks & set(noise.algorithm)


@pytest.mark.parametrize("columns", [1, 3, 20])
@pytest.mark.parametrize("kind", sorted(KINDS))
def test_large_clusters_are_scored_pair_by_pair(monkeypatch, kind, columns):
    monkeypatch.setattr(CpuStrategy, "few_rows", 60)
    monkeypatch.setattr(CpuStrategy, "forced", {Route.BLOCK_MATRICES})
    monkeypatch.setattr(strategy, "_BLOCK_ROWS", (10, 40))
    for name, value in (("_LARGE", 4), ("_WORTH_PRUNING", 3), ("_WORTH_A_KERNEL", 1)):
        monkeypatch.setattr(large_pairs, name, value)
    data = sample(kind, 260, columns)
    for method in MEMBERS:
        assert_exact(data, agglo.cluster(data, method, device="cpu").linkage, method)


@pytest.mark.parametrize("method", [*MEMBERS, "centroid"])
def test_merges_inside_blocks_are_final_before_the_blocks_meet(monkeypatch, method):
    monkeypatch.setattr(CpuStrategy, "forced", {Route.BLOCK_MATRICES, Route.SEPARATED_BLOCKS})
    data = groups(0, 20, 20, 5, 1500)
    batches = [
        step
        for step in engine.run(Task("merges", Options(method, device="cpu")), data)
        if isinstance(step, Merges)
    ]
    assert [len(batch.linkage) for batch in batches] == [1495, 4]
    tree = np.concatenate([batch.linkage for batch in batches])
    np.testing.assert_allclose(tree, hierarchy.linkage(data, method), rtol=1e-9)


@pytest.mark.parametrize("method", ["ward", "average"])
def test_a_cut_by_height_searches_once_for_rows_with_nothing_near(monkeypatch, method):
    searched, refill = [], Search.refill

    def counted(self, slots, live):
        searched.append(len(slots))
        return refill(self, slots, live)

    monkeypatch.setattr(Search, "refill", counted)
    agglo.labels(sample("gaussian", 5000, 30), method, height=4, device="cpu")
    assert 5000 <= sum(searched) < 5500
