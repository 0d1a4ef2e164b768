"""Whole numbers above 2^53 are subtracted before they are rounded."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import agglo

STEPS = np.array([0, 100, 130, 5000])
TIMES = 1_700_000_000_000_000_001 + STEPS
HOLDERS = {
    "int64": lambda: TIMES,
    "negative": lambda: -TIMES,
    "uint64": lambda: TIMES.astype("uint64") + np.uint64(2**63),
    "list": lambda: [[time, 0.5] for time in TIMES.tolist()],
    "beyond-64-bits": lambda: [time + 10**21 for time in TIMES.tolist()],
    "decimal": lambda: pd.DataFrame({"t": list(map(Decimal, TIMES.tolist()))}),
    "series": lambda: pd.Series(TIMES, dtype="Int64"),
    "pandas": lambda: pd.DataFrame({"x": 0.5, "t": TIMES}),
    "polars": lambda: pl.DataFrame({"x": [0.5] * 4, "t": TIMES}),
    "polars-series": lambda: pl.Series(TIMES),
    "arrow": lambda: pa.table({"x": [0.5] * 4, "t": TIMES}),
    "masked": lambda: np.ma.masked_array(TIMES),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_heights_are_the_true_differences(api, holder):
    assert api.cluster(HOLDERS[holder](), "single").linkage[:, 2].tolist() == [30, 100, 4870]


def test_the_drop_ins_subtract_first():
    assert agglo.linkage(TIMES[:, None])[:, 2].tolist() == [30, 100, 4870]
    model = agglo.AgglomerativeClustering(4, linkage="single").fit(TIMES[:, None])
    assert model.tree_.linkage[:, 2].tolist() == [30, 100, 4870]
    assert np.array_equal(model.predict(TIMES[:, None] + 10), model.labels_)


@pytest.mark.parametrize("metric", ["hamming", "cityblock", "correlation", "spearman"])
def test_metrics_that_ignore_an_offset(metric):
    small = np.random.default_rng(0).integers(50, size=(9, 6))
    expected = agglo.distances(small, metric)
    np.testing.assert_allclose(agglo.distances(small + TIMES[0], metric), expected, atol=1e-14)


def test_cosine_keeps_the_offset():
    rows = np.column_stack([TIMES, TIMES // [1, 2, 3, 4]])
    assert np.array_equal(agglo.distances(rows, "cosine"), agglo.distances(rows * 1.0, "cosine"))


@pytest.mark.parametrize("scale", [None, "standard", "minmax"])
def test_a_tree_measures_its_data_alike(api, scale):
    large, small = (pd.DataFrame({"x": [1, 1.5, 1, 2], "t": times}) for times in (TIMES, STEPS))
    tree, expected = api.cluster(large, scale=scale), agglo.cluster(small, scale=scale)
    np.testing.assert_allclose(tree.linkage, expected.linkage)
    assert tree.silhouette(large, 3).value == pytest.approx(expected.silhouette(small, 3).value)
    assert tree.assign(large, large[["t", "x"]] + np.array([10, 0]), k=4).tolist() == [0, 1, 2, 3]


def test_a_span_too_wide_is_refused_only_if_rounding_would_show():
    years = TIMES[0] + 10**17 * np.arange(-3, 4) + np.arange(7)
    assert agglo.cluster(years, "single").linkage[:, 2] == pytest.approx(1e17)
    close = np.append(years, years[-1] + 1)
    with pytest.raises(agglo.InputError, match=r"column 0 .* 2\^53"):
        agglo.cluster(close)
    assert agglo.cluster(close, scale="standard").rows == 8


def test_a_stored_job_subtracts_first_and_keeps_its_scaling(client):
    assert client.submit(TIMES, "single").result().linkage[:, 2].tolist() == [30, 100, 4870]
    stored = client.submit(TIMES, scale="minmax").result()
    assert stored.scaling.centre == agglo.cluster(TIMES, scale="minmax").scaling.centre == TIMES[0]
