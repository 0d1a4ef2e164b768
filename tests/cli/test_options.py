"""Every option acts, or is refused."""

from pathlib import Path

import pytest

import agglo


@pytest.fixture(autouse=True)
def saved(cli):
    cli("cluster shops.csv --save T")


def silhouette(k):
    return agglo.load("T").silhouette(agglo.read_table("shops.csv"), k).value


@pytest.mark.parametrize("command", ["cluster shops.csv", "cut T --data shops.csv"])
def test_each_cut_gets_its_own_score(cli, command):
    run = cli(f"{command} -k 1,2,3 --score")
    assert run.status == 0
    table = [line.split() for line in run.err.splitlines() if line[0].isdigit()]
    assert [row[2] for row in table] == ["-", *(f"{silhouette(k):.4f}" for k in (2, 3))]


def test_suggestions_with_scores_and_a_summary(cli):
    header, first, *_ = cli("cut T --suggest --score --summary S --data shops.csv").out.split()
    assert (header, float(first.split(",")[2])) == ("k,gap,silhouette", silhouette(3))
    assert len(Path("S").read_text().splitlines()) == 1 + 3


def test_the_suggestion_counts_only_large_clusters(cli):
    Path("t.csv").write_text("x\n0\n1\n2\n20\n21\n22\n500\n2000\n")
    run = cli("cluster t.csv --min-size 3 --save U")
    assert (run.labels, "using k=2," in run.err) == ([*"000111", "", ""], True)
    assert [line[0] for line in cli("cut U --suggest --min-size 3").out.split()] == ["k", "2"]
    assert "lower --min-size" in cli("cut U --min-size 4").error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster shops.csv -k 2 --max-k 3", "--max-k cannot go with -k"),
        ("cluster shops.csv --height 2 --min-k 1", "--min-k cannot go with --height"),
        ("cluster shops.csv --title Shops", "--title has no effect without --plot"),
        ("cluster shops.csv --axes x,y --plot a.png", "without --scatter"),
        ("cluster shops.csv --height 2 --optimal-order", "--optimal-order has no effect"),
        ("cluster shops.csv --tls-key key", "without --tls-cert"),
        ("cluster shops.csv -k 2 -k 3", "given twice"),
        ("cluster shops.csv --id kind --no-id", "not allowed"),
        ("cluster shops.csv --weights=", "cannot be empty"),
        ("cut T --suggest -k 2", "--suggest cannot go with -k"),
        ("cut T --suggest --score", "add --data"),
        ("cut T --suggest --data shops.csv", "--data has no effect"),
        ("cut T --missing median", "add --data"),
        ("cut T --no-id", "--no-id needs the table"),
        ("cut T --header-rows 0", "add --data"),
        ("cut T --data weighted.csv --weights w", "not made with these --weights"),
        ("plot T -o a.png -k 2,3", "one cut"),
        ("plot T -o a.png --plot b.png", "given twice"),
        ("plot T -o a.png --data shops.csv", "--data has no effect"),
        ("jobs result 1 --server 127.0.0.1:1 --axes x,y", "unrecognized"),
        ("jobs result 1 --server 127.0.0.1:1 --title Shops", "without --plot or --html"),
    ],
)
def test_an_option_without_effect_is_refused(cli, line, message):
    header, *rows = Path("shops.csv").read_text().split()
    Path("weighted.csv").write_text("\n".join([f"{header},w", *(f"{row},2" for row in rows)]))
    assert message in cli(line).error


@pytest.mark.parametrize("transpose", ["", "--transpose"])
def test_a_tree_whose_features_include_a_label_finds_it_in_the_data(cli, transpose):
    Path("t.csv").write_text("x,y,label\n0.5,1,0\n1.5,1,0\n9.5,2,1\n")
    first = cli(f"cluster t.csv -k 2 --columns x,y,label --save U --summary A {transpose}")
    assert cli(f"cut U -k 2 --data t.csv --summary B {transpose}").labels == first.labels
    assert Path("A").read_text() == Path("B").read_text()
