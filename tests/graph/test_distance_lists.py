"""Precomputed distances in which pairs are absent."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import agglo
from agglo_kernels.graph import merge_log
from agglo_kernels.options import METHODS
from tests.graph.oracle import SHAPES, assert_listed_exact, edges_of, square

WEIGHTS = np.random.default_rng(0).uniform(0.2, 9, 30)
EDGES = edges_of("random", 30)
DISTANCES = np.random.default_rng(1).random(len(EDGES))


def matrix_of(edges, values, rows=30):
    return sparse.coo_array((values, np.transpose(edges)), (rows, rows))


def linkage_of(matrix, method, **options):
    return agglo.cluster(matrix, method, "precomputed", **options).linkage


@pytest.mark.parametrize(
    ("method", "absent"),
    [
        *((method, None) for method in ("single", "complete")),
        *((method, "skip") for method in ("single", "complete", "average")),
        *((method, absent) for method in METHODS[:4] for absent in (0.0, 0.4, 1.0, 1e12)),
    ],
)
def test_every_merge_joins_the_closest_pair(method, absent):
    random = np.random.default_rng(2)
    for shape in SHAPES:
        edges = edges_of(shape, 30)
        tied, spread = random.integers(0, 4, len(edges)) / 4, random.random(len(edges))
        for distances, weights in ((tied, None), (spread, WEIGHTS)):
            linkage = linkage_of(
                matrix_of(edges, distances), method, absent=absent, weights=weights
            )
            assert_listed_exact(edges, distances, linkage, method, absent, weights)
            assert (linkage[1:, 2] >= linkage[:-1, 2]).all()


def test_the_means_when_pairs_are_skipped():
    # Row 3 is 4 from row 0, 6 from row 1 and 11 from row 2. Row 4 has one edge, which stays.
    edges = [(0, 1), (1, 2), (0, 3), (1, 3), (2, 3), (3, 4)]
    matrix = matrix_of(edges, [1, 2, 4, 6, 11, 20], 5)
    assert linkage_of(matrix, "average", absent="skip")[:, 2] == pytest.approx([1, 2, 7, 20])
    assert linkage_of(matrix, "weighted", absent="skip")[:, 2] == pytest.approx([1, 2, 8, 20])


@pytest.mark.parametrize("method", METHODS)
def test_a_list_with_every_distance_is_a_matrix(method):
    apart = pdist(np.random.default_rng(0).normal(size=(30, 3)))
    whole = sparse.csr_array(squareform(apart))
    assert np.array_equal(linkage_of(whole, method), linkage_of(apart, method))
    filled = square(30, EDGES, DISTANCES, 2.0) * (1 - np.eye(30))
    heights = linkage_of(matrix_of(EDGES, DISTANCES), method, absent=2)[:15, 2]
    assert heights == pytest.approx(linkage_of(filled, method)[:15, 2])


def test_order_direction_repeats_and_self_pairs_change_nothing():
    tied = np.floor(4 * DISTANCES)  # with stored zeros
    expected = linkage_of(matrix_of(EDGES, tied), "average", absent="skip")
    edges, values = np.r_[EDGES[::-1, ::-1], [(4, 4)], EDGES[:9]], np.r_[tied[::-1], 0, tied[:9]]
    for matrix in (
        matrix_of(edges, values),
        matrix_of(edges, values.astype(np.int8)),
        sparse.csc_matrix(matrix_of(EDGES, tied.astype(np.float32))),
    ):
        assert np.array_equal(linkage_of(matrix, "average", absent="skip"), expected)


def test_both_directions_may_differ_by_rounding():
    both = matrix_of(np.r_[EDGES, EDGES[:, ::-1]], np.r_[DISTANCES, DISTANCES * (1 + 1e-14)])
    expected = linkage_of(matrix_of(EDGES, DISTANCES), "complete")
    assert np.array_equal(linkage_of(both, "complete"), expected)


def test_similarities(api):
    options = {"method": "average", "metric": "precomputed", "similarity": True}
    shares = matrix_of([(0, 1), (1, 2)], [0.9, 0.5], 3)
    assert api.cluster(shares, absent=1, **options).linkage[:, 2] == pytest.approx([0.1, 0.75])
    percent = matrix_of([(0, 1), (1, 2), (0, 0), (0, 2)], [90, 50, 100, 30], 3)
    assert api.cluster(percent, **options).linkage[:, 2] == pytest.approx([10, 60])


@pytest.mark.parametrize("absent", ["skip", 0.4, 1.0])
def test_compacting_and_pausing_change_nothing(absent, monkeypatch):
    expected = linkage_of(matrix_of(EDGES, DISTANCES), "average", absent=absent)
    monkeypatch.setattr(merge_log, "_WORK_A_CALL", 1)
    monkeypatch.setattr(merge_log, "is_full", lambda adjacency: True)
    found = linkage_of(matrix_of(EDGES, DISTANCES), "average", absent=absent)
    assert np.array_equal(found, expected)


def test_a_hub_whose_edges_all_tie():
    """Scoring all its edges at each merge would take 20 billion steps."""
    rows = 200_000
    star = matrix_of(np.c_[np.zeros(rows - 1, int), np.arange(1, rows)], np.ones(rows - 1), rows)
    heights = linkage_of(star, "average", absent=3)[:, 2]
    np.testing.assert_allclose(heights, 3 - 2 / np.arange(1, rows), 1e-12)


@pytest.mark.parametrize("method", ["single", "average"])
def test_labels_are_cuts_of_the_tree(method):
    edges = edges_of("random", 3000)
    matrix = matrix_of(edges, np.random.default_rng(0).integers(0, 50, len(edges)), 3000)
    tree = agglo.cluster(matrix, method, "precomputed", absent="skip")
    for cut in ({"k": 900}, {"height": 7}, {"height": 7.25}, {"height": np.inf}):
        labels = agglo.labels(matrix, method, "precomputed", absent="skip", **cut)
        assert np.array_equal(labels, tree.cut(**cut)), cut


@pytest.mark.parametrize(
    ("entries", "options", "message"),
    [
        ([(0, 1, np.nan)], {}, "row 0, column 1 is nan"),
        ([(0, 1, 1), (2, 1, np.inf)], {}, "row 2, column 1 is inf"),
        ([(0, 1, 1), (2, 1, -0.5)], {}, "row 2, column 1 is -0.5, but a distance cannot be neg"),
        ([(0, 1, 1), (1, 0, 2)], {}, "row 0, column 1 is 1, but the same pair is also listed w"),
        ([(0, 1, 0.5), (1, 1, 1)], {}, "row 1, column 1 is 1, .* similarity option"),
        ([(0, 1, 97)], {"similarity": True}, "row 0, column 1 is 97, .* which is 1"),
        ([(0, 0, 1), (1, 1, 1), (2, 2, 3)], {"similarity": True}, "row 2, column 2 is 3"),
        ([(0, 1, 1)], {"method": "average"}, "1 of the 6 pairs .* option absent"),
        ([(0, 1, 1)], {"method": "ward", "absent": "skip"}, "ward linkage needs them all"),
        ([(0, 1, 1)], {"connectivity": "adjacent"}, "a graph already"),
        ([(0, 1, 1)], {"weights": [1, 1]}, "each of 4 rows"),
    ],
)
def test_bad_lists(api, entries, options, message):
    matrix = matrix_of([entry[:2] for entry in entries], [entry[2] for entry in entries], 4)
    with pytest.raises(agglo.InputError, match=message):
        api.cluster(matrix, metric="precomputed", **{"method": "single", **options})


def test_absent_needs_absent_pairs():
    with pytest.raises(agglo.InputError, match="absent applies to sparse distances"):
        agglo.cluster([1.0, 2, 3], metric="precomputed", absent=5)


def test_a_matrix_that_would_not_fit_is_refused():
    with pytest.raises(agglo.CapacityError):
        linkage_of(matrix_of([(0, 1)], [1.0], 10**6), "ward", absent=2)
