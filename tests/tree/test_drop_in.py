import matplotlib.pyplot as plt
import numpy as np
import pytest
import seaborn
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import cluster
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import agglo
from agglo import AgglomerativeClustering
from agglo_kernels.options import METHODS
from tests.tree.samples import points, same_groups

pytestmark = pytest.mark.slow

DATA = points("gaussian", 60)


@pytest.mark.parametrize("method", METHODS)
def test_linkage_of_observations_and_of_condensed_distances(method):
    expected = hierarchy.linkage(DATA, method)
    assert agglo.linkage(DATA, method) == pytest.approx(expected)
    assert agglo.linkage(pdist(DATA), method, "euclidean") == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["minkowski", "canberra", "cos", lambda u, v: abs(u - v).sum()])
def test_linkage_under_scipys_metrics(metric):
    expected = hierarchy.linkage(DATA, "average", metric)
    assert agglo.linkage(DATA, "average", metric) == pytest.approx(expected)


def test_linkage_works_in_scipy_and_seaborn():
    linkage = agglo.linkage(DATA, optimal_ordering=True)
    leaves = agglo.cluster(DATA, "single").optimal_order(DATA).leaves.tolist()
    assert hierarchy.dendrogram(linkage, no_plot=True)["leaves"] == leaves
    assert hierarchy.fcluster(linkage, 3, "maxclust").max() == 3
    grid = seaborn.clustermap(DATA, row_linkage=linkage, col_linkage=agglo.linkage(DATA.T))
    plt.close(grid.figure)
    assert grid.dendrogram_row.reordered_ind == leaves


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "empty"),
        ((DATA, "ward", "canberra"), "euclidean"),
        ((DATA, "best", "canberra"), "unknown method"),
        ((DATA, "single", "nearness"), "nearness"),
    ],
)
def test_bad_calls_of_linkage(arguments, message):
    with pytest.raises(agglo.InputError, match=message):
        agglo.linkage(*arguments)


def test_scikit_learns_checks():
    results = check_estimator(AgglomerativeClustering(), on_skip=None)
    passed = {result["check_name"] for result in results if result["status"] == "passed"}
    assert {"check_clustering", "check_sample_weight_equivalence_on_dense_data"} <= passed


@pytest.mark.parametrize("cut", [{"n_clusters": 9}, {"n_clusters": None, "distance_threshold": 1}])
@pytest.mark.parametrize(
    ("linkage", "metric"),
    [
        ("ward", "euclidean"),
        ("complete", "l1"),
        ("average", "cosine"),
        ("average", "canberra"),
        ("average", manhattan_distances),
        ("complete", "precomputed"),
    ],
)
def test_attributes_are_scikit_learns(linkage, metric, cut):
    data = squareform(pdist(DATA)) if metric == "precomputed" else DATA
    options = {"linkage": linkage, "metric": metric, "compute_distances": True, **cut}
    ours = AgglomerativeClustering(**options).fit(data)
    theirs = cluster.AgglomerativeClustering(**options).fit(data)
    assert theirs.get_params().items() <= ours.get_params().items()
    for name in vars(theirs):
        if name.endswith("_"):
            assert getattr(ours, name) == pytest.approx(getattr(theirs, name)), name
    assert np.array_equal(ours.predict(data), ours.labels_)


def test_haversine_takes_radians_as_in_scikit_learn():
    options = {"linkage": "single", "metric": "haversine", "distance_threshold": 0.07}
    ours, theirs = (
        kind(None, **options).fit(DATA[:, :2] / 4)
        for kind in (AgglomerativeClustering, cluster.AgglomerativeClustering)
    )
    assert ours.distances_ == pytest.approx(theirs.distances_)
    assert same_groups(ours.predict(DATA[:, :2] / 4), theirs.labels_)


def test_the_threshold_is_strict_and_minds_falling_heights():
    model = AgglomerativeClustering(None, linkage="single", distance_threshold=2)
    assert model.fit([[0], [2], [7]]).n_clusters_ == 3
    model.set_params(linkage="centroid", distance_threshold=9.5)
    assert model.fit([(0, 0), (10, 0), (5, 9)]).n_clusters_ == 3


def test_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), AgglomerativeClustering(4, linkage="median"))
    labels = pipeline.fit_predict(DATA * [1, 100, 1])
    assert same_groups(labels, agglo.cluster(DATA, "median", scale="standard").cut(4))
    assert np.array_equal(pipeline.predict(DATA * [1, 100, 1] + 1e-6), labels)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_weights_count_rows_and_zero_leaves_one_out(metric):
    data = np.array([[0.0], [4], [9], [10]])
    model = AgglomerativeClustering(metric=metric, compute_distances=True)
    model.fit(cdist(data, data) if metric == "precomputed" else data, sample_weight=[3, 1, 1, 0])
    assert model.distances_ == pytest.approx([4.89897949, 10.11928851])
    assert model.labels_.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_fitted_metric_counts_the_weights(metric):
    model = AgglomerativeClustering(metric=metric, linkage="average", compute_distances=True)
    weights = np.arange(len(DATA)) % 5 + 1
    expected = model.fit(np.repeat(DATA, weights, axis=0)).distances_[1 - len(DATA) :]
    assert model.fit(DATA, sample_weight=weights).distances_ == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_prediction_does_not_depend_on_the_other_new_rows(metric):
    model = AgglomerativeClustering(8, metric=metric, linkage="average").fit(DATA)
    new = points("gaussian", 30, seed=1)
    assert np.array_equal(model.predict([*new, [1e6, 0, 0]])[:30], model.predict(new))


def test_fitting_on_a_server(server_address):
    remote = AgglomerativeClustering(5, server=server_address).fit(DATA)
    assert np.array_equal(remote.labels_, AgglomerativeClustering(5).fit_predict(DATA))


def test_memory_saves_the_second_fit(tmp_path, monkeypatch):
    model = AgglomerativeClustering(memory=str(tmp_path)).fit(DATA)
    monkeypatch.delattr("agglo.estimator.cluster")
    assert model.set_params(n_clusters=5).fit(DATA).labels_.max() == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"connectivity": np.eye(59)}, "data has 60 rows"),
        ({"connectivity": np.eye(60), "linkage": "single", "metric": "hamming"}, "two rows"),
        ({"distance_threshold": 1}, "Exactly one"),
        ({"n_clusters": 61}, "n_samples=60"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"metric": manhattan_distances}, "euclidean"),
        ({"metric": "precomputed"}, "square"),
        ({"device": "abacus"}, "unknown device"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(agglo.InputError, match=message):
        AgglomerativeClustering(**options).fit(DATA)
