import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.stats import zscore

import agglo
from agglo.pictures.colouring import colour_of
from tests.pictures.support import AWKWARD_NAMES, bushy_tree, chain_tree


def panel(cells, name):
    return next(ax for ax in cells.figure.axes if ax.get_label() == name)


def test_cells_names_band_and_both_trees_line_up(tmp_path):
    values = np.random.default_rng(0).normal(size=(20, 6)) * [1, 10, 100, 1, 1, 1]
    frame = pd.DataFrame(values, [rf"$\r{row}$" for row in range(20)], list("abcdef"))
    tree = agglo.cluster(frame, "average", scale="standard")
    ax = tree.heatmap(frame, tmp_path / "h.png", k=4)

    scaled = (frame - frame.mean()) / frame.std()
    rows, columns = (
        [text.get_text() for text in axis.get_ticklabels()] for axis in (ax.yaxis, ax.xaxis)
    )
    assert rows == frame.index[tree.leaves].tolist()
    assert columns == frame.columns[leaves_list(linkage(scaled.T, "average"))].tolist()
    np.testing.assert_allclose(ax.images[0].get_array(), scaled.loc[rows, columns])
    band = [to_hex(colour) for colour in panel(ax, "band").images[0].get_array()[:, 0]]
    assert band == [colour_of(label) for label in tree.cut(k=4)[tree.leaves]]

    row_bars = panel(ax, "rows").collections[0].get_segments()[2::3]
    assert [bar[0, 0] for bar in row_bars] == tree.linkage[:, 2].tolist()
    assert len(panel(ax, "columns").collections[0].get_segments()) == 3 * 5
    assert panel(ax, "rows").get_ylim() == ax.get_ylim()
    assert panel(ax, "columns").get_xlim() == ax.get_xlim()
    np.testing.assert_allclose(panel(ax, "rows").bbox.intervaly, ax.bbox.intervaly)
    np.testing.assert_allclose(panel(ax, "columns").bbox.intervalx, ax.bbox.intervalx)


@pytest.mark.parametrize("make", [bushy_tree, chain_tree])
def test_many_rows_are_averaged_in_leaf_order(tmp_path, make):
    tree = make(8000)
    ax = tree.heatmap(np.argsort(tree.leaves)[:, None], tmp_path / "h.svg", k=3)
    assert ax.images[0].get_array()[:, 0].tolist() == (np.arange(0, 8000, 10) + 4.5).tolist()
    assert "averaged" in ax.get_ylabel()
    bars = np.array(panel(ax, "rows").collections[0].get_segments()[2::3])
    assert bars[:, 0, 0].max() == tree.linkage[-1, 2]
    assert np.diff(np.sort(bars[..., 1].ravel())).max() < 80  # detail all along


def test_distances_keep_one_order_on_both_sides(tmp_path):
    tree = agglo.cluster([5, 1, 4], "single", "precomputed")
    cells = tree.heatmap([5, 1, 4], tmp_path / "h.png").images[0].get_array()
    square = np.array([[0, 5, 1], [5, 0, 4], [1, 4, 0]])
    assert cells.tolist() == square[np.ix_(tree.leaves, tree.leaves)].tolist()


def test_long_names_leave_the_cells_their_room(tmp_path):
    names = [f"{number} {'a long name ' * 9}" for number in range(14)]
    frame = pd.DataFrame(np.random.default_rng(2).normal(size=(14, 3)), names, names[:3])
    ax = agglo.cluster(frame).heatmap(frame, tmp_path / "h.png")
    pitch = ax.bbox.height * 72 / ax.figure.dpi / 14
    assert pitch > ax.get_yticklabels()[0].get_fontsize()


def test_an_outlier_does_not_wash_out_the_colours(tmp_path):
    values = np.random.default_rng(1).normal(size=(200, 3))
    values[0, 0] = 1e9
    assert 1 < bushy_tree(200).heatmap(values, tmp_path / "h.png").images[0].norm.vmax < 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (len(AWKWARD_NAMES), 2)])
def test_equal_rows_draw_without_a_warning(tmp_path, shape):
    frame = pd.DataFrame(np.ones(shape), AWKWARD_NAMES[: shape[0]], AWKWARD_NAMES[: shape[1]])
    ax = agglo.cluster(frame).heatmap(frame, tmp_path / "h.pdf")
    assert ax.images[0].get_array().shape == shape


@pytest.fixture
def genes():
    values = np.random.default_rng(4).normal(size=(12, 6)) * np.arange(1, 13)[:, None]
    return pd.DataFrame(values, [f"g{row}" for row in range(12)], list("abcdef"))


