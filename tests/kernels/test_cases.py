"""Small inputs with known answers, and bad input, through both interfaces."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import agglo
from agglo_kernels.options import METHODS
from agglo_kernels.runtime import memory
from tests.samples import sample


def heights(tree):
    return tree.linkage[:, 2]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [("euclidean", math.sqrt(5)), ("manhattan", 5), ("chebyshev", 1), ("jaccard", 5 / 6)],
)
def test_two_flag_vectors(api, metric, expected):
    flags = [[1, 1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1, 0]]
    assert api.distances(flags, metric=metric).tolist() == [[0, expected], [expected, 0]]


def test_centroid_heights_may_fall(api):
    tree = api.cluster([(0, 0), (10, 0), (5, 9)], "centroid")
    assert heights(tree).tolist() == [10, 9]
    assert tree.cut(k=2).tolist() == [0, 0, 1]


def test_ward_on_distances_and_with_weights(api):
    on_distances = api.cluster([2, 7, 5], "ward", "precomputed")
    np.testing.assert_allclose(heights(on_distances), [2, 6.92820323])
    weighted = api.cluster([0, 4, 9], "ward", weights=[3, 1, 1])
    np.testing.assert_allclose(heights(weighted), [4.89897949, 10.11928851])
    assert weighted.linkage[:, 3].tolist() == [2, 3]


@pytest.mark.parametrize("method", METHODS)
def test_one_row_and_equal_rows(api, method):
    assert api.cluster([[1.0, 2.0]], method).linkage.shape == (0, 4)
    assert api.labels([[1.0, 2.0]], method, k=1).tolist() == [0]
    assert heights(api.cluster(np.ones((1500, 3)), method)).tolist() == [0] * 1499


@pytest.mark.parametrize(
    ("scale", "expected"),
    [("standard", [1, 1]), ("minmax", [0.5, 0.5]), (None, [2, 2])],
)
def test_scaling_turns_a_constant_column_into_zeros(api, scale, expected):
    tree = api.cluster([[0, 0.1], [2, 0.1], [4, 0.1]], "single", scale=scale)
    np.testing.assert_allclose(heights(tree), expected)


@pytest.mark.parametrize("method", ["ward", "single"])
def test_standard_scaling_counts_the_weights(api, method):
    rows, weights = np.array([(0, 0), (2, 0), (0, 2), (1.5, 3)]), np.array([50, 50, 1, 1])
    repeated = agglo.cluster(np.repeat(rows, weights, axis=0), method, scale="standard")
    weighted = api.cluster(rows, method, scale="standard", weights=weights)
    np.testing.assert_allclose(heights(weighted), heights(repeated)[-3:])
    for factor in (1e-300, 1 / 102, 1e300):  # only the heights' unit changes
        other = api.cluster(rows, method, scale="standard", weights=weights * factor)
        np.testing.assert_allclose(
            np.diff(np.log(heights(other) / heights(weighted))), 0, atol=1e-9
        )


def test_correlation_ignores_a_huge_offset():
    data = sample("small-integers", 50, 30)
    shifted = agglo.distances(data + 2.0**50, metric="correlation")
    assert np.array_equal(shifted, agglo.distances(data, metric="correlation"))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", ">f8", "g", "O"])
def test_any_numeric_type_counts_as_its_float64_values(dtype):
    data = sample("small-integers", 40, 9).astype(dtype)
    expected = agglo.cluster(data.astype(np.float64)).linkage
    assert np.array_equal(agglo.cluster(np.asfortranarray(data)).linkage, expected)


@pytest.mark.parametrize("method", METHODS)
def test_the_callers_array_is_only_read(route, method):
    data = sample("blobs", 90, 5)
    for given, metric in ((data, "euclidean"), (pdist(data), "precomputed")):
        before = given.copy()
        given.flags.writeable = False
        agglo.cluster(given, method, metric)
        assert np.array_equal(given, before)


def test_rounding_in_a_distance_matrix_is_forgiven():
    matrix = 1 - np.corrcoef(sample("gaussian", 30, 8)).astype(np.float32)
    matrix[0, 1] *= 1 + 2e-7
    upper = matrix[np.triu_indices(30, 1)]
    trees = (agglo.cluster(each, metric="precomputed").linkage for each in (matrix, upper))
    assert np.array_equal(*trees)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[1, 2], [3, np.nan]], {}, "row 1, column 1 is nan"),
        ([[1, -np.inf], [3, 4]], {}, "row 0, column 1 is -inf"),
        ([1, 2, np.nan], {"metric": "precomputed"}, "row 1, column 2 is nan"),
        ([1, -2, 3], {"metric": "precomputed"}, "row 0, column 2 is -2"),
        ([1, 2], {"metric": "precomputed"}, "2 condensed distances"),
        ([[0, 1], [2, 0]], {"metric": "precomputed"}, "row 0, column 1 .* symmetric"),
        ([[0, 1], [1, 1]], {"metric": "precomputed"}, "row 1, column 1 .* diagonal"),
        ([[0, 1, 2], [1, 0, 3]], {"metric": "precomputed"}, "square or condensed"),
        (squareform([1, 5, 4]), {}, "precomputed, or to euclidean"),
        ([(1, 0), (0, 0), (0, 1)], {"metric": "cosine"}, "row 1 is all zeros"),
        ([(1, 0), (0, 0), (0, 1)], {"scale": "unit"}, "row 1 is all zeros"),
        ([(1, 2, 3), (4, 4, 4), (3, 1, 2)], {"metric": "correlation"}, "row 1 is constant"),
        ([[1, "x"], [2, 3]], {}, "row 0, column 1 .*'x'"),
        ([[1, 2], [3]], {}, "equal length|same length"),
        ([1j, 2], {}, "real numbers"),
        (np.empty((0, 3)), {}, "no rows"),
        (np.empty((3, 0)), {}, "no columns"),
        (np.ones((2, 2, 2)), {}, "dimensions"),
        (np.ma.masked_equal([[1, 2], [9, 3]], 9), {}, "row 1, column 0"),
        ([1, 2], {"weights": [1, 0]}, "row 1 has weight 0"),
        ([1, 2], {"weights": [1]}, "weight"),
        ([1, 2], {"weights": [1e-20, 1e20]}, "times the smallest"),
        ([1, 2], {"method": "ward", "metric": "cosine"}, "needs the euclidean"),
        ([1, 2], {"progress": True}, "progress must be a function"),
        ([1, 2], {"on_merge": True}, "on_merge must be a function"),
        ([1, 2], {"method": "wards"}, "unknown method"),
        ([1, 2], {"metric": "minkowski", "p": 0.5}, "at least 1"),
        ([1e200, -1e200], {"metric": "sqeuclidean"}, "too large"),
        ([1e200, 1e-200, 2e-200], {}, "cannot square both"),
        ([1e300, 1e-200, 2e-200], {"metric": "cityblock"}, "cannot compute with both"),
        ([1e300, 1, 1e300], {"metric": "precomputed", "method": "ward"}, "column 2 is 1 .* square"),
        (squareform([1e300, 1e-200, 1]), {"metric": "precomputed"}, "row 0, column 2 is 1e-200"),
    ],
)
def test_bad_input_is_named(api, data, options, message):
    with pytest.raises(agglo.InputError, match=message):
        api.cluster(data, **options)


@pytest.mark.parametrize(
    ("method", "far"), [("ward", 1e280), ("single", 1e308), ("complete", 1e308)]
)
def test_a_huge_distance_leaves_the_small_ones_their_digits(method, far):
    tree = agglo.cluster([0.3, far, far], method, "precomputed")
    assert heights(tree)[0] == pytest.approx(0.3, rel=1e-15)


def test_a_job_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(memory, "memory_available", lambda: 10**8)
    with pytest.raises(agglo.CapacityError, match=r"needs about 1\.\d\d GB .* 0\.10 GB"):
        agglo.cluster(np.zeros((50_000, 4)), "average")
