"""dynamic_cut.txt holds what cutreeDynamic of R's dynamicTreeCut 1.63-1 gave for these points."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import agglo
from agglo_kernels.analysis import dynamic_cut, group_sums
from agglo_kernels.analysis.cuts import renumbered

LINES = Path(__file__).with_name("dynamic_cut.txt").read_text().splitlines()


def points():
    random = np.random.RandomState(1)
    centres, spreads = random.normal(0, 2, (10, 6)), random.uniform(0.3, 1.8, (10, 1))
    groups = random.randint(0, 10, 240)
    return centres[groups] + spreads[groups] * random.normal(size=(240, 6))


@pytest.mark.parametrize("line", LINES, ids=lambda line: line.rpartition(" ")[0])
def test_agrees_with_r(line):
    method, metric, min_size, deep_split, pam, letters = line.split()
    expected = renumbered(np.array([ord(letter) - ord("A") - 1 for letter in letters]))
    tree = agglo.cluster(points(), method, metric)
    labels = tree.dynamic_cut(points(), int(min_size), int(deep_split), pam=pam == "pam")
    assert labels.tolist() == expected.tolist()


def test_leaf_order_batches_and_the_form_of_the_distances_change_nothing(monkeypatch):
    tree = agglo.cluster(points(), "single")
    expected = tree.dynamic_cut(points(), 5, 3).tolist()
    monkeypatch.setattr(group_sums, "_CELLS", 1)
    assert tree.optimal_order(points()).dynamic_cut(points(), 5, 3).tolist() == expected
    given = agglo.cluster(pdist(points()), "single", "precomputed")
    assert given.dynamic_cut(pdist(points()), 5, 3).tolist() == expected


def test_too_few_rows_make_no_cluster():
    for rows in (1, 2, 20):
        assert set(agglo.cluster(points()[:rows]).dynamic_cut(points()[:rows])) == {-1}


def test_refusals(monkeypatch):
    tree = agglo.cluster(points(), "average")
    with pytest.raises(agglo.InputError, match="from 0 to 4"):
        tree.dynamic_cut(points(), deep_split=5)
    monkeypatch.setattr(dynamic_cut, "MOST_PAIRS", 10)
    with pytest.raises(agglo.CapacityError, match="pam=False"):
        tree.dynamic_cut(points(), 10, 3)
    assert tree.dynamic_cut(points(), 10, 3, pam=False).max() > 1
