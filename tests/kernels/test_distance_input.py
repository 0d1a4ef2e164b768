"""Distances are read as distances, in their own precision, and never as observations."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import agglo
from agglo_kernels.prepare.lookalikes import lookalike
from tests.samples import KINDS, sample


def distances(rows):
    return squareform(pdist(sample("gaussian", rows, 3)))


def pair_list(square, keep):
    i, j = np.nonzero(keep(np.ones_like(square)))
    return np.column_stack([100 + 7 * i, 100 + 7 * j, square[i, j]])


def with_noise(square):
    return square * np.random.default_rng(1).uniform(1, 1.05, square.shape)


def ids(square):
    return 1000 + 3 * np.arange(len(square))


LOOKALIKES = {
    "lower": (np.tril, "one triangle"),
    "upper": (np.triu, "one triangle"),
    "asymmetric": (with_noise, "not symmetric"),
    "similarities": (lambda d: np.exp(-d), "similarities"),
    "percentages": (lambda d: with_noise(90 / (1 + d)) * (d > 0) + 100 * (d == 0), "similarities"),
    "covariances": (np.cov, "similarities"),
    "reordered": (lambda d: np.roll(d, 1, axis=1), "another order"),
    "reordered-similarities": (lambda d: np.exp(-d)[::-1], "another order"),
    "id-column": (lambda d: np.column_stack([ids(d), d]), "ids.* a distance matrix"),
    "id-row": (lambda d: np.vstack([ids(d), d]), "ids.* a distance matrix"),
    "pairs": (lambda d: pair_list(d, lambda ones: np.triu(ones, 1)), "list of pairs"),
    "all-pairs": (lambda d: pair_list(d, lambda ones: ones), "list of pairs"),
}


@pytest.mark.parametrize("rows", [4, 30])
@pytest.mark.parametrize("kind", LOOKALIKES)
def test_a_lookalike_is_refused_until_a_metric_is_named(api, kind, rows):
    make, cause = LOOKALIKES[kind]
    data = make(distances(rows))
    with pytest.raises(agglo.InputError, match=f"looks like .*{cause}"):
        api.cluster(data)
    assert api.cluster(data, metric="euclidean").rows == len(data)


@pytest.mark.parametrize("kind", [kind for kind in LOOKALIKES if "pairs" not in kind])
def test_a_large_lookalike_is_known_from_a_sample(kind):
    make, cause = LOOKALIKES[kind]
    with pytest.raises(agglo.InputError, match=cause):
        agglo.cluster(make(distances(900)))


def test_a_graph_of_neighbours_is_no_table():
    square = distances(60)
    graph = sparse.csr_array(np.where(square <= np.sort(square)[:, 5:6], square, 0))
    with pytest.raises(agglo.InputError, match="graph of distances"):
        agglo.cluster(graph)


@pytest.mark.parametrize("kind", KINDS)
def test_observations_are_no_lookalikes(kind):
    shapes = [(n + more, n) for n in (5, 8, 20, 100) for more in (-1, 0, 1)]
    for seed in range(20):
        for shape in [*shapes, (6, 3), (10, 3), (16, 3), (36, 3), (90, 3)]:
            assert lookalike(sample(kind, *shape, seed)) is None, (shape, seed)


def test_a_raster_and_a_unit_matrix_are_observations():
    x, y = np.divmod(np.arange(100), 10)
    assert lookalike(np.column_stack([x, y, np.sin(x + 2 * y)])) is None
    assert lookalike(np.eye(10)) is None


def test_absent_pairs_never_count_as_zero(api):
    close_pairs = sparse.csr_array(squareform([1, 0, 0, 0, 0, 1.0]))
    assert api.labels(close_pairs, "complete", "precomputed", k=2).tolist() == [0, 0, 1, 1]
    assert agglo.linkage(close_pairs, metric="precomputed")[:, 2].tolist() == [1, 1, np.inf]
    tree = agglo.cluster(distances(4), metric="precomputed")
    for call in (
        lambda: api.labels(close_pairs, metric="precomputed", k=2),
        lambda: tree.silhouette(close_pairs, k=2),
        lambda: tree.assign(distances(4), close_pairs, k=2),
    ):
        with pytest.raises(agglo.InputError, match=r"absent|all its 4 distances"):
            call()


def rounded_distances(dtype, form):
    """As libraries compute them, from products. Some rows are repeated."""
    rows = (sample("duplicates", 300, 96) + 2).astype(np.promote_types(dtype, "float32"))
    if form == "cosine":
        unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return (1 - unit @ unit.T.copy()).astype(dtype)
    lengths = (rows * rows).sum(axis=1)
    squares = np.maximum(lengths[:, None] - 2 * rows @ rows.T.copy() + lengths, 0)
    return np.sqrt(squares).astype(dtype)


@pytest.mark.parametrize("form", ["cosine", "euclidean"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_rounding_is_forgiven_in_the_inputs_precision(api, dtype, form):
    matrix = rounded_distances(dtype, form)
    assert matrix.diagonal().any()
    upper = np.maximum(matrix[np.triu_indices(len(matrix), 1)], 0)
    expected = agglo.cluster(upper, metric="precomputed").linkage
    for data in (matrix, pd.DataFrame(matrix)):
        assert np.array_equal(api.cluster(data, metric="precomputed").linkage, expected)
    with pytest.raises(agglo.InputError, match="looks like a distance matrix"):
        api.cluster(matrix)


def test_float32_distances_are_forgiven_as_text():
    as_text = rounded_distances("float32", "euclidean").astype(str).astype(np.float64)
    assert agglo.cluster(as_text, metric="precomputed").rows == 300


@pytest.mark.parametrize(
    ("dtype", "error"), [("float64", 1e-4), ("float32", 1e-2), ("int64", 1e-4)]
)
def test_more_than_rounding_is_refused(dtype, error):
    matrix = (distances(20) * 1e5).astype(dtype)
    matrix[3, 7] += int(3e5 * error)
    with pytest.raises(agglo.InputError, match=r"row 3, column 7 .* symmetric"):
        agglo.cluster(matrix, metric="precomputed")


@pytest.mark.parametrize(
    ("kind", "cause"), [("lower", "triangle"), ("similarities", "similarities")]
)
def test_nothing_reads_a_lower_triangle_or_similarities_as_distances(kind, cause):
    matrix = LOOKALIKES[kind][0](distances(8))
    tree = agglo.cluster(distances(8), metric="precomputed")
    for call in (
        lambda: agglo.cluster(matrix, metric="precomputed"),
        lambda: agglo.AgglomerativeClustering(metric="precomputed", linkage="average").fit(matrix),
        lambda: agglo.AgglomerativeClustering(metric=lambda _: matrix, linkage="single").fit(
            matrix
        ),
        lambda: tree.silhouette(matrix, k=2),
    ):
        with pytest.raises(agglo.InputError, match=cause):
            call()


def test_the_estimator_reads_an_upper_triangle_and_warns_of_distances_as_rows():
    model = agglo.AgglomerativeClustering(metric="precomputed", linkage="average")
    whole = model.fit(distances(8)).tree_.linkage
    assert np.array_equal(model.fit(np.triu(distances(8))).tree_.linkage, whole)
    with pytest.warns(UserWarning, match="looks like a distance matrix"):
        agglo.AgglomerativeClustering().fit(distances(8))
