"""The page in real browsers. In Chromium, any script error or request to a network fails a test."""

import csv
import io
import os
import re
from contextlib import ExitStack
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread

import agglo
from agglo.cli.main import main
from agglo.pictures.colouring import colour_of
from tests.pictures.browsers import FIREFOX, HEIGHT, WIDTH, in_chromium, in_firefox
from tests.pictures.support import AWKWARD_NAMES, CHROMIUM, PATHS, bushy_tree, chain_tree

only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """Each browser starts once, when it is first wanted."""
    with ExitStack() as stack:

        @cache
        def running(name):
            path, start = (CHROMIUM, in_chromium) if name == "chromium" else (FIREFOX, in_firefox)
            if path is None:
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")
            return stack.enter_context(start(tmp_path_factory.mktemp(name)))

        yield running


@pytest.fixture
def show(browser, tmp_path):
    def show(html, address=""):
        (tmp_path / "page.html").write_text(html, "utf-8")
        browser.open(tmp_path / "page.html", address)
        return browser

    browser.problems.clear()
    yield show
    assert not browser.problems


@pytest.fixture(params=["chromium", "firefox"])
def browser(request, running):
    return running(request.param)


@pytest.fixture
def customers():
    random = np.random.default_rng(0)
    values = np.repeat([[25, 20], [40, 90], [65, 30]], 12, axis=0) + random.normal(size=(36, 2))
    return pd.DataFrame(values, columns=["age", "income"])


def labels_in(content):
    return [int(line[1] or -1) for line in list(csv.reader(io.StringIO(content.decode())))[1:]]


def downloaded_labels(page):
    return labels_in(page.download("#download"))


def listed_sizes(page):
    return [int(text.split()[0].replace(",", "")) for text in page.texts("#clusters .size")]


def place_of(page, share):
    """The x of a place along the leaves, between the axis and the right margin."""
    box = page.box("#picture")
    return box["x"] + 66 + share * (box["width"] - 74)


def drag_line(page, pixels):
    y = page.box("#line")["y"] + 7
    page.drag((300, y), (300, y + pixels / 2), (300, y + pixels))


@only_chromium
def test_downloads_equal_the_cuts_of_the_tree(show, tree):
    page = show(tree.to_html())
    assert downloaded_labels(page) == tree.cut(k=tree.suggest_k()[0][0]).tolist()
    fallen = int(np.diff(tree.linkage[:, 2]).argmin()) + 1
    for k in (1, tree.rows - fallen, 60):
        page.enter("#k", k)
        assert downloaded_labels(page) == tree.cut(k=k).tolist()
    for height in (0, tree.linkage[fallen, 2]):
        page.enter("#height", float(height))
        assert downloaded_labels(page) == tree.cut(height=height).tolist()


def test_a_least_size_hides_clusters_and_leaves_the_line(show):
    tree = bushy_tree(60)
    page = show(tree.to_html(k=12))
    line = page.box("#line")
    page.enter("#min-size", 4)
    expected = tree.cut(height=float(page.of("#height", "value")), min_size=4)
    assert expected.min() == -1
    assert (downloaded_labels(page), page.box("#line")) == (expected.tolist(), line)
    page.enter("#k", 3)
    assert listed_sizes(page) == np.bincount(tree.cut(3, min_size=4) + 1)[1:].tolist()
    page.enter("#k", 50)
    assert page.text("#k-message") == "No cut has 50 clusters of at least 4 rows."
    sizes = listed_sizes(page)
    assert listed_sizes(show(tree.to_html(k=3, min_size=4))) == sizes


def test_a_refused_number_changes_nothing(show):
    page = show(bushy_tree(50).to_html(k=3))
    sizes = listed_sizes(page)
    for field, number in (("#k", 60), ("#height", -1), ("#min-size", 2.5)):
        before = page.of(field, "value")
        page.enter(field, number)
        assert (listed_sizes(page), page.of(field, "value")) == (sizes, before)
        message = page.box(f"{field}-message")
        assert message["height"] and 0 <= message["top"] - page.box(field)["bottom"] < 12
    assert page.evaluate("location.hash") == ""


