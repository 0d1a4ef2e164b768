"""Synthetic trees of any size, and a browser, for the tests and benchmarks of pictures."""

import shutil
from contextlib import contextmanager

import numpy as np

from agglo import Tree

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
AWKWARD_NAMES = [
    "$5 and $6",
    r"$\frac{$",
    "<b>bold</b> & co",
    "</script><script>window.ran = true</script>",
    "<!--<script>",
    '"><img src=x onerror="window.ran = true">',
    "=1+1",
    "@SUM(A1)",
    "-12",
    'comma, "quote"\nand line',
    "Москва $title ${tree}",
    "null\x00 and \u2028",
]
PATHS = [
    f"/data/sequencing/project_2031/{run}/aligned_reads/{sample}/sorted_and_deduplicated.bam"
    for run in ("run_1", "run_2")
    for sample in ("liver", "heart")
]


def bushy_tree(rows, **details):
    """Clusters paired at random, round after round."""
    random = np.random.default_rng(rows)
    live, sizes, merges = np.arange(rows), np.ones(2 * rows), [np.empty((0, 4))]
    made = rows
    while len(live) > 1:
        random.shuffle(live)
        pairs = max(1, len(live) // 3)
        left, right, new = live[:pairs], live[pairs : 2 * pairs], np.arange(made, made + pairs)
        sizes[new] = sizes[left] + sizes[right]
        merges.append(np.column_stack([left, right, (2 * rows - new) ** -0.3, sizes[new]]))
        live, made = np.concatenate([live[2 * pairs :], new]), made + pairs
    return Tree(np.concatenate(merges), **details)


def chain_tree(rows, **details):
    """One cluster that takes the rows one at a time."""
    steps = np.arange(rows - 1)
    grown = np.where(steps == 0, 0, rows + steps - 1)
    return Tree(np.column_stack([steps + 1, grown, steps + 1.0, steps + 2]), **details)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE_FLAGS)
        yield browser
        browser.close()
