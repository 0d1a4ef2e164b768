"""A damaged state folder costs no intact file, and gives no wrong tree."""

import os
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import agglo
from tests.servers import status_of, wait_until
from tests.service.scripts import HOLD, LARGE, SMALL, chain, job_data


def overwrite(path, offset, content=bytes(4096)):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


DAMAGES = {
    "zeroed": lambda path: overwrite(path, 20 * 4096),
    "one bit": lambda path: overwrite(path, 20 * 4096 + 16, b"\1"),
    "truncated": lambda path: os.truncate(path, 20 * 4096 + 5),
    "missing": lambda path: path.unlink(),
}


def finished_job(server, data=None):
    job = server.client().submit(job_data() if data is None else data)
    job.result()
    return job


def warnings(server):
    return [entry for entry in server.log() if entry["level"] == "WARNING" and "jobs" in entry]


@pytest.mark.parametrize("loss", ["emptied", "deleted", "older"])
def test_files_that_the_database_does_not_know_are_kept(scripted, loss):
    server = scripted().start()
    database = server.state / "jobs.sqlite3"
    finished_job(server).delete()
    older = database.read_bytes()
    jobs = finished_job(server), server.client().submit(job_data(HOLD))
    files = server.stored_files()
    server.kill()
    for path in server.state.glob("jobs.*"):
        path.unlink()
    if loss != "deleted":
        database.write_bytes(older if loss == "older" else b"")
    server.options += ["--keep-hours", "1e-4"]
    for _ in range(2):
        client = server.start().client()
        assert [entry["jobs"] for entry in warnings(server)] == [sorted(job.id for job in jobs)]
        client.submit(job_data())
        wait_until(lambda client=client: not client.jobs())
        assert server.stored_files() == files
        server.kill()


def test_the_database_file_alone_holds_every_job(scripted):
    server = scripted().start()
    job = finished_job(server)
    server.kill()
    for path in server.state.glob("jobs.sqlite3-*"):
        path.unlink()
    server.start()
    assert np.array_equal(job.result().linkage, chain(SMALL))


def test_the_log_of_an_emptied_database_is_kept(scripted):
    server = scripted()
    server.write_format_1()
    (server.state / "jobs.sqlite3").write_bytes(b"")
    (server.state / "jobs.sqlite3-wal").write_bytes(b"rows")
    server.start()
    assert [path.read_bytes() for path in server.state.glob("*-wal*")] == [b"rows"]


def test_an_older_database_that_missed_the_end_of_jobs_loses_no_result(scripted):
    server = scripted().start()
    client, database = server.client(), server.state / "jobs.sqlite3"
    running, queued = (client.submit(job_data(HOLD, LARGE)) for _ in range(2))
    next(running.stream())
    with closing(sqlite3.connect(database)) as source:
        older = source.serialize()
    server.release()
    queued.result()
    server.kill()
    for path in server.state.glob("jobs.*"):
        path.unlink()
    database.write_bytes(older)
    server.start()
    assert np.array_equal(running.result().linkage, chain(LARGE))
    assert status_of(queued.result) == "DATA_LOSS"  # its scaling and device were never recorded
    server.kill()
    server.options += ["--keep-hours", "1e-4"]
    server.start()
    wait_until(lambda: len(client.jobs()) == 1)
    assert server.file(queued.id, "result").read_bytes() == chain(LARGE).tobytes()
    queued.delete()
    assert server.stored_files() == []


@pytest.mark.parametrize("page", [0, 1])
def test_a_damaged_database_stops_the_start_and_says_what_to_do(scripted, page):
    server = scripted()
    job_id = server.write_format_1()
    overwrite(server.state / "jobs.sqlite3", 4096 * page)
    assert "damaged. Restore it" in server.refusal()
    assert server.stored_files() == [f"{job_id}.result"]


