from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.image import imread
from scipy.cluster.hierarchy import dendrogram

import agglo
from agglo.pictures.colouring import GREY, PALETTE, colour_of
from agglo.pictures.lettering import ems, printable, shortened
from tests.pictures.support import AWKWARD_NAMES, PATHS, bushy_tree, chain_tree


def tick_texts(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def test_bars_stand_where_scipy_puts_them(tree, ax):
    tree.plot(ax=ax, k=3)
    theirs = dendrogram(tree.linkage, no_plot=True)
    bars = [
        (x[1] / 10, y[1], x[2] / 10, y[2])
        for x, y in zip(theirs["icoord"], theirs["dcoord"], strict=True)
    ]
    ours = [tuple(line.ravel()) for line in ax.collections[0].get_segments()[2::3]]
    np.testing.assert_allclose(sorted(ours), sorted(bars))
    assert tick_texts(ax) == theirs["ivl"]


@pytest.mark.parametrize(
    "cut", [{"k": 1}, {"k": 7}, {"k": 60}, {"height": 1.0}, {"height": 0.9, "min_size": 3}]
)
def test_each_leaf_has_the_colour_of_its_label(tree, ax, cut):
    tree.plot(ax=ax, **cut)
    lines = ax.collections[0]
    colours = {}
    for index, (line, colour) in enumerate(
        zip(lines.get_segments(), lines.get_colors(), strict=True)
    ):
        if index % 3 != 2:
            colours.setdefault(line[0, 0], to_hex(colour))  # the lowest stem at each place
    labels = tree.cut(**cut)
    assert [colours[place + 0.5] for place in range(60)] == [
        colour_of(labels[int(row)]) for row in tick_texts(ax)
    ]


def test_the_colours_differ():
    assert len({GREY, *PALETTE}) == 21


def test_the_cut_line_gives_the_labels_or_is_left_out(tree):
    drawn = 0
    for k in (2, 5, 13, 34, tree.suggest_k()[0][0], 60 - np.diff(tree.linkage[:, 2]).argmin() - 1):
        ax = tree.plot(ax=Figure((6, 2)).add_subplot(), k=k)
        if ax.lines:
            drawn += 1
            assert (tree.cut(height=ax.lines[0].get_ydata()[0]) == tree.cut(k=k)).all()
        else:
            assert all(tree.cut(height=h).max() + 1 != k for h in tree.linkage[:, 2])
            assert "tied or falling" in ax.texts[-1].get_text()
    assert drawn


def test_without_a_cut_the_suggested_one_is_shown(ax):
    agglo.cluster([0, 1, 10, 11, 20, 21], "single").plot(ax=ax, title="Six")
    assert "3 clusters (suggested)" in ax.texts[-1].get_text()
    assert (ax.get_title("left"), ax.get_xlabel(), ax.get_ylabel()) == (
        "Six",
        "Observations",
        "Distance",
    )


@pytest.mark.parametrize("make", [bushy_tree, chain_tree])
def test_a_large_tree_is_truncated_with_counts_that_add_up(make, ax):
    tree = make(30_000)
    tree.plot(ax=ax, k=4)
    texts = tick_texts(ax)
    counts = [int(text[1:-1].replace(",", "")) if text[0] == "(" else 1 for text in texts]
    branches = tree.cut(k=len(texts))[tree.leaves]
    assert 20 < len(texts) < 100
    assert np.cumsum(counts)[:-1].tolist() == (np.flatnonzero(np.diff(branches)) + 1).tolist()
    sizes = np.bincount(tree.cut(k=4))
    assert f"cluster {sizes.argmax()}: {sizes.max():,} rows" in [t.get_text() for t in ax.texts]


def test_the_figure_widens_for_200_names_which_do_not_overlap(tmp_path):
    ax = bushy_tree(200, names=[f"name {row}" for row in range(200)]).plot(tmp_path / "t.png")
    places = ax.transData.transform([(0, 0), (1, 0)])[:, 0] * 72 / ax.figure.dpi
    assert len(tick_texts(ax)) == 200
    assert places[1] - places[0] >= ax.get_xticklabels()[0].get_fontsize() >= 5.5


def test_truncation_keeps_every_cluster_that_fits(tmp_path):
    assert len(tick_texts(bushy_tree(5000).plot(tmp_path / "t.svg", k=120))) == 120


@pytest.mark.parametrize(
    ("suffix", "start"), [("PNG", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_each_format_is_written_the_same_each_time(tmp_path, suffix, start):
    tree = bushy_tree(len(AWKWARD_NAMES), names=AWKWARD_NAMES)
    first, second = tmp_path / f"first.{suffix}", tmp_path / f"second.{suffix}"
    tree.plot(first)
    tree.plot(second)
    assert first.read_bytes().startswith(start)
    assert first.read_bytes() == second.read_bytes()
    assert not pyplot.get_fignums()


def test_names_and_title_stay_text_in_svg(tmp_path):
    bushy_tree(len(AWKWARD_NAMES), names=AWKWARD_NAMES).plot(tmp_path / "t.svg", title="$1 <or> $2")
    texts = {node.text for node in ElementTree.parse(tmp_path / "t.svg").findall(".//{*}text")}
    assert {"$1 <or> $2", "$5 and $6", r"$\frac{$", "<b>bold</b> & co", "null  and  "} <= texts


def test_long_names_keep_both_ends():
    assert printable("sample_" + "x" * 100 + "_017", 10) == "sample_xxx…x_017"
    assert printable("東" * 50 + "京", 10) == "東東東東東東…東東京"


@pytest.mark.filterwarnings("error")
def test_characters_in_no_font_are_reported_once(tmp_path, caplog):
    bushy_tree(2, names=["\U000dfff0", "\U000dfff1"]).plot(tmp_path / "t.png")
    assert [message[:17] for message in caplog.messages] == ["No installed font"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "data", [[[1.0]], np.ones((1500, 2)), [0, 1e-150, 3e-150], [0, 1e150, 3e150]]
)
def test_degenerate_trees_draw_without_a_warning(tmp_path, data):
    tree = agglo.cluster(data, "single")
    low, high = tree.plot(tmp_path / "t.png").get_ylim()
    assert low < 0 <= tree.linkage[:, 2].max(initial=0) < high


def test_without_a_path_the_figure_is_pyplots():
    pyplot.switch_backend("agg")
    ax = bushy_tree(5).plot(first_row=1)
    assert ax.figure is pyplot.gcf()
    assert sorted(tick_texts(ax)) == ["1", "2", "3", "4", "5"]
    pyplot.close()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t.jpeg", {}, r"\.png or \.svg or \.pdf"),
        ("missing/t.png", {}, "no folder"),
        ("t.png", {"k": 6}, "from 1 to 5"),
        ("t.png", {"k": [2, 3]}, "whole number"),
        ("t.png", {"k": 2, "height": 1}, "exactly one"),
    ],
)
def test_bad_requests_write_nothing(tmp_path, name, options, message):
    with pytest.raises(agglo.InputError, match=message):
        bushy_tree(5).plot(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("room", [9, 19])
def test_shortened_names_keep_the_part_that_differs(room):
    texts = shortened([*PATHS, "short"], room)
    assert len(set(texts)) == 5
    assert max(map(ems, texts)) <= room
    assert room < 19 or ("run_2" in texts[3] and "heart" in texts[3])


def test_sideways_is_the_same_tree_with_its_support(tree, tmp_path):
    shares = np.arange(59) / 100
    upright = tree.plot(tmp_path / "a.svg", k=3)
    ax = tree.plot(tmp_path / "b.png", k=3, sideways=True, support=shares, size=(4, 9), dpi=50)
    lines = np.array(upright.collections[0].get_segments())
    assert np.array_equal(ax.collections[0].get_segments(), lines[..., ::-1])
    assert [label.get_text() for label in ax.get_yticklabels()] == tick_texts(upright)
    written = {int(text.get_text()): text.xy for text in ax.texts if text.get_fontsize() == 6}
    assert len(written) > 20
    assert all(height == tree.linkage[step, 2] for step, (height, _) in written.items())
    assert imread(tmp_path / "b.png").shape[:2] == (450, 200)


def test_clusters_at_many_depths_are_drawn_to_scale(ax):
    tree = bushy_tree(5000)
    tree.plot(ax=ax, max_size=20)
    assert (ax.get_xlabel(), ax.get_xlim()[1]) == ("5,000 rows", 5050)
    assert not ax.lines