def test_dragging_the_line_changes_count_and_sizes(show):
    tree = bushy_tree(100)
    page = show(tree.to_html(k=2))
    drag_line(page, 150)
    labels = tree.cut(height=float(page.of("#height", "value")))
    assert labels.max() > 3
    assert page.text("#count") == f"{labels.max() + 1} clusters"
    assert listed_sizes(page) == np.bincount(labels).tolist()
    page.press("#line", "ArrowUp")
    assert listed_sizes(page) == np.bincount(tree.cut(k=labels.max())).tolist()


@only_chromium
def test_the_band_has_the_colours_of_the_labels(show):
    tree = bushy_tree(100)
    page = show(tree.to_html(k=7))
    pixels = imread(io.BytesIO(page.page.screenshot()))[round(page.box("#picture")["bottom"]) - 24]
    colours = [to_hex(pixels[int(place_of(page, (leaf + 0.4) / 100))]) for leaf in range(100)]
    assert colours == [colour_of(label) for label in tree.cut(7)[tree.leaves]]


def test_touching_the_line_does_not_move_the_cut(show):
    page = show(bushy_tree(3000).to_html(k=26))
    drag_line(page, 2)
    assert page.text("#count") == "26 clusters"
    page.click("#clusters li:nth-child(2) b")
    for pixels in (1, -8, 14):
        drag_line(page, pixels)
        assert page.text("#count") == "26 clusters"
    drag_line(page, 60)
    assert len(listed_sizes(page)) > 26


def test_zooming_in_and_out(show):
    page = show(agglo.cluster([0, 1, 3, 100, 101.5], "single").to_html(k=1))
    middle, whole = page.box("#picture")["y"] + 200, page.of("#picture", "innerHTML")
    page.drag((place_of(page, 0.9), middle))
    assert page.text("#view") == "Showing 3 of 5 rows."
    page.drag((place_of(page, 0.1), middle), (place_of(page, 0.6), middle))
    assert page.text("#view") == "Showing 2 of 5 rows."
    page.click("#back")
    assert page.text("#view") == "Showing 3 of 5 rows."
    page.click("#whole")
    assert page.of("#picture", "innerHTML") == whole


@only_chromium
def test_a_click_on_a_stem_zooms_to_the_branch_that_it_joins(show):
    page = show(chain_tree(10).to_html(k=1))
    page.drag((place_of(page, 0.35), page.box("#picture")["bottom"] - 60))
    assert page.text("#view") == "Showing 7 of 10 rows."


def test_the_address_keeps_cut_zoom_and_names(show):
    tree = bushy_tree(60)
    page = show(html := tree.to_html(k=3))
    page.enter("#k", 4)
    page.travel(-1)
    assert (page.of("#k", "value"), len(listed_sizes(page))) == ("3", 3)
    page.travel(1)
    assert (page.of("#k", "value"), downloaded_labels(page)) == ("4", tree.cut(4).tolist())
    page.click("#clusters b")
    page.enter("#clusters input", "A & B")
    view, address = page.text("#view"), page.evaluate("location.hash")
    for again in (page.reload, lambda: show(html, address)):
        again()
        kept = page.of("#k", "value"), page.text("#view"), page.of("#clusters input", "value")
        assert kept == ("4", view, "A & B")
    assert listed_sizes(show(html, "#k=600&zoom=9-2&least=x")) == np.bincount(tree.cut(3)).tolist()


