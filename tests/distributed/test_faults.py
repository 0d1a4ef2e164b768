import os
import socket
import subprocess
import sys
from itertools import count

import dask.config
import numpy as np
import pytest

import agglo
from agglo_kernels.distributed import connection, search
from agglo_kernels.distributed.connection import WAITING, Connection
from tests.distributed.clusters import Cluster
from tests.samples import sample
from tests.servers import wait_until

DATA = sample("gaussian", 2000, 20)


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    soon = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}  # Dask redials a dead worker for 30
    with Cluster(tmp_path_factory.mktemp("faults"), env=soon) as cluster:
        yield cluster


@pytest.fixture
def cluster(scheduler):
    """With no workers at first."""
    yield scheduler
    scheduler.kill(scheduler.processes[1:])
    wait_until(lambda: not scheduler.client.nthreads())


@pytest.fixture
def impatient():
    with dask.config.set({"distributed.comm.timeouts.connect": "500ms"}):
        yield


def before_call(monkeypatch, owner, name, number, action):
    original, calls = getattr(owner, name), count(1)

    def wrapper(*given):
        if next(calls) == number:
            action()
        return original(*given)

    monkeypatch.setattr(owner, name, wrapper)


def is_idle(cluster):
    busy = cluster.client.run(lambda dask_worker: len(dask_worker.state.tasks))
    known = cluster.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
    return not known and not any(busy.values())


def test_neither_the_number_of_workers_nor_losing_one_changes_a_bit(
    pair, cluster, many_blocks, monkeypatch, caplog
):
    cluster.add_workers(4)

    def kill_the_holder_of_a_shard():
        pids = cluster.client.run(os.getpid)
        second = pids[sorted(pids)[1]]
        cluster.kill([process for process in cluster.processes if process.pid == second])

    ties = sample("small-integers", 2000, 20)
    for data, method, owner, step, number in [
        (DATA, "ward", search, "combine", 1),  # in the first scan
        (ties, "ward", Connection, "place", 5),  # while changes are on their way
        (ties, "average", search, "combine", 7),  # with shards that were built on the workers
    ]:
        expected = agglo.cluster(data, method, scheduler=pair.client).linkage
        with monkeypatch.context() as patch:
            before_call(patch, owner, step, number, kill_the_holder_of_a_shard)
            caplog.clear()
            found = agglo.cluster(data, method, scheduler=cluster.address).linkage
        assert "worker was lost" in caplog.text
        assert np.array_equal(found, expected)
    assert len(cluster.client.nthreads()) == 1
    wait_until(lambda: is_idle(cluster))


def test_a_job_waits_for_its_only_worker_to_be_replaced(cluster, many_blocks, monkeypatch):
    workers, replaced = cluster.add_workers(1), []
    before_call(monkeypatch, search, "combine", 8, lambda: cluster.kill(workers))

    def replace(*_):
        if not replaced:
            replaced.extend(cluster.add_workers(1))

    wait_for_workers = Connection.wait_for_workers

    def watched(*given):
        for progress in wait_for_workers(*given):
            assert progress.stage == WAITING
            yield replace() or progress

    monkeypatch.setattr(Connection, "wait_for_workers", watched)
    tree = agglo.cluster(DATA, scheduler=cluster.client)
    assert replaced
    np.testing.assert_allclose(tree.linkage, agglo.cluster(DATA).linkage, rtol=1e-12)

    monkeypatch.undo()
    monkeypatch.setattr(connection, "_RESTART_SECONDS", 0.2)
    before_call(monkeypatch, search, "combine", 1, lambda: cluster.kill(replaced))
    with pytest.raises(agglo.DeviceError, match="no workers"):
        agglo.cluster(DATA, scheduler=cluster.client)


def test_cancelling_stops_running_tasks_and_frees_the_shards(pair):
    def make_endless(dask_worker):
        import time

        from agglo_kernels.distributed.tasks import SearchBlock

        def endless(*_):
            dask_worker.searching = True
            while True:
                yield time.sleep(0.01)

        dask_worker.searching, dask_worker.steps = False, SearchBlock.steps
        SearchBlock.steps = endless

    def restore(dask_worker):
        from agglo_kernels.distributed.tasks import SearchBlock

        SearchBlock.steps = dask_worker.steps

    def interrupt(_):
        if all(pair.client.run(lambda dask_worker: dask_worker.searching).values()):
            raise KeyboardInterrupt

    pair.client.run(make_endless)
    try:
        with pytest.raises(KeyboardInterrupt):
            agglo.cluster(DATA, scheduler=pair.client, progress=interrupt)
        wait_until(lambda: is_idle(pair))
    finally:
        pair.client.run(restore)


def test_leaving_a_stream_frees_the_workers_and_spares_the_callers_client(pair):
    merges = agglo.stream(DATA, scheduler=pair.client)
    next(merges)
    assert not is_idle(pair)
    merges.close()
    wait_until(lambda: is_idle(pair))


def test_an_unreachable_scheduler(impatient):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(agglo.DeviceError, match=f"cannot reach a Dask scheduler at {address}"):
            agglo.cluster(DATA, scheduler=address)


def test_a_scheduler_that_ends_in_mid_job(tmp_path, monkeypatch, impatient):
    with Cluster(tmp_path) as cluster:
        cluster.add_workers(1)
        before_call(monkeypatch, search, "combine", 1, lambda: cluster.kill(cluster.processes[:1]))
        with pytest.raises(agglo.DeviceError, match="scheduler was lost"):
            agglo.cluster(DATA, scheduler=cluster.address)


@pytest.mark.parametrize("given", ["", 8786, True])
def test_what_is_no_scheduler(given):
    with pytest.raises(agglo.InputError, match="Dask address or client"):
        agglo.cluster(DATA, scheduler=given)


def test_no_workers(cluster, impatient):
    with pytest.raises(agglo.DeviceError, match="no workers"):
        agglo.cluster(DATA, scheduler=cluster.address)


def test_a_worker_with_another_version(cluster, tmp_path):
    (tmp_path / "agglo-0.0.1.dist-info").mkdir()
    (tmp_path / "agglo-0.0.1.dist-info/METADATA").write_text("Name: agglo\nVersion: 0.0.1\n")
    cluster.add_workers(1, env={"PYTHONPATH": str(tmp_path)})
    with pytest.raises(agglo.DeviceError, match=r"worker tcp://\S+ has agglo 0\.0\.1: install"):
        agglo.cluster(DATA, scheduler=cluster.client)


def test_without_the_extra():
    script = "import sys, agglo; sys.modules['distributed'] = None; "
    script += "agglo.cluster([1, 2], scheduler='tcp://127.0.0.1:1')"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "DeviceError: a scheduler needs Dask: install agglo's distributed extra" in result.stderr
