"""The 16-bit bounds never pass the true scores, and on plain data they come close to them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from agglo_kernels.cpu import rack, scan, screen
from agglo_kernels.cpu.backend import CpuBackend
from agglo_kernels.cpu.merging import merge_clusters
from agglo_kernels.cpu.rough import roughened
from agglo_kernels.cpu.schedule import Pairs
from agglo_kernels.cpu.sketch import Sketch
from agglo_kernels.cpu.tasks import Crew
from agglo_kernels.events import result_of
from agglo_kernels.jit import lean_kernel
from agglo_kernels.state import (
    AVERAGE,
    COMPLETE,
    EUCLIDEAN,
    SQUARES,
    WARD,
    Clusters,
    Neighbours,
    Points,
)
from tests.samples import KINDS, PLAIN, sample

bound_all = lean_kernel(rack.bound_all.py_func)
take_off = lean_kernel(rack.take_off.py_func)


def assert_bounded(bounds, scores, tight):
    assert (bounds <= scores * (1 + 1e-14)).all()
    assert not tight or (bounds >= 0.99 * scores - 0.01 * np.median(scores)).all()


def clusters_of(data, rule, metric, owner):
    """Each row merged into the slot of its owner."""
    points, mass = Points(data, len(data), metric, 1.0), np.ones(len(data))
    clusters = Clusters.of_points(np, rule, points, mass, True, data[:0])
    joining = np.flatnonzero(owner != np.arange(len(data)))
    result_of(merge_clusters(Crew(), clusters, owner[joining], joining, mass[joining], False))
    return clusters


@pytest.mark.parametrize("sizes", [[1, 2], [3], [1, 1, 1, 2, 40], [35, 70]])
@pytest.mark.parametrize(("rule", "metric"), [(AVERAGE, EUCLIDEAN), (COMPLETE, SQUARES)])
@pytest.mark.parametrize("kind", KINDS)
def test_scores_of_members_and_their_bounds(kind, rule, metric, sizes):
    data = sample(kind, 210, 19)
    starts = np.cumsum([0, *sizes * 210])
    starts = starts[starts < 210]
    clusters = clusters_of(data, rule, metric, starts.repeat(np.diff(starts, append=210)))
    pairs = cdist(data, data, "euclidean" if metric == EUCLIDEAN else "sqeuclidean")
    fold = np.add.reduceat if rule == AVERAGE else np.maximum.reduceat
    expected = fold(fold(pairs, starts, 0), starts, 1)
    if rule == AVERAGE:
        expected /= np.outer(clusters.size[starts], clusters.size[starts])

    rough = clusters._replace(points=result_of(roughened(Crew(), clusters.points)))
    scores, bounds = (result_of(CpuBackend().scores(c, starts, starts)) for c in (clusters, rough))
    np.testing.assert_allclose(scores, expected, rtol=1e-13)
    apart = ~np.eye(len(starts), dtype=bool)
    assert_bounded(bounds[apart], expected[apart], kind in ("blobs", "gaussian", "huge", "offset"))


def test_the_screen_stays_sharp_when_most_slots_are_empty():
    data = sample("blobs", 400, 20) * 1e100
    live = np.arange(0, 400, 8)
    centres = screen.Screen.of(clusters_of(data, AVERAGE, EUCLIDEAN, live.repeat(8))).centres
    rough = clusters_of(data, AVERAGE, EUCLIDEAN, np.arange(400))
    rough = rough._replace(points=result_of(roughened(Crew(), centres)))
    means = data.reshape(50, 8, 20).mean(axis=1)
    assert_bounded(result_of(CpuBackend().scores(rough, live, live)), cdist(means, means), True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_rack_bounds_one_cluster_against_those_still_on_it(kind):
    data, mass = sample(kind, 150, 21), np.random.default_rng(0).uniform(0.1, 1, 150)
    clusters = Clusters.of_points(np, WARD, Points(data, 150, SQUARES, 1.0), mass, False, data)
    sketch = Sketch.blank(clusters.points)
    result_of(sketch.refresh(Crew(), clusters))
    held = rack.Rack.of(sketch, clusters, np.arange(150), 150)
    for slot in range(0, 150, 3):
        take_off(held, slot)
    count = bound_all(held, sketch, clusters, 1)
    slots, bounds = held.slots[:count], held.bounds[:count]
    assert sorted(slots) == [slot for slot in range(150) if slot % 3]
    assert (bounds[slots == 1] == np.inf).all() and (held.bounds[count:128] == np.inf).all()
    scores = cdist(data[1:2], data[slots], "sqeuclidean")[0] / (0.5 / mass[1] + 0.5 / mass[slots])
    assert_bounded(bounds[slots != 1], scores[slots != 1], kind in PLAIN)


@pytest.mark.parametrize("columns", [1, 2, 5])
@pytest.mark.parametrize("by_bounds", [False, True])
def test_a_screened_scan_has_room_for_its_centres(monkeypatch, columns, by_bounds):
    data, live, kernel = sample("blobs", 300, columns), np.arange(0, 300, 3), scan._scan
    clusters = clusters_of(data, AVERAGE, EUCLIDEAN, live.repeat(3))
    rough = result_of(roughened(Crew(), clusters.points)) if by_bounds else None

    def checked(clusters, sieve, lists, queries, targets, groups, mutual, bench, *lanes):
        assert sieve.centres.total and len(bench.panel) >= sieve.centres.values.shape[1]
        kernel(clusters, sieve, lists, queries, targets, groups, mutual, bench, *lanes)

    checked.overloads = True
    monkeypatch.setattr(scan, "_scan", checked)
    monkeypatch.setattr(screen, "WORTH_A_SCREEN", 0)
    lists, groups = Neighbours.empty(np, 300, 4, np.inf), np.arange(300, dtype=np.int32)
    result_of(scan.scan_all(Crew(), clusters, lists, Pairs(live[:9], live, False), groups, rough))
    scores = cdist(data[:27], data).reshape(9, 3, 100, 3).mean(axis=(1, 3)) + 1e9 * np.eye(9, 100)
    assert_bounded(lists.bound[live[:9]], np.sort(scores)[:, :4], True)
