"""What whole clusterings cannot show: that bounds hold, are tight, and that lists are complete."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from agglo_kernels.algorithms.state import Clusters, Neighbours, Points, Query
from agglo_kernels.devices import backend_on
from agglo_kernels.linkages import AVERAGE, COMPLETE, WARD
from agglo_kernels.metrics import EUCLIDEAN, SQEUCLIDEAN
from agglo_kernels.runtime.arrays import any_tiny, to_host, true_places
from benchmarks.gpu_work import counting, steady_costs
from tests.gpu import emulator
from tests.samples import KINDS, sample

pytestmark = pytest.mark.usefixtures("unpooled")


def finish(steps):
    try:
        while True:
            next(steps)
    except StopIteration as finished:
        return finished.value


def search(backend, data, mass, groups, exact=False):
    """Each row's listed neighbours and bounds, and all the true scores."""
    xp, n = backend.xp, len(data)
    points = Points(xp.asarray(data), n, SQEUCLIDEAN, 1.0)
    if backend.strategy.allows_kd_tree(points):
        order = finish(backend.search.nearby_order(points, xp.arange(n)))
        data, points = data[to_host(order)], points._replace(values=points.values[order])
    clusters = Clusters.of_points(xp, WARD, points, xp.asarray(mass), False, points.values)
    lists = Neighbours.empty(xp, n, backend.strategy.list_length(clusters), math.inf)
    query = Query(clusters, lists, xp.arange(n), xp.arange(n), xp.asarray(groups.astype("int32")))
    if exact:
        finish(backend.search.exact(query))
    else:
        assert len(finish(backend.search.bounded(query, xp.full(n, math.inf)))) == n
    scores = cdist(data, data, "sqeuclidean") / np.add.outer(0.5 / mass, 0.5 / mass)
    scores[groups[:, None] == groups] = np.inf
    return to_host(lists.other), to_host(lists.bound), scores


def assert_bounds_hold(other, bound, scores):
    assert (other >= 0).all() and (np.diff(bound) >= 0).all()
    listed = np.take_along_axis(scores, other, 1)
    assert np.isfinite(listed).all() and (bound <= listed * (1 + 1e-14)).all()
    np.put_along_axis(scores, other, np.inf, 1)
    assert (bound[:, -1] <= scores.min(axis=1) * (1 + 1e-14)).all()
    return listed


@pytest.mark.parametrize("kind", KINDS)
def test_products_give_lower_bounds(trusted, kind):
    mass = 10 ** np.random.default_rng(0).uniform(-3, 0, 130)
    data = sample(kind, 130, 70)
    assert_bounds_hold(*search(backend_on("cuda"), data, mass, np.arange(130)))


def test_the_bound_allows_for_sums_that_are_cut_off(trusted):
    """Rows that float16 holds exactly, and so close that the sums' errors are all that matters."""
    random = np.random.default_rng(0)
    data = random.integers(1024, 2040, 300) + random.integers(2, size=(64, 300)) * 1.0
    data[20:40] *= -1
    data[40:] = 0  # the median, which becomes the origin
    data[40:, 0] = np.arange(24) - 12
    assert_bounds_hold(*search(backend_on("cuda"), data, np.ones(64), np.arange(64)))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(
    ("columns", "exact", "loss"), [(2, False, 1e-14), (40, False, 0.01), (40, True, 1e-14)]
)
def test_searches_list_the_nearest_of_other_groups(trusted, device, columns, exact, loss):
    data, groups = sample("blobs", 333, columns), np.arange(333) // 3
    other, bound, scores = search(backend_on(device), data, 1.0 + groups % 4, groups, exact)
    assert (bound >= assert_bounds_hold(other, bound, scores) * (1 - loss)).all()


