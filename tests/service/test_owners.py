"""Whose a job is on a server with no tokens."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from stat import S_IMODE

import grpc
import pytest

import agglo
from agglo_proto.v1 import clustering_pb2 as pb
from tests.servers import status_of, succeeds_in_child
from tests.service.scripts import SMALL, job_data
from tests.service.test_access import assert_jobs_are_private

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who is calling")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="becomes another user")


@pytest.fixture
def move_home(monkeypatch, tmp_path):
    def move(name):
        monkeypatch.delenv("AGGLO_JOB_KEY", raising=False)
        monkeypatch.delenv("XDG_DATA_HOME", raising=False)
        monkeypatch.setenv("HOME", str(tmp_path / name))
        return tmp_path / name

    return move


def submit_without_key(stub, script=0.0):
    request = pb.SubmitJobRequest(
        upload={"shape": [SMALL]}, submission={"request_id": "a"}, chunk=job_data(script).tobytes()
    )
    return stub.SubmitJob(iter([request])).job.id


def listed(stub):
    return [job.id for job in stub.ListJobs(pb.ListJobsRequest()).jobs]


def opens(stub, job_id):
    code = stub.GetJob.future(pb.GetJobRequest(id=job_id)).code()
    assert code in (grpc.StatusCode.OK, grpc.StatusCode.NOT_FOUND)
    return code is grpc.StatusCode.OK


@pytest.mark.parametrize("options", [[], ["--behind-proxy"]])
def test_a_job_belongs_to_whoever_submitted_it(scripted, move_home, options):
    server, clients = scripted(*options).start(), []
    for name in ("second", "first"):
        home = move_home(name)
        clients.insert(0, server.client())
        clients[0].jobs()
    assert_jobs_are_private(*clients)
    [job] = clients[0].jobs()
    assert listed(server.stub()) == [] and not opens(server.stub(), job.id)

    [key] = home.rglob("job-key")
    assert S_IMODE(key.stat().st_mode) == 0o600
    assert key.read_bytes().strip() not in (server.state / "jobs.sqlite3").read_bytes()
    server.kill()
    server.address = "127.0.0.1:0"
    with agglo.Client(server.start().address.replace("127.0.0.1", "localhost")) as again:
        assert again.jobs() == [job]


def test_first_calls_at_once_agree_on_one_key(scripted, move_home):
    server, home = scripted().start(), move_home("home")
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: server.client().submit(job_data()), range(8)))
    assert {job.id for job in jobs} == {job.id for job in server.client().jobs()}
    assert [path.name for path in home.rglob("*") if path.is_file()] == ["job-key"]


def test_no_call_needs_a_home_folder(scripted, move_home):
    server, home = scripted().start(), move_home("home")
    assert server.client().cluster(job_data()).rows == SMALL and not home.exists()
    home.touch()  # no folder can be made in it
    job_id = server.client().submit(job_data()).id
    assert server.client().job(job_id).result().rows == SMALL


def test_each_host_gets_its_own_key(monkeypatch):
    from agglo.remote.job_key import job_key

    keys = [job_key(f"{host}:1") for host in ("a.invalid", "b.invalid", "127.0.0.1")]
    assert len(set(keys)) == 3 and job_key("localhost:2") == job_key("[::1]:3") == keys[2]
    monkeypatch.setenv("AGGLO_JOB_KEY", "short")
    with pytest.raises(agglo.InputError, match="AGGLO_JOB_KEY"):
        job_key("localhost:1")


def test_a_job_with_no_owner_opens_by_its_id_but_is_not_found_otherwise(scripted):
    server = scripted("--behind-proxy", "--keep-hours", "inf")
    old = server.write_format_1()
    stub, client = server.start().stub(), server.client()
    job_id = submit_without_key(stub)
    assert submit_without_key(stub) == job_id
    assert opens(stub, job_id) and opens(stub, old) and client.job(old).result().rows == 3
    assert listed(stub) == client.jobs() == []
    with pytest.raises(grpc.RpcError, match="other data") as caught:
        submit_without_key(stub, 0.5)
    assert job_id not in caught.value.details()
    assert client.submit(job_data(), request_id="a").id != job_id


@on_linux
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_servers_user_lists_old_jobs_and_those_without_a_key(scripted, host):
    server = scripted("--keep-hours", "inf")
    old, server.address = server.write_format_1(), f"{host}:0"
    stub = server.start().stub()
    job_id = submit_without_key(stub)
    assert listed(stub) == [job.id for job in server.client().jobs()] == [old, job_id]


@on_linux
@as_root
def test_another_user_sees_nothing_even_with_the_owners_key(scripted):
    server = scripted("--keep-hours", "inf")
    server.write_format_1()
    with server.start().client() as client:
        with_key = client.submit(job_data()).id
    without_key = submit_without_key(server.stub())

    def as_stranger():
        os.setuid(54321)
        client, stub = server.client(), server.stub()
        assert client.jobs() == listed(stub) == []
        assert status_of(lambda: client.job(with_key)) == "NOT_FOUND"
        assert not opens(stub, with_key) and not opens(stub, without_key)
        own = submit_without_key(stub)
        assert own != without_key and listed(stub) == [own]

    assert succeeds_in_child(as_stranger)
    assert len(server.client().jobs()) == 3
