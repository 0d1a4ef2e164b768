"""agglo.hierarchy against the module that it replaces."""

from inspect import signature

import numpy as np
import pytest
from scipy.cluster import hierarchy as theirs
from scipy.spatial.distance import pdist, squareform

import agglo
from agglo import hierarchy as ours
from agglo_kernels.options import METHODS, METRICS

RANDOM = np.random.default_rng(0)
DATA = RANDOM.normal(size=(40, 12))
CLUSTERING = {*METHODS, "linkage", "fclusterdata"}
NOT_IN_SCIPY = {"manhattan", "spearman", "precomputed", "haversine", "gower", "tanimoto"}


def test_every_name_is_there_and_only_the_clustering_is_ours():
    names = {}
    exec("from agglo.hierarchy import *", names)
    assert {
        name for name in theirs.__all__ if names[name] is not getattr(theirs, name)
    } == CLUSTERING
    assert ours.ClusterWarning is theirs.ClusterWarning and agglo.hierarchy is ours
    for name in CLUSTERING:
        here, there = (signature(getattr(module, name)).parameters for module in (ours, theirs))
        assert [(p.name, p.default) for p in here.values() if p.name != "device"] == [
            (p.name, p.default) for p in there.values()
        ]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_by_its_name(method):
    for y in (DATA, pdist(DATA)):
        assert getattr(ours, method)(y) == pytest.approx(getattr(theirs, method)(y))


@pytest.mark.parametrize(
    "options",
    [
        {"t": 1.0},
        {"t": 0.9, "depth": 3, "method": "ward"},
        {"t": 4, "criterion": "maxclust", "metric": "cosine", "method": "average"},
        {"t": 3.5, "criterion": "distance", "metric": lambda u, v: abs(u - v).max()},
    ],
)
def test_fclusterdata(options):
    assert (
        ours.fclusterdata(DATA, **options).tolist() == theirs.fclusterdata(DATA, **options).tolist()
    )


def test_a_square_matrix_of_distances_gets_scipys_warning_and_tree():
    square = squareform(pdist(DATA))
    with pytest.warns(theirs.ClusterWarning, match="precomputed"):
        linkage = ours.linkage(square, "average")
    assert linkage == pytest.approx(theirs.linkage(pdist(square), "average"))


@pytest.mark.parametrize("metric", sorted({*METRICS} - NOT_IN_SCIPY))
def test_a_metric_means_what_it_does_in_scipy(metric):
    """Single linkage's heights are the same however ties are broken."""
    rng = np.random.default_rng(1)
    shares = rng.random((30, 24)) * (rng.random((30, 24)) < 0.7)
    signed = (
        shares
        if metric in ("jensenshannon", "dice")
        else shares * rng.choice([-1, 1], shares.shape)
    )
    for data in (shares, shares.round(1), 1.0 * (shares > 0), shares > 0, signed):
        expected = theirs.linkage(data, "single", metric)[:, 2]
        assert ours.linkage(data, "single", metric)[:, 2] == pytest.approx(expected)
