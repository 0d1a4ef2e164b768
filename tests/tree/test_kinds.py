"""Each kind of data passes through every call, a stored job, a saved tree and the tree's calls."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import silhouette_score

import agglo
from tests import kinds
from tests.oracle import gower_distances
from tests.samples import sample


def customer_frame(rows=60):
    numbers, codes = kinds.customers(rows, 2, 3)
    frame = pd.DataFrame(numbers, columns=["age", "income"])
    frame["town"] = np.array([*"abcde"])[codes[:, 0].astype(int)]
    frame["member"], frame["branch"] = codes[:, 1] > 2, codes[:, 2].astype(int)
    return frame, gower_distances(numbers, np.c_[codes[:, 0], codes[:, 1] > 2, codes[:, 2]])


GOWER = {"metric": "gower", "categorical": ["branch"]}
CASES = {
    "bits": (kinds.fingerprints(60, 300, 0.2), {"metric": "jaccard"}),
    "sparse": (kinds.documents(60, 900, 15), {"metric": "cosine"}),
    "sparse-unit": (kinds.documents(60, 900, 15), {"scale": "unit"}),
    "gaps": (
        kinds.with_gaps(sample("blobs", 60, 12), 0.1),
        {"missing": "pairwise", "scale": "standard"},
    ),
    "mixed": (customer_frame()[0], GOWER),
    "places": (kinds.places(60), {"metric": "haversine"}),
    "whitened": (sample("blobs", 60, 4), {"metric": "mahalanobis"}),
}


@pytest.mark.parametrize("kind", CASES)
def test_every_call(api, tmp_path, kind):
    data, options = CASES[kind]
    tree, apart = api.cluster(data, **options), api.distances(data, **options)
    assert np.array_equal(tree.linkage, agglo.cluster(data, **options).linkage)
    assert [merge.height for merge in api.stream(data, **options)] == tree.linkage[:, 2].tolist()
    labels = tree.cut(k=4)
    assert np.array_equal(api.labels(data, k=4, **options), labels)
    if api is not agglo:
        tree = api.submit(data, **options).result()
    tree.save(tmp_path / "tree")
    tree = agglo.load(tmp_path / "tree")
    expected = silhouette_score(apart, labels, metric="precomputed")
    assert tree.silhouette(data, k=4).value == pytest.approx(expected, rel=1e-9)
    assert np.array_equal(tree.assign(data, data[59:30:-1], k=4), labels[59:30:-1])
    assert np.array_equal(tree.optimal_order(data).cut(k=4), labels)


@pytest.mark.parametrize("container", [pd.DataFrame, pa.Table.from_pandas, pl.from_pandas])
def test_ids_and_names_stay_out_of_gowers_distance(container, caplog):
    frame, expected = customer_frame()
    frame = frame.assign(customer_id=range(60), who=[f"row {row}" for row in range(60)])
    frame["town"] = frame["town"].astype("category")
    np.testing.assert_allclose(agglo.distances(container(frame), **GOWER), expected, atol=1e-15)
    assert "'customer_id' names the rows" in caplog.text and "'who'" in caplog.text


def test_new_rows_are_matched_by_column_names_and_the_texts_of_categories():
    old = pd.DataFrame({"size": [1.0, 1.1, 1.2, 1.3], "colour": ["red", "red", "blue", "blue"]})
    new = pd.DataFrame(
        {"note": [[1], [2], []], "colour": ["blue", "green", None], "size": [1, 1.3, 1]}
    )
    assert agglo.cluster(old, metric="gower").assign(old, new, k=2).tolist() == [1, 1, 0]
    assert agglo.cluster(old[["size"]]).assign(old, new, k=2).tolist() == [0, 1, 0]


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_new_dates_are_compared_with_the_old_whatever_their_unit(unit):
    days = np.array(["2020-01-01", "2020-01-02", "2021-01-01", "2021-01-02"], "M8[us]")
    old = pd.DataFrame({"joined": days})
    tree = agglo.cluster(old, metric="gower")
    assert tree.assign(old, old[:2].astype(f"M8[{unit}]"), k=2).tolist() == [0, 0]


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]", "int64"])
def test_gowers_distance_keeps_nanoseconds(dtype):
    steps = np.array([0, 1, 7, 10])
    frame = pd.DataFrame({"at": (steps + 1_700_000_000_000_000_995).astype(dtype)})
    apart = agglo.distances(frame, metric="gower")
    np.testing.assert_allclose(apart, abs(steps[:, None] - steps) / 10, 1e-9)
    tree = agglo.cluster(frame, metric="gower")
    assert tree.assign(frame, frame[1:3], k=4).tolist() == [1, 2]


def test_gowers_distance_of_arrays():
    numbers, codes = kinds.customers(30, 2, 2)
    data, expected = np.c_[numbers, codes], gower_distances(numbers, codes)
    for categorical in (np.array([2, 3]), [False, False, True, True], np.arange(4) > 1):
        apart = agglo.distances(data, metric="gower", categorical=categorical)
        np.testing.assert_allclose(apart, expected, atol=1e-15)
    assert agglo.cluster(data, metric="gower", categorical=2).options.categorical == (2,)
    tree = agglo.cluster(numbers, "average", "gower")
    assert np.array_equal(agglo.linkage(numbers, "average", "gower"), tree.linkage)
    model = agglo.AgglomerativeClustering(metric="gower", linkage="average").fit(numbers)
    assert np.array_equal(model.tree_.linkage, tree.linkage)
    assert np.array_equal(model.predict(numbers[:5]), model.labels_[:5])
    cells = [[0, "a"], [pd.NA, "b"], [4, "a"], [1, "a"]]
    assert agglo.distances(cells, metric="gower")[0].tolist() == [0, 1, 0.5, 0.125]


@pytest.mark.parametrize("container", [pd.DataFrame, pa.Table.from_pandas, pl.from_pandas])
def test_the_estimator_takes_a_mixed_table(container):
    frame = customer_frame()[0].assign(id=range(60), joined=pd.date_range("2020", periods=60))
    frame.loc[3, "age"] = np.nan
    model = agglo.AgglomerativeClustering(4, metric="gower", linkage="average")
    tree = agglo.cluster(frame, metric="gower")
    assert np.array_equal(model.fit(container(frame)).tree_.linkage, tree.linkage)
    assert np.array_equal(model.predict(container(frame.iloc[:50:-1])), model.labels_[:50:-1])

    model.fit(container(frame), sample_weight=np.arange(60) > 0)
    nearest = 1 + agglo.distances(frame, metric="gower")[0, 1:].argmin()
    assert model.tree_.rows == 59 and model.labels_[0] == model.labels_[nearest]


def test_the_estimator_matches_new_categories_by_their_text():
    model = agglo.AgglomerativeClustering(metric="gower", linkage="average")
    labels = model.fit_predict([(1, "red"), (2, "red"), (1, "blue"), (2, "blue")])
    assert model.predict([(1, "blue"), (2, "red")]).tolist() == [labels[2], labels[0]] != [0, 0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"name": [{"a": 1}, {"a": 2}], "x": [1, 2]}), "column 'name'"),
        (pd.DataFrame({"kind": ["a", ["b"]], "x": [1, 2]}), "column 'kind'"),
        (pd.Series([[3, 4], [1, [2]]], name="v"), "row 1 of column 'v' is nested"),
        (pd.Series([[[1, 2]], [[3, 4]]], name="v"), "row 0 of column 'v' is nested"),
        (pd.Series([[1, 2], "ab"], name="v"), "row 1 of column 'v' has 0 numbers"),
        ([np.ones((2, 2)), np.ones((2, 3))], "rows of equal length"),
        ({"name": ["a", "b"], "x": [1, 2]}, "for a dict"),
    ],
)
@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_nested_cells_are_refused_by_name(data, message, metric):
    with pytest.raises(agglo.InputError, match=message):
        agglo.cluster(data, metric=metric)


def test_unclear_choices_of_categories_are_refused():
    frame = pd.DataFrame(np.eye(3), columns=[1, 2, 3])
    with pytest.raises(agglo.InputError, match="give the heading as text, '2'"):
        agglo.cluster(frame, metric="gower", categorical=[2])
    with pytest.raises(agglo.InputError, match="2 truth values for 3 columns"):
        agglo.cluster(frame, metric="gower", categorical=[True, False])
    assert agglo.cluster(frame, metric="gower", categorical=["2"]).options.categorical == (1,)


VECTORS = sample("blobs", 20, 5)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(list(VECTORS)),
        pd.DataFrame({"embedding": VECTORS.tolist()}),
        pa.array(VECTORS.tolist()),
        pa.table({"embedding": pa.FixedSizeListArray.from_arrays(VECTORS.ravel(), 5)}),
        pl.Series(VECTORS),
    ],
)
def test_a_column_of_vectors(column):
    assert np.array_equal(agglo.cluster(column).linkage, agglo.cluster(VECTORS).linkage)


def test_vectors_of_other_lengths_or_beside_other_columns_are_refused():
    with pytest.raises(agglo.InputError, match="row 1 of column 'v' has 0 numbers"):
        agglo.cluster(pd.Series([[1, 2], None, [3, 4]], name="v"))
    with pytest.raises(agglo.InputError, match="pass that column alone"):
        agglo.cluster(pd.DataFrame({"v": [[1, 2], [3, 4]], "tokens": [5, 6]}))


def test_anndata_is_known_by_its_attributes():
    matrix, cells = kinds.documents(3, 400, 5), ["a", "b", "c"]
    tree = agglo.cluster(SimpleNamespace(X=matrix, obs_names=cells, var_names=range(400)))
    assert tree.names == cells and tree.columns[-1] == "399"
    assert np.array_equal(tree.linkage, agglo.cluster(matrix).linkage)


def test_text_without_headings_has_a_summary_and_a_linkage():
    rows = [(1, "red"), (3, "red"), (5, "blue"), (6, "blue")]
    tree = agglo.cluster(rows, metric="gower")
    assert [cluster.size for cluster in tree.summary(rows, k=2)] == [2, 2]
    assert np.array_equal(agglo.linkage(rows, "average", "gower"), tree.linkage)
