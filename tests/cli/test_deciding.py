"""From a tree to a decision: scores, summaries, kept columns, saved cuts and new rows."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import agglo

GAPS = "code,x,y,kind\n11,0,0,a\n12,,1,a\n13,1,1,a\n14,10,10,b\n15,11,40,b\n"


def test_a_range_of_k_gives_a_table_and_a_plot(cli):
    run = cli("cluster shops.csv -k 2-4 --score --score-table T.csv --score-plot P.svg")
    assert run.out.startswith("id,cluster k=2,cluster k=3,cluster k=4\n")
    shops = agglo.read_table("shops.csv")
    scores = agglo.cluster(shops).scores(shops, [2, 3, 4])
    assert repr(scores) in run.err
    pd.testing.assert_frame_equal(pd.read_csv("T.csv"), pd.DataFrame(scores))
    assert "Calinski-Harabasz" in Path("P.svg").read_text()


def test_the_advice_on_a_lopsided_cut_works(cli):
    rows = np.random.default_rng(0).normal(size=(400, 3))
    rows[:2] += 50
    np.save("x.npy", rows)
    advice = cli("cluster x.npy --method average --save T").err
    assert "one cluster holds 99.5%" in advice
    options, sizes = re.search(r"(--max-size .*) gives (.*)", advice).groups()
    followed = cli(f"cut T {options}").err
    assert sizes in followed
    assert "lopsided" not in followed


def test_a_summary_of_several_cuts(cli):
    cli("cluster shops.csv -k 2,3 --summary S.csv")
    summary = pd.read_csv("S.csv", keep_default_na=False)
    assert list(summary["cut"]) == ["k=2"] * 2 + ["k=3"] * 3
    assert list(summary["parent"]) == ["", "", "0", "0", "1"]
    assert summary["kind"][0] == "a 50%, b 50%"
    assert summary["description"][2].startswith("kind a (100% vs 40%); low y (0.5 vs 10.6)")


def test_keep_columns_returns_the_input_with_its_dropped_rows(cli):
    Path("t.csv").write_text(GAPS)
    run = cli("cluster t.csv --id code --missing drop-rows -k 2 --keep-columns -o again.csv")
    labels = ("cluster", 0, "", 0, 0, 1)
    expected = [f"{line},{label}" for line, label in zip(GAPS.split(), labels, strict=True)]
    assert Path("again.csv").read_text().split() == expected
    run = cli("cluster again.csv --columns y -k 2 --keep-columns")
    assert run.out.startswith("code,x,y,kind,cluster,new cluster\n")


@pytest.mark.parametrize("cut", ["-k 3", "--height 2", "--max-size 2", "--dynamic --min-size 2"])
@pytest.mark.parametrize("naming", ["--id code", "--no-id --columns x,y"])
def test_a_saved_tree_remembers_cut_heading_and_dropped_rows(cli, cut, naming):
    Path("t.csv").write_text(GAPS)
    first = cli(f"cluster t.csv {naming} --missing drop-rows {cut} --save T")
    assert first.labels[1] == ""
    assert cli("cut T").out == first.out
    assert cli("cut T --data t.csv" + " --no-id" * ("no-id" in naming)).out == first.out


def test_a_cut_can_be_saved_later(cli):
    cli("cluster shops.csv -k 2-4 --save T")
    assert agglo.load("T").saved_cut == {}
    assert cli("cut T -k 4 --save U").labels == cli("cut U").labels == list("00123")


def test_a_cut_that_fails_does_not_cost_the_tree(cli):
    assert "no cut has 3" in cli("cluster shops.csv -k 3 --min-size 2 --save T --newick N").error
    assert agglo.load("T").to_newick() + "\n" == Path("N").read_text()


def test_assign_matches_columns_by_name_and_ignores_others(cli):
    cli("cluster shops.csv -k 3 --scale standard --save T")
    Path("new.csv").write_text("y,note,id,z,x\n29,late,0009,1000,1\n1,=1+1,0010,-5,1\n")
    assert cli("assign T new.csv --data shops.csv").out == "id,cluster\n0009,2\n0010,0\n"
    kept = cli("assign T new.csv --data shops.csv -k 2 --keep-columns").out
    assert kept.split()[2] == "1,'=1+1,0010,-5,1,0"
    assert "which is the input" in cli("assign T new.csv --data shops.csv -o new.csv").error
    assert "add --data" in cli("assign T new.csv").error
    Path("new.csv").write_text("id,x\n0009,1\n")
    assert "'y'" in cli("assign T new.csv --data shops.csv").error


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ("--missing drop-rows", ["", "1", "0"]),
        ("--missing median", ["0", "1", "0"]),
        ("--missing pairwise --method average", ["0", "1", "0"]),
        ("--metric gower", ["1", "1", "0"]),
    ],
)
def test_assign_reads_both_files_as_the_tree_was_made(cli, options, labels):
    Path("t.csv").write_text(GAPS)
    Path("new.csv").write_text("kind,code,y,x\nb,21,,7\nb,22,900,9\na,23,0,0\n")
    cli(f"cluster t.csv --id code {options} -k 2 --save T")
    assert cli("assign T new.csv --data t.csv").labels == labels


def test_a_sparse_file_is_described_drawn_and_assigned(cli):
    sparse.save_npz("x.npz", sparse.csr_array([[1.0, 0], [2, 0], [0, 9], [0, 10]]))
    first = cli("cluster x.npz -k 2 --save T --summary S --score --heatmap a.svg --html a.html")
    assert cli("assign T x.npz --data x.npz").labels == first.labels == list("0011")
    assert "high column 2 (9.5 vs 4.75)" in Path("S").read_text()


def test_assign_by_distances(cli):
    Path("d.csv").write_text(",a,b,c\na,0,1,9\nb,1,0,8\nc,9,8,0\n")
    Path("new.csv").write_text("who,c,a,b\nx,1,8,7\ny,7,2,1\n")
    cli("cluster d.csv --metric precomputed -k 2 --save T")
    assert cli("assign T new.csv --data d.csv").out == "who,cluster\nx,1\ny,0\n"


def test_newick_with_halved_lengths_and_support(cli):
    cli("cluster shops.csv --save T --newick N --halve --support 20")
    tree, shops = agglo.load("T"), agglo.read_table("shops.csv")
    assert Path("N").read_text().strip() == tree.to_newick(
        halve=True, support=tree.support(shops, 20)
    )
    assert cli("export T --halve").out.strip() == tree.to_newick(halve=True)


def test_heat_map_options(cli):
    Path("about.csv").write_text("name,axis,weight\ny,north,1.5\nx,east,2\n")
    options = "--row-annotations kind --column-annotations about.csv --column-order y,x"
    options += " --z-score --gaps --limits -2 2 --size 6 5"
    run = cli(f"cluster shops.csv -k 2 --heatmap H.svg {options}")
    assert run.status == 0, run.err
    picture = Path("H.svg").read_text()
    assert 'width="432pt" height="360pt"' in picture
    assert all(f">{text}<" in picture for text in ("north", "kind", "1.75", "Row z-score"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k 5-2", "a range rises"),
        ("--z-score", "without --heatmap"),
        ("--deep-split 0", "without --dynamic"),
        ("--heatmap a.png --column-metric nope", "unknown metric"),
        ("--adjacent --support 9 --plot a.png", "cannot go with"),
        ("--halve", "without --newick"),
        ("--dpi 300 --html a.html", "--dpi has no effect"),
        ("--plot a.png --dpi 0", "dpi must be"),
        ("--max-size 2 --max-k 3", "cannot go with"),
        ("--summary S --describe knid", "did you mean 'kind'"),
        ("--heatmap a.png --column-annotations shops.csv", "a line for each"),
    ],
)
def test_mistakes_are_found_before_clustering(cli, monkeypatch, options, message):
    monkeypatch.setattr(agglo, "cluster", None)
    assert message in cli(f"cluster shops.csv {options}").error
