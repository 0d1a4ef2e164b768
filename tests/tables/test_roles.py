"""Which row is the header, and which columns are features."""

import numpy as np
import pytest

import agglo

RNG = np.random.default_rng(1)
WHOLE = RNG.integers(0, 16, (12, 8))
REAL = RNG.normal(size=(12, 8)).round(4)
LETTERS = list("abcdefghijkl")


def csv(header, *columns):
    rows = zip(*columns, strict=True)
    return "\n".join([header] * bool(header) + [",".join(map(str, row)) for row in rows]) + "\n"


@pytest.mark.parametrize(
    ("header", "names", "values"),
    [
        ("Letter,1,2,3,4,5,6,7,8", [LETTERS], WHOLE),
        (",0,1,2", [LETTERS], REAL[:, :3]),
        (",0,1,2", [range(12)], WHOLE[:, :3]),
        (",5,10,30", [LETTERS], REAL[:, :3]),
        ("0,1", [], REAL[:, :2]),
        ("0,1,2,3,4,5,6,7", [], WHOLE),
        ("Land,2019,2020", [LETTERS], WHOLE[:, :2]),
        ("2021,2020,2019", [], REAL[:, :3]),
        ("Land,area,2019,2020", [LETTERS], WHOLE[:, :3]),
        ("area,2020", [], WHOLE[:, :2]),
        ("sample,400.5,401.7,403.1", [LETTERS], REAL[:, :3]),
        ("id,400,450,475", [range(1, 13)], REAL[:, :3]),
        ("10,20,30", [LETTERS], WHOLE[:, :3]),
        (",Sales,Sales\nLand,2019,2020", [LETTERS], WHOLE[:, :2]),
        (",,A,B\n,,one,two\n,,m,f", [LETTERS, "xy" * 6], REAL[:, :2]),
    ],
)
def test_a_header_of_numbers_is_no_row(read, header, names, values):
    assert read(csv(header, *names, *values.T)).values.tolist() == values.tolist()


@pytest.mark.parametrize(
    "values",
    [
        WHOLE,
        REAL,
        [[1, 2, 3], [4, 4, 4], [3, 1, 2]],
        np.arange(30).reshape(3, 10),
        [[0], [1], [2], [3], [4], [5]],
        [[2019, 5], [2019, 7], [2020, 1]],
        [[0, 0], [1.5, 2.5], [3.5, 1.5], [2.5, 0.5], [0.5, 0.5]],
        [[3.5, 4]],
        np.abs(np.subtract.outer(range(6), range(6))),
    ],
)
def test_a_first_row_of_data_is_no_header(read, values):
    assert np.array_equal(read(csv("", *np.transpose(values))).values, values)


@pytest.mark.parametrize("first", ["0,5,10,30", "400.5,401.5,402.5,403.5"])
def test_a_first_row_that_could_be_either_is_asked_about(read, first):
    content = csv(first, *REAL[:, :4].T)
    with pytest.raises(agglo.InputError, match=r"line 1 .* could be a header or data"):
        read(content)
    assert (read(content, header_rows=1).rows, read(content, header_rows=0).rows) == (12, 13)


SCATTERED = [17, 3, 250, 41, 8, 99, 120, 64, 5, 77, 31, 12]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("CustomerID", SCATTERED),
        ("customer_id", SCATTERED),
        ("customerid", SCATTERED),
        ("Order No.", SCATTERED),
        ("", SCATTERED),
        ("Unnamed: 0", SCATTERED),
        ("Kunde", [f"{value:04}" for value in SCATTERED]),
        ("n", range(12)),
        ("year", range(2001, 2013)),
        ("n", [3, 1, 2, 12, 5, 4, 7, 6, 9, 8, 11, 10]),
        ("id", [2**63 + value for value in SCATTERED]),
        ("id", ["7b", *SCATTERED[1:]]),
        ("date", [20240100 + day for day in range(1, 25, 2)]),
        ("country", ["NA", *LETTERS[1:]]),
    ],
)
def test_ids_name_the_rows_as_typed(read, heading, cells):
    table = read(csv(f"{heading},x,y", cells, *REAL[:, :2].T))
    assert (table.columns, table.names) == (["x", "y"], list(map(str, cells)))


