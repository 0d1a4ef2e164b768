"""Lists of pairs, similarities and asymmetric matrices."""

import io
import re
import shlex
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

import agglo
from tests.tables.test_lookalikes import DISTANCES, LISTS, NUMBERS, PAIRS, WORDS, pairs, verdict

CONDENSED = squareform(DISTANCES).tolist()
FRAME = pd.DataFrame([(WORDS[i], WORDS[j], DISTANCES[i, j]) for i, j in PAIRS])
NAMED = FRAME.set_axis(["one", "other", "value"], axis=1)


def stored(table):
    entries = table.values.tocoo()
    names = np.array(table.names)
    return dict(zip(names[entries.row] + "-" + names[entries.col], entries.data, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        pairs("{a} {b} {d}"),
        pairs("{b},{a},{d}", chosen=PAIRS[::-1]),
        pairs("{a}\t{b}\t{d}", chosen=list(product(range(5), repeat=2))),
        pairs("{a};{b};{d},0", "one;other;value"),
        pairs("{d},{a},{b}", "distance,one,other"),
        pairs("{a},{b},{d},{share},x", "gene,partner,distance,p_value,note"),
        pairs("{a}\t{b}\t{d}\t0\t45{n}/1000"),
        pairs("  {a}   {b}  {d}", "# made in 2024\n# one other value"),
        pairs('"{n}" "{a}" "{b}" {d}', '"one" "other" "value"'),
        pairs(",{a},{b},{d},", "Distances,,,,\nYear:,2024,,,\n,one,other,value,") + "\nSource: us",
        pairs("{a}, {b} ,{d}\r\n", "one,other,value") + "\n\n",
        pairs("{a},{b},{d}\n# a note"),
        FRAME.to_csv(),
        FRAME.to_csv(index=False),
    ],
)
def test_a_whole_list_gives_condensed_distances(read, content):
    table = read(content, pairs=True)
    assert (table.names, table.values.tolist()) == (WORDS, CONDENSED)


@pytest.mark.parametrize(
    "save", [NAMED.to_parquet, NAMED.set_index(["one", "other"]).to_parquet, NAMED.to_excel]
)
def test_other_formats(read, save):
    save(file := io.BytesIO())
    table = read(file.getvalue(), pairs=True)
    assert (table.names, table.values.tolist()) == (WORDS, CONDENSED)


@pytest.mark.parametrize("form", ["{a} {b} {d}", "{a}.0,{b},{d}", "npy", "savetxt"])
def test_numeric_ids_are_names_in_the_order_of_numbers(read, form):
    ids = ["0", "1", "2", "10", "2000"]
    triples, file = np.loadtxt(io.StringIO(pairs("{a} {b} {d}", names=ids))), io.BytesIO()
    (np.save if form == "npy" else np.savetxt)(file, triples)
    table = read(pairs(form, names=ids) if "{" in form else file.getvalue(), pairs=True)
    assert (table.names, table.values.tolist()) == (ids, CONDENSED)


def test_names_stay_as_typed(read):
    table = read("NA,abc,1\n007,7,2\n#tag,1.50,3\n", pairs=True)
    assert stored(table) == {"NA-abc": 1, "007-7": 2, "#tag-1.50": 3}


def test_spellings_that_look_alike(read):
    table = read("Zoë Ray,bee,1\nZoe\u0308\xa0Ray,BEE,2\n", pairs=True)
    assert table.names == ["BEE", "Zoë Ray", "bee"]
    assert "'BEE' and 'bee' count as different" in repr(table)


def test_an_incomplete_list_is_sparse_and_keeps_its_zeros(read):
    table = read("b,a,0\nc,b,2.5\nb,c,2.5\nd,d,0\n", pairs=True, keep_cells=True)
    assert (table.rows, stored(table)) == (4, {"a-b": 0, "b-c": 2.5})
    assert table.cells == {"name": list("abcd")}
    assert "2 of the 6 pairs are listed" in repr(table)
    with pytest.raises(agglo.InputError, match="precomputed"):
        agglo.cluster(table)


