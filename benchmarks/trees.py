"""Time what can be asked of a finished tree: python benchmarks/trees.py [PART]."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import agglo


def timed(call, runs):
    """The median seconds of a call, and its result."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def blobs(rows, columns):
    random = np.random.default_rng(0)
    centres = random.normal(0, 3, (50, columns))
    return centres[random.integers(0, 50, rows)] + random.normal(size=(rows, columns))


def built_linkage(rows, shape):
    """A tree over shuffled rows; the heights of the chain fall as well as rise."""
    random = np.random.default_rng(0)
    waiting, sizes, merges = random.permutation(rows).tolist(), [1] * rows, []
    for step in range(rows - 1):
        if shape == "chain":
            left, right = waiting.pop(), waiting.pop()
        else:
            left, right = waiting[2 * step : 2 * step + 2]
        waiting.append(rows + step)
        sizes.append(sizes[left] + sizes[right])
        merges.append((left, right, 0, sizes[-1]))
    linkage = np.array(merges, float)
    linkage[:, 2] = np.sort(random.random(rows - 1))
    if shape == "chain":
        linkage[::10, 2] *= 0.99
    return linkage


def report(title, calls, runs):
    print(title, flush=True)
    for name, call in calls.items():
        print(f"  {name:24}{timed(call, runs)[0] * 1000:10.3f} ms", flush=True)


def shape_calls(linkage, path):
    tree = agglo.Tree(linkage, names=[f"row {row}" for row in range(len(linkage) + 1)])
    return {
        "Tree": partial(agglo.Tree, linkage),
        "cut(k=)": partial(tree.cut, 10),
        "cut(height=)": partial(tree.cut, height=0.9),
        "cut(max_size=)": partial(tree.cut, max_size=50),
        "cut(min_size=)": partial(tree.cut, 1, min_size=5),
        "suggest_k": tree.suggest_k,
        "leaves": lambda: agglo.Tree(linkage).leaves,
        "to_newick": tree.to_newick,
        "save": partial(tree.save, path),
        "load": partial(agglo.load, path),
    }


def time_shape(rows):
    with tempfile.TemporaryDirectory() as folder:
        for count, shape, runs in (
            (200, "balanced", 51),
            (rows, "balanced", 3),
            (rows, "chain", 3),
        ):
            calls = shape_calls(built_linkage(count, shape), Path(folder, "tree"))
            report(f"{count:,} leaves, {shape}", calls, runs)


def time_data(rows):
    for count, columns, runs in ((200, 4, 51), (10_000, 16, 3), (rows, 2, 1)):
        data = blobs(count, columns)
        tree = agglo.cluster(data)
        calls = {
            "summary": partial(tree.summary, data, 10),
            "silhouette": partial(tree.silhouette, data, 10),
            "scores, k from 2 to 10": partial(tree.scores, data),
            "dynamic_cut": partial(tree.dynamic_cut, data),
            "support, one repeat": partial(tree.support, data, 1),
            "cophenetic_correlation": partial(tree.cophenetic_correlation, data),
            "assign as many rows": partial(tree.assign, data, data + 0.1, 10),
        }
        report(f"blobs {count:,} x {columns}, ward", calls, runs)


def time_commands(rows):
    """Each in a new process, so the times include start-up and reading."""
    saved = "T --data old.csv"
    commands = {
        "cluster --save": "cluster old.csv -k 10 --save T -o out.csv",
        "cut": "cut T -o out.csv",
        "cut --max-size": "cut T --max-size 50 -o out.csv",
        "cut -k 2-10 --score": f"cut {saved} -k 2-10 --score -o out.csv",
        "cut --dynamic": f"cut {saved} --dynamic -o out.csv",
        "cut --summary": f"cut {saved} --summary summary.csv -o out.csv",
        "cut --keep-columns": f"cut {saved} --keep-columns -o out.csv",
        "assign": "assign T new.csv --data old.csv -o out.csv",
        "plot --support 1": f"plot {saved} --support 1 --sideways -o out.png",
        "plot --heatmap": f"plot {saved} --heatmap out.png --gaps --row-annotations kind",
        "plot --html": f"plot {saved} --html out.html --describe kind",
    }
    for count in sorted({200, rows}):
        with tempfile.TemporaryDirectory() as folder:
            for name, data in (("old", blobs(count, 2)), ("new", blobs(count, 2) + 0.1)):
                lines = (
                    f"r{row},{'abc'[row % 3]},{x:.6f},{y:.6f}\n"
                    for row, (x, y) in enumerate(data.tolist())
                )
                Path(folder, f"{name}.csv").write_text("id,kind,x,y\n" + "".join(lines))
            run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
            calls = {
                name: partial(run, [sys.executable, "-m", "agglo", *line.split()])
                for name, line in commands.items()
            }
            report(f"agglo on a CSV of {count:,} x 2, ward", calls, 1)


def time_order(_):
    for rows, runs in ((200, 21), (2000, 3), (10_000, 1)):
        data = blobs(rows, 16)
        tree = agglo.cluster(data)
        ours, ordered = timed(partial(tree.optimal_order, data), runs)
        print(f"optimal order of blobs {rows:,} x 16, ward: {ours:.4f} s", flush=True)
        if rows <= 2000:
            call = partial(hierarchy.optimal_leaf_ordering, tree.linkage, pdist(data))
            theirs, linkage = timed(call, 1)
            lengths = [
                np.linalg.norm(np.diff(data[order], axis=0), axis=1).sum()
                for order in (ordered.leaves, hierarchy.leaves_list(linkage))
            ]
            print(f"  SciPy {theirs:.4f} s ({theirs / ours:.1f}x)")
            print("  path length {:.1f}, SciPy's {:.1f}".format(*lengths))
            assert lengths[0] <= lengths[1] * (1 + 1e-12)


if __name__ == "__main__":
    parts = {"shape": time_shape, "data": time_data, "commands": time_commands, "order": time_order}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the large input")
    args = parser.parse_args()
    for part in [args.part] if args.part else parts:
        parts[part](args.rows)