@pytest.mark.parametrize(
    "heading", ["age", "lactic acid", "paid", "Body mass index", "Phone calls", "Sales to date"]
)
def test_measurements_are_not_taken_for_ids(read, heading):
    assert read(csv(f"{heading},x", SCATTERED, REAL[:, 0])).columns == [heading, "x"]


SHOP = """\
n,opened,Shop Name,kind,Net Sales,"Cost, total",store_id,open,notes
1,2020-01-05,Alpha,big,10.5,3,7,TRUE,
2,2021-03-01,Beta,big,11,4,7,FALSE,
3,2019-07-09,Gamma,small,9,8,2,TRUE,
4,2022-11-30,Delta,big,14,1,2,TRUE,
5,2018-02-02,Omega,small,12,6,7,FALSE,
"""


def test_the_report_accounts_for_every_column(read):
    assert read(SHOP).report() == [
        "Read 5 rows x 3 features: Net Sales, Cost, total, open.",
        "Rows are named by Shop Name. Left out: n (row number); opened, kind (text); "
        "store_id (id); notes (empty). "
        "To use kind too, add --metric gower.",
    ]


def test_names_in_options_forgive_case_and_spaces(read):
    table = read(SHOP, columns='"cost, total", NETSALES ,N', id=" Opened")
    assert (table.columns, table.id) == (["Cost, total", "Net Sales", "n"], "opened")
    assert table.values[0].tolist() == [3, 10.5, 1]
    assert read(SHOP, exclude=["Cost, total", "OPEN"]).columns == ["Net Sales"]
    assert read(SHOP, id="net_sales").names[:2] == ["10.5", "11"]
    assert read(SHOP, id=False).names is None


def test_unnamed_columns_go_by_number(read):
    assert read("1,7,3\n4,5,6\n", columns="3,1").values.tolist() == [[3, 1], [6, 4]]


def test_weights_are_no_feature(read):
    table = read("x,w\n1,2\nNA,3\n5,0.5\n", weights="W", missing="drop-rows")
    assert (table.columns, table.weights.tolist()) == (["x"], [2, 0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "Net Sale"}, "--columns: no column .* did you mean 'Net Sales'"),
        ({"exclude": "zzz"}, "--exclude: no column is called 'zzz'; there are n, opened"),
        ({"id": "shop"}, "did you mean 'Shop Name'"),
        ({"columns": "kind"}, "line 2, column 'kind': 'big' is not a number"),
        ({"weights": "open"}, "line 3, column 'open': a weight must be a positive"),
        ({"columns": "open", "exclude": "open"}, "no column is left"),
        ({"missing": "mean"}, "drop-rows"),
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"delimiter": "::"}, "one character"),
        ({"sheet": "A"}, "workbooks"),
        ({"header_rows": 9}, "no rows"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(agglo.InputError, match=message):
        read(SHOP, **options)


@pytest.mark.parametrize("row", range(4))
@pytest.mark.parametrize("header", ["name,x,y\n", ""])
def test_one_stray_word_is_an_error_wherever_it_stands(read, row, header):
    lines = ["A,1.5,7", "B,3,2", "C,8,4", "D,6,9"]
    lines[row] = lines[row][:-1] + "oops"
    content = header + "\n".join(lines)
    with pytest.raises(agglo.InputError, match=f"line {row + 1 + bool(header)}, .*'oops'"):
        read(content)
    assert read(content, na="OOPS", missing="drop-rows").dropped.tolist() == [row]


def test_a_column_of_detection_limits_is_not_dropped_as_text(read):
    with pytest.raises(agglo.InputError, match=r"'<0\.1' is not a number"):
        read("x,lead\n1,0.5\n5,<0.1\n2,<0.1\n7,<0.1\n")


def test_a_dominant_column_is_pointed_out(read):
    assert read(csv("pay,age", REAL[:, 0] * 1000, REAL[:, 1])).dominant_column()[0] == "pay"
    assert read(csv("a,b", REAL[:, 0], REAL[:, 1])).dominant_column() is None
