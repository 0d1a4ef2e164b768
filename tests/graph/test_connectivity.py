"""The usual linkages, where only neighbours may merge."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform

import agglo
from agglo_kernels.graph import merge_log
from agglo_kernels.options import METHODS
from tests.graph.oracle import SHAPES, assert_connected_exact, edges_of

RANDOM = np.random.default_rng(0)
DATA = {"spread": RANDOM.normal(size=(40, 3)), "tied": RANDOM.integers(0, 3, (40, 2))}
WEIGHTS = RANDOM.uniform(0.2, 9, 40)
POINTS, EDGES = DATA["spread"], edges_of("random", 40)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("method", METHODS)
def test_every_merge_joins_the_closest_neighbours(method, shape):
    edges = edges_of(shape, 40)
    for data, weights in ((DATA["tied"], None), (POINTS, WEIGHTS)):
        for given, metric in ((data, "euclidean"), (pdist(data), "precomputed")):
            tree = agglo.cluster(given, method, metric, weights=weights, connectivity=edges)
            assert_connected_exact(cdist(data, data), edges, tree.linkage, method, weights)


@pytest.mark.parametrize("metric", ["cosine", "sqeuclidean", "jaccard", "braycurtis", "seuclidean"])
@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted"])
def test_other_metrics(method, metric):
    data = np.random.default_rng(0).random((70, 12))
    data, edges = data < 0.5 if metric == "jaccard" else data, edges_of("random", 70)
    tree = agglo.cluster(data, method, metric, connectivity=edges)
    assert_connected_exact(squareform(pdist(data, metric)), edges, tree.linkage, method)


def test_rows_with_gaps():
    data, options = POINTS.copy(), {"metric": "sqeuclidean", "missing": "pairwise"}
    data[::3, 0] = np.nan
    tree = agglo.cluster(data, connectivity=EDGES, **options)
    assert_connected_exact(agglo.distances(data, **options), EDGES, tree.linkage, "average")
    data[1, 1:] = np.nan
    with pytest.raises(agglo.InputError, match="too little in common"):
        agglo.cluster(data, connectivity=EDGES, **options)


@pytest.mark.parametrize("method", METHODS)
def test_large_clusters_that_come_into_touch(method):
    """Three bands in a chain, so that the outer ones are first compared when they are whole."""
    data = np.random.default_rng(1).normal(size=(105, 2)) + np.repeat([0, 40, 15], 35)[:, None]
    tree = agglo.cluster(data, method, connectivity="adjacent")
    chain = np.c_[np.arange(104), np.arange(1, 105)]
    assert_connected_exact(cdist(data, data), chain, tree.linkage, method)


def test_heights_may_fall_and_all_members_count(api):
    tree = api.cluster([0, 10, 1, 11], "average", connectivity="adjacent")
    assert tree.linkage[0, :2].tolist() == [1, 2]
    assert tree.linkage[:, 2] == pytest.approx([9, 5.5, 22 / 3])
    assert tree.algorithm == ("graph-on-members",)
    cut = api.labels([0, 2, 4.5], "complete", height=3, connectivity=[(0, 1), (1, 2)])
    assert cut.tolist() == [0, 0, 1]


def test_an_offset_costs_no_digits():
    moved = agglo.cluster(POINTS + 1e9, connectivity=EDGES)
    exact = POINTS + 1e9 - 1e9
    assert_connected_exact(cdist(exact, exact), EDGES, moved.linkage, "ward")


def test_all_ways_to_give_the_edges_agree():
    data, names = DATA["tied"], np.array([f"row {row}" for row in range(40)])
    frame, expected = pd.DataFrame(data, names), agglo.cluster(data, connectivity=EDGES).linkage
    matrix = sparse.coo_array((np.ones(len(EDGES), bool), EDGES.T), (40, 40))
    for connectivity in (
        matrix.tolil(),
        sparse.csr_matrix(matrix + matrix.T + sparse.eye_array(40)),
        sparse.coo_array((np.zeros(len(EDGES)), EDGES.T), (40, 40)),
        matrix.tobsr((4, 4)),
        matrix.toarray(),
        np.r_[EDGES[::-1, ::-1], EDGES].astype(np.uint8),
        np.asfortranarray(EDGES, np.int32),
        (EDGES * 1.0).tolist(),
        names[EDGES],
        pd.DataFrame(names[EDGES]),
    ):
        assert np.array_equal(agglo.cluster(frame, connectivity=connectivity).linkage, expected)
    rows = sparse.csr_array(data)
    assert np.array_equal(agglo.cluster(rows, connectivity=EDGES).linkage, expected)


def test_two_rows_have_a_matrix_in_the_shape_of_two_pairs():
    for connectivity in (np.ones((2, 2)), [[0, 7], [7, 0]], [(0, 1), (0, 1)]):
        assert agglo.cluster([0, 3], connectivity=connectivity).linkage[0, 2] == 3
    with pytest.raises(agglo.InputError, match="edge 1 joins rows 0 and 7"):
        agglo.cluster([0, 3], connectivity=[(0, 1), (0, 7)])


def test_the_callers_arrays_are_left_alone():
    data, edges = DATA["tied"] * 1.0, EDGES.astype(np.int32)
    agglo.cluster(data, connectivity=edges)
    assert np.array_equal(data, DATA["tied"]) and np.array_equal(edges, EDGES)


@pytest.mark.parametrize("method", ["ward", "single", "median"])
def test_labels_are_cuts_of_the_tree(method):
    edges = edges_of("pieces", 40)
    tree = agglo.cluster(POINTS, method, connectivity=edges)
    pieces = 1 + np.isinf(tree.linkage[:, 2]).sum()
    heights = [*tree.linkage[:-pieces:3, 2], 0, np.inf]
    for cut in [{"k": pieces}, {"k": pieces + 5}, {"k": 40}, *({"height": h} for h in heights)]:
        labels = agglo.labels(POINTS, method, connectivity=edges, **cut)
        assert np.array_equal(labels, tree.cut(**cut)), cut
    with pytest.raises(agglo.InputError, match=f"has {pieces} pieces"):
        agglo.labels(POINTS, method, connectivity=edges, k=pieces - 1)


def test_graphs_without_edges(api):
    assert api.cluster([[1.0]], connectivity="adjacent").linkage.shape == (0, 4)
    apart = api.cluster([1, 1, 1], connectivity=[]).linkage
    assert apart.tolist() == [[0, 1, np.inf, 2], [2, 3, np.inf, 3]]


@pytest.mark.parametrize("method", ["ward", "complete"])
def test_compacting_and_pausing_change_nothing(method, monkeypatch):
    expected = agglo.cluster(POINTS, method, connectivity=EDGES).linkage
    monkeypatch.setattr(merge_log, "_WORK_A_CALL", 1)
    monkeypatch.setattr(merge_log, "is_full", lambda adjacency: True)
    assert np.array_equal(agglo.cluster(POINTS, method, connectivity=EDGES).linkage, expected)


def test_a_long_job_streams_and_can_be_left():
    series = np.random.default_rng(0).normal(size=(400_000, 2))
    merges = agglo.stream(series, "average", connectivity="adjacent")
    first = next(merges)
    merges.close()
    assert first.height == pytest.approx(np.linalg.norm(np.diff(series, axis=0), axis=1).min())


@pytest.mark.parametrize(
    ("connectivity", "message"),
    [
        ([(0, 1), (2, 40)], "edge 1 joins rows 2 and 40"),
        ([(-1, 1)], "edge 0 joins rows -1 and 1"),
        ([(0, 2**32 + 1)], "edge 0 joins rows 0 and 4294967297"),
        ([(0, 1), (0.5, 1)], r"edge 1 is \[0.5, 1.0\]"),
        ([(0, np.nan)], r"edge 0 is \[0.0, nan\]"),
        ([("a", "b")], "edge 0 has 'a', which is the name of 0 rows"),
        ([(0, 1), (2,)], "differ in length"),
        ([(0, 1, 2)], r"shape \(1, 3\) but the data has 40 rows"),
        (sparse.eye_array(39), r"shape \(39, 39\)"),
        (sparse.coo_array(([np.nan], ([3], [4])), (40, 40)), "from row 3 to row 4"),
        ("next", "adjacent"),
    ],
)
def test_bad_edges(api, connectivity, message):
    with pytest.raises(agglo.InputError, match=message):
        api.cluster(POINTS, connectivity=connectivity)


def test_what_a_graph_cannot_do():
    with pytest.raises(agglo.DeviceError, match="connectivity input has no GPU kernel"):
        agglo.cluster(POINTS, connectivity=EDGES, device="cuda")
    with pytest.raises(agglo.InputError, match="no matrix of distances"):
        agglo.distances(POINTS, connectivity=EDGES)
