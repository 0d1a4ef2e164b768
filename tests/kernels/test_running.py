"""Streaming, cancelling, threads, forks and wide indices."""

import mmap
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

import numpy as np
import pytest

import agglo
from agglo_kernels import engine
from agglo_kernels.algorithms import dendrogram
from agglo_kernels.algorithms.dendrogram import DendrogramBuilder
from agglo_kernels.algorithms.state import Points
from agglo_kernels.cpu import executor
from agglo_kernels.cpu.distance import matrices
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.search import kdtree
from agglo_kernels.events import Merges, Progress, Started, result_of
from agglo_kernels.metrics import PRECOMPUTED
from agglo_kernels.options import METHODS, Options
from agglo_kernels.runtime import chunks, threads
from agglo_kernels.task import Task
from tests.samples import sample

pytestmark = pytest.mark.slow


@pytest.fixture
def use_threads(monkeypatch):
    def use(count):
        monkeypatch.setenv("AGGLO_THREADS", str(count))
        threads.thread_count.cache_clear()

    yield use
    threads.thread_count.cache_clear()


def linkage_of(data, method, metric="euclidean"):
    return agglo.cluster(data, method, metric, device="cpu").linkage


@pytest.mark.parametrize(
    ("kind", "rows", "columns", "metric"),
    [
        ("blobs", 9000, 2, "euclidean"),
        ("small-integers", 3000, 20, "euclidean"),
        ("tight-groups", 2000, 24, "euclidean"),
        ("binary", 2000, 30, "hamming"),
    ],
)
def test_the_thread_count_changes_no_bit(use_threads, kind, rows, columns, metric):
    data = sample(kind, rows, columns)
    for method in METHODS if metric == "euclidean" else METHODS[:4]:
        trees = []
        for count in (1, 2, 7):
            use_threads(count)
            trees.append(linkage_of(data, method, metric).tobytes())
        assert len(set(trees)) == 1, method


def test_calls_from_several_threads_and_from_a_fork():
    data = sample("blobs", 3000, 20)
    expected = [linkage_of(data, method) for method in METHODS]
    jobs = [(data, method) for method in METHODS]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(lambda job: linkage_of(*job), jobs)), expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.starmap_async(agglo.linkage, jobs).get(120), expected)


@pytest.mark.parametrize("method", METHODS)
def test_merges_are_streamed_before_the_loop_ends(method, monkeypatch):
    found, add = [], DendrogramBuilder.add
    monkeypatch.setattr(
        DendrogramBuilder, "add", lambda self, new: (found.append(len(new.a)), add(self, new))
    )
    events = engine.run(Task("merges", Options(method, device="cpu")), sample("blobs", 5000, 3))
    assert isinstance(next(events), Started)
    first = next(event for event in events if isinstance(event, Merges))
    assert first.first_step == 0
    assert sum(found) < 4999


@pytest.mark.parametrize(
    "options", [{"scale": "standard"}, {"scale": "unit"}, {"metric": "cosine"}]
)
def test_the_checks_of_a_large_input_report_progress(monkeypatch, options):
    data = sample("blobs", 500, 6).astype("float32")
    expected = agglo.cluster(data, device="cpu", **options).linkage
    monkeypatch.setattr(chunks, "_HOST_VALUES", 12)
    monkeypatch.setattr(chunks, "_VALUES_A_STEP", 48)
    events = engine.run(Task("merges", Options(device="cpu", **options)), data)
    early = list(takewhile(lambda event: not isinstance(event, Started), events))
    assert len(early) > 3 and {event.stage for event in early} == {"preparing"}
    np.testing.assert_allclose(agglo.cluster(data, device="cpu", **options).linkage, expected)
    data[333] = 0
    if "standard" not in options.values():
        with pytest.raises(agglo.InputError, match="row 333 is all zeros"):
            agglo.cluster(data, device="cpu", **options)


def test_closing_a_job_stops_a_kernel_in_mid_item(monkeypatch):
    monkeypatch.setattr(executor, "must_compile", lambda kernel: False)
    threads_of_job, stopped = Executor(), threading.Event()

    def endless(first, last):
        while last > first and not threads_of_job.halt[0]:
            stopped.wait(0.001)
        if last > first:
            stopped.set()

    steps = threads_of_job.run(matrices._scores, endless, 1, 1e12)
    assert isinstance(next(steps), Progress)
    steps.close()
    assert stopped.is_set()


@pytest.mark.skipif(sys.platform != "linux", reason="needs memory that is mapped but not reserved")
@pytest.mark.parametrize("rows", [46_342, 65_537])
def test_stored_distances_past_32_bit_indices(rows):
    no_reserve = 0x4000
    zeros = mmap.mmap(-1, 4 * rows * (rows - 1), mmap.MAP_PRIVATE | no_reserve)
    condensed = np.frombuffer(zeros)[None]
    condensed[0, -3:] = 1, 2, 3
    points, out = Points(condensed, rows, PRECOMPUTED, 1.0), np.empty((1, rows))
    list(matrices.fill_distances(Executor(), points, np.array([rows - 3]), np.arange(rows), out))
    assert out[0, -4:].tolist() == [0, 0, 1, 2]


def test_a_mostly_constant_column_does_not_spoil_the_tree():
    data = sample("uniform", 4000, 3)
    data[:, 0] = 100 * (data[:, 0] > 0.8)
    tree = result_of(kdtree.build(Executor(), data, np.arange(4000)))
    child = tree.nodes[0, kdtree.CHILD]
    assert tree.nodes[child, kdtree.STOP] == (data[:, 0] == 0).sum()


@pytest.mark.parametrize("spread", [0, 1e-14, 1])
def test_many_merges_are_sorted_with_ties_in_the_order_found(spread):
    score = 1 + spread * np.random.default_rng(0).integers(3000, size=9000)
    score[::100] = 0
    assert np.array_equal(dendrogram.stable_order(score * 1.0), score.argsort(kind="stable"))
