"""Which device runs a job, and what the job leaves behind."""

import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import agglo
from agglo_kernels import devices, engine
from agglo_kernels.errors import CapacityError, DeviceError
from agglo_kernels.events import COMPILING, Finished, Merges, Progress, Started, result_of
from agglo_kernels.forms import FORMS
from agglo_kernels.options import METHODS, Options
from agglo_kernels.task import Task
from tests.gpu import emulator
from tests.oracle import assert_exact
from tests.samples import sample

DATA = sample("blobs", 40, 10)


@pytest.fixture
def worth_a_gpu(monkeypatch):
    monkeypatch.setattr(devices, "_COLD_SECONDS", 0)


@pytest.fixture
def untested(gpu, monkeypatch):
    monkeypatch.setattr(gpu.gpus, "_faults", {})


@pytest.fixture
def pools(gpu, monkeypatch):
    """The memory pool of each job."""
    made, make = [], gpu.cupy.cuda.MemoryPool
    monkeypatch.setattr(gpu.cupy.cuda, "MemoryPool", lambda: made.append(make()) or made[-1])
    return made


@pytest.mark.parametrize("columns", [2, 100])
def test_a_sound_gpu_passes_its_self_test(gpu, untested, columns):
    assert [result_of(gpu.gpus.self_test(0, method, columns)) for method in METHODS] == [None] * 7


def test_a_wrong_result_fails_the_self_test(gpu, untested, monkeypatch):
    distances = gpu.tiles.distances

    def slightly_off(*arguments):
        return (yield from distances(*arguments)) * (1 + 1e-7)

    monkeypatch.setattr(gpu.tiles, "distances", slightly_off)
    assert "wrong tree" in result_of(gpu.gpus.self_test(0, "ward", 10))


def test_first_use_reports_and_can_be_cancelled(untested):
    events = engine.run(task := Task("merges", Options("ward", device="cuda")), DATA)
    assert next(events).stage == COMPILING
    events.close()
    first, *_, last = engine.run(task, DATA)
    assert first.stage == COMPILING and isinstance(last, Finished)
    assert isinstance(next(engine.run(task, DATA)), Started)


def test_a_broken_gpu_is_an_error_or_a_logged_fallback(self_test_says, worth_a_gpu, caplog):
    self_test_says("it is on fire")
    with pytest.raises(DeviceError, match="no working GPU: it is on fire"):
        agglo.cluster(DATA, device="cuda")
    assert agglo.cluster(DATA).device == "cpu"
    assert "it is on fire" in caplog.text
    assert devices.working_gpus() == ()


@pytest.mark.parametrize(
    ("rows", "columns", "method", "cores", "warm", "device"),
    [
        (40_000, 32, "ward", 2, False, "cpu"),
        (300_000, 32, "ward", 2, False, "cuda:0"),
        (300_000, 32, "ward", 16, False, "cpu"),
        (400_000, 32, "average", 16, False, "cuda:0"),
        (100_000, 32, "ward", 16, True, "cuda:0"),
        (1000, 32, "ward", 2, True, "cpu"),
        (10**6, 2, "single", 2, False, "cpu"),
        (10**6, 2, "single", 2, True, "cuda:0"),
        (10**6, 2, "centroid", 2, True, "cpu"),
    ],
)
def test_auto_leaves_to_the_cores_what_they_finish_before_a_card_is_ready(
    trusted, monkeypatch, rows, columns, method, cores, warm, device
):
    monkeypatch.setattr(devices, "thread_count", lambda: cores)
    monkeypatch.setattr(devices, "warmed_up", {"cuda:0"} if warm else set())
    job = np.broadcast_to(0.0, (rows, columns)), Options(method).resolved(), FORMS["dense"]
    assert result_of(devices.open_backend(*job)).name == device


def test_small_jobs_load_no_cupy(tmp_path):
    (tmp_path / "cupy.py").write_text("raise SystemExit(1)")
    program = "import sys; sys.path.insert(0, ''); import agglo; agglo.cluster([[0], [1], [3]])"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_gpus_by_number(gpu, trusted):
    *_, last = names = devices.working_gpus()
    assert agglo.cluster(DATA, device=last).device == last
    with pytest.raises(DeviceError, match=f"there is no cuda:{len(names)}"):
        agglo.cluster(DATA, device=f"cuda:{len(names)}")


