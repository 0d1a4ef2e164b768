"""Along a graph, the estimators and `ward_tree` give scikit-learn's results."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, chebyshev
from sklearn import cluster
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

import agglo
from agglo import FeatureAgglomeration, ward_tree
from tests.graph.oracle import edges_of, square
from tests.tree.samples import same_groups

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*Completing it")]

DATA = np.random.default_rng(0).normal(size=(130, 4))
GRAPHS = {
    "neighbours": partial(kneighbors_graph, n_neighbors=5),
    "pieces": square(130, edges_of("random", 130)[::2], 1, 0),
}


def assert_same_attributes(ours, theirs):
    assert theirs.get_params().keys() <= ours.get_params().keys()
    assert hasattr(ours, "distances_") == hasattr(theirs, "distances_")
    for name in vars(theirs):
        if name.endswith("_"):
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), err_msg=name)


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize(
    ("linkage", "metric"),
    [
        ("ward", "euclidean"),
        ("average", "cosine"),
        ("average", "precomputed"),
        ("complete", "manhattan"),
        ("complete", chebyshev),
    ],
)
def test_attributes(linkage, metric, graph):
    data = cdist(DATA, DATA) if metric == "precomputed" else DATA
    options = {"linkage": linkage, "metric": metric, "connectivity": GRAPHS[graph]}
    for cut in (
        {"n_clusters": 7},
        {"n_clusters": 7, "compute_full_tree": False, "compute_distances": True},
        {"n_clusters": 101},
        {"n_clusters": None, "distance_threshold": 2.5},
    ):
        ours = agglo.AgglomerativeClustering(**options, **cut).fit(data)
        assert_same_attributes(ours, cluster.AgglomerativeClustering(**options, **cut).fit(data))
    assert np.array_equal(ours.predict(data), ours.labels_)


@pytest.mark.parametrize("whole", [True, False])
def test_single_linkage(whole):
    ours, theirs = (
        module.AgglomerativeClustering(
            9,
            linkage="single",
            connectivity=GRAPHS["pieces"],
            compute_full_tree=whole,
            compute_distances=True,
        ).fit(DATA)
        for module in (agglo, cluster)
    )
    assert same_groups(ours.labels_, theirs.labels_)
    assert ours.distances_ == pytest.approx(theirs.distances_)


def test_pieces_are_joined_with_a_warning_and_a_stored_zero_is_no_edge():
    marks = sparse.coo_array(([1, 0, 1], ([0, 1, 2], [1, 2, 3])), (4, 4))
    with pytest.warns(UserWarning, match="2 connected components"):
        model = agglo.AgglomerativeClustering(connectivity=marks).fit(DATA[:4])
    assert np.isfinite(model.tree_.linkage).all() and marks.nnz == 3


@pytest.mark.parametrize("linkage", ["ward", "average"])
def test_weights_sparse_rows_and_a_server(linkage, server_address):
    graph, weights = GRAPHS["neighbours"](DATA), np.arange(130) % 4
    kept = np.flatnonzero(weights)
    model = agglo.AgglomerativeClustering(6, linkage=linkage, connectivity=graph[kept][:, kept])
    expected = model.fit(DATA[kept], sample_weight=weights[kept]).labels_
    model.set_params(connectivity=graph, server=server_address)
    model.fit(sparse.csr_array(DATA), sample_weight=weights)
    assert np.array_equal(model.labels_[kept], expected)


@pytest.mark.parametrize("n_clusters", [None, 12])
def test_ward_tree(n_clusters):
    options = {"connectivity": GRAPHS["pieces"], "n_clusters": n_clusters, "return_distance": True}
    found, expected = ward_tree(DATA, **options), cluster.ward_tree(DATA, **options)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs)


def test_ward_tree_without_a_graph():
    with pytest.warns(UserWarning, match="whole tree"):
        children, *rest = ward_tree(DATA[:, 0], n_clusters=3)
    assert np.array_equal(children, cluster.ward_tree(DATA[:, 0])[0])
    assert rest == [1, 130, None]


@pytest.mark.parametrize("pool", [np.mean, np.median])
def test_feature_agglomeration(pool):
    options = {"n_clusters": 5, "connectivity": GRAPHS["neighbours"], "pooling_func": pool}
    table = DATA.T.astype(np.float32)
    ours = FeatureAgglomeration(**options).fit(table)
    theirs = cluster.FeatureAgglomeration(**options).fit(table)
    assert_same_attributes(ours, theirs)
    pooled = ours.transform(table)
    np.testing.assert_allclose(pooled, theirs.transform(table), strict=True)
    assert np.array_equal(ours.inverse_transform(pooled), theirs.inverse_transform(pooled))
    assert np.array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_feature_agglomeration_passes_scikit_learns_checks():
    results = check_estimator(FeatureAgglomeration(), on_skip=None)
    assert "check_transformer_general" in {result["check_name"] for result in results}
