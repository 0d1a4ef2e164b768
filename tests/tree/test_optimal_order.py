import numpy as np
import pytest
from scipy.spatial.distance import cdist

import agglo
from agglo_kernels.analysis.optimal_order import MOST_LEAVES
from tests.tree.samples import KINDS, chain, points

pytestmark = pytest.mark.slow


def length(order, square):
    return square[order[:-1], order[1:]].sum()


def all_orders(linkage):
    orders = [[[row]] for row in range(len(linkage) + 1)]
    for left, right in linkage[:, :2].astype(int):
        forward = [a + b for a in orders[left] for b in orders[right]]
        orders.append(forward + [order[::-1] for order in forward])
    return orders[-1]


def least_length(linkage, square):
    """The recurrence with nothing skipped, for trees too large to enumerate."""
    nodes = [([row], np.zeros((1, 1))) for row in range(len(square))]
    for left, right in linkage[:, :2].astype(int):
        (a, cost_a), (b, cost_b) = nodes[left], nodes[right]
        between = square[np.ix_(a, b)]
        across = np.array(
            [((row[:, None] + between).min(0)[:, None] + cost_b).min(0) for row in cost_a]
        )
        never_a, never_b = np.full_like(cost_a, np.inf), np.full_like(cost_b, np.inf)
        nodes.append((a + b, np.block([[never_a, across], [across.T, never_b]])))
    return nodes[-1][1].min()


def test_a_case_that_scipy_gets_wrong():
    data = np.array([(4, 4), (7, 8), (0, 9), (5, 3)])
    leaves = agglo.cluster(data, "complete").optimal_order(data).leaves
    assert length(leaves, cdist(data, data)) == pytest.approx(13.2025, abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", ["single", "complete", "centroid"])
def test_no_order_is_shorter(method, kind):
    for rows in range(1, 12):
        data = points(kind, rows, seed=rows)
        square = cdist(data, data)
        tree = agglo.cluster(data, method, "euclidean")
        best = min(length(order, square) for order in all_orders(tree.linkage))
        assert length(tree.optimal_order(data).leaves, square) == pytest.approx(best)


@pytest.mark.parametrize(
    ("method", "metric", "columns"),
    [("ward", "euclidean", 2), ("complete", "cosine", 30), ("single", "cityblock", 8)],
)
def test_large_trees_are_optimal_and_keep_their_clusters(method, metric, columns):
    data = points("gaussian", 700, columns=columns)
    square = cdist(data, data, metric)
    tree = agglo.cluster(data, method, metric)
    ordered = tree.optimal_order(data)
    best = least_length(tree.linkage, square)
    assert length(ordered.leaves, square) == pytest.approx(best, rel=1e-12)
    assert np.array_equal(np.sort(ordered.linkage[:, :2]), np.sort(tree.linkage[:, :2]))
    assert np.array_equal(ordered.linkage[:, 2:], tree.linkage[:, 2:])
    assert ordered.options == tree.options


def test_too_many_leaves_are_refused():
    data = np.zeros((MOST_LEAVES + 1, 1))
    with pytest.raises(agglo.CapacityError, match="at most 30,000"):
        chain(len(data)).optimal_order(data)
    with pytest.raises(agglo.CapacityError, match="at most 30,000"):
        agglo.linkage(data, optimal_ordering=True)
