import math

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import silhouette_score

import agglo
from agglo_kernels.analysis import nearest, pairs
from tests.tree.samples import KINDS, points


@pytest.fixture(params=["one tile", "many tiles"])
def tiles(request, monkeypatch):
    if request.param == "many tiles":
        monkeypatch.setattr(pairs, "_TILE_ROWS", 17)
        monkeypatch.setattr(pairs, "_TILE_CELLS", 32 * 13)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("method", "metric"), [("ward", "euclidean"), ("centroid", "euclidean"), ("single", "cosine")]
)
def test_scores_and_medoids_match_the_full_matrix(tiles, method, metric, kind):
    data = points(kind, 90)
    tree = agglo.cluster(data, method, metric)
    condensed = pdist(data, metric)
    square = squareform(condensed)
    expected = hierarchy.cophenet(tree.linkage, condensed)[0]
    assert tree.cophenetic_correlation(data) == (pytest.approx(expected), False)
    for k in (2, 7, 20):
        labels = tree.cut(k)
        expected = silhouette_score(square, labels, metric="precomputed")
        assert tree.silhouette(data, k) == (pytest.approx(expected), False)
        for cluster in tree.summary(data, k):
            members = labels == cluster.label
            totals = square[:, members].sum(axis=1)
            assert (cluster.size, cluster.sampled) == (members.sum(), False)
            assert members[cluster.typical_row]
            assert totals[cluster.typical_row] == pytest.approx(totals[members].min())
            assert cluster.centre == pytest.approx(data[members].mean(axis=0))


@pytest.mark.parametrize("form", [np.asarray, squareform])
def test_precomputed_distances_give_the_same_numbers(tiles, form):
    data = points("gaussian", 50)
    given = form(pdist(data))
    tree, plain = agglo.cluster(given, "average", "precomputed"), agglo.cluster(data, "average")
    assert tree.silhouette(given, 4) == pytest.approx(plain.silhouette(data, 4))
    assert tree.cophenetic_correlation(given) == pytest.approx(plain.cophenetic_correlation(data))
    expected = [(cluster.typical_row, None) for cluster in plain.summary(data, 4)]
    assert [(c.typical_row, c.centre) for c in tree.summary(given, 4)] == expected
    new = points("gaussian", 9, seed=1)
    assert tree.assign(given, cdist(new, data), 4).tolist() == plain.assign(data, new, 4).tolist()
    with pytest.raises(agglo.InputError, match="50 distances"):
        tree.assign(given, new, 4)
    with pytest.raises(agglo.InputError, match="distances of 50 rows"):
        tree.summary(data, 4)


def test_samples_are_marked_repeatable_and_close():
    data = points("gaussian", 2000)
    tree = agglo.cluster(data, "average")
    for score in (
        lambda **options: tree.silhouette(data, 8, **options),
        lambda **options: tree.silhouette(data, 1000, **options),
        lambda **options: tree.cophenetic_correlation(data, **options),
    ):
        assert score(sample=400) == score(sample=400)
        assert score(sample=400) == (pytest.approx(score().value, abs=0.03), True)


def test_a_large_cluster_gets_a_sampled_typical_row(monkeypatch):
    monkeypatch.setattr(pairs, "_PAIR_BUDGET", 1)
    data = points("gaussian", 2000)
    (cluster,) = agglo.cluster(data).summary(data, 1)
    totals = cdist(data, data).sum(axis=1)
    assert cluster.sampled
    assert totals[cluster.typical_row] < 1.002 * totals.min()


def test_summary_is_weighted_named_and_in_original_units():
    frame = pd.DataFrame({"x": [0, 1, 2, 100, 104], "c": 0.1}, index=list("abcde"))
    tree = agglo.cluster(frame, scale="standard", weights=[1, 1, 8, 1, 3])
    low, high = tree.summary(frame, k=2)
    assert (low.size, low.typical_name, high.size, high.typical_name) == (3, "c", 2, "e")
    assert (low.centre[0], high.centre[0]) == pytest.approx((1.7, 103))
    assert low.centre[1] == 0.1


def test_unassigned_rows_are_left_out():
    data = np.array([100, 0, 1, 3, 10, 11, 13])
    tree = agglo.cluster(data, "single")
    assert [c.typical_row for c in tree.summary(data, 2, min_size=3)] == [2, 5]
    assert tree.summary(data, height=0, min_size=2) == []
    expected = silhouette_score(data[1:, None], [0, 0, 0, 1, 1, 1])
    assert float(tree.silhouette(data, 2, min_size=3)) == pytest.approx(expected)
    assert tree.assign(data, [90, 9], 2, min_size=3).tolist() == [-1, 1]


def test_scores_that_are_undefined():
    for data in ([[1.0]], [0, 1], np.ones((5, 2)), np.eye(5)):
        assert math.isnan(agglo.cluster(data, "single").cophenetic_correlation(data).value)
    equal = np.ones((5, 2))
    assert agglo.cluster(equal).silhouette(equal, 2).value == 0
    with pytest.raises(agglo.InputError, match="at least 2 clusters"):
        agglo.cluster(equal).silhouette(equal, 1)


@pytest.mark.parametrize("factor", [1e-100, 1e100])
def test_cophenetic_correlation_at_any_magnitude(factor):
    data = points("gaussian", 40)
    expected = agglo.cluster(data).cophenetic_correlation(data)
    found = agglo.cluster(data * factor).cophenetic_correlation(data * factor)
    assert found == pytest.approx(expected)


def test_a_new_point_joins_the_near_cluster():
    data = [0, 1, 10, 11]
    assert agglo.cluster(data).assign(data, [9], k=2).tolist() == [1]
    assert agglo.cluster(data).assign(data, [], k=2).tolist() == []


@pytest.mark.parametrize("search", ["tiles", "k-d tree"])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine"])
def test_assignment_uses_the_fitted_scaling(tiles, monkeypatch, metric, search):
    if search == "k-d tree":
        monkeypatch.setattr(nearest, "_KD_PAIRS", 0)
    data = points("duplicates", 120) * [1, 1000, 0.01]
    new = points("gaussian", 200, seed=1) * [2, 500, 0.01]
    tree = agglo.cluster(data, metric=metric, scale="standard")
    mean, deviation = data.mean(axis=0), data.std(axis=0, ddof=1)
    rows = cdist((new - mean) / deviation, (data - mean) / deviation, metric).argmin(axis=1)
    assert tree.assign(data, new, 9).tolist() == tree.cut(9)[rows].tolist()


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"x": [1, 10], "y": [10, 0]})
    new = pd.DataFrame({"y": [9], "unused": [np.nan], "x": [1]})
    assert agglo.cluster(frame).assign(frame, new, 2).tolist() == [0]


def test_data_that_is_not_the_trees_is_refused():
    frame = pd.DataFrame({"x": [1, 2, 9], "y": [3, 1, 1]}, index=list("abc"))
    tree = agglo.cluster(frame, metric="cosine")
    for wrong, message in [
        (frame[:2], "has 2 rows"),
        (frame[::-1], "same order"),
        (frame[["x"]], "lacks the column 'y'"),
        (np.ones((3, 3)), "rows of 2 numbers"),
        (np.ones((3, 2), complex), "real numbers"),
        (frame.replace(9, np.nan), "row 2, column 0"),
    ]:
        with pytest.raises(agglo.InputError, match=message):
            tree.summary(wrong, 2)
    new = np.ones((3000, 2))
    new[2500] = 0
    with pytest.raises(agglo.InputError, match="row 2500"):
        tree.assign(frame, new, 2)