def test_different_values_for_one_pair(read):
    content = "a,b,1\nb,c,5\nb,a,2\na,b,6\n"
    message = r"line 1 \('a' with 'b'\) is 1 but line 4 .* is 6: --symmetrize"
    with pytest.raises(agglo.InputError, match=message):
        read(content, pairs=True)
    assert stored(read(content, pairs=True, symmetrize=True)) == {"a-b": 3, "b-c": 5}
    rounded = read("a,b,0.30000001\nb,a,0.3\nc,b,0.7\n", pairs=True)
    assert stored(rounded) == pytest.approx({"a-b": 0.3, "b-c": 0.7})


def test_a_missing_distance(read):
    content = "a,b,NA\nb,c,5\nd,c,\n"
    with pytest.raises(agglo.InputError, match=r"line 1 .* --missing drop-rows"):
        read(content, pairs=True)
    table = read(content, pairs=True, missing="drop-rows")
    assert (table.names, stored(table)) == (list("abcd"), {"b-c": 5})


def test_similarities_get_a_whole_diagonal(read):
    table = read("a,b,90\nb,b,100\nb,c,70\n", pairs=True, similarity=True)
    assert stored(table) == {"a-a": 100, "a-b": 90, "b-b": 100, "b-c": 70, "c-c": 100}
    square = [[1, 0.9, -0.2], [0.9, 1, 0.5], [-0.2, 0.5, 1]]
    assert read("a,b,.9\na,c,-.2\nc,b,.5\n", pairs=True, similarity=True).values.tolist() == square
    for triangle in (",a,b,c\na,,,\nb,.9,,\nc,-.2,.5,\n", "3\na\nb .9\nc -.2 .5\n"):
        assert read(triangle, similarity=True).values.tolist() == square


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b,1\nb,b,100\n", {}, r"line 2 .* use --similarity"),
        ("a,b,1\nb,c,-1\n", {}, r"line 2 .* cannot be negative"),
        ("a,b,1\nb,c,inf\n", {}, r"line 2 .* not a finite number"),
        ("a,b,1\nb,c,far\nc,d,2\n", {}, r"line 2, column 3: 'far' is not a number"),
        ("ant,bee,#DIV/0!\nbee,cat,1\n", {}, r"line 1, column 3: '#DIV/0!' is not a number"),
        ("a,b,1\n,c,2\nc,d,2\n", {}, r"line 2, column 1 is empty"),
        ("a,b,97\nb,c,80\n", {"similarity": True}, "for percentages"),
        ("a,a,300\nb,b,250\nc,c,250\n", {"similarity": True}, r"line 1 .* equally similar"),
        ("a,b\nb,c\n", {}, "three columns"),
        ("a,b,size,weight\nx,y,1,2\n", {}, "--pairs A,B,DISTANCE"),
        ("0.5,1,2\n0.25,2,3\n", {}, "--pairs A,B,DISTANCE"),
        ("a,b,1\n", {"id": False}, "--no-id does not apply"),
        ("a,b,1\n", {"missing": "median"}, "--missing does not apply"),
    ],
)
def test_faulty_lists(read, content, options, message):
    with pytest.raises(agglo.InputError, match=message):
        read(content, pairs=True, **options)


@pytest.mark.parametrize("form", [form for form in LISTS if "BLAST" not in form])
def test_the_advice_on_a_list_reads_its_items(read, form):
    advice = shlex.split(re.search(r"use (--pairs[^;(]*)", verdict(read, LISTS[form]))[1])
    columns = [word for word in advice if not word.startswith("--")] or True
    table = read(
        LISTS[form], pairs=columns, similarity="--similarity" in advice, missing="drop-rows"
    )
    names = {name.removesuffix(".fna").lstrip("0") for name in table.names}
    assert len(names) >= 3
    assert names <= {*WORDS, *NUMBERS}


def test_the_mean_of_both_sides_of_a_matrix(read):
    table = read(",a,b,c\na,0,3,7\nb,2,0,\nc,7,5,0\n", distances=True, symmetrize=True)
    assert table.values.tolist() == [[0, 2.5, 7], [2.5, 0, 5], [7, 5, 0]]
