"""The advice in a refusal works when it is followed."""

import re
from pathlib import Path

import numpy as np
import pytest

ADVICE = re.compile(r"--(metric precomputed|pairs|similarity|symmetrize|header-rows \d+)(?![\w-])")
MATRIX = ",a,b,c,d\na,0,{},10,12\nb,1,0,9,11\nc,10,9,0,2\nd,12,11,2,0\n"
SIMILAR = "1,.9,.1,.2\n.9,1,.15,.1\n.1,.15,1,.8\n.2,.1,.8,1\n"
ROWS = "a,0.5,1,2\nb,0.5,1,3\nc,7.5,9,2\nd,7.5,9,4\n"


def followed(cli, content, options=""):
    """Run, and add the options that the refusal names; choices in brackets are passed over."""
    Path("t.txt").write_text(content)
    line = f"cluster t.txt -k 2 --linkage-out Z.csv {options}"
    advice = re.sub(r"\(and .*?\)", "", cli(line).error)
    return cli(f"{line} {' '.join(found[0] for found in ADVICE.finditer(advice))}")


@pytest.mark.parametrize(
    ("content", "options", "heights"),
    [
        ("b a 1\nc a 10\nc b 9\nd a 12\nd b 11\nd c 2\n", "", [1, 2, 10.5]),
        ("7 3 1\n8 3 10\n8 7 9\n9 3 12\n9 7 11\n9 8 2\n", "", [1, 2, 10.5]),
        ("4\n17 0 1 10 12\n52 1 0 9 11\n11 10 9 0 2\n54 12 11 2 0\n", "", [1, 2, 10.5]),
        ("4\na\nb 1\nc 10 9\nd 12 11 2\n", "", [1, 2, 10.5]),
        ("0,0,0,0\n1,0,0,0\n10,9,0,0\n12,11,2,0\n", "", [1, 2, 10.5]),
        (MATRIX.format(1.1), "", [1.05, 2, 10.5]),
        (MATRIX.format(1.1), "--metric precomputed", [1.05, 2, 10.5]),
        ("0,1.1,10,12\n1,0,9,11\n10,9,0,2\n12,11,2,0\n", "", [1.05, 2, 10.5]),
        ("a,b,c,d\n" + SIMILAR, "", [0.1, 0.2, 0.8625]),
        (SIMILAR, "--metric precomputed", [0.1, 0.2, 0.8625]),
        (",a,b,c,d\na,1\nb,.9,1\nc,.1,.15,1\nd,.2,.1,.8,1\n", "", [0.1, 0.2, 0.8625]),
    ],
)
def test_distances_given_as_observations(cli, content, options, heights):
    assert followed(cli, content, options).labels == list("0011")
    assert np.loadtxt("Z.csv", delimiter=",")[:, 2] == pytest.approx(heights)


@pytest.mark.parametrize(
    "top",
    [
        ",p,q,r\nvisit,1,2,1\nsite,gut,skin,gut\n",
        "Study 7\n\n,p,q,r\nvisit,1,2,1\n\nsite,gut,skin,gut\n",
        "gene,p,q,r\nsite,gut,skin,gut\nsex,f,m,m\n",
        "gene,p,q,r\nsite,gut,skin,gut\nvisit,1,2,1\nsex,f,m,m\n",
        "# made by us\ngene,p,q,r\nvisit,1,2,1\nsite,gut,,gut\n",
    ],
)
def test_rows_that_describe_the_columns(cli, top):
    run = followed(cli, top + ROWS)
    assert run.labels == list("0011")
    assert "4 rows x 3 features: p, q, r" in run.err


def test_stacked_tables(cli):
    lines = f"First\n,x,y,z\n{ROWS}\nSecond\n,x,y,z\n{ROWS.upper()}".splitlines(keepends=True)
    Path("t.csv").write_text("".join(lines))
    start = int(re.search(r"starts at line (\d+)", cli("cluster t.csv").error)[1]) - 1
    joined = lines[:start] + lines[start + 2 :]
    for part, labels in (lines[:start], "0011"), (lines[start:], "0011"), (joined, "00110011"):
        Path("t.csv").write_text("".join(part))
        assert cli("cluster t.csv -k 2").labels == list(labels)
