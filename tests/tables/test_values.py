"""Missing values, transposing and distance matrices."""

import numpy as np
import pytest

import agglo

GAPS = "name,a,b,c\nw,1,10,5\nx,,20,6\ny,3,N/A,7\nz,8,60,9\n"


def test_missing_values_are_an_error_that_names_them(read):
    with pytest.raises(agglo.InputError) as caught:
        read(GAPS)
    assert str(caught.value) == (
        "2 missing values in 2 rows, at line 3, column 'a' ('x'); line 4, column 'b' ('y'): "
        "use --missing drop-rows, drop-columns, median or pairwise"
    )


def test_dropped_rows_keep_their_places(read):
    table = read(GAPS, missing="drop-rows")
    assert (table.names, table.values.tolist()) == (["w", "z"], [[1, 10, 5], [8, 60, 9]])
    assert table.lined_up(np.array([0, 1])).tolist() == [0, -1, -1, 1]


def test_dropping_columns(read):
    table = read(GAPS, missing="drop-columns")
    assert (table.columns, table.values.ravel().tolist()) == (["c"], [5, 6, 7, 9])
    with pytest.raises(agglo.InputError, match="leaves nothing"):
        read(GAPS, missing="drop-columns", exclude="c")


def test_medians(read):
    assert read(GAPS, missing="median").values[1:3].tolist() == [[3, 20, 6], [3, 20, 7]]


def test_a_number_can_stand_for_a_missing_value(read):
    table = read("a;b\n1,5;2\n-200,00;3\n2,5;-200\n", na="-200", missing="median")
    assert table.values.tolist() == [[1.5, 2], [2, 3], [2.5, 2.5]]


def test_a_last_row_with_only_a_name_is_not_a_footnote(read):
    assert read("name,a,b\nx,1,5\ny,2,3\nNew York,,\n", missing="drop-rows").dropped.tolist() == [2]


def test_transposing(read):
    table = read(GAPS, transpose=True, missing="drop-rows")
    assert (table.names, table.columns) == (["a", "b", "c"], ["w", "z"])
    assert table.values.tolist() == [[1, 8], [10, 60], [5, 9]]
    table = read(GAPS, transpose=True, missing="drop-columns")
    assert (table.names, table.lined_up(np.array([0])).tolist()) == (["c"], [-1, -1, 0])
    assert read(GAPS, transpose=True, missing="median").values[0].tolist() == [1, 13, 3, 8]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",a,b,c\na,0,2,7\nb,2,0,5\nc,7,5,0\n", "abc"),
        ("a b c\na 0 2 7\nb 2 0 5\nc 7 5 0\n", "abc"),
        ("a,b,c\n0,2,7\n2,0,5\n7,5,0\n", "abc"),
        ("a,0,2,7\nb,2,0,5\nc,7,5,0\n", "abc"),
        (",c,a,b\na,7,0,2\nb,5,2,0\nc,0,7,5\n", "abc"),
        (",4,9,6\n4,0,2,7\n9,2,0,5\n6,7,5,0\n", "496"),
        ("id,4,9,6\n4,0,2,7\n9,2,0,5\n6,7,5,0\n", "496"),
        ("from,4,9,6\n4,0,2,7\n9,2,0,5\n6,7,5,0\n", "496"),
        ("0,1,2\n0,2,7\n2,0,5\n7,5,0\n", "012"),
        ("0,2,7\n2,0,5\n7,5,0\n", None),
        (",a,b,c\na,0,,\nb,2,0,\nc,7,5,0\n", "abc"),
        (",a,b,c\na,0,2,7\nb,,0,5\nc,,,0\n", "abc"),
        (",a,b,c\na,-,2,7\nb,2,-,5\nc,7,5,-\n", "abc"),
    ],
)
def test_distance_matrices(read, content, names):
    table = read(content, distances=True)
    assert table.values.tolist() == [[0, 2, 7], [2, 0, 5], [7, 5, 0]]
    assert table.names == (names and list(names))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",a,b\na,0,2\nb,2,0\nc,7,5\n", "3 rows and 2 columns"),
        (",a,b,c\nb,0,2,7\nx,2,0,5\nc,7,5,0\n", "'b' has one place"),
        (",a,b,c\na,0,2,\nb,2,0,5\nc,,5,0\n", "line 2, column 'c'"),
    ],
)
def test_faulty_distance_matrices(read, content, message):
    with pytest.raises(agglo.InputError, match=message):
        read(content, distances=True)
