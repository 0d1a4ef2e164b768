"""The four calls: one body for the embedded and the remote interface, and equal bits from both."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform

import agglo
from agglo_kernels.options import METHODS

POINTS = np.random.default_rng(0).normal(size=(150, 5))


def test_cluster_agrees_with_scipy(api):
    tree = api.cluster(POINTS)
    np.testing.assert_allclose(tree.linkage, linkage(POINTS, "ward"), rtol=1e-9)
    assert (tree.options.method, tree.options.metric, tree.device) == ("ward", "euclidean", "cpu")


def test_stream_and_on_merge_give_the_linkage_in_order(api):
    followed = []
    tree = api.cluster(POINTS, "average", on_merge=followed.append)
    assert list(api.stream(POINTS, "average")) == followed
    assert [list(merge) for merge in followed] == [
        [step, *row] for step, row in enumerate(tree.linkage.tolist())
    ]


@pytest.mark.parametrize("cut", [{"k": 4}, {"k": np.int32(1)}, {"height": 3}, {"height": 0.0}])
def test_labels_are_the_cut_of_the_tree(api, cut):
    labels = api.labels(POINTS, **cut)
    assert labels.dtype == np.int64 and labels.flags.writeable
    assert labels.tolist() == api.cluster(POINTS).cut(**cut).tolist()


def test_distances_come_whole_from_many_blocks(api):
    points = np.random.default_rng(1).normal(size=(700, 3))
    matrix = api.distances(points, "minkowski", p=3)
    np.testing.assert_allclose(matrix, cdist(points, points, "minkowski", p=3), rtol=1e-12)


def test_one_row(api):
    assert api.cluster([[1, 2]]).linkage.shape == (0, 4)
    assert api.labels([[1, 2]], k=1).tolist() == [0]
    assert list(api.stream([[1, 2]])) == []


def test_tree_knows_names_scaling_and_weights(api):
    frame = pd.DataFrame({"x": [0, 2, 4], "y": [1, 1, 7]}, index=["a", "b", "c"])
    tree = api.cluster(frame, scale="minmax", weights=[1, 2, 3])
    assert (list(tree.names), list(tree.columns)) == (["a", "b", "c"], ["x", "y"])
    assert (tree.scaling.centre.tolist(), tree.scaling.spread.tolist()) == ([0, 1], [4, 6])
    assert tree.weights.tolist() == [1, 2, 3]


def test_a_table_read_with_weights_is_clustered_with_them(api, tmp_path):
    (tmp_path / "t.csv").write_text("x,w\n0,3\n4,1\n9,1\n")
    table = agglo.read_table(tmp_path / "t.csv", weights="w")
    heights = pytest.approx([4.89897949, 10.11928851])
    assert api.cluster(table).linkage[:, 2] == heights
    assert [merge.height for merge in api.stream(table)] == heights
    assert api.labels(table, height=4.5).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ([[0, 1], [2, np.nan]], {}, "row 1, column 1"),
        (np.zeros((0, 3)), {}, "row"),
        (np.zeros((2, 2, 2)), {}, "table|dimension"),
        (np.array([1j, 2]), {}, "complex"),
        (np.array([["a"], ["b"]]), {}, "number"),
        (POINTS, {"method": "wart"}, "unknown method"),
        (POINTS, {"weights": [1, 2]}, "weight"),
        (POINTS, {"weights": -np.ones(150)}, "weight"),
        ([[1, 0], [0, 0], [0, 1]], {"metric": "cosine"}, "row 1"),
        (squareform(pdist([[0], [1], [5]])), {}, "precomputed"),
    ],
)
def test_bad_input_is_an_input_error(api, data, options, words):
    with pytest.raises(agglo.InputError, match=words):
        api.cluster(data, **options)


@pytest.mark.parametrize("cut", [{}, {"k": 0}, {"k": 2.5}, {"k": 2, "height": 1}, {"height": -1}])
def test_bad_cut_is_an_input_error(api, cut):
    with pytest.raises(agglo.InputError):
        api.labels(POINTS, **cut)


def test_a_missing_gpu_is_a_device_error(api):
    with pytest.raises(agglo.DeviceError):
        api.cluster(POINTS, device="cuda:99")


WIDE = np.random.default_rng(2).normal(size=(300, 1000))  # several chunks


@pytest.mark.parametrize(
    ("data", "options"),
    [
        *((POINTS, {"method": method}) for method in METHODS),
        (POINTS, {"metric": "correlation", "scale": "standard"}),
        (POINTS.astype(np.float32)[:-1], {"weights": np.arange(1, 150)}),
        (POINTS.astype(">f8"), {}),
        (POINTS.astype(np.float16), {}),
        (POINTS.astype(np.longdouble) / 3, {}),
        (POINTS > 0, {"metric": "jaccard"}),
        ((POINTS * 2**40).astype(np.int64), {}),
        (POINTS[:, 0], {}),
        (pdist(POINTS), {"metric": "precomputed", "weights": np.arange(1, 151)}),
        (squareform(pdist(POINTS)), {"metric": "precomputed"}),
        (csr_array(WIDE * (WIDE > 2)), {"metric": "cosine"}),
        (POINTS, {"connectivity": "adjacent"}),
        (np.where(POINTS > 2, np.nan, POINTS), {"missing": "pairwise", "method": "average"}),
        (WIDE, {"metric": "cosine"}),
        (np.asfortranarray(WIDE), {"scale": "standard"}),
        (WIDE[::-1, ::2], {"scale": "unit"}),
    ],
)
def test_remote_results_have_the_same_bits(either_client, data, options):
    client = either_client
    here, there = agglo.cluster(data, **options), client.cluster(data, **options)
    assert here.linkage.tobytes() == there.linkage.tobytes()
    assert here.options == there.options
    assert client.submit(data, **options).result().linkage.tobytes() == here.linkage.tobytes()


def test_a_request_cannot_choose_the_scheduler(client):
    with pytest.raises(agglo.InputError, match="its own scheduler"):
        client.cluster(POINTS, scheduler="tcp://127.0.0.1:1")
