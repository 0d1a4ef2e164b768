import csv
import io
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

import agglo
from agglo.cli import progress
from agglo_kernels.events import Progress

POINTS = [[0, 0], [0, 1], [10, 10], [10, 12], [0, 30]]


@pytest.fixture(params=["embedded", "remote"])
def cluster(request, cli):
    remote = request.param == "remote"
    where = f" --server {request.getfixturevalue('server_address')}" if remote else ""
    return lambda line: cli(f"cluster {line}{where}")


def test_labels_go_to_standard_output_and_the_rest_does_not(cluster):
    run = cluster("shops.csv -k 3")
    assert run.out == "id,cluster\n0001,0\n0002,0\n0003,1\n0004,1\n0005,2\n"
    assert "Read 5 rows x 2 features: x, y." in run.err
    assert "kind (text)" in run.err
    assert "k=3: 3 clusters of 2, 2, 1 rows." in run.err


def test_the_suggested_k_is_used_and_announced(cluster):
    run = cluster("shops.csv")
    assert (run.labels, "using k=3" in run.err) == (list("00112"), True)
    assert cluster("shops.csv --max-k 2").labels == list("00001")


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ("--height 1", ["0", "0", "1", "2", "3"]),
        ("--height 2 --min-size 2", ["0", "0", "1", "1", ""]),
        ("--min-size 2", ["0", "0", "1", "1", ""]),
        ("-k 2 --columns X", ["0", "0", "1", "1", "0"]),
    ],
)
def test_cuts(cluster, options, labels):
    assert cluster(f"shops.csv {options}").labels == labels


def test_several_cuts_stand_side_by_side(cli):
    lines = cli("cluster shops.csv -k 2,3").out.splitlines()
    assert (lines[0], lines[-1]) == ("id,cluster k=2,cluster k=3", "0005,1,2")


def test_a_height_alone_builds_no_tree(cli, monkeypatch):
    monkeypatch.setattr(agglo, "cluster", None)
    assert cli("cluster shops.csv --height 2").labels == list("00112")


def test_options_reach_the_linkage(cluster):
    cluster("shops.csv --method Complete --metric minkowski --p 3 --scale minmax --linkage-out Z")
    scaled = np.divide(POINTS, [10, 30])
    expected = linkage(pdist(scaled, "minkowski", p=3), "complete")
    assert np.allclose(np.loadtxt("Z", delimiter=","), expected, rtol=1e-12)


def test_weights(cluster):
    Path("w.csv").write_text("x,count\n0,3\n4,1\n9,1\n")
    cluster("w.csv --weights count --linkage-out Z")
    assert np.loadtxt("Z", delimiter=",")[:, 2] == pytest.approx([4.89897949, 10.11928851])


def test_follow_names_the_rows(cluster):
    merges = [line for line in cluster("shops.csv --follow").err.splitlines() if line[0] == "#"]
    assert merges[:2] == ["#1  0001 + 0002  at 1  (2 rows)", "#2  0003 + 0004  at 2  (2 rows)"]
    assert merges[2].startswith("#3  #1 + #2  at ")


def test_dropped_rows_keep_their_lines(cli):
    Path("t.csv").write_text("x,y\n0,0\n5,\n9,9\n0,1\n")
    assert cli("cluster t.csv -k 2 --missing drop-rows").out == "row,cluster\n1,0\n2,\n3,1\n4,0\n"


def test_one_row(cluster):
    Path("t.csv").write_text("x,y\n3,4\n")
    assert cluster("t.csv").labels == ["0"]


def test_a_distance_matrix(cluster):
    Path("d.csv").write_text(",a,b,c\na,0,2,7\nb,2,0,5\nc,7,5,0\n")
    run = cluster("d.csv --metric precomputed --method ward -k 2 --linkage-out Z --summary S")
    assert run.out == "name,cluster\na,0\nb,0\nc,1\n"
    assert np.loadtxt("Z", delimiter=",")[:, 2] == pytest.approx([2, 6.92820323])
    assert Path("S").read_text() == "cluster,size,typical\n0,2,a\n1,1,c\n"
    assert "precomputed" in cluster("d.csv").error
    Path("d.csv").write_text(",a,b,c\na,0,2,7\nb,2,0,5\nc,7,6,0\n")
    assert "row 'b', column 'c'" in cluster("d.csv --metric precomputed").error


def test_errors_name_the_files_rows_and_columns(cluster):
    assert "row '0001' is all zeros" in cluster("shops.csv --scale unit").error
    Path("t.csv").write_text("x,y\n1,1e308\n0,-1e308\n")
    assert "column 'y'" in cluster("t.csv --scale minmax").error


