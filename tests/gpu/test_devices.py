"""Which device runs a job, and what the job leaves behind."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import agglo
from agglo_kernels import devices, engine
from agglo_kernels.errors import CapacityError, DeviceError
from agglo_kernels.events import Merges, Progress
from agglo_kernels.forms import FORMS
from agglo_kernels.options import Options
from agglo_kernels.task import Task
from tests.oracle import assert_exact
from tests.samples import sample

DATA = sample("blobs", 40, 10)


@pytest.fixture
def worth_a_gpu(gpu, monkeypatch):
    monkeypatch.setattr(devices, "GPU_WORK", 0)
    devices._gpu_if_any.cache_clear()
    yield
    devices._gpu_if_any.cache_clear()


@pytest.fixture
def pools(gpu, monkeypatch):
    """The memory pool of each job."""
    made, make = [], gpu.cupy.cuda.MemoryPool
    monkeypatch.setattr(gpu.cupy.cuda, "MemoryPool", lambda: made.append(make()) or made[-1])
    return made


def test_a_sound_gpu_passes_its_self_test(gpu):
    assert gpu.gpus.fault(0) is None


def test_a_wrong_result_fails_the_self_test(gpu, monkeypatch):
    distances = gpu.tiles.distances

    def slightly_off(*arguments):
        return (yield from distances(*arguments)) * (1 + 1e-7)

    monkeypatch.setattr(gpu.tiles, "distances", slightly_off)
    assert "wrong tree" in gpu.gpus.fault.__wrapped__(0)


def test_a_broken_gpu_is_an_error_or_a_logged_fallback(gpu, worth_a_gpu, monkeypatch, caplog):
    monkeypatch.setattr(gpu.gpus, "fault", lambda index: "it is on fire")
    with pytest.raises(DeviceError, match="no working GPU: it is on fire"):
        agglo.cluster(DATA, device="cuda")
    assert agglo.cluster(DATA).device == "cpu"
    assert "it is on fire" in caplog.text
    assert devices.working_gpus() == ()


def test_auto_takes_the_gpu_for_large_jobs_only(gpu, trusted):
    def choice(rows, columns, method):
        array = np.broadcast_to(0.0, (rows, columns))
        return devices.open_backend(array, Options(method).resolved(), FORMS["dense"]).name

    assert choice(1000, 32, "ward") == choice(10**6, 2, "centroid") == "cpu"
    assert choice(10**5, 32, "ward") == choice(10**6, 2, "single") == "cuda:0"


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


@pytest.mark.parametrize("method", ["single", "ward", "average", "centroid"])
def test_memory_stays_within_the_estimate_and_is_given_back(gpu, by_lists, pools, method):
    data, options = sample("duplicates", 100, 100), Options(method, scale="standard", device="cuda")
    peak = max(pools[0].total_bytes() for _ in engine.run(Task("merges", options), data))
    assert data.nbytes < peak <= gpu.gpus.memory_needed(0, data, options.resolved())
    assert pools[0].total_bytes() == 0


@pytest.mark.parametrize("method", ["single", "average"])
def test_tiles_follow_the_free_memory_and_change_no_bit(gpu, by_lists, monkeypatch, method):
    data, distances, first_tile, trees = (
        sample("small-integers", 120, 9),
        gpu.tiles.distances,
        [],
        [],
    )

    def measured(meter, points, rows, columns):
        first_tile[-1] = first_tile[-1] or len(rows) * len(columns)
        return distances(meter, points, rows, columns)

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
        list(devices.on_device("cuda:0", failing(gpu.cupy.cuda.memory.OutOfMemoryError(1, 1))))
    with pytest.raises(DeviceError, match="cuda:0 failed"):
        list(devices.on_device("cuda:0", failing(gpu.cupy.cuda.runtime.CUDARuntimeError(700))))


def test_device_arrays_do_not_mix_with_the_hosts(gpu):
    array = gpu.cupy.arange(3)
    for mix in (np.asarray, lambda a: a + np.arange(3), lambda a: gpu.cupy.minimum(a, np.ones(3))):
        with pytest.raises(TypeError):
            mix(array)