def test_data_on_a_gpu_stays_there_unchanged(gpu, by_lists):
    class Tensor:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    last = devices.working_gpus()[-1]
    with gpu.cupy.cuda.Device(int(last[5:])):
        array = gpu.cupy.asarray(DATA)
        strided = gpu.cupy.asarray(DATA.astype("float32"))[:, ::2]
    for data, device, used in [
        *((array, "auto", last), (Tensor(array), "cuda", last), (strided, "auto", last)),
        *((array, "cuda:0", "cuda:0"), (array, "cpu", "cpu")),
    ]:
        tree = agglo.cluster(data, "ward", device=device)
        assert tree.device == used
        assert_exact(strided.get() if data is strided else DATA, tree.linkage, "ward")
    assert np.array_equal(array.get(), DATA)


@pytest.mark.parametrize("dtype", [">f8", "float16", "longdouble", "uint8", "bool"])
def test_any_type_of_number(trusted, dtype):
    data = np.asfortranarray(sample("small-integers", 20, 9).astype(dtype))
    assert_exact(data, agglo.cluster(data, "ward", device="cuda").linkage, "ward")


@pytest.mark.parametrize(
    ("data", "metric", "message"),
    [
        ([[0, 1], [np.nan, 2]], None, "row 1, column 0 is nan"),
        ([[0, 1], [0, 0], [2, 1]], "cosine", "row 1 is all zeros"),
        ([[0, 1], [2, 0]], "precomputed", "must be symmetric"),
        ([[0, 1], [1, 3]], "precomputed", "diagonal"),
        ([1, -1, 2], "precomputed", "cannot be negative"),
    ],
)
def test_bad_input(trusted, data, metric, message):
    with pytest.raises(agglo.InputError, match=message):
        agglo.cluster(np.array(data), metric=metric, device="cuda")


def test_any_thread_may_resume_a_job(gpu, in_slices):
    events, batches = (
        engine.run(Task("merges", Options("ward", device=devices.working_gpus()[-1])), DATA),
        [],
    )
    while True:
        with ThreadPoolExecutor(1) as thread:
            if (event := thread.submit(next, events, None).result()) is None:
                break
            assert thread.submit(gpu.cupy.cuda.runtime.getDevice).result() == 0
        batches += [event.linkage] if isinstance(event, Merges) else []
    assert_exact(DATA, np.concatenate(batches), "ward")


def test_a_search_reports_and_can_be_cancelled(in_slices, pools, monkeypatch):
    monkeypatch.setattr("agglo_kernels.algorithms.run._REPORT_SECONDS", 0)
    events = engine.run(Task("merges", Options("ward", device="cuda")), sample("blobs", 200, 10))
    report = next(event for event in events if isinstance(event, Progress) and event.done)
    assert (report.stage, report.total) == ("finding neighbours", 200)
    assert pools[0].total_bytes() > 0
    events.close()
    assert pools[0].total_bytes() == 0


@pytest.mark.parametrize(
    ("method", "metric"),
    [
        *((name, None) for name in ("single", "ward", "average", "centroid")),
        ("average", "spearman"),
    ],
)
def test_memory_stays_within_the_estimate_and_is_given_back(
    gpu, by_lists, emulated, monkeypatch, method, metric
):
    monkeypatch.delattr(gpu.cupy, "bincount")  # on a real card, it takes a histogram for each block
    data = sample("duplicates", 100, 300)
    options, counts = Options(method, metric, scale="standard", device="cuda"), emulator.counts()
    counts.peak = before = counts.held
    engine.linkage(data, options)
    assert data.nbytes < counts.peak - before <= gpu.gpus.memory_needed(0, data, options.resolved())
    assert counts.held <= before


@pytest.mark.parametrize("kind", [KeyboardInterrupt, ZeroDivisionError, agglo.InputError])
def test_a_job_that_raises_gives_its_memory_back(gpu, by_lists, pools, monkeypatch, kind):
    def failing(*_, **__):
        raise kind

    monkeypatch.setattr(gpu.backend, "merge_clusters", failing)
    with pytest.raises(kind) as caught:
        agglo.cluster(DATA * (np.nan if kind is agglo.InputError else 1), "ward", device="cuda")
    assert pools[0].total_bytes() == 0
    assert ("in failing" in str(getattr(caught.value, "__notes__", ""))) == (
        kind is ZeroDivisionError
    )


