"""Bits, sparse rows, gaps, mixed columns and the metrics of particular fields are exact."""

import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array

import agglo
from agglo_kernels.algorithms.candidates import Search
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.options import METHODS
from agglo_kernels.prepare.intake import Structured
from tests import kinds
from tests.oracle import assert_exact, distances_with_gaps, gower_distances, point_distances
from tests.samples import sample

ANY_METRIC = METHODS[:4]
WITH_GAPS = [
    *((name, None) for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine")),
    *((name, None) for name in ("correlation", "hamming", "jaccard", "dice", "canberra")),
    *(("braycurtis", None), ("minkowski", 3)),
]


def assert_judged_by(apart, data, metric, slack=0.0, device="cpu", **options):
    found = agglo.distances(data, metric, device=device, **options)
    np.testing.assert_allclose(found, apart, rtol=1e-11, atol=slack)
    for method in ANY_METRIC:
        tree = agglo.cluster(data, method, metric, device=device, **options)
        assert_exact(apart, tree.linkage, method, "precomputed", slack=slack)


def check_bits(metric, columns, device="cpu"):
    bits = kinds.fingerprints(90, columns, 0.4)
    bits[:, 0], bits[7], bits[9] = True, bits[8], True  # a word of ones is a NaN, as a float
    assert_judged_by(point_distances(bits, metric), bits, metric, device=device)


def check_gaps(metric, p, device="cpu"):
    data = kinds.with_gaps(sample("blobs", 60, 21).round() + 1e6 * (metric == "correlation"), 0.2)
    data[5] = data[4]
    apart = distances_with_gaps(data, metric, p)
    assert_judged_by(apart, data, metric, 1e-14, device, p=p, missing="pairwise")


def check_gower(device="cpu"):
    numbers, codes = (kinds.with_gaps(part, 0.1) for part in kinds.customers(80))
    data, apart = np.c_[numbers, codes], gower_distances(numbers, codes)
    assert_judged_by(apart, data, "gower", 1e-15, device, categorical=range(8, 14))


def check_places(device="cpu"):
    poles_and_opposites = [
        [90, 0],
        [90, 40],
        [-90, 3],
        [10, 20],
        [-10, -160],
        [0, 179.9],
        [0, -179.9],
    ]
    data = np.r_[kinds.places(110), poles_and_opposites]
    assert_judged_by(point_distances(data, "haversine"), data, "haversine", 1e-11, device)


def check_shares(device="cpu"):
    data = sample("small-integers", 70, 11) * sample("uniform", 70, 11)
    apart = point_distances(data, "jensenshannon")
    assert_judged_by(apart, data, "jensenshannon", 1e-14, device)


@pytest.mark.parametrize("columns", [13, 64, 1100])
@pytest.mark.parametrize("metric", ["jaccard", "dice", "hamming"])
def test_bits(route, metric, columns):
    check_bits(metric, columns)


@pytest.mark.parametrize(("metric", "p"), WITH_GAPS)
def test_gaps(route, metric, p):
    check_gaps(metric, p)


@pytest.mark.parametrize("check", [check_gower, check_places, check_shares])
def test_metrics_of_particular_fields(route, check):
    check()


def test_words_that_are_zeros_of_either_sign_differ(route):
    bits = np.zeros((20, 64), bool)
    bits[::2, 56] = True  # the highest bit of the word
    assert agglo.cluster(bits, "single", "hamming").linkage[-1, 2] == 1 / 64


@pytest.mark.parametrize(
    ("metric", "methods"),
    [
        ("euclidean", METHODS),
        *((name, ANY_METRIC) for name in ("cosine", "cityblock", "jaccard", "sqeuclidean")),
    ],
)
def test_sparse_rows(route, monkeypatch, metric, methods):
    monkeypatch.setattr("agglo.compact._BITS_ARE_QUICKER", 1)
    dense = kinds.documents(130, 700, 12).toarray() * np.resize([1, 1, -1], 700)
    dense[10:20] = dense[0] * (1 + 1e-9 * np.arange(10))[:, None] ** (metric != "cosine")
    dense[20:23] = 0 if metric != "cosine" else dense[1]
    weights = np.random.default_rng(0).uniform(0.5, 9, 130)
    monkeypatch.setattr("agglo.compact.densified", None)
    found = agglo.distances(csr_array(dense), metric)
    np.testing.assert_allclose(found, point_distances(dense, metric), rtol=1e-11, atol=1e-14)
    for method in methods:
        tree = agglo.cluster(coo_array(dense), method, metric, weights=weights)
        assert_exact(dense, tree.linkage, method, metric, weights)
        assert tree.device == "cpu" and ("equal-rows" in tree.algorithm) == (route != "matrix")


@pytest.mark.parametrize(("method", "metric"), [("ward", "euclidean"), ("average", "cosine")])
def test_sparse_clusters_whose_sums_overfill_a_panel(monkeypatch, method, metric):
    monkeypatch.setattr("agglo_kernels.prepare.sparse.SUMMED_COLUMNS", 1)
    monkeypatch.setattr("agglo_kernels.cpu.strategy.CpuStrategy.few_rows", 8)
    monkeypatch.setattr("agglo_kernels.cpu.strategy.MATRIX_BYTES", 0)
    rows = kinds.documents(400, 3000, 12)
    assert_exact(rows.toarray(), agglo.cluster(rows, method, metric).linkage, method, metric)


@pytest.mark.parametrize("searches_are_capped", [False, True])
def test_lists_that_all_name_the_same_few_cost_few_searches(monkeypatch, searches_are_capped):
    monkeypatch.setattr("agglo_kernels.cpu.strategy.MATRIX_BYTES", 10**6)
    if searches_are_capped:  # the strategy's own limit, without the rounds' thrift
        monkeypatch.setattr("agglo_kernels.algorithms.reciprocal._WASTEFUL", np.inf)
    searched, refill = [], Search.refill

    def counted(self, slots, live):
        searched.append(len(slots))
        return refill(self, slots, live)

    monkeypatch.setattr(Search, "refill", counted)
    rows = kinds.documents(4000, 100_000)
    tree = agglo.cluster(rows, "ward")
    assert ("generic-on-rows" in tree.algorithm) == searches_are_capped
    assert sum(searched) < 4 * 4000
    expected = agglo.cluster(agglo.distances(rows), "ward", "precomputed").linkage
    np.testing.assert_allclose(tree.linkage, expected, rtol=1e-9)


def test_sparse_rows_take_memory_for_their_nonzeros_only():
    narrow = kinds.documents(1500, 3000, 10)
    wide = csr_array(
        (narrow.data, narrow.indices.astype(np.int64) * 10**8, narrow.indptr), (1500, 3 * 10**11)
    )
    expected = agglo.cluster(narrow.toarray(), "ward", scale="unit").linkage[:, 2]
    np.testing.assert_allclose(
        agglo.cluster(wide, "ward", scale="unit").linkage[:, 2], expected, 1e-9
    )
    with pytest.raises(agglo.DeviceError, match="sparse input has no GPU kernel"):
        agglo.cluster(wide, device="cuda")


@pytest.mark.parametrize(
    "kind", ["gaussian", "duplicates", "offset", "outlier", "tight-groups", "huge"]
)
def test_wide_rows(kind):
    data = sample(kind, 401, 203)
    apart, weights = agglo.distances(data), np.arange(401) % 3 + 1
    np.testing.assert_allclose(apart, point_distances(data, "euclidean"), rtol=1e-11)
    assert np.array_equal(apart, apart.T)
    for method in ("single", "ward"):
        tree = agglo.cluster(data, method, weights=weights)
        assert "gram-matrix" in tree.algorithm
        assert_exact(data, tree.linkage, method, weights=weights)


def test_known_answers():
    mixed = [(1, "red"), (3, "red"), (5, "blue"), (None, "blue")]
    assert agglo.distances(mixed, "gower")[0].tolist() == [0, 0.25, 1, 1]
    gap = agglo.distances([[1, 2, np.nan], [4, 6, 9]], missing="pairwise")
    assert gap[0, 1] == pytest.approx(6.12372436)
    assert agglo.distances([[0, 179.9], [0, -179.9]], "haversine")[0, 1].round(2) == 22.24
    assert agglo.distances([[1.5e308], [-1e308]], "canberra")[0, 1] == 1
    assert agglo.distances([[1, 0], [1, 1]], "tanimoto")[0, 1] == 0.5
    close = agglo.distances([[0.5, 0.5], [0.5 + 2**-30, 0.5 - 2**-30]], "jensenshannon")
    assert close[0, 1] == pytest.approx(2**-30.5, rel=1e-6)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_weight_counts_as_copies_in_the_variances(metric):
    data, weights = sample("offset", 30, 3), np.arange(30) % 3 + 1
    repeated = agglo.cluster(data.repeat(weights, axis=0) - 1e9, "average", metric).linkage[-29:, 2]
    found = agglo.cluster(data, "average", metric, weights=weights).linkage[:, 2]
    np.testing.assert_allclose(found, repeated, rtol=1e-9)


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_scaling_leaves_out_the_gaps(scale):
    data = kinds.with_gaps(sample("blobs", 40, 12), 0.1)
    spread = (
        np.nanstd(data, 0, ddof=1)
        if scale == "standard"
        else np.nanmax(data, 0) - np.nanmin(data, 0)
    )
    found = agglo.distances(data, scale=scale, missing="pairwise")
    np.testing.assert_allclose(found, distances_with_gaps(data / spread, "euclidean"), rtol=1e-11)


@pytest.mark.parametrize(("top", "dtype"), [(1, "float32"), (100, "float64")])
def test_similarities(top, dtype):
    apart = point_distances(sample("uniform", 40, 5), "cosine")
    tree = agglo.cluster((top * (1 - apart)).astype(dtype), metric="precomputed", similarity=True)
    expected = agglo.cluster(apart, metric="precomputed").linkage[:, 2] * top
    np.testing.assert_allclose(tree.linkage[:, 2], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("alias", "method"), [("ward.D2", "ward"), ("mcquitty", "weighted"), ("UPGMA", "average")]
)
def test_other_names_of_methods(alias, method):
    assert agglo.cluster([0, 1, 5], alias).options.method == method


NAN, PAIRWISE = np.nan, {"missing": "pairwise"}


def sparse(starts=(0, 1, 2), columns=(0, 1), values=(1.0, 1.0)):
    arrays = {"starts": np.array(starts), "columns": np.array(columns), "values": np.array(values)}
    return Structured("sparse", (2, 9), arrays)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[1, 2], [1, NAN], [NAN, 2]], PAIRWISE, "row 1 and row 2 have too little in common"),
        (
            [[1, 2, 3], [5, 5, 6], [1, 2, NAN]],
            {"metric": "correlation", **PAIRWISE},
            "row 1 and row 2",
        ),
        ([[0, 1], [1, NAN], [1, 1]], {"metric": "cosine", **PAIRWISE}, "row 0 and row 1 have"),
        ([[1, NAN], [NAN, 2], [3, 3]], {"metric": "gower"}, "row 0 and row 1 have"),
        ([[1, NAN], [np.inf, 2]], PAIRWISE, "row 1, column 0 is inf"),
        ([[1, NAN], [1, 2]], {"method": "ward", **PAIRWISE}, "needs whole rows"),
        ([[1, NAN], [1, 2]], {"metric": "spearman", **PAIRWISE}, "needs whole rows"),
        ([[1, NAN], [1, 0]], {"metric": "jaccard"}, "row 0, column 1 is nan"),
        ([[0, 0], [1, 0], [0, 0]], {"metric": "dice"}, "row 0 and row 2 add up to all zeros"),
        ([[1, 1], [1, -2], [-1, 2]], {"metric": "braycurtis"}, "row 1 and row 2 add up"),
        ([[1, 1], [1, -2]], {"metric": "jensenshannon"}, "row 1, column 1 is -2"),
        ([[1, 1], [0, 0]], {"metric": "jensenshannon"}, "row 1 is all zeros"),
        ([[1, 2], [2, 4], [4, 8]], {"metric": "mahalanobis"}, "column 1 is constant or follows"),
        ([[10, 20], [120, 40]], {"metric": "haversine"}, "row 1, column 0 is 120, but a latitude"),
        ([[1, 2, 3]], {"metric": "haversine"}, "two columns"),
        ([[1, 2]], {"categorical": [0]}, 'need metric="gower"'),
        ([[1, 2]], {"metric": "gower", "categorical": ["x"]}, "which the data lacks"),
        (
            [[1, 2], [2, 1]],
            {"metric": "precomputed", "similarity": True},
            "no similarity can be above 1",
        ),
        ([0, 1], {"method": "ward.D"}, "ward.D2"),
        (
            csr_array(np.eye(9)[[0, 1, 2]] * [[1], [0], [1]]),
            {"metric": "cosine"},
            "row 1 is all zeros",
        ),
        (sparse(values=(1, NAN)), {}, "row 1, column 1 is nan"),
        (sparse(starts=(0, 3, 2)), {}, "starts"),
        (sparse(columns=(0, 9)), {}, "within the shape"),
        (sparse(starts=(0, 2, 2), columns=(1, 1)), {}, "must rise"),
        (sparse(values=(1.0,)), {}, "three parts"),
        (sparse(), {"metric": "chebyshev"}, "cannot be compared by chebyshev"),
        (Structured("bits", (1, 3), {"bits": np.uint8([[1]])}), {"metric": "jaccard"}, "must be 0"),
    ],
)
def test_refusals(api, data, options, message):
    with pytest.raises(agglo.InputError, match=message):
        api.cluster(data, **options)


