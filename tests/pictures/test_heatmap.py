import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy.cluster.hierarchy import leaves_list, linkage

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
