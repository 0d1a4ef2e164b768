"""The tree of a graph in several pieces: its last merges are at infinity, and heights may fall."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import agglo

POINTS = np.array([0, 3, 1, 50, 52, 90.0])
LINKAGE = [[3, 4, 2, 2], [0, 1, 3, 2], [2, 7, 1.5, 3], [5, 6, np.inf, 3], [8, 9, np.inf, 6]]


@pytest.fixture
def tree():
    return agglo.Tree(LINKAGE, names=list("abcdef"))


def test_no_cut_joins_pieces(tree):
    assert tree.pieces == 3
    for cut in ({"k": 3}, {"height": 3}, {"height": np.inf}):
        assert tree.cut(**cut).tolist() == [0, 0, 0, 1, 1, 2]
    assert tree.cut(2, min_size=2).tolist() == [0, 0, 0, 1, 1, -1]
    with pytest.raises(agglo.InputError, match="has 3 pieces"):
        tree.cut(2)
    with pytest.raises(agglo.InputError, match="has 2 pieces of at least 2 rows"):
        tree.cut(1, min_size=2)


@pytest.mark.filterwarnings("error")
def test_the_pieces_are_suggested_first(tree):
    assert tree.suggest_k() == [(3, np.inf), (5, 1.0)]
    assert tree.suggest_k(4) == [(5, 1.0)]
    assert agglo.Tree([[0, 1, np.inf, 2], [2, 3, np.inf, 3]]).suggest_k() == [(3, np.inf)]
    with pytest.raises(agglo.InputError, match="has 3 pieces"):
        tree.suggest_k(max_k=2)


def test_the_cophenetic_correlation_is_over_the_pairs_that_join(tree):
    expected = np.corrcoef([*pdist(POINTS[:3, None]), 2], [3, 1.5, 1.5, 2])[0, 1]
    assert tree.cophenetic_correlation(POINTS).value == pytest.approx(expected)


def test_newick_hangs_the_pieces_from_the_root(tree):
    assert tree.to_newick() == "((c:3,(a:3,b:3):0),f,(d:2,e:2));"
    assert tree.to_newick(halve=True) == "((c:1.5,(a:1.5,b:1.5):0),f,(d:1,e:1));"


def test_saving(tree, tmp_path):
    tree.save(tmp_path / "t")
    assert agglo.load(tmp_path / "t").linkage.tolist() == LINKAGE
    agglo.Tree([[0, 1, np.inf, 2], [2, 3, 1, 3]]).save(tmp_path / "t")
    with pytest.raises(agglo.InputError, match="not finite"):
        agglo.load(tmp_path / "t")


@pytest.mark.filterwarnings("error")
def test_pictures_show_the_pieces_apart(tree, tmp_path):
    ax = tree.plot(tmp_path / "t.png")
    assert "in 3 separate pieces" in ax.texts[-1].get_text()
    assert 3 < ax.lines[0].get_ydata()[0] < ax.get_ylim()[1] < 4
    assert tree.heatmap(POINTS, tmp_path / "h.png").images[0].get_array().shape == (6, 1)
