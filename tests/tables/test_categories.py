"""Categories, gaps that stay, and the input's own cells."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import agglo

GAP = np.nan
PEOPLE = """\
id,name,joined,age,plan,member,ward,note
01,Al,2024-01-05,30,none,TRUE,10,first
02,Al,2024-01-05,,gold,false,9,second
03,Bo,2024-01-05,50,,True,10.0,third
04,Bo,2024-03-01,20,gold,,NA,fourth
05,Al,2024-03-01,45,gold,FALSE,9,fifth
"""


def test_text_booleans_and_named_columns_become_codes(read):
    table = read(PEOPLE, categorical="ward")
    assert (table.id, table.columns) == ("id", ["age", "plan", "member", "ward"])
    assert table.categories == {1: ["gold", "none"], 2: ["false", "true"], 3: ["9", "10"]}
    expected = [[30, 1, 1, 1], [GAP, 0, 0, 0], [50, GAP, 1, 1], [20, 0, GAP, GAP], [45, 0, 0, 0]]
    assert_array_equal(table.values, expected)


def test_chosen_columns_of_text_are_categories(read):
    table = read(PEOPLE, categorical=True, columns="name,ward")
    assert table.categories == {0: ["Al", "Bo"]}
    with pytest.raises(agglo.InputError, match="--metric gower"):
        read(PEOPLE, columns="name,ward")


def test_the_note_names_gower_only_for_categories(read):
    assert "To use plan too, add --metric gower." in repr(read(PEOPLE, missing="median"))
    assert "gower" not in repr(read(PEOPLE, missing="median", exclude="plan"))


def test_mending_keeps_categories_in_step(read):
    table = read(PEOPLE, categorical=True, missing="median")
    assert table.values[:, 1].tolist() == [1, 0, 0, 0, 0]
    table = read(PEOPLE, categorical="name", missing="drop-columns")
    assert (table.columns, table.categories) == (["name"], {0: ["Al", "Bo"]})


def test_a_missing_marker_is_not_taken_for_a_code(read):
    table = read("x,kind\n1,a\n2,b\n3,b\n4,1\n", categorical=True, na="1")
    assert_array_equal(table.values, [[GAP, 0], [2, 1], [3, 1], [4, GAP]])


def test_a_table_without_numbers(read):
    content = "Mushrooms\ncap,smell\nflat,sweet\nflat,foul\nbell,\n\nbell,foul\n"
    with pytest.raises(agglo.InputError, match="--metric gower"):
        read(content)
    assert_array_equal(read(content, categorical=True).values, [[1, 1], [1, 0], [0, GAP], [0, 0]])


def test_parquet_booleans_and_categoricals(read):
    frame = pd.DataFrame({"a": [True, None, False], "b": pd.Categorical(["y", "x", "y"])})
    frame.to_parquet(file := io.BytesIO())
    table = read(file.getvalue(), categorical=True)
    assert table.categories == {0: ["false", "true"], 1: ["x", "y"]}
    assert_array_equal(table.values, [[1, 1], [GAP, 0], [0, 1]])


def test_pairwise_keeps_the_gaps(read):
    table = read("x,y\n1.5,\n2,300\n,900\n", missing="pairwise")
    assert_array_equal(table.values, [[1.5, GAP], [2, 300], [GAP, 900]])
    assert table.dominant_column()[0] == "y"


@pytest.mark.parametrize("weights", [(5, 1, 1), (1, 1, 2), (1, 2, 1), (1, 1, 1)])
def test_the_median_counts_weights(read, weights):
    table = read("x,w\n1.5,{}\n4,{}\n9,{}\n,3\n".format(*weights), weights="w", missing="median")
    assert table.values[3, 0] == np.median(np.repeat([1.5, 4, 9], weights))


@pytest.mark.parametrize("missing", ["median", "drop-rows"])
def test_the_cells_are_those_of_the_input(read, missing):
    content = (
        "id,x,x,ok,big,dose\n01,1.5,3,TRUE,9007199254740993,2\n02,,4,FALSE,1,<1\n03,2,5,,2,3\n"
    )
    table = read(content, missing=missing, exclude="dose,ok", keep_cells=True)
    assert table.cells == {
        "id": ["01", "02", "03"],
        "x": [1.5, None, 2],
        "x.1": [3, 4, 5],
        "ok": ["TRUE", "FALSE", ""],
        "big": ["9007199254740993", "1", "2"],
        "dose": ["2", "<1", "3"],
    }


def test_the_cells_of_a_transposed_table(read):
    table = read("gene,s,t\na,1.5,2\nb,3,\n", transpose=True, missing="median", keep_cells=True)
    assert table.cells == {"name": ["s", "t"], "a": (1.5, 2), "b": (3, None)}