def tick_texts(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def test_z_scores_and_a_subtitle_that_is_true_of_both_trees(tmp_path, genes):
    tree, scores = agglo.cluster(genes, "complete", "correlation"), zscore(genes, axis=1, ddof=1)
    for metric in (None, "cityblock"):
        ax = tree.heatmap(genes, tmp_path / "h.svg", k=2, z_score=True, column_metric=metric)
        order = leaves_list(linkage(scores.T, "complete", metric or "euclidean"))
        np.testing.assert_allclose(ax.images[0].get_array(), scores[np.ix_(tree.leaves, order)])
        assert panel(ax, "heading").texts[0].get_text().splitlines() == [
            "12 rows · complete linkage · correlation distance · 2 clusters",
            f"6 columns · complete linkage · {metric or 'euclidean'} distance",
        ]


def test_a_given_column_tree_or_order(tmp_path, genes):
    tree, columns = agglo.cluster(genes), agglo.cluster(genes.T[::-1], "single")
    ax = tree.heatmap(genes, tmp_path / "h.svg", column_tree=columns)
    assert tick_texts(ax.xaxis) == [columns.names[leaf] for leaf in columns.leaves]
    ax = tree.heatmap(genes, tmp_path / "h.svg", column_order=list("fedabc"), limits=(-1, 4))
    assert (
        ax.images[0].get_array().tolist() == genes.iloc[tree.leaves][list("fedabc")].values.tolist()
    )
    assert ax.images[0].norm([-1, 0, 4]).tolist() == [0, 0.5, 1]
    assert not panel(ax, "columns").collections


def test_every_name_bar_and_leaf_meets_its_cells_across_gaps(tmp_path, genes):
    tree, kinds = agglo.cluster(genes), pd.Series(["odd", "even"] * 6, genes.index, name="kind")
    colours = {"kind": {"odd": "#ff0000", "even": "#0000ff"}, "dose": "gray"}
    ax = tree.heatmap(
        genes,
        tmp_path / "h.png",
        k=3,
        gaps=True,
        column_k=2,
        row_annotations=kinds[::-1],
        column_annotations={"dose": range(6)},
        annotation_colours=colours,
        size=(7, 5),
        dpi=100,
    )
    pixels = imread(tmp_path / "h.png")
    assert (pixels.shape[:2], len(ax.images)) == ((500, 700), 6)
    ax.figure.set_dpi(100)

    def seen(axes, x, y):
        across, up = axes.transData.transform((x, y))
        return pixels[int(500 - up), int(across)]

    image = ax.images[0]
    for row, y in zip(tick_texts(ax.yaxis), ax.get_yticks(), strict=True):
        assert to_hex(seen(panel(ax, "row bars"), 0.5, y)) == colours["kind"][kinds[row]]
        for column, x in zip(tick_texts(ax.xaxis), ax.get_xticks(), strict=True):
            np.testing.assert_allclose(
                seen(ax, x, y), image.to_rgba(genes.loc[row, column]), atol=0.01
            )
    greys = [seen(panel(ax, "column bars"), x, 0.5)[0] for x in ax.get_xticks()]
    assert np.take(tick_texts(ax.xaxis), np.argsort(greys)).tolist() == list("abcdef")
    tips = {
        line[0, 1] for line in panel(ax, "rows").collections[0].get_segments() if not line[0, 0]
    }
    np.testing.assert_allclose(sorted(tips), ax.get_yticks())


@pytest.mark.filterwarnings("error")
def test_gaps_categories_and_sparse_rows(tmp_path, genes):
    genes.iloc[0, 0] = np.nan
    tree = agglo.cluster(genes, "average", missing="pairwise")
    assert (
        tree.heatmap(genes, tmp_path / "h.png", z_score=True).images[0].get_array().mask.sum() == 1
    )
    assert (
        sum(len(line.get_xdata()) for line in tree.scatter(genes, tmp_path / "s.png").lines) == 12
    )
    genes["kind"] = ["odd", "even"] * 6
    tree = agglo.cluster(genes, metric="gower")
    ax = tree.heatmap(genes, tmp_path / "h.png")
    assert (ax.images[0].get_array().max(), tick_texts(panel(ax, "row bars").xaxis)) == (
        1,
        ["kind"],
    )
    ax = tree.scatter(genes, tmp_path / "s.png", features=["kind", "a"])
    assert sorted(tick_texts(ax.xaxis)) == ["even", "odd"]
    assert "1 row with a gap" in ax.texts[-1].get_text()
    words = sparse.random_array((30, 400), density=0.1, format="csr", rng=0)
    tree = agglo.cluster(words, metric="cosine")
    assert tree.heatmap(words, tmp_path / "h.png").images[0].get_array().shape == (30, 150)
    ours, dense = (tree.scatter(x, tmp_path / "s.png", k=1) for x in (words, words.toarray()))
    np.testing.assert_allclose(ours.lines[0].get_xydata(), dense.lines[0].get_xydata(), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column_order": "given", "column_metric": "cosine"}, "cannot go with"),
        ({"column_order": ["a", "b"]}, "each of the 6 columns"),
        ({"column_gaps": [2]}, "needs column_order"),
        ({"column_tree": bushy_tree(6, names=list("uvwxyz"))}, "names of the columns"),
        ({"limits": (2, 1)}, "a low and a high"),
        ({"size": (2, 2)}, "no room"),
        ({"cmap": "nice"}, "unknown colour map"),
        ({"column_annotations": {"dose": {"x": 1}}}, "none of the names"),
        ({"annotation_colours": {"dose": "gray"}}, "no annotation"),
    ],
)
def test_bad_requests_write_nothing(tmp_path, genes, options, message):
    with pytest.raises(agglo.InputError, match=message):
        agglo.cluster(genes).heatmap(genes, tmp_path / "h.png", **options)
    assert not list(tmp_path.iterdir())