@pytest.mark.parametrize("method", ["average", "complete"])
def test_places_take_the_shortcuts_of_their_chords(monkeypatch, one_way, method):
    forced = {Route.ROUNDS, Route.BRUTE_FORCE, Route.CENTRE_FILTER, Route.EXTREMES}
    monkeypatch.setattr("agglo_kernels.cpu.strategy.CpuStrategy.forced", forced)
    monkeypatch.setattr("agglo_kernels.cpu.strategy.CpuStrategy.few_rows", 8)
    monkeypatch.setattr("agglo_kernels.cpu.distance.large_pairs._WORTH_A_KERNEL", 1)
    monkeypatch.setattr("agglo_kernels.cpu.strategy.CpuStrategy.list_length", lambda *_: 8)
    opposite = np.stack(np.meshgrid(np.arange(-60, 61, 20), np.arange(-180, 180, 20)), -1).reshape(
        -1, 2
    )
    ran = set()
    for places in (kinds.places(500), np.r_[opposite, opposite + 1e-7 * kinds.places(126) / 90]):
        for routes in (forced, forced - {Route.ROUNDS}, {Route.KD_TREE}):
            monkeypatch.setattr("agglo_kernels.cpu.strategy.CpuStrategy.forced", routes)
            tree = agglo.cluster(places, method, "haversine", device="cpu")
            assert_exact(places, tree.linkage, method, "haversine")
            ran.update(tree.algorithm)
    assert {Route.CENTRE_FILTER, Route.KD_TREE} <= ran
