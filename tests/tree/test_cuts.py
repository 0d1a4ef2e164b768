import subprocess
import sys

import numpy as np
import pytest
from scipy.cluster import hierarchy

import agglo
from agglo_kernels.analysis.cuts import labels_of_groups
from agglo_kernels.options import METHODS
from tests.tree.samples import KINDS, chain, points, same_groups


def test_k_under_falling_heights():
    tree = agglo.cluster([(0, 0), (10, 0), (5, 9)], "centroid")
    assert tree.linkage[:, 2] == pytest.approx([10, 9])
    assert tree.cut(k=2).tolist() == [0, 0, 1]
    assert tree.cut(height=9.5).tolist() == [0, 1, 2]
    assert tree.suggest_k() == [(1, 0.0)]


def test_k_under_tied_heights():
    assert set(agglo.cluster([0, 1, 2, 3], "single").cut(k=2)) == {0, 1}


def test_a_merge_at_the_height_counts():
    assert agglo.cluster([0, 2, 7], "single").cut(height=2).tolist() == [0, 0, 1]


def test_one_row():
    tree = agglo.cluster([[1.0, 2.0]])
    assert tree.linkage.shape == (0, 4)
    assert tree.cut(k=1).tolist() == tree.cut(height=0).tolist() == tree.leaves.tolist() == [0]
    assert tree.suggest_k() == [(1, 0.0)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", METHODS)
def test_every_cut_and_the_leaf_order(method, kind):
    linkage = hierarchy.linkage(points(kind, 60), method)
    tree = agglo.Tree(linkage)
    assert tree.leaves.tolist() == hierarchy.leaves_list(linkage).tolist()
    groups = np.arange(60)
    for step, (left, right, height, _) in enumerate(linkage):
        groups[np.isin(groups, (left, right))] = 60 + step
        labels = tree.cut(k=59 - step)
        assert same_groups(labels, groups)
        assert list(dict.fromkeys(labels)) == list(range(59 - step))
        for level in (height, height * 0.999):
            expected = hierarchy.fcluster(linkage, level, "distance")
            assert same_groups(tree.cut(height=level), expected)


def test_height_in_a_linkage_that_is_not_sorted():
    tree = agglo.Tree([[0, 1, 5, 2], [2, 3, 1, 2], [4, 5, 2, 4]])
    assert tree.cut(height=3).tolist() == [0, 1, 2, 2]


def test_several_cuts_give_a_column_each():
    tree = agglo.cluster([0, 1, 5], "single")
    assert tree.cut(k=range(1, 4)).tolist() == [[0, 0, 0], [0, 0, 1], [0, 1, 2]]
    assert tree.cut(height=np.array([4, 1])).tolist() == [[0, 0], [0, 0], [0, 1]]
    assert tree.cut(k=[]).shape == (3, 0)


def test_min_size_looks_past_outliers():
    tree = agglo.cluster([100, 0, 1, 2, 10, 11, 12, -50], "single")
    assert tree.cut(k=2, min_size=3).tolist() == [-1, 0, 0, 0, 1, 1, 1, -1]
    assert tree.cut(height=60, min_size=2).tolist() == [-1, 0, 0, 0, 0, 0, 0, 0]
    assert tree.cut(height=0, min_size=2).tolist() == [-1] * 8
    with pytest.raises(agglo.InputError, match="the most is 2"):
        tree.cut(k=3, min_size=3)


@pytest.mark.parametrize("k", [1, 2, 5])
def test_min_size_takes_the_highest_cut_that_has_k(k):
    tree = agglo.cluster(points("gaussian", 150), "average")
    plain = next(c for c in tree.cut(k=range(1, 151)).T if (np.bincount(c) >= 8).sum() == k)
    labels = tree.cut(k=k, min_size=8)
    assert same_groups(labels, np.where(np.bincount(plain)[plain] >= 8, plain, -1))
    assert labels.max() == k - 1


def test_suggestions_rank_gaps_then_smaller_k():
    tree = agglo.cluster(np.cumsum([0, 1, 1, 3, 8, 10]), "single")
    assert tree.suggest_k() == [(3, 5.0), (2, 2.0), (4, 2.0)]
    assert tree.suggest_k(min_k=4) == [(4, 2.0)]
    assert tree.suggest_k(max_k=2) == [(2, 2.0)]
    assert tree.suggest_k(min_k=5, max_k=99) == [(5, 0.0)]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"k": 1, "height": 1},
        *({"k": k} for k in (0, 4, 1.5, True, "2", [1, 9])),
        *({"height": height} for height in (-1, np.nan, "1")),
        {"k": 1, "min_size": 0},
    ],
)
def test_bad_cuts_are_refused(arguments):
    with pytest.raises(agglo.InputError):
        chain(3).cut(**arguments)


@pytest.mark.parametrize("bounds", [(0, 2), (4, None), (3, 2), (1, 2.5)])
def test_bad_ranges_are_refused(bounds):
    with pytest.raises(agglo.InputError, match="_k"):
        chain(3).suggest_k(*bounds)


def test_groups_of_any_integers():
    assert labels_of_groups(np.array([10**15, -3, 10**15, 7])).tolist() == [0, 1, 0, 2]
    assert labels_of_groups(np.array([2, 0, 2], np.int32)).tolist() == [0, 1, 0]


def test_a_deep_chain():
    tree = chain(70_000)
    assert np.array_equal(tree.leaves, np.arange(70_000))
    assert np.bincount(tree.cut(k=3)).tolist() == [69_998, 1, 1]
    tree.linkage[0, 2] = 1e9
    assert tree.cut(height=1e8).max() == 69_999


def test_a_tree_loads_no_heavy_library(tmp_path):
    script = """
import sys, agglo
agglo.Tree([[0, 1, 1, 2], [2, 3, 4, 3]]).save("t")
tree = agglo.load("t")
tree.cut(k=2), tree.cut(height=1), tree.suggest_k(), tree.leaves, tree.to_newick()
assert not {"numba", "scipy", "pandas", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
