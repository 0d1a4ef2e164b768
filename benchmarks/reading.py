"""Time `agglo.read_table` beside `pyarrow.csv.read_csv`, and `agglo cluster` beside a script.

python benchmarks/reading.py csv [--rows N] [--digits D] [--names]
python benchmarks/reading.py pairs [--rows N] [--items N] [--names]
python benchmarks/reading.py start-up
python benchmarks/reading.py first-run
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

# Each reader gets a fresh process, so that its peak memory is its own. Imports are not timed.
TIMED = """
import re, sys, time
{}
start = time.perf_counter()
result = read(sys.argv[1])
seconds = time.perf_counter() - start
print(seconds, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
READERS = {
    "pyarrow.csv.read_csv": "from pyarrow.csv import read_csv as read",
    "agglo.read_table": "import agglo.tables.arrow; from agglo import read_table as read",
}
PAIR_READERS = {
    "pyarrow.csv.read_csv": READERS["pyarrow.csv.read_csv"],
    "and dictionary_encode": "import pyarrow.csv, pyarrow.compute\n"
    "def read(path):\n"
    "    a, b, _ = pyarrow.csv.read_csv(path).columns\n"
    "    return pyarrow.chunked_array(a.chunks + b.chunks).dictionary_encode()",
    "agglo.read_table": "import agglo.tables.arrow, pyarrow.compute, scipy.sparse\n"
    "read = lambda path: agglo.read_table(path, pairs=True)",
}
SCRIPT = """
import sys, pandas
from scipy.cluster.hierarchy import fcluster, linkage
frame = pandas.read_csv(sys.argv[1], index_col=0)
labels = fcluster(linkage(frame, "ward"), 5, "maxclust")
pandas.DataFrame({"cluster": labels}, frame.index).to_csv(sys.stdout)
"""


def write_csv(path, rows, width, digits, names):
    values = np.random.default_rng(0).normal(size=(width, rows)).round(digits)
    columns = {"name": [f"item{row}" for row in range(rows)]} if names else {}
    pa.csv.write_csv(pa.table(columns | {f"x{j}": values[j] for j in range(width)}), path)


def python(*arguments, **env):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, check=True, env=os.environ | env).stdout


def timed_python(*arguments, **env):
    start = time.perf_counter()
    python(*arguments, **env)
    return time.perf_counter() - start


def compare_readers(path, args):
    write_csv(path, args.rows, 32, args.digits, args.names)
    print(f"{path.stat().st_size / 1e6:.0f} MB of text, {args.rows * 32 * 8 / 1e6:.0f} MB of array")
    time_readers(READERS, path, args.repeat)


def compare_pair_readers(path, args):
    """Random pairs in no order, a few of them listed twice."""
    first, second = np.random.default_rng(0).integers(args.items, size=(2, args.rows))
    distances = (np.abs(first - second) / args.items).round(6)
    names = pa.array([f"item{n}" if args.names else n for n in range(args.items)])
    columns = {"a": names.take(first), "b": names.take(second), "distance": distances}
    pa.csv.write_csv(pa.table(columns), path)
    print(f"{path.stat().st_size / 1e6:.0f} MB of text")
    time_readers(PAIR_READERS, path, args.repeat)


def time_readers(readers, path, repeat):
    runs = {name: [] for name in readers}
    for _ in range(repeat):
        for name, setup in readers.items():
            runs[name].append([float(x) for x in python("-c", TIMED.format(setup), path).split()])
    medians = {name: np.median(results, axis=0) for name, results in runs.items()}
    for name, (seconds, kilobytes) in medians.items():
        ratio = seconds / medians["pyarrow.csv.read_csv"][0]
        print(f"{name:22} {seconds:5.2f} s  {ratio:4.2f}x  peak {kilobytes * 1024 / 1e6:4.0f} MB")


def compare_start_up(path, args):
    write_csv(path, 200, 3, 2, names=True)
    commands = {
        "pandas + SciPy": ["-c", SCRIPT, path],
        "agglo cluster": ["-m", "agglo", "cluster", path, "-k", "5"],
        "agglo --help": ["-m", "agglo", "--help"],
    }
    runs = {name: [] for name in commands}
    for _ in range(args.repeat + 1):
        for name, command in commands.items():
            runs[name].append(timed_python(*command))
    for name, seconds in runs.items():
        print(f"{name:22} {statistics.median(seconds[1:]):5.2f} s")  # the first run may compile


def time_first_runs(path, args):
    """Each command with an empty kernel cache, and then again."""

    def report(name, *command):
        runs = []
        for _ in range(args.repeat):
            cache = tempfile.mkdtemp(dir=path.parent)
            runs.append(
                [timed_python("-m", "agglo", *command, NUMBA_CACHE_DIR=cache) for _ in "12"]
            )
        first, second = np.median(runs, axis=0)
        print(f"{name:26} {first:5.2f} s, then {second:5.2f} s", flush=True)

    for rows, width, metric in ((200, 3, "euclidean"), (5000, 32, "correlation")):
        write_csv(path, rows, width, 2, names=True)
        report(f"{rows:,} x {width}, {metric}", "cluster", path, "--metric", metric, "-k", "5")
    report("agglo compile", "compile")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = {
        "csv": compare_readers,
        "pairs": compare_pair_readers,
        "start-up": compare_start_up,
        "first-run": time_first_runs,
    }
    parser.add_argument("what", choices=parts)
    parser.add_argument("--items", type=int, default=100_000, help="in a list of pairs")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--digits", type=int, default=6, help="decimals in each number")
    parser.add_argument("--names", action="store_true", help="add a column of row names")
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[args.what](Path(folder) / "table.csv", args)


if __name__ == "__main__":
    main()
