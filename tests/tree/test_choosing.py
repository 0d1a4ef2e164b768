"""Scores of several cuts, cuts by size, bootstrap support, and the cut that a saved tree keeps."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.metrics import calinski_harabasz_score, silhouette_score

import agglo

POINTS = np.random.default_rng(0).normal(size=(60, 5)) + np.repeat(np.eye(5)[:3], 20, axis=0) * 5


def clusters_of(linkage):
    nodes = hierarchy.to_tree(linkage, rd=True)[1][len(linkage) + 1 :]
    return [frozenset(node.pre_order()) for node in nodes]


@pytest.mark.parametrize("min_size", [1, 4])
def test_scores_equal_scikit_learns(min_size):
    tree = agglo.cluster(POINTS, "average", scale="standard")
    scaled = tree.scaling.apply(POINTS)
    scores = tree.scores(POINTS, range(2, 5), min_size=min_size)
    assert list(pd.DataFrame(scores)["k"]) == [2, 3, 4]
    for row in scores:
        labels = tree.cut(row.k, min_size=min_size)
        kept = scaled[labels >= 0], labels[labels >= 0]
        assert row.silhouette == pytest.approx(silhouette_score(*kept))
        assert row.calinski_harabasz == pytest.approx(calinski_harabasz_score(*kept))
        assert row.largest == np.bincount(kept[1]).max() / 60


def test_scores_leave_out_what_does_not_apply(tmp_path):
    tree = agglo.cluster(POINTS, metric="cosine")
    one, two = tree.scores(POINTS, [1, 2])
    assert (one.silhouette, two.calinski_harabasz, two.gap) == (
        None,
        None,
        dict(tree.suggest_k())[2],
    )
    assert repr(tree.scores()).split()[:4] == ["k", "gap", "largest", "2"]
    axes = tree.scores(POINTS).plot(tmp_path / "s.png")
    assert axes[1].lines[0].get_ydata()[0] == pytest.approx(two.silhouette)
    assert len(axes) == 3


def test_the_usual_range_fits_the_tree():
    assert [row.k for row in agglo.cluster([0, 1, 5, 20]).scores([0, 1, 5, 20])] == [2, 3, 4]
    assert [row.k for row in agglo.cluster([0]).scores([0])] == [1]
    pieces = agglo.cluster(POINTS[:5], connectivity=[[0, 1], [2, 3]])
    assert [(row.k, row.gap == np.inf) for row in pieces.scores()] == [(3, 1), (4, 0), (5, 0)]


def test_splitting_off_an_outlier_is_lopsided(tmp_path):
    data = np.vstack([POINTS, np.full(5, 99)])
    tree = agglo.cluster(data)
    assert [row.lopsided for row in tree.scores(data, [1, 2, 3])] == [False, True, False]
    assert "lopsided: one holds 98.4%" in tree.plot(tmp_path / "t.png").texts[-1].get_text()


@pytest.mark.parametrize("most", [1, 7, 59, 1000])
def test_max_size_gives_the_largest_subtrees_that_fit(most):
    tree = agglo.cluster(POINTS, "centroid")
    fitting = [c for c in clusters_of(tree.linkage) if len(c) <= most] + [{r} for r in range(60)]
    labels = tree.cut(max_size=most)
    for row in range(60):
        assert set(np.flatnonzero(labels == labels[row])) == max(
            (c for c in fitting if row in c), key=len
        )


@pytest.mark.parametrize(("method", "metric"), [("ward", "euclidean"), ("average", "correlation")])
def test_support_counts_the_clusters_of_scipys_bootstrap_trees(method, metric):
    data = np.random.default_rng(1).normal(size=(15, 30))
    data[:5] += np.linspace(-3, 3, 30)
    tree, random = agglo.cluster(data, method, metric), np.random.default_rng(7)
    samples = (data[:, random.integers(30, size=30)] for _ in range(40))
    others = [set(clusters_of(hierarchy.linkage(sample, method, metric))) for sample in samples]
    expected = [np.mean([c in other for other in others]) for c in clusters_of(tree.linkage)]
    assert tree.support(data, 40, seed=7).tolist() == expected
    assert min(expected) < 0.5 < expected[-1] == 1


def test_support_draws_again_when_a_resample_has_no_distances():
    data = POINTS[:8, :3]  # one resample in nine is a single column, which has no correlation
    assert agglo.cluster(data, metric="correlation").support(data, 40)[-1] == 1


def test_support_in_newick_and_refusals():
    tree = agglo.cluster([0, 1, 5], "single")
    assert tree.to_newick(support=[0.875, 1]) == "(2:4,(0:1,1:1)88:3);"
    for other, data, message in (
        (tree, [0, 1, 5], "at least 2"),
        (agglo.cluster([1, 5, 4], metric="precomputed"), [1, 5, 4], "precomputed"),
        (agglo.cluster(POINTS, connectivity="adjacent"), POINTS, "graph"),
    ):
        with pytest.raises(agglo.InputError, match=message):
            other.support(data)


def test_sparse_rows_give_the_numbers_of_dense_ones():
    dense = np.where(abs(POINTS) > 0.3, POINTS, 0)
    rows = sparse.csr_array(dense)
    ours, theirs = agglo.cluster(rows), agglo.cluster(dense)
    np.testing.assert_allclose(ours.scores(rows), theirs.scores(dense))
    assert ours.dynamic_cut(rows, 5).tolist() == theirs.dynamic_cut(dense, 5).tolist()
    assert ours.support(rows, 3)[-3:].tolist() == theirs.support(dense, 3)[-3:].tolist()


@pytest.mark.parametrize(
    "cut",
    [
        {"k": np.int64(3), "min_size": 2},
        {"height": np.inf},
        {"max_size": 9},
        {"labels": [0, 1, -1] * 20},
    ],
)
def test_a_saved_tree_remembers_its_cut(tmp_path, cut):
    tree = agglo.cluster(POINTS)
    expected = tree.assign(POINTS, POINTS, **cut).tolist()
    tree.save(tmp_path / "t", **cut)
    agglo.load(tmp_path / "t").optimal_order(POINTS).save(tmp_path / "t")
    loaded = agglo.load(tmp_path / "t")
    assert loaded.cut().tolist() == loaded.assign(POINTS, POINTS).tolist() == expected
    assert loaded.cut(2).tolist() == tree.cut(2).tolist()


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        ({"k": 61}, "from 1 to 60"),
        ({"k": 2, "max_size": 5}, "cannot go with"),
        ({"k": 2, "labels": [0] * 60}, "cannot go with"),
        ({"labels": [0, 2] * 30}, "skip no number"),
        ({"labels": [0, 1]}, "60 whole numbers"),
    ],
)
def test_an_impossible_cut_is_not_saved(tmp_path, cut, message):
    with pytest.raises(agglo.InputError, match=message):
        agglo.cluster(POINTS).save(tmp_path / "t", **cut)
    assert not list(tmp_path.iterdir())