def test_descriptions_and_names_follow_the_cut(show, customers):
    tree = agglo.cluster(customers)
    page = show(tree.to_html(k=2, data=customers))
    page.enter("#clusters li:nth-child(2) input", "=Rich")
    page.enter("#k", 3)
    assert page.texts(".traits") == [each.description for each in tree.summary(customers, 3)]
    assert page.texts(".traits")[1].startswith("high income (")
    lines = page.download("#download").decode().splitlines()
    assert (lines[0], lines[1], lines[13]) == ("row,cluster,cluster name", "0,0,", '12,1,"\'=Rich"')


def test_a_page_holds_no_row_of_the_data_and_no_column_unasked(customers):
    customers.loc[0] = 123.0, 789.0
    tree = agglo.cluster(customers)
    customers["diagnosis"] = ["asthma"] * 12 + ["none"] * 24
    page = tree.to_html(k=4, data=customers)
    text = re.search(r'"descriptions":(.*),"lopsided"', page)[1]
    assert "income" in text
    assert not re.search("123|789|asthma", text)
    assert "diagnosis asthma (100% vs 33%)" in tree.to_html(data=customers, describe=["diagnosis"])


def test_given_clusters_open_the_page_and_can_be_had_back(show, customers):
    labels = np.array([1, 0, -1] * 12)
    tree = agglo.cluster(customers)
    page = show(tree.to_html(labels=labels, data=customers))
    assert page.texts(".traits") == [c.description for c in tree.summary(customers, labels=labels)]
    page.enter("#k", 3)
    assert listed_sizes(page) == [12, 12, 12]
    page.click("#given")
    assert downloaded_labels(page) == labels.tolist()


def test_pictures_are_saved_with_title_line_and_names(show):
    page = show(bushy_tree(len(AWKWARD_NAMES), names=AWKWARD_NAMES).to_html(k=3, title="A <b>"))
    page.enter("#clusters input", "First")
    svg = ElementTree.fromstring(page.download("#save-svg"))
    assert {"A <b>", "0: First", "<b>bold</b> & co"} <= {e.text for e in svg.findall(".//{*}text")}
    line = svg.find(".//*[@id='cut-line']").get("d")
    pixels = imread(io.BytesIO(page.download("#save-png")))
    assert pixels.shape[:2] == (2 * int(svg.get("height")), 2 * int(svg.get("width")))
    y = 68 + float(re.match(r"M\S+ ([\d.]+)", line)[1])
    assert 0.4 < (pixels[int(2 * y), :, 0] < 0.5).mean() < 0.7  # dashes all across


@only_chromium
def test_print_shows_every_listed_cluster(show):
    page = show(bushy_tree(300).to_html(k=60))
    page.page.emulate_media(media="print")
    clipped = page.of("#clusters", "scrollHeight") - page.of("#clusters", "clientHeight")
    boxes = page.box("#cut-line"), page.box("nav")
    page.page.emulate_media(media="screen")
    assert (clipped, boxes[0]["width"] > 900, boxes[1]["height"]) == (0, True, 0)


@only_chromium
def test_on_a_phone_a_tapped_cluster_comes_into_view(show):
    page = show(bushy_tree(300).to_html(k=40))
    page.page.set_viewport_size({"width": 360, "height": 640})
    page.click("#clusters li:last-child b")
    box, width = page.box("#picture"), page.of("html", "scrollWidth")
    page.page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
    assert (box["top"] >= 0, box["bottom"] <= 640, width) == (True, True, 360)
    assert page.text("#view").startswith("Showing")


def test_find_forgives_steps_and_stays_true(show):
    names = ["São Paulo", "Sao Tome", "Łódź", *(f"town {number}" for number in range(200))]
    tree = bushy_tree(len(names), names=names)
    page = show(tree.to_html(k=2))
    page.enter("#find", " lo dz ")
    assert page.text("#highlight") == f"Łódź · cluster {tree.cut(2)[2]}"
    page.enter("#k", 150)
    assert page.text("#highlight") == f"Łódź · cluster {tree.cut(150)[2]}"
    page.enter("#find", "SAO")
    first = page.text("#highlight")
    page.press("#find", "Enter")
    assert page.text("#find-message").startswith("2 of 2")
    assert {text.split(" · ")[0] for text in (first, page.text("#highlight"))} == set(names[:2])


