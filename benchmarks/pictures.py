"""Time the pictures and the page on synthetic trees: python -m benchmarks.pictures [PART ...]"""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from agglo import Tree
from tests.pictures.support import bushy_tree, chain_tree, chromium

SHAPES = {"bushy": bushy_tree, "chain": chain_tree}
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def report(what, action, runs=3):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    print(f"{what:<58}{median(times):8.3f} s", flush=True)


def afresh(tree, picture, *arguments, **options):
    """On a new Tree, so that no run reuses the leaf order of the one before."""
    getattr(Tree(tree.linkage, names=tree.names), picture)(*arguments, **options)


def dendrograms(folder):
    trees = {f"1,000,000 {shape}": make(1_000_000) for shape, make in SHAPES.items()}
    for name, tree in {"50": bushy_tree(50), **trees}.items():
        report(f"dendrogram, {name}", partial(afresh, tree, "plot", folder / "t.png"))


def commands(folder):
    for rows in (50, 1_000_000):
        bushy_tree(rows).save(folder / "tree")
        command = [Path(sys.executable).with_name("agglo"), "plot", folder / "tree", "-o", "t.png"]
        run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
        report(f"agglo plot, {rows:,}", run)


def tables(folder):
    for rows in (50, 1_000_000):
        tree, data = bushy_tree(rows), np.random.default_rng(0).normal(size=(rows, 16))
        for picture in ("scatter", "heatmap"):
            draw = partial(afresh, tree, picture, data, folder / "t.png", k=8)
            report(f"{picture}, {rows:,} x 16", draw)
        style = {"z_score": True, "gaps": True, "row_annotations": {"first": data[:, 0]}}
        draw = partial(afresh, tree, "heatmap", data, folder / "t.png", k=8, **style)
        report(f"heatmap with z-scores, gaps and a bar, {rows:,} x 16", draw)
        draw = partial(afresh, tree, "to_html", folder / "t.html", k=8, data=data)
        report(f"page with descriptions, {rows:,} x 16", draw)


def pages(folder):
    with chromium() as browser:
        for rows, shape in ((100_000, "bushy"), (100_000, "chain"), (1_000_000, "bushy")):
            tree = SHAPES[shape](rows, names=[f"row {row}" for row in range(rows)])
            time_page(browser.new_page(), tree, folder / "t.html", f"page, {rows:,} {shape}")


def time_page(page, tree, path, name):
    """Each action counts until the browser has painted its result."""

    def painted(*actions):
        for action in actions:
            action()
            page.evaluate(PAINTED)

    report(f"{name}: write", partial(afresh, tree, "to_html", path, k=5))
    report(
        f"{name}: open {path.stat().st_size / 1e6:.1f} MB",
        lambda: painted(partial(page.goto, path.as_uri())),
    )
    page.hover("#line")
    page.mouse.down()
    places = iter(range(150, 650, 20))
    report(
        f"{name}: move the line", lambda: painted(partial(page.mouse.move, 500, next(places))), 25
    )
    page.mouse.up()
    page.fill("#k", "1")
    page.press("#k", "Enter")
    zoom_in = partial(page.mouse.click, 500, 400)
    report(f"{name}: zoom in and back", lambda: painted(zoom_in, partial(page.click, "#back")))
    page.close()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (dendrograms, commands, tables, pages)}
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
