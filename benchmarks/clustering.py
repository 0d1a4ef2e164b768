"""Time agglo beside its peers on the CPU, check each of its trees, and print Markdown tables.

python -m benchmarks.clustering [PART ...] [--data FOLDER] [--only TEXT] [--runs N]
"""

import argparse
import statistics
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist

from agglo_kernels.options import METHODS
from benchmarks import contenders
from tests.oracle import assert_sampled_merges_exact
from tests.samples import AWKWARD, KINDS, sample

ALL = " ".join(METHODS)
AVERAGES = "average complete weighted"
# input, metric, linkages
MAIN = [
    ("blobs 100000 2", "euclidean", "ward"),
    ("blobs 20000 2", "euclidean", f"centroid median {AVERAGES}"),
    ("blobs 1000000 2", "euclidean", "single"),
    ("letter", "euclidean", "ward"),
    ("letter", "euclidean", AVERAGES),
    ("letter", "euclidean", "centroid median"),
    ("letter", "euclidean", "single"),
    ("letter", "cityblock", "single average complete"),
    ("letter", "chebyshev", "single average complete"),
    ("embeddings", "euclidean", "ward single"),
    ("embeddings", "cosine", "average"),
    ("embeddings", "euclidean", AVERAGES),
    ("embeddings", "euclidean", "centroid median"),
    ("blobs 20000 16", "precomputed", f"ward centroid median {AVERAGES}"),
    ("blobs 20000 16", "precomputed", "single"),
    ("blobs 2000 4", "euclidean", f"ward centroid median {AVERAGES}"),
    ("blobs 2000 4", "euclidean", "single"),
    ("blobs 200 4", "euclidean", ALL),
]
OTHER_INPUTS = [
    *("uniform 10000 3", "gaussian 10000 8", "duplicates 10000 12", "sorted 10000 24"),
    *("binary 10000 64", "gaussian 10000 128", "blobs 2000 300", "gaussian 5000 1536"),
]
GROWTH = [("blobs 100000 2", "single complete ward centroid"), ("blobs 20000 32", ALL)]
FOUR = "single average ward centroid"
ENOUGH = 2.0
"""Seconds of runs, after which a peer gets no further turn and agglo no extra one."""


class Bench:
    def __init__(self, options, scratch):
        self.options, self.path = options, Path(scratch, "input.npy")

    def cases(self, rows):
        """Each wanted (name, data, method, metric), with its input saved to a file."""
        for name, metric, methods in rows:
            wanted = [m for m in methods.split() if self.options.only in f"{name} {metric} {m}"]
            if wanted and (data := load(name, self.options.data)) is not None:
                np.save(self.path, pdist(data) if metric == "precomputed" else data)
                yield from ((name, data, method, metric) for method in wanted)

    def contest(self, data, method, metric, runs, peers=()):
        """agglo, checked, and the fastest peer. They take turns, since a machine's speed drifts."""
        with ExitStack() as stack:

            def enter(function):
                contender = contenders.Contender(function, self.path, method, metric)
                return stack.enter_context(closing(contender))

            ours, rivals = enter(contenders.agglo), []
            for peer in map(enter, peers):
                if peer.burst(min((1.05 * each.seconds + 0.3 for each in rivals), default=None)):
                    rivals.append(peer)
                else:
                    peer.close()
            turns = 0
            while turns < runs or (runs > 1 and turns < 3 * runs and sum(ours.times) < ENOUGH):
                for each in (ours, *(peer for peer in rivals if sum(peer.times) < ENOUGH)):
                    each.burst()
                turns += 1
            judged_by = "euclidean" if metric == "precomputed" else metric
            assert_sampled_merges_exact(data, ours.result(), method, judged_by)
        return ours, min(rivals, key=lambda peer: peer.seconds, default=None)

    def race(self, rows, peers_for=contenders.peers_for):
        print("| input | linkage | agglo | peak | fastest peer | time | peak | ratio |")
        print("|---|---|--:|--:|---|--:|--:|--:|")
        ratios = []
        for name, data, method, metric in self.cases(rows):
            peers = peers_for(*data.shape, method, metric)
            ours, best = self.contest(data, method, metric, self.options.runs, peers)
            ratios.append(best.seconds / ours.seconds)
            cells = title(name, metric), method, *shown(ours), best.name, *shown(best)
            print("|", " | ".join(cells), f"| {ratios[-1]:,.1f}x |", flush=True)
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"\nGeometric mean {mean:.1f}x, least {min(ratios):.1f}x.")

    def grow(self, rows):
        print("| input | linkage | time | peak | at 10 times the rows | peak | growth |")
        print("|---|---|--:|--:|--:|--:|--:|")
        for name, metric, methods in rows:
            kind, count, columns = name.split()
            small, large = (
                {
                    method: self.contest(data, method, metric, runs)[0]
                    for _, data, method, _ in self.cases([(each, metric, methods)])
                }
                for each, runs in ((name, self.options.runs), (f"{kind} {count}0 {columns}", 1))
            )
            for method in small:
                cells = title(name, metric), method, *shown(small[method]), *shown(large[method])
                growth = large[method].seconds / small[method].seconds
                print("|", " | ".join(cells), f"| {growth:.0f}x |", flush=True)


