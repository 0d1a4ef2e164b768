"""Workbooks, Parquet and .npy."""

import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import agglo


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_with_a_cover_a_title_and_a_margin(tmp_path):
    day = datetime.datetime(2024, 5, 1)
    rows = [
        ["Sales"],
        [],
        [None, "shop", "day", 2019, 2020],
        [None, "0001", day, 1.234, 0.1 + 0.2],
        [None, "0002", day, 980, " 1,500.5 "],
    ]
    path = workbook(tmp_path / "b.xlsx", Cover=[["Report"]], Data=rows, More=[["x"], [1], [7]])
    table = agglo.read_table(path)
    assert (table.names, table.columns) == (["0001", "0002"], ["2019", "2020"])
    assert table.values == pytest.approx(np.array([[1.234, 0.3], [980, 1500.5]]), rel=1e-15)
    assert "Took sheet 'Data'; --sheet picks Cover, More." in repr(table)
    assert agglo.read_table(path, sheet="more").values.tolist() == [[1], [7]]
    with pytest.raises(agglo.InputError, match="did you mean 'Data'"):
        agglo.read_table(path, sheet="Date")


def test_a_workbook_error_gives_the_sheets_row(tmp_path):
    path = workbook(tmp_path / "b.xlsx", A=[[], ["x", "y"], [1, 2], [3, "oops"], [5, 9]])
    with pytest.raises(agglo.InputError, match="row 4, column 'y': 'oops'"):
        agglo.read_table(path)


def test_parquet_from_pandas(tmp_path):
    columns = {"x": np.float32([1.5, 2, 7]), "n": [4, 4, 1], "on": [True, False, True]}
    frame = pd.DataFrame(columns | {"kind": pd.Categorical(["a", "b", "c"])}, index=[30, 10, 20])
    frame.to_parquet(tmp_path / "t")
    table = agglo.read_table(tmp_path / "t")
    assert (table.names, table.columns) == (["30", "10", "20"], ["x", "n", "on"])
    assert table.values.tolist() == [[1.5, 4, 1], [2, 4, 0], [7, 1, 1]]


def test_parquet_with_long_ids_decimals_vectors_and_nulls(tmp_path):
    ids = [2**62 + 1, None, 2**62 + 2]
    price = [Decimal("0.10"), Decimal("2.35"), None]
    columns = {"user_id": ids, "price": price, "v": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]}
    pq.write_table(pa.table(columns), tmp_path / "t", row_group_size=2)
    with pytest.raises(agglo.InputError, match="row 3, column 'price'"):
        agglo.read_table(tmp_path / "t", columns="price,v")
    table = agglo.read_table(tmp_path / "t", columns="price,v", missing="drop-rows")
    assert (table.names, table.columns) == ([str(ids[0]), ""], ["price", "v[0]", "v[1]"])
    assert table.values.tolist() == [[0.1, 1, 2], [2.35, 3, 4]]


@pytest.mark.parametrize("dtype", ["f2", ">f8", "i1", "u8"])
@pytest.mark.parametrize("order", "CF")
def test_every_column_of_an_array_is_a_feature(tmp_path, dtype, order):
    array = np.array([[row, 7 * row % 5] for row in range(12)], dtype, order=order)
    np.save(tmp_path / "a.npy", array)
    assert np.array_equal(agglo.read_table(tmp_path / "a.npy"), array)
    assert np.array_equal(agglo.read_table(tmp_path / "a.npy", columns="2,1"), array[:, ::-1])


def test_a_flat_array_is_points_or_condensed_distances(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(6.0))
    assert agglo.read_table(tmp_path / "a.npy").values.shape == (6, 1)
    assert agglo.read_table(tmp_path / "a.npy", distances=True).rows == 4


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[1, None]]), "pickled objects"),
        (np.ones((2, 2), complex), "complex128"),
        (np.ones((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (np.ones((0, 2)), r"shape \(0, 2\)"),
        (np.array([[1, np.nan], [2, np.nan]]), "row 1, column 2"),
    ],
)
def test_arrays_that_are_refused(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(agglo.InputError, match=message):
        agglo.read_table(tmp_path / "a.npy")


@pytest.mark.parametrize("kind", ["npy", "parquet", "xlsx"])
def test_a_file_cut_short(tmp_path, kind):
    frame, path = pd.DataFrame({"x": np.arange(50.0)}), tmp_path / f"t.{kind}"
    save = {"npy": lambda path: np.save(path, frame), "parquet": frame.to_parquet}
    save.get(kind, frame.to_excel)(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(agglo.InputError, match=r"damaged|not a workbook"):
        agglo.read_table(path)
