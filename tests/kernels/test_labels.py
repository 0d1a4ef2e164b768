import numpy as np
import pytest
from scipy.spatial.distance import pdist

import agglo
from agglo_kernels.algorithms.dendrogram import DendrogramBuilder
from agglo_kernels.options import METHODS
from tests.samples import sample


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("kind", "columns"),
    [("blobs", 2), ("duplicates", 24), ("small-integers", 6), ("grid", 2), ("growing-gaps", 1)],
)
def test_labels_equal_the_cut_of_the_whole_tree(route, method, kind, columns):
    data = sample(kind, 240, columns)
    for given, metric in ((data, "euclidean"), (pdist(data), "precomputed")):
        tree = agglo.cluster(given, method, metric)
        on_a_merge = tree.linkage[[10, 100, 170, 200, -2], 2]
        for height in (0, *on_a_merge, *(on_a_merge * 1.003), np.inf):
            found = agglo.labels(given, method, metric, height=height)
            assert np.array_equal(found, tree.cut(height=height)), height
        for k in (1, 7, 239, 240):
            assert np.array_equal(agglo.labels(given, method, metric, k=k), tree.cut(k=k))


@pytest.mark.parametrize("method", ["single", "average", "complete"])
def test_near_duplicates_are_found_without_the_merges_above_them(method, monkeypatch):
    random = np.random.default_rng(0)
    originals = random.normal(size=(2000, 48))
    source = np.r_[np.arange(2000), random.integers(100, size=300)]
    data = originals[source] + random.normal(0, 0.01, (2300, 48))
    found, add = [], DendrogramBuilder.add
    monkeypatch.setattr(
        DendrogramBuilder, "add", lambda self, new: (found.append(len(new.a)), add(self, new))
    )
    assert np.array_equal(agglo.labels(data, method, "cosine", height=0.05), source)
    assert sum(found) == 300
