"""Sparse rows, categories, gaps, pairs and graphs, from the file to the tree."""

from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def heights(cli):
    def heights(content, options):
        Path("t.txt").write_text(content)
        run = cli(f"cluster t.txt --height 0 --linkage-out Z.csv {options}")
        assert run.status == 0, run.err
        return np.loadtxt("Z.csv", delimiter=",", ndmin=2)[:, 2].tolist()

    return heights


def test_matrix_market(cli, heights):
    content = "%%MatrixMarket matrix coordinate real general\n3 2 3\n1 1 1\n2 1 4\n3 2 4\n"
    assert heights(content, "--method single --metric cityblock --save T") == [3, 5]
    assert cli("cut T -k 2 --data t.txt --score --summary S").labels == list("001")


@pytest.mark.parametrize(
    ("red", "blue", "options"), [("red", "blue", "--metric gower"), (7, 900, "--categorical kind")]
)
def test_gower(heights, red, blue, options):
    content = f"x,kind\n1,{red}\n3,{red}\n5,{blue}\n,{blue}\n"
    assert heights(content, f"--method complete {options}") == [0, 0.25, 1]


def test_pairwise(heights):
    found = heights("x,y,z\n1,2,\n4,6,9\n0,0,90\n", "--method complete --missing pairwise")
    assert found[0] == pytest.approx((5 * 3 / 2) ** 0.5)


@pytest.mark.parametrize(
    ("options", "top"), [("--method single", 9), ("--absent skip", 9), ("--absent 13", 12)]
)
def test_an_incomplete_list(heights, options, top):
    assert heights("a,b,1\nc,b,9\nd,c,2\n", f"--pairs {options}") == [1, 2, top]


def test_absent_beside_a_whole_list(heights):
    assert heights("a,b,1\nc,b,9\na,c,7\n", "--pairs --absent 50") == [1, 8]


def test_a_list_of_similarities(heights):
    content = "q,s,length,pident\na,a,70,100\na,b,70,99\nc,b,70,91\n"
    assert heights(content, "--pairs q,s,pident --similarity --method single") == [1, 9]


@pytest.mark.parametrize("options", ["--adjacent", "--graph edges.csv"])
def test_along_a_graph(heights, options):
    Path("edges.csv").write_text("from,to\np,q\nr,q\nr,s\n")
    found = heights("name,x\np,0\nq,10\nr,1\ns,11\n", f"--method average {options}")
    assert found == pytest.approx([9, 5.5, 22 / 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("shops.csv --pairs --metric cosine", "--pairs is for --metric precomputed"),
        ("shops.csv --categorical kind --metric cosine", "--categorical is for --metric gower"),
        ("shops.csv --absent 3", "precomputed"),
        ("shops.csv --adjacent --graph pairs.csv", "not allowed"),
        ("shops.csv --graph pairs.csv", "--graph pairs.csv: line 1, column 1: 'a' names no row"),
        ("gaps.csv --missing pairwise", "row 'p' and row 'q' have too little"),
        ("pairs.csv --pairs", "needs --absent"),
        ("pairs.csv --pairs --absent far", 'a distance or "skip"'),
    ],
)
def test_refusals(cli, options, message):
    Path("pairs.csv").write_text("a,b,1\nb,c,2\n")
    Path("gaps.csv").write_text("name,x,y\np,1.5,\nq,,2\nr,3,4\n")
    assert message in cli(f"cluster {options}").error
