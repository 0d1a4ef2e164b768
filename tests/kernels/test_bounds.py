"""The 16-bit bounds never pass the true scores, and on plain data they come close to them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from agglo_kernels.algorithms.state import Clusters, Neighbours, Points
from agglo_kernels.cpu.backend import cpu_backend
from agglo_kernels.cpu.byte_products import HAS_BYTE_PRODUCTS
from agglo_kernels.cpu.distance.coarse import Coarse
from agglo_kernels.cpu.distance.quantized import Quantized
from agglo_kernels.cpu.distance.quantized_points import quantized_points
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.generic import column_store
from agglo_kernels.cpu.merging import merge_clusters
from agglo_kernels.cpu.search import brute_force, centre_filter, products
from agglo_kernels.cpu.search.schedule import Pairs
from agglo_kernels.events import result_of
from agglo_kernels.linkages import AVERAGE, COMPLETE, WARD
from agglo_kernels.metrics import EUCLIDEAN, SQEUCLIDEAN
from agglo_kernels.runtime.jit import lean_kernel
from tests.samples import KINDS, PLAIN, sample

bound_all = lean_kernel(column_store.bound_all.py_func)
remove_column = lean_kernel(column_store.remove_column.py_func)


def assert_bounded(bounds, scores, tight):
    assert (bounds <= scores * (1 + 1e-14)).all()
    assert not tight or (bounds >= 0.99 * scores - 0.01 * np.median(scores)).all()


def clusters_of(data, method, metric, owner):
    """Each row merged into the slot of its owner."""
    points, mass = Points(data, len(data), metric, 1.0), np.ones(len(data))
    clusters = Clusters.of_points(np, method, points, mass, True, data[:0])
    joining = np.flatnonzero(owner != np.arange(len(data)))
    result_of(merge_clusters(Executor(), clusters, owner[joining], joining, mass[joining], False))
    return clusters


@pytest.mark.parametrize("sizes", [[1, 2], [3], [1, 1, 1, 2, 40], [35, 70]])
@pytest.mark.parametrize(("method", "metric"), [(AVERAGE, EUCLIDEAN), (COMPLETE, SQEUCLIDEAN)])
@pytest.mark.parametrize("kind", KINDS)
def test_scores_of_members_and_their_bounds(kind, method, metric, sizes):
    data = sample(kind, 210, 19)
    starts = np.cumsum([0, *sizes * 210])
    starts = starts[starts < 210]
    clusters = clusters_of(data, method, metric, starts.repeat(np.diff(starts, append=210)))
    pairs = cdist(data, data, "euclidean" if metric == EUCLIDEAN else "sqeuclidean")
    fold = np.add.reduceat if method == AVERAGE else np.maximum.reduceat
    expected = fold(fold(pairs, starts, 0), starts, 1)
    if method == AVERAGE:
        expected /= np.outer(clusters.size[starts], clusters.size[starts])

    copies = clusters._replace(points=result_of(quantized_points(Executor(), clusters.points)))
    scores, bounds = (
        result_of(cpu_backend().points.scores(c, starts, starts)) for c in (clusters, copies)
    )
    np.testing.assert_allclose(scores, expected, rtol=1e-13)
    apart = ~np.eye(len(starts), dtype=bool)
    assert_bounded(bounds[apart], expected[apart], kind in ("blobs", "gaussian", "huge", "offset"))


def test_the_centre_filter_stays_sharp_when_most_slots_are_empty():
    data = sample("blobs", 400, 20) * 1e100
    live = np.arange(0, 400, 8)
    clusters = clusters_of(data, AVERAGE, EUCLIDEAN, live.repeat(8))
    centres = result_of(
        centre_filter.MemberMeans(clusters.points).filter(Executor(), clusters)
    ).centres
    copies = clusters_of(data, AVERAGE, EUCLIDEAN, np.arange(400))
    copies = copies._replace(points=result_of(quantized_points(Executor(), centres)))
    means = data.reshape(50, 8, 20).mean(axis=1)
    assert_bounded(
        result_of(cpu_backend().points.scores(copies, live, live)), cdist(means, means), True
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_column_store_bounds_one_cluster_against_those_still_on_it(kind):
    data, mass = sample(kind, 150, 21), np.random.default_rng(0).uniform(0.1, 1, 150)
    clusters = Clusters.of_points(np, WARD, Points(data, 150, SQEUCLIDEAN, 1.0), mass, False, data)
    quantized = Quantized.blank(clusters.points)
    result_of(quantized.refresh(Executor(), clusters))
    held = column_store.ColumnStore.of(quantized, clusters, np.arange(150), 150)
    for slot in range(0, 150, 3):
        remove_column(held, slot)
    count = bound_all(held, quantized, clusters, 1)
    slots, bounds = held.slots[:count], held.bounds[:count]
    assert sorted(slots) == [slot for slot in range(150) if slot % 3]
    assert (bounds[slots == 1] == np.inf).all() and (held.bounds[count:128] == np.inf).all()
    scores = cdist(data[1:2], data[slots], "sqeuclidean")[0] / (0.5 / mass[1] + 0.5 / mass[slots])
    assert_bounded(bounds[slots != 1], scores[slots != 1], kind in PLAIN)


@pytest.mark.parametrize("columns", [1, 2, 5])
@pytest.mark.parametrize("by_bounds", [False, True])
def test_a_filtered_scan_has_room_for_its_centres(monkeypatch, columns, by_bounds):
    data, live, kernel = sample("blobs", 300, columns), np.arange(0, 300, 3), brute_force._scan
    clusters = clusters_of(data, AVERAGE, EUCLIDEAN, live.repeat(3))
    copies = result_of(quantized_points(Executor(), clusters.points)) if by_bounds else None

    def checked(clusters, sieve, lists, queries, targets, groups, mutual, workspace, *lanes):
        assert sieve.centres.total and len(workspace.panel) >= sieve.centres.values.shape[1]
        kernel(clusters, sieve, lists, queries, targets, groups, mutual, workspace, *lanes)

    checked.overloads = True
    monkeypatch.setattr(brute_force, "_scan", checked)
    lists, groups = Neighbours.empty(np, 300, 4, np.inf), np.arange(300, dtype=np.int32)
    result_of(
        brute_force.scan_all(
            Executor(),
            clusters,
            lists,
            Pairs(live[:9], live, False),
            groups,
            copies,
            result_of(centre_filter.MemberMeans(clusters.points).filter(Executor(), clusters)),
        )
    )
    scores = cdist(data[:27], data).reshape(9, 3, 100, 3).mean(axis=(1, 3)) + 1e9 * np.eye(9, 100)
    assert_bounded(lists.bound[live[:9]], np.sort(scores)[:, :4], True)


@pytest.mark.skipif(not HAS_BYTE_PRODUCTS, reason="this processor has no products of bytes")
@pytest.mark.parametrize("columns", [5, 33, 130])
@pytest.mark.parametrize("kind", KINDS)
def test_previews_and_bytes_change_no_list(monkeypatch, kind, columns):
    data, random = sample(kind, 900, columns), np.random.default_rng(0)
    points, everyone = Points(data, len(data), SQEUCLIDEAN, 1.0), np.arange(len(data))
    clusters = Clusters.of_points(np, WARD, points, random.lognormal(0, 1, len(data)), False, data)
    clusters.variance[::3] = data.var()
    fine, groups = Quantized.blank(points), (everyone // 3).astype(np.int32)
    result_of(fine.refresh(Executor(), clusters))
    result_of((coarse := Coarse.blank(fine)).refresh(Executor(), fine))

    def lists_of(pairs, coarse):
        lists = Neighbours.empty(np, len(data), 4, np.inf)
        result_of(products.bounded_search(Executor(), clusters, fine, coarse, lists, pairs, groups))
        return lists.other, lists.bound

    for pairs in (Pairs(everyone, everyone, True), Pairs(everyone[:101], everyone, False)):
        found = lists_of(pairs, coarse)
        with monkeypatch.context() as patch:
            patch.setattr(products, "_INSERTION", -columns / 6)
            np.testing.assert_equal(found, lists_of(pairs, None))
