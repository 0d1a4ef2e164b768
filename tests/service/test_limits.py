"""Limits, broken uploads, and callers that stall."""

import queue

import grpc
import numpy as np
import pytest

import agglo
from agglo_kernels.graph.distance_list import DISTANCE_LIST
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import Outline, Part
from agglo_kernels.runtime.memory import memory_needed
from agglo_kernels.task import Task
from agglo_proto.layout import Layout
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.jobs.admission import Admission
from agglo_server.jobs.spec import JobSpec
from agglo_server.settings import Settings, parse_settings
from tests.servers import wait_until
from tests.service.scripts import HOLD, LARGE, SMALL, job_data


def test_stated_limits(scripted, kind):
    limits = "--max-rows", 100, "--max-columns", 50, "--max-upload-bytes", "8KiB"
    server = scripted(*limits).start()
    client = server.client(kind)
    assert client.cluster(np.zeros((100, 10))).rows == 100
    for shape, option in (((101, 1), "rows"), ((1, 51), "columns"), ((5, 4_000_000), "columns")):
        for call in (client.cluster, client.submit):
            with pytest.raises(agglo.CapacityError, match=f"--max-{option}"):
                call(np.zeros(shape))
    with pytest.raises(agglo.CapacityError, match="8,800 bytes"):
        client.cluster(np.zeros((100, 10)), weights=np.ones(100))
    assert len(server.notes()) == 1 and not server.state.exists()


def admitted(form, shape, options, **parts):
    outline = Outline(form, shape, tuple(Part(name, *part) for name, part in parts.items()))
    spec = JobSpec(Task("merges", options), Layout(outline))
    Admission(Settings(memory=16 << 30)).check(spec)
    return spec


@pytest.mark.parametrize("columns", [400_000, 1 << 24])
def test_sparse_rows_are_judged_by_what_they_store(columns):
    def sparse(rows):
        stored = (50 * rows,)
        parts = {
            "starts": ((rows + 1,), "<i8"),
            "columns": (stored, "<i4"),
            "values": (stored, "<f8"),
        }
        return admitted("sparse", (rows, columns), Options("average", "cosine"), **parts)

    assert sparse(2000).is_small and 160e6 < sparse(200_000).working_bytes < 8e9


def test_a_graph_is_judged_by_its_edges():
    def graph(rows, edges, method="single", absent=None):
        options = Options(method, "precomputed", absent=absent)
        parts = {"edges": ((edges, 2), "<i4"), "values": ((edges,), "<f8")}
        return admitted(DISTANCE_LIST, (rows, rows), options, **parts)

    assert graph(100_000, 200_000).is_small
    assert 160e6 < graph(2_000_000, 10_000_000).working_bytes < 8e9
    with pytest.raises(agglo.CapacityError, match="--memory"):
        graph(100_000, 10**9)
    with pytest.raises(agglo.CapacityError, match="--memory"):
        graph(100_000, 200_000, "ward", absent=1.0)  # which fills the whole matrix


def test_large_jobs_wait_for_memory_and_impossible_ones_are_refused(scripted):
    rows = 1_000_000
    memory = int(1.6 * memory_needed(Layout.dense((rows,)).outline, Options().resolved()))
    server = scripted("--memory", memory, "--workers", 2).start()
    client = server.client()
    first, second = (client.submit(job_data(HOLD, rows)) for _ in range(2))
    assert client.cluster(job_data()).rows == SMALL
    assert [job.state for job in client.jobs()] == ["running", "queued"]
    first.cancel()
    assert next(second.stream()).step == 0
    with pytest.raises(agglo.CapacityError, match="--memory"):
        client.submit(np.broadcast_to(0.0, (100_000_000, 20)))


def stalled_upload(method, kind):
    """A call that has sent half of its upload, and a queue for whatever it sends next."""
    requests = queue.Queue()
    requests.put(kind(upload=pb.Upload(shape=[2]), chunk=bytes(8)))
    return method(iter(requests.get, None)), requests


def test_an_aborted_upload_is_never_clustered(scripted):
    server = scripted().start()
    call, requests = stalled_upload(server.stub().SubmitJob.future, pb.SubmitJobRequest)
    wait_until(server.stored_files)
    call.cancel()
    requests.put(None)
    wait_until(lambda: not server.stored_files())
    assert server.client().jobs() == [] and server.notes() == []
    assert server.log()[-1]["message"] == "call cut off"  # not an upload that was too short


def test_a_long_list_of_options_reaches_the_worker(scripted):
    columns = 300_000
    request = pb.ComputeRequest(
        upload={"shape": [1, columns]},
        task={"options": {"metric": "gower", "categorical": range(columns)}},
        chunk=bytes(8 * columns),
    )
    responses = list(scripted().start().stub().Compute(iter([request]), timeout=60))
    assert responses[-1].events[-1].HasField("finished")


@pytest.mark.parametrize("stall_seconds", [1000, 1e-9])
def test_a_stalled_upload_keeps_its_slot_only_for_a_while(scripted, stall_seconds):
    server = scripted("--max-uploads", 1, "--stall-seconds", stall_seconds).start()
    client = server.client()
    call, requests = stalled_upload(server.stub().SubmitJob.future, pb.SubmitJobRequest)
    wait_until(server.stored_files)
    assert client.cluster(job_data()).rows == SMALL  # one message needs no slot
    several_messages = np.zeros((10, 20_000))
    if stall_seconds > 1:
        with pytest.raises(agglo.CapacityError, match="--max-uploads"):
            client.cluster(several_messages)
    else:
        assert client.cluster(several_messages).rows == 10
        assert call.code() is grpc.StatusCode.DEADLINE_EXCEEDED
    requests.put(None)


def test_a_stalled_reader_holds_no_worker_and_gives_way_when_memory_is_short(scripted):
    rows = 400_000  # 13 MB of merges, far more than the connection buffers
    memory = (
        (memory_needed(Layout.dense((rows,)).outline, Options().resolved()) + 100 * rows) * 16 // 15
    )  # for two, not three
    server = scripted("--memory", memory, "--stall-seconds", 1e-9).start()
    client = server.client()

    def stalled_reader():
        upload = pb.ComputeRequest(
            upload=pb.Upload(shape=[rows]), chunk=job_data(0, rows).tobytes()
        )
        call = server.stub(("grpc.http2.bdp_probe", 0)).Compute(iter([upload]))
        next(call)
        return call

    first = stalled_reader()
    assert client.cluster(job_data(rows=LARGE)).rows == LARGE
    second = stalled_reader()
    assert client.cluster(job_data(rows=rows)).rows == rows
    with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
        list(first)
    list(second)
    assert second.code() is grpc.StatusCode.OK


def test_options_come_from_flags_then_the_environment(monkeypatch):
    monkeypatch.setenv("AGGLO_MAX_UPLOAD_BYTES", "2GiB")
    monkeypatch.setenv("AGGLO_MAX_ROWS", "7")
    monkeypatch.setenv("AGGLO_BEHIND_PROXY", "false")
    settings = parse_settings(["--max-rows", "9"])
    assert (settings.max_upload_bytes, settings.max_rows) == (2 << 30, 9)
    assert settings.behind_proxy is False and parse_settings(["--behind-proxy"]).behind_proxy
    assert (settings.listen, settings.metrics_listen) == ("127.0.0.1:50051", None)
    monkeypatch.setenv("AGGLO_BEHIND_PROXY", "maybe")
    with pytest.raises(SystemExit):
        parse_settings([])
