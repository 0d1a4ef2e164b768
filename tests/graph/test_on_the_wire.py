"""Graphs reach a server whole, and what it is sent is checked there."""

import numpy as np
import pytest
from scipy import sparse

import agglo
from agglo_kernels.prepare.intake import Structured
from tests.graph.oracle import edges_of

PAIR, ONE, TABLE = np.int32([[0, 1]]), np.ones(1), np.arange(6.0).reshape(3, 2)


def test_graphs_of_many_chunks_in_calls_and_stored_jobs(client):
    random, edges = np.random.default_rng(0), edges_of("random", 70_000)
    distances = sparse.coo_array((random.random(len(edges)), edges.T), (70_000, 70_000))
    for data, options in (
        (random.random((70_000, 2), np.float32), {"connectivity": edges[:30_000]}),
        (distances, {"metric": "precomputed", "absent": "skip", "weights": 1 + np.arange(70_000)}),
    ):
        expected = agglo.cluster(data, **options)
        assert np.isinf(expected.linkage[-1, 2])
        for tree in (client.cluster(data, **options), client.submit(data, **options).result()):
            assert np.array_equal(tree.linkage, expected.linkage)
            assert tree.algorithm == expected.algorithm


@pytest.mark.parametrize(
    ("form", "shape", "edges", "values", "message"),
    [
        ("connectivity", (3, 2), None, TABLE, "two parts"),
        ("connectivity", (3, 2), PAIR * 1.0, TABLE, "pairs of row numbers"),
        ("connectivity", (3, 2), PAIR.ravel(), TABLE, "pairs of row numbers"),
        ("connectivity", (9, 2), PAIR, TABLE, "not \\(9, 2\\)"),
        ("distance-list", (3, 3), PAIR * 3, ONE, "edge 0 joins rows 0 and 3"),
        ("distance-list", (3, 3), -PAIR, ONE, "edge 0 joins rows 0 and -1"),
        ("distance-list", (3, 3), PAIR, np.ones(2), "as many values"),
        ("distance-list", (3,), PAIR, ONE, "square"),
    ],
)
def test_wrong_parts(api, form, shape, edges, values, message):
    parts = {"values": values} if edges is None else {"edges": edges, "values": values}
    metric = "euclidean" if form == "connectivity" else "precomputed"
    with pytest.raises(agglo.InputError, match=message):
        api.cluster(Structured(form, shape, parts), "single", metric)