@pytest.mark.parametrize("length", [16, 48])
def test_few_queries_share_out_the_targets(gpu, trusted, length):
    backend, xp, data = backend_on("cuda"), gpu.cupy, sample("sorted", 4500, 9)
    points = Points(xp.asarray(data), len(data), SQEUCLIDEAN, 1.0)
    clusters = Clusters.of_points(xp, WARD, points, xp.ones(len(data)), False, points.values)
    lists, queries = Neighbours.empty(xp, len(data), length, math.inf), np.array([0, 2000, 4499])
    slots = xp.asarray(queries), xp.arange(len(data)), xp.arange(len(data), dtype="int32")
    finish(backend.search.bounded(Query(clusters, lists, *slots), xp.full(3, math.inf)))
    scores = cdist(data[queries], data, "sqeuclidean")
    scores[range(3), queries] = np.inf
    assert_bounds_hold(to_host(lists.other)[queries], to_host(lists.bound)[queries], scores)


@pytest.mark.parametrize(("length", "heavy"), [(16, 20), (48, 20), (16, 2)])
@pytest.mark.parametrize(("rows", "columns"), [(500, 20), (640, 40), (1300, 70), (300, 150)])
def test_each_pair_is_met_once(trusted, emulated, monkeypatch, rows, columns, length, heavy):
    """Even and odd counts of panels, of one to five chunks, with few or many heavy rows."""
    backend, mass = backend_on("cuda"), 1.0 + 9 * (np.arange(rows) % heavy == 0)
    monkeypatch.setattr(backend.strategy, "list_length", lambda clusters: length)
    before, panels = emulator.counts().products, -(-rows // 128)
    found = search(backend, sample("sorted", rows, columns), mass, np.arange(rows) // 2)
    assert_bounds_hold(*found)
    pairs = (emulator.counts().products - before) / (-(-columns // 32) * 32)
    assert pairs == panels * (panels // 2 + 1) * 128**2


@pytest.mark.parametrize("slab", [9000, 1 << 20])
def test_brute_force_meets_each_pair_once(gpu, trusted, emulated, monkeypatch, slab):
    monkeypatch.setattr(gpu.tiles, "SLAB_PAIRS", slab)
    job = sample("gaussian", 500, 12), 1.0 + np.arange(500) % 4, np.arange(500) // 2
    with counting() as work:
        other, bound, scores = search(backend_on("cuda"), *job, exact=True)
    np.testing.assert_allclose(bound, np.sort(scores)[:, :16], rtol=1e-14)
    assert_bounds_hold(other, bound, scores)
    assert 0.5 < work["fill_distances"]["pairs"] / 500**2 < 0.6


def test_a_pair_costs_few_instructions_and_bytes(trusted, emulated):
    instructions, read = steady_costs(32, queries=512)
    assert 0 < instructions < 0.22 and 0 < read < 0.9


def test_lost_candidates_limit_the_radius(gpu, trusted, monkeypatch):
    monkeypatch.setattr(gpu.products, "room_for_candidates", lambda length: 20)
    job = sample("gaussian", 300, 20), np.ones(300), np.arange(300)
    other, bound, scores = search(backend_on("cuda"), *job)
    assert (other[:, -1] < 0).all() and (bound[:, 0] <= scores.min(axis=1)).all()
    scores[np.nonzero(other >= 0)[0], other[other >= 0]] = np.inf
    assert (bound[:, -1] <= scores.min(axis=1)).all() and (bound[:, -1] > 0).all()


@pytest.mark.parametrize("warps", [3, 2048])
@pytest.mark.parametrize("length", [0, 1, 256, 257, 9001])
def test_scans(gpu, monkeypatch, length, warps):
    monkeypatch.setattr(gpu.arrays, "_MOST_WARPS", warps)
    sizes = np.random.default_rng(0).integers(3, size=length)
    for flags in (sizes > 0, sizes < 0, sizes < 3):
        assert np.array_equal(to_host(true_places(gpu.cupy.asarray(flags))), np.flatnonzero(flags))
    gpu.arrays.write_starts(gpu.cupy.asarray(sizes), starts := gpu.cupy.empty(length, "int64"))
    assert np.array_equal(to_host(starts), sizes.cumsum() - sizes)


@pytest.mark.parametrize(("value", "tiny"), [(-0.0, False), (-5e-324, True), (1e-300, False)])
def test_tiny_values(gpu, value, tiny):
    values = np.r_[np.ones(299), value].reshape(100, 3)
    assert any_tiny(values, 1e-300) == any_tiny(gpu.cupy.asarray(values), 1e-300) == tiny


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_link_drops_one_edge_of_each_cycle(trusted, device):
    backend = backend_on(device)
    a, b = np.array([0, 1, 2, 3, 4, 5, 6, 7]), np.array([1, 2, 3, 4, 2, 6, 5, 8])
    groups = backend.xp.arange(10, dtype="int32")
    kept = to_host(finish(backend.boruvka.link(groups, 10, *map(backend.xp.asarray, (a, b)))))
    assert (kept[[0, 1, 7]].sum(), kept[2:5].sum(), kept[5:7].sum()) == (3, 2, 1)
    parts = np.repeat(range(4), [5, 2, 2, 1])
    assert np.array_equal(np.equal.outer(*[to_host(groups)] * 2), np.equal.outer(parts, parts))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_equal_rows_and_their_weights(trusted, device):
    backend, data = backend_on(device), sample("binary", 700, 6) * np.resize([1, 1, -1], (700, 1))
    _, firsts, inverse = np.unique(data + 0.0, True, True, axis=0)
    first = finish(
        backend.points.first_equal_rows(Points(backend.xp.asarray(data), 700, SQEUCLIDEAN, 1.0))
    )
    assert np.array_equal(to_host(first), firsts[inverse])
    weights = np.random.default_rng(0).random(700)
    sums = to_host(backend.points.sum_by(first, backend.xp.asarray(weights)))
    assert np.array_equal(sums, np.bincount(firsts[inverse], weights))


@pytest.mark.parametrize("metric", [EUCLIDEAN, SQEUCLIDEAN])
@pytest.mark.parametrize("method", [AVERAGE, COMPLETE])
@pytest.mark.parametrize("kind", ["gaussian", "outlier", "tight-groups"])
def test_members_give_lower_bounds(gpu, trusted, monkeypatch, kind, method, metric):
    """Clusters of 1 to 150 members with unequal shares, in several slabs."""
    monkeypatch.setattr(gpu.tiles, "SLAB_PAIRS", 2000)
    backend, xp, random = backend_on("cuda"), gpu.cupy, np.random.default_rng(0)
    sizes = np.r_[random.integers(1, 12, 30), 150, random.integers(1, 4, 40)]
    n, starts = sizes.sum(), np.cumsum(sizes) - sizes
    data, share, size = sample(kind, n, 40), random.random(n), np.zeros(n, "int64")
    share /= np.add.reduceat(share, starts).repeat(sizes)
    size[starts] = sizes
    points = Points(xp.asarray(data), int(n), metric, 1.0)
    clusters = Clusters.of_points(xp, method, points, xp.ones(n), True, points.values[:0])
    clusters = clusters._replace(size=xp.asarray(size), share=xp.asarray(share))
    lists, slots = Neighbours.empty(xp, n, 48, math.inf), xp.asarray(starts)
    query = Query(clusters, lists, slots, slots, xp.arange(n, dtype="int32"))
    finish(backend.search.bounded(query, None))
    apart = cdist(data, data, "euclidean" if metric == EUCLIDEAN else "sqeuclidean")
    fold, terms = (
        (np.add, apart * np.outer(share, share)) if method == AVERAGE else (np.maximum, apart)
    )
    scores = fold.reduceat(fold.reduceat(terms, starts), starts, 1)
    np.fill_diagonal(scores, np.inf)
    other, bound = starts.searchsorted(to_host(lists.other)[starts]), to_host(lists.bound)[starts]
    listed = assert_bounds_hold(other, bound, scores)
    assert not to_host(lists.exact).any() and (kind != "gaussian" or (bound > 0.99 * listed).all())
