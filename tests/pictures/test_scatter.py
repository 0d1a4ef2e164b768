import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

import agglo
from agglo.pictures.colouring import colour_of
from tests.pictures.support import bushy_tree

DATA = np.random.default_rng(0).normal(size=(80, 4)) * [1, 5, 30, 2] + 100
FRAME = pd.DataFrame(DATA, columns=["$a$", r"$\b$", "c", "d"])


def points_of(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines])


def assert_principal_components(ax, rows):
    left, strengths, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    expected = np.abs(left * strengths)[:, :2]
    np.testing.assert_allclose(np.sort(np.abs(points_of(ax)), 0), np.sort(expected, 0), atol=1e-6)
    assert f"({strengths[0] ** 2 / np.square(strengths).sum():.0%} of" in ax.get_xlabel()


@pytest.mark.parametrize("cut", [{"k": 3}, {"k": 45}, {"height": 15, "min_size": 4}])
def test_two_features_keep_their_units_and_the_colours_of_the_labels(tmp_path, cut):
    tree = agglo.cluster(FRAME)
    ax = tree.scatter(FRAME.iloc[:, ::-1], tmp_path / "s.svg", features=(r"$\b$", 0), **cut)
    drawn = {tuple(point): line.get_color() for line in ax.lines for point in line.get_xydata()}
    assert [drawn[b, a] for a, b in DATA[:, :2]] == [colour_of(label) for label in tree.cut(**cut)]
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"$\b$", "$a$")


def test_the_legend_gives_sizes(ax):
    agglo.cluster([0, 1, 9]).scatter([0, 1, 9], ax=ax, k=2)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0 (2)", "1 (1)"]
    assert points_of(ax).tolist() == [[0, 0], [1, 1], [9, 2]]


def test_the_projection_is_of_the_scaled_rows(ax):
    agglo.cluster(DATA, scale="standard").scatter(DATA, ax=ax)
    assert_principal_components(ax, zscore(DATA, ddof=1))


def test_the_projection_ignores_what_correlation_ignores(ax):
    agglo.cluster(DATA, metric="correlation").scatter(DATA, ax=ax)
    assert_principal_components(ax, zscore(DATA, axis=1) / 2)


def test_the_projection_of_wide_data(ax):
    wide = np.random.default_rng(1).normal(size=(50, 300)) * 0.8 ** np.arange(300)
    bushy_tree(50).scatter(wide, ax=ax)
    assert_principal_components(ax, wide)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 5), (30, 3)])
def test_equal_rows_draw_without_a_warning(tmp_path, shape):
    ax = agglo.cluster(np.ones(shape)).scatter(np.ones(shape), tmp_path / "s.png")
    assert np.isfinite(points_of(ax)).sum() == 2 * shape[0]


def test_many_points_do_not_swell_an_svg(tmp_path):
    points = np.random.default_rng(2).normal(size=(30_000, 2))
    ax = bushy_tree(30_000).scatter(points, tmp_path / "s.svg", k=3)
    assert len(points_of(ax)) == 30_000
    assert (tmp_path / "s.svg").stat().st_size < 1_500_000


@pytest.mark.parametrize(
    ("data", "features", "message"),
    [
        (FRAME, ("c", "e"), "no feature 'e'"),
        (FRAME, (0, 4), "no feature 4"),
        (FRAME, "cd", "two columns"),
        (FRAME[:10], None, "rows"),
    ],
)
def test_bad_requests(ax, data, features, message):
    with pytest.raises(agglo.InputError, match=message):
        agglo.cluster(FRAME).scatter(data, ax=ax, features=features)
