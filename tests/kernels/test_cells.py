"""Skipping cells changes no tree."""

import numpy as np
import pytest

import agglo
from agglo_kernels.algorithms import cells
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.cpu.strategy import CpuStrategy
from agglo_kernels.options import METHODS
from tests.oracle import assert_exact
from tests.samples import KINDS, sample


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"equal", "one-hot"}))
def test_small_cells_on_every_kind_of_data(monkeypatch, kind):
    monkeypatch.setattr(CpuStrategy, "few_rows", 8)
    monkeypatch.setattr(CpuStrategy, "forced", {Route.CELLS, Route.PRODUCTS, Route.MEMBER_BOUNDS})
    monkeypatch.setattr(cells, "_ROWS_A_CELL", 4)
    monkeypatch.setattr("agglo_kernels.cpu.search.cell_search._QUERIES", 5)
    data = sample(kind, 200, 17)
    weights = np.random.default_rng(0).lognormal(0, 2, len(data))
    for method in METHODS:
        tree = agglo.cluster(data, method, weights=weights, device="cpu")
        assert Route.CELLS in tree.algorithm
        assert_exact(data, tree.linkage, method, weights=weights)


@pytest.mark.parametrize(
    ("method", "metric"),
    [("single", None), ("ward", None), ("average", "cosine"), ("complete", None)],
)
def test_clustered_data_takes_cells_and_noise_does_not(monkeypatch, method, metric):
    data = sample("blobs", 12_000, 24)
    tree = agglo.cluster(data, method, metric, device="cpu")
    height = tree.linkage[2000:2002, 2].mean()
    assert Route.CELLS in tree.algorithm
    assert np.array_equal(
        agglo.labels(data, method, metric, height=height), tree.cut(height=height)
    )
    assert Route.CELLS not in agglo.cluster(sample("gaussian", 12_000, 24), "single").algorithm
    monkeypatch.setattr("agglo_kernels.cpu.strategy._CELL_POINTS", np.inf)
    np.testing.assert_allclose(tree.linkage, agglo.cluster(data, method, metric).linkage, 1e-12)


def test_the_trial_leaves_nothing_behind_when_equal_rows_shift_the_slots(monkeypatch):
    random = np.random.default_rng(0)
    data = 10 * random.normal(size=(3, 24))[random.integers(3, size=16_000)]
    data += random.normal(size=data.shape)
    data[1] = data[0]
    tree = agglo.cluster(data, device="cpu")
    assert Route.CELLS in tree.algorithm
    monkeypatch.setattr("agglo_kernels.cpu.strategy._CELL_POINTS", np.inf)
    np.testing.assert_allclose(tree.linkage, agglo.cluster(data, device="cpu").linkage, 1e-12)
