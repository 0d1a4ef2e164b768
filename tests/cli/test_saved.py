from pathlib import Path

import numpy as np
import pytest

import agglo


@pytest.fixture
def first(cli, monkeypatch):
    """The run that saved the tree. No clustering is possible after it."""
    run = cli("cluster shops.csv -k 3 --columns y,x --save tree --summary S --linkage-out Z")
    monkeypatch.setattr(agglo, "cluster", None)
    return run


def test_cut(cli, first):
    assert cli("cut tree -k 3").out == first.out
    assert cli("cut tree").labels == first.labels
    assert cli("cut tree --height 1").labels == list("00123")
    assert cli("cut tree --suggest --max-k 3").out.split()[1].startswith("3,")


def test_cut_with_data_takes_the_trees_features(cli, first):
    assert cli("cut tree -k 3 --data shops.csv --summary again").out == first.out
    assert Path("again").read_text() == Path("S").read_text()


def test_plot(cli, first):
    run = cli(
        "plot tree -k 2 -o a.svg --title Shops --html b.html --scatter c.png --data shops.csv"
    )
    assert run.status == 0
    assert "Shops" in Path("a.svg").read_text()
    assert "0004" in Path("b.html").read_text()
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_export(cli, first):
    assert cli("export tree").out == agglo.load("tree").to_newick().rstrip() + "\n"
    assert cli("export tree --linkage-out -").out == Path("Z").read_text()
    assert np.array_equal(np.loadtxt("Z", delimiter=","), agglo.load("tree").linkage)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cut tree --summary x", "add --data"),
        ("cut tree -o tree", "which is the input"),
        ("cut tree --data short.csv", "the tree has 5 rows"),
        ("cut tree --data other.csv", "'0002' where other.csv has '0009'"),
        ("cut shops.csv", "tree"),
        ("plot tree", "name a picture"),
        ("export tree -o tree", "which is the input"),
    ],
)
def test_mistakes(cli, first, line, message):
    shops = Path("shops.csv").read_text()
    Path("short.csv").write_text(shops.partition("0005")[0])
    Path("other.csv").write_text(shops.replace("0002", "0009"))
    assert message in cli(line).error