def test_the_dominant_column_is_pointed_out_unless_scaled(cli):
    Path("t.csv").write_text("revenue,age\n90000,30\n20000,45\n55000,61\n")
    assert "revenue carries 100% of the variance" in cli("cluster t.csv").err
    assert "variance" not in cli("cluster t.csv --scale standard").err


def test_names_stay_text(cli):
    Path("t.csv").write_text('=id,x\n=1+1,0\n@a,1\n-2+3,5\n-7,6\n"a,\x1b[2J""",20\n')
    run = cli("cluster t.csv -k 5 --follow --summary S --encoding utf-8")
    names = [row[0] for row in csv.reader(io.StringIO(run.out))]
    assert names == ["'=id", "'=1+1", "'@a", "'-2+3", "-7", 'a,\x1b[2J"']
    assert "0,1,'=1+1,0.0" in Path("S").read_text()
    assert "\x1b" not in run.err


def test_every_output(cli):
    files = "--plot a.png --scatter b.svg --heatmap c.pdf --html d.html --newick e --save f"
    run = cli(f"cluster shops.csv -k 3 -o L --summary S {files} --axes Y,x --score --optimal-order")
    assert (run.status, run.out) == (0, "")
    assert Path("L").read_text().endswith("0005,2\n")
    summary = Path("S").read_text().splitlines()
    assert summary[:2] == [
        "cluster,size,typical,x,y,kind,description",
        "0,2,0001,0.0,0.5,a 100%,kind a (100% vs 40%); low y (0.5 vs 10.6); low x (0 vs 4)",
    ]
    starts = {"a.png": b"\x89PNG", "b.svg": b"<?xml", "c.pdf": b"%PDF", "d.html": b"<!", "e": b"("}
    for name, start in starts.items():
        assert Path(name).read_bytes().startswith(start)
    assert agglo.load("f").leaves.tolist() in ([0, 1, 2, 3, 4], [4, 3, 2, 1, 0])
    assert " 0.7172 " in run.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o shops.csv", "which is the input"),
        ("--save ./link", "which is the input"),
        ("--linkage-out hard", "which is the input"),
        ("-o a.csv --summary ./a.csv", "taken by --output"),
        ("--newick -", "standard output, which is taken"),
        ("--save -", "name of a file"),
        ("-o nowhere/a.csv", "no folder"),
        ("--html .", "folder"),
        ("--plot a.jpg", ".png"),
        ("--method wart", "unknown method"),
        ("--method ward --metric cosine", "euclidean"),
        ("-k two", "invalid int value"),
        ("-k 2 --height 1", "not allowed"),
        ("--server 127.0.0.1:1 --scheduler 127.0.0.1:2", "cannot go with --server"),
        ("--tls", "need --server"),
    ],
)
def test_a_wrong_option_fails_before_the_file_is_read(cli, options, message):
    before = Path("shops.csv").read_bytes()
    Path("link").symlink_to("shops.csv")
    Path("hard").hardlink_to("shops.csv")
    run = cli(f"cluster shops.csv {options}")
    assert message in run.error
    assert run.err.count("\n") == 1
    assert Path("shops.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("shops.csv -k 6", "from 1 to 5"),
        ("shops.csv --scatter a.png --axes x,z", "no column is called 'z'"),
        ("absent.csv", "absent.csv: No such file"),
        (".", "directory"),
    ],
)
def test_other_mistakes_fail_before_clustering(cli, monkeypatch, options, message):
    monkeypatch.setattr(agglo, "cluster", None)
    assert message in cli(f"cluster {options}").error


def test_the_scheduler_is_passed_on(cli, monkeypatch):
    def labels(table, *, scheduler, **_):
        return np.arange(table.rows) * (scheduler == "tcp://127.0.0.1:1")

    monkeypatch.setattr(agglo, "labels", labels)
    assert cli("cluster shops.csv --height 1 --scheduler tcp://127.0.0.1:1").labels == list("01234")


@pytest.mark.parametrize(
    ("terminal", "wait", "shown"), [(True, 0, True), (True, 1e9, False), (False, 0, False)]
)
def test_a_bar_needs_a_terminal_and_long_work(capsys, caplog, monkeypatch, terminal, wait, shown):
    progress.say_compiling.cache_clear()
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_BAR", wait)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with progress.Display() as display:
        for stage in ("compiling", "compiling", "merging", "merging"):
            display(Progress(stage, 1, 4))
    err = capsys.readouterr().err
    assert (caplog.text.count("Compiling"), "merging:  25%" in err) == (1, shown)