def test_the_callers_own_errors_keep_their_tracebacks(trusted):
    def failing(_):
        raise ZeroDivisionError

    try:
        agglo.cluster(DATA, device="cuda", on_merge=failing)
    except ZeroDivisionError as error:
        with pytest.raises(agglo.InputError):
            agglo.cluster(DATA * np.nan, device="cuda")
        assert traceback.extract_tb(error.__traceback__)[-1].name == "failing"
    else:
        pytest.fail("the callback's error was lost")


def test_a_job_that_fills_the_card_gives_its_memory_back(gpu, by_lists, emulated, monkeypatch):
    monkeypatch.setattr(gpu.gpus, "require_room", lambda index, needed: None)
    before = emulator.counts().held
    emulated.capacity = 1 << 20
    with pytest.raises(CapacityError, match="ran out of memory") as caught:
        agglo.cluster(sample("blobs", 5000, 10), "ward", device="cuda")
    assert caught.traceback and emulator.counts().held <= before


def test_the_callers_stream_stays_current(gpu, trusted):
    streams = gpu.cupy.cuda
    with streams.Stream() as outer:
        inner = streams.Stream().use()
        agglo.cluster(DATA, device="cuda")
        assert streams.get_current_stream() is inner
        outer.use()
    assert streams.get_current_stream() == streams.Stream.null


@pytest.mark.parametrize("method", ["single", "average"])
def test_tiles_follow_the_free_memory_and_change_no_bit(gpu, by_lists, monkeypatch, method):
    data, distances, first_tile, trees = (
        sample("small-integers", 120, 9),
        gpu.tiles.distances,
        [],
        [],
    )

    def measured(meter, points, rows, columns, *flipped):
        first_tile[-1] = first_tile[-1] or len(rows) * len(columns) * (1 + len(flipped))
        return distances(meter, points, rows, columns, *flipped)

    monkeypatch.setattr(gpu.tiles, "distances", measured)
    monkeypatch.setattr(gpu.tiles, "LEAST_SLAB", 1)
    monkeypatch.setattr(gpu.gpus, "require_room", lambda index, needed: None)
    for free in (10**9, 100_000):
        monkeypatch.setattr(gpu.cupy.cuda.runtime, "memGetInfo", lambda free=free: (free, 10**10))
        first_tile.append(0)
        trees.append(agglo.cluster(data, method, "hamming", device="cuda").linkage)
    assert np.array_equal(*trees)
    assert 0 < 8 * first_tile[1] <= 100_000 / 4 < 8 * first_tile[0]


def test_too_little_memory(gpu, trusted, worth_a_gpu, monkeypatch):
    monkeypatch.setattr(gpu.gpus, "memory_of", lambda index: (1000, 10**10))
    with pytest.raises(CapacityError, match=r"on cuda:0, but only 0\.00 of its 10\.00 GB is free"):
        agglo.cluster(DATA)
    monkeypatch.setattr(gpu.gpus, "memory_of", lambda index: (1000, 1000))
    assert agglo.cluster(DATA).device == "cpu"
    with pytest.raises(CapacityError):
        agglo.cluster(DATA, device="cuda")


def test_cuda_errors_become_ours(gpu):
    def failing(error):
        yield
        raise error

    with pytest.raises(CapacityError, match="cuda:0 ran out of memory"):
        list(devices.on_device("cuda:0", failing(gpu.cupy.cuda.memory.OutOfMemoryError(1, 1, 1))))
    with pytest.raises(DeviceError, match="cuda:0 failed"):
        list(devices.on_device("cuda:0", failing(gpu.cupy.cuda.runtime.CUDARuntimeError(700))))


def test_two_cards_work_side_by_side(by_lists):
    names = devices.working_gpus()
    with ThreadPoolExecutor(len(names)) as threads:
        trees = list(threads.map(lambda name: agglo.cluster(DATA, "ward", device=name), names))
    assert [tree.device for tree in trees] == list(names)
    assert all(np.array_equal(tree.linkage, trees[0].linkage) for tree in trees)
