from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import agglo
from agglo.inputs import observations

COLUMNS = {"x": [0, 1, 5, 9], "y": [0.5, 0.0, 2.0, 1.0], "flag": [True, False, True, True]}
ARRAY = np.array(list(COLUMNS.values())).T
TABLES = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]


@pytest.mark.parametrize("make", TABLES)
def test_tables(api, make):
    tree = api.cluster(make(COLUMNS))
    assert np.array_equal(tree.linkage, agglo.cluster(ARRAY).linkage)
    assert (tree.names, list(tree.columns)) == (None, list(COLUMNS))


@pytest.mark.parametrize("make", [sparse.csr_array, sparse.coo_matrix, np.ndarray.tolist])
def test_other_holders(api, make):
    assert np.array_equal(api.cluster(make(ARRAY)).linkage, agglo.cluster(ARRAY).linkage)


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array, tuple])
def test_one_column(make):
    assert agglo.cluster(make([0, 1, 5]), "single").linkage[:, 2].tolist() == [1, 4]


def test_an_array_is_not_copied():
    assert observations(ARRAY).values is ARRAY


def test_an_index_names_the_leaves_and_is_no_feature():
    frame = pd.DataFrame(COLUMNS, index=[7, 3, 900, 1])
    for table in (frame, pa.Table.from_pandas(frame)):
        values, names, *_ = observations(table)
        assert np.array_equal(values, ARRAY)
        assert names == ["7", "3", "900", "1"]
    assert agglo.cluster(frame.set_index("flag", append=True)).names[0] == "7/True"


@pytest.mark.parametrize("make", TABLES)
def test_decimals_are_numbers_and_text_is_not(make):
    assert observations(make({"x": [Decimal("1.5")]})).values.tolist() == [[1.5]]
    with pytest.raises(agglo.InputError, match="column 'id' holds"):
        observations(make({"x": [1, 2], "id": ["001", "002"]}))


@pytest.mark.parametrize("column", [pd.Categorical([1, 2]), pd.to_datetime(["2020", "2021"])])
def test_categories_and_dates_are_refused(column):
    with pytest.raises(agglo.InputError, match="column 'c' holds"):
        observations(pd.DataFrame({"c": column}))


@pytest.mark.parametrize(
    "data",
    [
        *(make({"x": [1, 2], "y": [3, None]}) for make in TABLES),
        pd.DataFrame({"x": [1, 2], "y": [3, None]}, dtype="Int64"),
        pd.DataFrame({"x": [1, 2], "y": [3, pd.NA]}, dtype=object),
        np.ma.masked_equal([[1, 3], [2, -999]], -999),
        [[1, 3], [2, None]],
    ],
)
def test_a_missing_value_is_named(data):
    with pytest.raises(agglo.InputError, match=r"row 1, column (1|'y')"):
        agglo.cluster(data)


@pytest.mark.parametrize("data", [[[1, 2], [3]], [["a"]], [1j, 2], "table.csv", {"a": 1}])
def test_what_is_no_table(data):
    with pytest.raises(agglo.InputError, match=r"table|number"):
        observations(data)


def test_a_sparse_matrix_too_large_when_dense():
    with pytest.raises(agglo.CapacityError, match="dense 10,000,000 x 10,000,000"):
        agglo.cluster(sparse.coo_array((10**7, 10**7)), metric="chebyshev")
