"""Submitted jobs: their life, and what survives a killed server."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from itertools import islice
from stat import S_IMODE

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy.sparse import csr_array

import agglo
from agglo_server.probe import is_serving
from tests.servers import wait_until
from tests.service.scripts import CRASH, DRIFT, HOLD, LARGE, SMALL, chain, job_data

POINTS = np.random.default_rng(0).normal(size=(60, 3))


def test_a_job_is_picked_up_by_another_client(either_client, server_address):
    client = either_client
    frame = pd.DataFrame(POINTS, [f"é{row}" for row in range(60)], ["x", "y", "z"])
    options = {"scale": "standard", "weights": np.linspace(0.1, 3, 60)}
    expected = agglo.cluster(frame, **options)
    with agglo.Client(server_address) as first:
        job_id = first.submit(frame, **options).id
    job = client.job(job_id)
    tree = job.result()
    assert tree.linkage.tolist() == expected.linkage.tolist()
    assert (tree.names, tree.columns) == (expected.names, expected.columns)
    assert tree.weights.tolist() == expected.weights.tolist()
    assert tree.scaling.spread.tolist() == expected.scaling.spread.tolist()
    assert job.cut(4).tolist() == expected.cut(4).tolist()
    assert job.cut(height=1.5).tolist() == expected.cut(height=1.5).tolist()
    assert [merge.step for merge in job.stream(57)] == [57, 58]
    assert list(job.stream(59)) == []
    status = job.cancel()  # too late to matter
    assert (status.state, status.merges, status.options.method) == ("succeeded", 59, "ward")
    assert status in client.jobs()
    job.delete()
    with pytest.raises(agglo.ServerError, match="no job"):
        job.status()


def test_a_job_of_one_row(either_client):
    job = either_client.submit([[1.0]])
    assert job.result().rows == 1 and job.cut(1).tolist() == [0]


def test_bad_data_fails_the_job_with_its_own_error(either_client):
    job = either_client.submit([[0, 1], [np.inf, 2]])
    with pytest.raises(agglo.InputError, match="row 1, column 0"):
        job.result()
    assert job.status().state == "failed" and "row 1" in job.status().error


def test_a_repeated_submit_runs_once(scripted):
    server = scripted().start()
    client = server.client()
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: client.submit(job_data(), request_id="a"), range(8)))
    jobs[0].result()
    assert {job.id for job in jobs} == {client.submit(job_data(), request_id="a").id}
    with pytest.raises(agglo.ServerError, match="other data") as caught:
        client.submit(job_data() + 0.5, request_id="a")
    assert caught.value.status == "ALREADY_EXISTS"
    assert len(server.notes()) == 1 and server.stored_files() == [f"{jobs[0].id}.result"]


def test_only_submit_stores_and_only_for_its_owner(scripted):
    server = scripted().start()
    client = server.client()
    client.cluster(job_data())
    assert client.jobs() == [] and not server.state.exists()
    job = client.submit(job_data(HOLD))
    assert server.stored_files() == [f"{job.id}.input", f"{job.id}.result"]
    assert not any(
        S_IMODE(p.stat().st_mode) & 0o77 for p in [server.state, *server.state.rglob("*")]
    )
    watchers = [server.client().job(job.id).stream() for _ in range(2)]
    assert [next(watcher).step for watcher in watchers] == [0, 0]
    watchers[0].close()
    assert job.status().state == "running"
    assert job.cancel().state == "cancelled" and server.stored_files() == []
    with pytest.raises(agglo.ServerError, match="cancelled"):
        list(watchers[1])
    wait_until(lambda: "closed" in server.notes())


def test_jobs_and_streams_survive_a_killed_server(scripted, kind):
    server = scripted().start()
    client = server.client(kind)
    finished = client.submit(job_data())
    finished.result()
    running, queued = (client.submit(job_data(HOLD, LARGE)) for _ in range(2))
    stream = running.stream()
    merges = list(islice(stream, LARGE // 2))
    assert queued.status().state == "queued"
    workers = server.workers()
    server.kill()
    wait_until(lambda: not any(map(is_alive, workers)))
    for name in ("0123456789abcdef.input", "0123456789abcdef.result.part"):
        (server.state / "arrays" / name).write_bytes(b"never accepted")
    accepted = server.file(queued.id, "result")
    accepted.rename(f"{accepted}.part")  # as if killed just after its row was added
    server.release()
    with ThreadPoolExecutor(1) as pool:
        rest = pool.submit(list, stream)
        server.start()
        merges += rest.result()
    assert [merge.step for merge in merges] == list(range(LARGE - 1))
    assert np.array_equal([merge[1:] for merge in merges], chain(LARGE))
    assert np.array_equal(queued.result().linkage, chain(LARGE))
    assert np.array_equal(finished.result().linkage, chain(SMALL))
    assert server.stored_files() == sorted(f"{job.id}.result" for job in client.jobs())


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_second_run_never_contradicts_the_first(scripted):
    server = scripted().start()
    job = server.client().submit(job_data(DRIFT))
    next(job.stream())
    server.kill()
    server.start()
    with pytest.raises(agglo.ServerError, match="contradicted"):
        job.result()


def test_a_job_that_crashes_twice_fails(scripted):
    server = scripted().start()
    client = server.client()
    with pytest.raises(agglo.ServerError, match="crashed"):
        client.submit(job_data(CRASH)).result()
    assert len(server.notes()) == 2
    assert client.submit(job_data()).result().rows == SMALL


def kill_and_start(server):
    workers = server.workers()
    server.kill()
    wait_until(lambda: not any(map(is_alive, workers)))
    server.start()


def test_a_job_that_keeps_killing_the_server_fails_and_no_other(scripted):
    server = scripted().start()
    client = server.client()
    culprit = client.submit(job_data(HOLD))
    others = [client.submit(job_data(HOLD, LARGE)) for _ in range(2)]
    for runs in (2, 4, 6, 8, 9):  # each of the others runs beside it twice, and then waits
        wait_until(lambda runs=runs: sum(note != "closed" for note in server.notes()) >= runs)
        kill_and_start(server)
    server.release()
    with pytest.raises(agglo.ServerError, match="killed 5 times"):
        culprit.result()
    assert [job.result().rows for job in others] == [LARGE, LARGE]


def test_a_server_that_was_told_to_stop_blames_no_job(scripted):
    server = scripted().start()
    job = server.client().submit(job_data(HOLD))
    for _ in range(5):
        next(job.stream())
        server.process.terminate()
        wait_until(lambda: not is_serving(server.address))
        kill_and_start(server)  # as when a container's time to stop runs out
    server.release()
    assert job.result().rows == SMALL


def test_a_job_runs_again_on_its_kind_of_device_or_not_at_all(scripted):
    server = scripted().start()
    client = server.client()
    on_cpu = client.submit(job_data(HOLD))
    next(on_cpu.stream())
    server.kill()
    server.env["SCRIPT_GPUS"] = "cuda:0"
    server.start()
    next(on_cpu.stream())
    on_gpu = client.submit(job_data(HOLD))
    next(on_gpu.stream())
    assert [job.options.device for job in client.jobs()] == ["cpu", "cuda:0"]
    server.kill()
    server.env["SCRIPT_GPUS"] = ""
    server.start()
    with pytest.raises(agglo.DeviceError, match="no working cuda"):
        on_gpu.result()


def test_results_expire(scripted):
    server = scripted("--keep-hours", 1e-4).start()
    client = server.client()
    held = client.submit(job_data(HOLD))
    client.submit(job_data())
    wait_until(lambda: [job.id for job in client.jobs()] == [held.id])
    assert server.stored_files() == [f"{held.id}.input", f"{held.id}.result"]


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux")
def test_a_full_disk_fails_one_job_only(scripted):
    server = scripted().start()
    client = server.client()
    held = client.submit(job_data(HOLD))
    psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    for rows in (200_000, 100_000):  # no room for the input; no room for the result
        with pytest.raises(agglo.CapacityError, match="disk is full"):
            client.submit(job_data(rows=rows))
    server.release()
    assert held.result().rows == SMALL and server.stored_files() == [f"{held.id}.result"]


def test_the_state_folder_has_one_server_and_a_format(scripted):
    server = scripted().start()
    server.client().submit(job_data())
    second = scripted("--state-dir", server.state, name="second")
    assert "another server" in second.refusal()
    server.kill()
    with closing(sqlite3.connect(server.state / "jobs.sqlite3")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer agglo" in second.refusal()


def test_a_wrong_address_fails_at_once_and_a_lost_server_in_time(scripted, kind):
    server = scripted().start()
    job = server.client(kind, reconnect_seconds=0.2).submit(job_data(HOLD))
    server.kill()
    for call in (job.result, job.status, lambda: server.client(kind).submit(job_data())):
        with pytest.raises(agglo.ServerError, match=server.address) as caught:
            call()
        assert caught.value.status == "UNAVAILABLE"


def test_submit_refuses_what_cluster_refuses(client):
    with pytest.raises(agglo.InputError, match="must be square"):
        client.submit(csr_array([[0, 1, 2], [1, 0, 3]]), metric="precomputed")
    pairs = b"a b 1\na c 10\na d 12\nb c 9\nb d 11\nc d 2\n"
    with pytest.raises(agglo.InputError, match="list of pairs"):
        client.submit(agglo.read_table(BytesIO(pairs)))