def load(name, folder):
    """None for a real input, if there is no folder."""
    kind, *shape = name.split()
    if kind == "patches":
        # Imported here, or each contender's process would count them in its peak.
        from sklearn.datasets import load_sample_image
        from sklearn.feature_extraction.image import extract_patches_2d

        photo = load_sample_image("china.jpg")
        patches = extract_patches_2d(photo, (4, 4), max_patches=int(shape[0]), random_state=0)
        return patches.reshape(len(patches), -1) * 1.0
    if kind in KINDS:
        return sample(kind, *map(int, shape))
    if folder is None:
        return None
    if kind == "letter":
        return np.loadtxt(folder / "letter.csv", delimiter=",", skiprows=1, usecols=range(1, 17))
    embeddings = np.load(folder / "embeddings.npy")
    if kind == "embeddings":
        return embeddings
    main, lesser = np.random.default_rng(0).integers(len(embeddings), size=(2, int(shape[0])))
    mixtures = embeddings[main] + 0.7 * embeddings[lesser]
    return mixtures / np.linalg.norm(mixtures, axis=1, keepdims=True)


def title(name, metric):
    kind, *shape = name.split()
    size = " x ".join(f"{int(each):,}" for each in shape)
    return f"{kind} {size}".strip() + ("" if metric == "euclidean" else f", {metric}")


def shown(timing):
    seconds = timing.seconds
    time = f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
    return time, f"{timing.peak_bytes / 1e9:.2f} GB"


def only_fastcluster(rows, columns, method, metric):
    own = contenders.fastcluster_vector, contenders.fastcluster
    return [peer for peer in contenders.peers_for(rows, columns, method, metric) if peer in own][:1]


def awkward():
    widths = {"one-hot": 100, "repeated-binary": 32, "grid": 3, "growing-gaps": 1, "hub": 64}
    for kind in AWKWARD:
        yield f"{kind} 20000 {widths.get(kind, 16)}", "euclidean", FOUR


PARTS = {
    "main": lambda bench: bench.race(MAIN),
    "others": lambda bench: bench.race((name, "euclidean", FOUR) for name in OTHER_INPUTS),
    "growth": lambda bench: bench.grow((name, "euclidean", methods) for name, methods in GROWTH),
    "awkward": lambda bench: bench.race(awkward(), only_fastcluster),
    "awkward-growth": lambda bench: bench.grow(awkward()),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, help="a folder with letter.csv and embeddings.npy")
    parser.add_argument("--only", default="", help="text in 'INPUT METRIC LINKAGE'")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.parts or ("main", "others", "growth"):
            print(f"\n### {part}\n")
            PARTS[part](Bench(options, scratch))


if __name__ == "__main__":
    main()