def test_a_damaged_scaling_is_data_loss(scripted):
    server = scripted("--keep-hours", "inf")
    job_id, database = server.write_format_1(), server.state / "jobs.sqlite3"
    server.start().kill()
    spread = np.float64(4).tobytes()
    database.write_bytes(database.read_bytes().replace(spread, bytes(8)))
    client = server.start().client()
    assert status_of(client.job(job_id).result) == "DATA_LOSS"


def test_a_job_whose_record_is_damaged_can_be_listed_and_deleted(scripted):
    server = scripted().start()
    client, (lost, intact) = server.client(), (finished_job(server) for _ in range(2))
    server.kill()
    with closing(sqlite3.connect(server.state / "jobs.sqlite3")) as database, database:
        database.execute("UPDATE jobs SET request = zeroblob(40) WHERE id = ?", [lost.id])
    server.start()
    assert status_of(lost.result) == "DATA_LOSS"
    assert [job.state for job in client.jobs()] == ["failed", "succeeded"]
    lost.delete()
    assert server.stored_files() == [f"{intact.id}.result"]


def test_no_damaged_merge_reaches_a_client(scripted):
    server = scripted().start()
    for damage in DAMAGES.values():
        job = finished_job(server, job_data(rows=LARGE))
        intact = (path := server.file(job.id, "result")).read_bytes()
        damage(path)
        for call in (
            job.result,
            lambda job=job: job.cut(5),
            lambda job=job: next(job.stream(2560)),
        ):
            assert status_of(call) == "DATA_LOSS"
        path.write_bytes(intact)
        assert np.array_equal(job.result().linkage, chain(LARGE))


def test_damage_to_the_result_of_a_running_job_is_seen(scripted):
    server = scripted().start()
    job = server.client().submit(job_data(HOLD, LARGE))
    next(job.stream())
    DAMAGES["zeroed"](server.file(job.id, "result"))
    assert status_of(lambda: next(job.stream())) == "DATA_LOSS"
    server.release()
    wait_until(lambda: job.status().ended)
    assert status_of(job.result) == "DATA_LOSS"


def test_damaged_names_are_data_loss(scripted):
    server = scripted().start()
    table = pd.DataFrame({"x": job_data()}, [f"row{row}" for row in range(SMALL)])
    job = finished_job(server, table)
    path = server.file(job.id, "result")
    path.write_bytes(path.read_bytes().replace(b"row3", b"row7"))
    assert status_of(server.client().job(job.id).result) == "DATA_LOSS"


def test_a_damaged_upload_is_never_clustered(scripted):
    server = scripted().start()
    client = server.client()
    running, intact, *waiting = (client.submit(job_data(HOLD, LARGE)) for _ in range(7))
    next(running.stream())
    DAMAGES["zeroed"](server.file(running.id, "input"))
    wait_until(lambda: running.status().ended)
    next(intact.stream())
    server.kill()
    for job, damage in zip(waiting, DAMAGES.values(), strict=False):
        damage(server.file(job.id, "input"))
    server.file(waiting[-1].id, "result").unlink()
    server.release()
    server.start()
    assert {status_of(job.result) for job in (running, *waiting)} == {"DATA_LOSS"}
    assert np.array_equal(intact.result().linkage, chain(LARGE)) and len(server.notes()) == 3


def test_state_of_format_1_opens(scripted):
    server = scripted("--keep-hours", "inf")
    job_id = server.write_format_1()
    for _ in range(2):
        tree = server.start().client().job(job_id).result()
        assert (tree.linkage[:, 2].tolist(), tree.names) == ([0.25, 0.75], ["a", "b", "c"])
        assert (tree.options.method, tree.scaling.spread.tolist()) == ("single", [4])
        server.kill()


@pytest.mark.parametrize("offset", [0, 110])
def test_a_damaged_result_of_format_1_is_data_loss(scripted, offset):
    server = scripted("--keep-hours", "inf")
    job_id = server.write_format_1()
    overwrite(server.file(job_id, "result"), offset, bytes(32))
    with pytest.raises(agglo.ServerError, match="damaged"):
        server.start().client().job(job_id).result()
