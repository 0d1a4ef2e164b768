import re

import numpy as np
import pytest

import agglo
from tests.tree.samples import chain, points


def test_named_leaves(tmp_path):
    tree = agglo.Tree(agglo.cluster([0, 1, 5], "single").linkage, names=["a", "b", "c"])
    assert tree.to_newick(tmp_path / "t.nwk") == "(c:4,(a:1,b:1):3);"
    assert (tmp_path / "t.nwk").read_text() == "(c:4,(a:1,b:1):3);\n"


def test_unnamed_leaves_are_numbered():
    assert chain(2).to_newick(first_row=1) == "(1:1,2:1);"


def test_a_fallen_merge_stands_at_the_height_of_its_child():
    assert agglo.Tree([[0, 1, 10, 2], [3, 2, 9, 3]]).to_newick() == "((0:10,1:10):0,2:10);"


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Iowa", "Iowa"),
        ("New York", "'New York'"),
        ("a_b", "'a_b'"),
        ("it's", "'it''s'"),
        ("(a,b):1;[c]", "'(a,b):1;[c]'"),
        ("100%s", "'100%s'"),
        ("two\nlines\n", "'two lines '"),
        ("Zoë", "'Zoë'"),
        ("", "''"),
    ],
)
def test_names_stay_names(name, written):
    assert chain(2, [name, "x"]).to_newick() == f"({written}:1,x:1);"
    assert chain(1, [name]).to_newick() == f"{written};"


def test_the_text_is_the_tree():
    tree = agglo.cluster(points("duplicates", 80), "average")
    texts, heights = [str(row) for row in range(80)], [0.0] * 80
    for left, right, height, _ in tree.linkage:
        sides = (f"{texts[int(c)]}:{height - heights[int(c)]:.14g}" for c in (left, right))
        texts.append(f"({','.join(sides)})")
        heights.append(height)
    assert tree.to_newick() == texts[-1] + ";"


def test_deep_trees():
    assert chain(5000).to_newick().startswith("(" * 4999 + "0:1,1:1):1,2:2)")
    text = agglo.cluster(np.ones((1500, 2))).to_newick()
    assert re.findall(r":([^,)]+)", text) == ["0"] * 2998