@only_chromium
def test_long_names_keep_the_part_that_differs(show):
    page = show(bushy_tree(4, names=PATHS).to_html(k=1))
    assert len({text for text in page.texts("#picture text") if "…" in text}) == 4


@only_chromium
def test_names_stay_text(show):
    title = "</title><img src=x> $tree"
    page = show(bushy_tree(len(AWKWARD_NAMES), names=AWKWARD_NAMES).to_html(k=3, title=title))
    assert page.evaluate("document.title") == page.text("h1") == title
    for name in AWKWARD_NAMES[2:6]:
        page.enter("#find", name)
        assert page.text("#highlight").startswith(name)
    assert page.texts("img, #plot b") == []
    assert page.evaluate("window.ran") is None


@pytest.mark.parametrize("naming", ["--id=who", "--no-id"])
def test_the_download_is_the_file_that_the_command_writes(show, tmp_path, monkeypatch, naming):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"who": AWKWARD_NAMES[:10], "x": np.arange(10.0) ** 2.1})
    table.loc[[0, 6, 9], "x"] = None
    table.to_csv("t.csv", index=False)
    line = f"cluster t.csv {naming} -k 3 --missing drop-rows -o labels.csv --html t.html"
    assert main(line.split()) == 0
    page = show((tmp_path / "t.html").read_text("utf-8"))
    assert "3 rows dropped" in page.text("#description")
    assert page.download("#download") == (tmp_path / "labels.csv").read_bytes()


def test_no_cut_joins_the_pieces_of_a_graph(show):
    tree = agglo.cluster([0, 3, 1, 50, 52, 90], "average", connectivity=[[0, 1], [1, 2], [3, 4]])
    page = show(tree.to_html())
    page.enter("#k", 2)
    assert "from 3 to 6" in page.text("#k-message")
    page.enter("#height", 1000)
    assert downloaded_labels(page) == [0, 0, 0, 1, 1, 2]


@only_chromium
@pytest.mark.parametrize("make", [bushy_tree, chain_tree])
def test_100_000_leaves(show, make):
    tree = make(100_000)
    page = show(tree.to_html(k=3))
    page.enter("#k", 50_000)
    assert downloaded_labels(page) == tree.cut(k=50_000).tolist()
    assert sorted(listed_sizes(page)) == sorted(np.bincount(tree.cut(k=50_000)))[-100:]
    page.enter("#k", 3)
    page.click("#clusters b")
    assert page.text("#view") == f"Showing {(tree.cut(k=3) == 0).sum():,} of 100,000 rows."


@only_chromium
@pytest.mark.parametrize("rows", [1, 1500])
def test_equal_rows(show, rows):
    data = np.ones((rows, 2))
    page = show(agglo.cluster(data).to_html(height=np.inf, first_row=1, data=data))
    page.drag((400, 300))
    assert listed_sizes(page) == [rows]
    assert page.download("#download").startswith(b"row,cluster\n1,0\n")


@only_chromium
def test_trees_show_themselves_in_a_notebook(show):
    small, large = bushy_tree(len(AWKWARD_NAMES), names=AWKWARD_NAMES), bushy_tree(30_000)
    page = show(small._repr_html_() + large._repr_html_()).page
    frame = page.frame_locator("iframe")
    frame.locator("#k").fill("4")
    with page.expect_download() as started:
        frame.locator("#download").click()
    assert labels_in(started.value.path().read_bytes()) == small.cut(k=4).tolist()
    assert page.locator("img").evaluate("image => image.naturalWidth") > 900


def test_the_file_holds_the_page_that_is_returned(tmp_path):
    page = bushy_tree(3).to_html(tmp_path / "t.html", title="Москва")
    assert (tmp_path / "t.html").read_text("utf-8") == page
