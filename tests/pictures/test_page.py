"""The page in a real browser. Any script error, or request to a network, fails the test."""

import csv
import io
import os

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread

import agglo
from agglo.cli.output import write_labels
from agglo.pictures.colouring import colour_of
from tests.pictures.support import AWKWARD_NAMES, CHROMIUM, bushy_tree, chain_tree, chromium


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    page = browser.new_page(viewport={"width": 1000, "height": 600}, offline=True)
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on(
        "request", lambda sent: sent.url.startswith(("file:", "data:")) or problems.append(sent)
    )

    def show(html):
        path = tmp_path / "page.html"
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert not problems


def download(page, scope=None):
    with page.expect_download() as started:
        (scope or page).get_by_text("Download labels").click()
    return started.value.path().read_bytes()


def downloaded_labels(page, scope=None):
    _, *lines = csv.reader(io.StringIO(download(page, scope).decode()))
    return [int(label or -1) for _, label in lines]


def listed_sizes(page):
    texts = page.locator("#clusters span:last-child").all_inner_texts()
    return [int(text.split()[0].replace(",", "")) for text in texts]


def place_of(page, share):
    """The x of a place along the leaves, between the axis and the right margin."""
    box = page.locator("canvas").bounding_box()
    return box["x"] + 66 + share * (box["width"] - 74)


def band_colours(page, rows):
    """What is on the screen under each leaf, where leaves are too many for names."""
    box = page.locator("canvas").bounding_box()
    pixels = imread(io.BytesIO(page.screenshot()))[round(box["y"] + box["height"]) - 23]
    return [to_hex(pixels[int(place_of(page, (leaf + 0.4) / rows))]) for leaf in range(rows)]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def test_downloads_equal_the_cuts_of_the_tree(show, tree):
    page = show(tree.to_html())
    assert downloaded_labels(page) == tree.cut(k=tree.suggest_k()[0][0]).tolist()
    fallen = int(np.diff(tree.linkage[:, 2]).argmin()) + 1
    for k in (1, 5, tree.rows - fallen, 60):
        page.fill("#k", str(k))
        assert downloaded_labels(page) == tree.cut(k=k).tolist()
    for height in (0, tree.linkage[fallen, 2], tree.linkage[50, 2]):
        page.fill("#height", repr(float(height)))
        assert downloaded_labels(page) == tree.cut(height=height).tolist()


def test_a_least_size_works_as_in_the_tree(show, tree):
    page = show(tree.to_html(k=3, min_size=3))
    assert downloaded_labels(page) == tree.cut(k=3, min_size=3).tolist()
    page.fill("#k", "50")
    assert "No cut has 50 clusters of at least 3 rows" in page.inner_text("#note")
    page.fill("#height", "0.8")
    page.fill("#min-size", "2")
    assert downloaded_labels(page) == tree.cut(height=0.8, min_size=2).tolist()


def test_dragging_the_line_changes_count_colours_and_sizes(show):
    tree = bushy_tree(100)
    page = show(tree.to_html(k=2))
    assert page.inner_text("#count") == "2 clusters"
    line = page.locator("#line").bounding_box()
    drag(page, (300, line["y"] + 7), (300, line["y"] + 150))
    labels = tree.cut(height=float(page.input_value("#height")))
    assert labels.max() > 3
    assert page.inner_text("#count") == f"{labels.max() + 1} clusters"
    assert listed_sizes(page) == np.bincount(labels).tolist()
    assert band_colours(page, 100) == [colour_of(label) for label in labels[tree.leaves]]
    assert downloaded_labels(page) == labels.tolist()
    page.press("#line", "ArrowUp")
    assert listed_sizes(page) == np.bincount(tree.cut(k=labels.max())).tolist()


def test_zooming_in_and_out(show):
    page = show(agglo.cluster([0, 1, 3, 100, 101.5], "single").to_html(k=1))
    box = page.locator("canvas").bounding_box()
    middle = box["y"] + box["height"] / 2
    whole = page.locator("canvas").screenshot()
    page.mouse.click(place_of(page, 0.9), middle)
    assert page.inner_text("#view") == "Showing 3 of 5 rows."
    drag(page, (place_of(page, 0.1), middle), (place_of(page, 0.6), middle))
    assert page.inner_text("#view") == "Showing 2 of 5 rows."
    assert downloaded_labels(page) == [0] * 5
    page.click("#back")
    assert page.inner_text("#view") == "Showing 3 of 5 rows."
    assert page.locator("canvas").screenshot() != whole
    page.click("#whole")
    assert page.locator("canvas").screenshot() == whole


def test_a_click_on_a_stem_zooms_to_the_branch_that_it_joins(show):
    page = show(chain_tree(10).to_html(k=1))
    page.mouse.click(place_of(page, 0.35), 480)
    assert page.inner_text("#view") == "Showing 7 of 10 rows."


def test_names_stay_text_and_the_download_is_the_file_that_the_command_writes(show, tmp_path):
    tree = bushy_tree(len(AWKWARD_NAMES), names=AWKWARD_NAMES)
    title = "</title><img src=x> $tree"
    page = show(tree.to_html(k=3, title=title))
    assert page.title() == page.inner_text("h1") == title
    for name in AWKWARD_NAMES[2:6]:
        page.fill("#find", name)
        page.press("#find", "Enter")
        assert page.text_content("#highlight").startswith(name)
    assert page.locator("img, b").count() == 0
    assert page.evaluate("window.ran") is None
    write_labels(tmp_path / "labels.csv", tree.cut(k=3), AWKWARD_NAMES)
    content = download(page)
    assert content == (tmp_path / "labels.csv").read_bytes()
    assert b"\n'=1+1," in content


@pytest.mark.parametrize("make", [bushy_tree, chain_tree])
def test_100_000_leaves(show, make):
    tree = make(100_000)
    page = show(tree.to_html(k=3))
    page.fill("#k", "50000")
    assert downloaded_labels(page) == tree.cut(k=50_000).tolist()
    assert sorted(listed_sizes(page)) == sorted(np.bincount(tree.cut(k=50_000)))[-100:]
    page.fill("#k", "3")
    page.get_by_text("Cluster 0").click()
    assert page.inner_text("#view") == f"Showing {(tree.cut(k=3) == 0).sum():,} of 100,000 rows."


@pytest.mark.parametrize("rows", [1, 1500])
def test_equal_rows(show, rows):
    page = show(agglo.cluster(np.ones((rows, 2))).to_html(height=np.inf, first_row=1))
    page.mouse.click(400, 300)
    assert listed_sizes(page) == [rows]
    assert download(page).startswith(b"row,cluster\n1,0\n")


def test_trees_show_themselves_in_a_notebook(show):
    small, large = bushy_tree(len(AWKWARD_NAMES), names=AWKWARD_NAMES), bushy_tree(30_000)
    page = show(small._repr_html_() + large._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#k").fill("4")
    assert downloaded_labels(page, frame) == small.cut(k=4).tolist()
    assert page.locator("img").evaluate("image => image.naturalWidth") > 900


def test_the_file_holds_the_page_that_is_returned(tmp_path):
    page = bushy_tree(3).to_html(tmp_path / "t.html", title="Москва")
    assert (tmp_path / "t.html").read_text("utf-8") == page
