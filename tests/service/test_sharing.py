"""Several callers on one server: turns, and limits for each."""

import grpc
import numpy as np
import pytest

import agglo
from agglo_proto.v1 import clustering_pb2 as pb
from tests.servers import wait_until
from tests.service.scripts import HOLD, LARGE, job_data
from tests.service.test_owners import on_linux

TOKENS = [f"the-token-of-caller-{number}" for number in range(3)]


@pytest.fixture
def shared(scripted, tmp_path):
    """Starts a server with those options, and gives it with a client for each token."""

    def start(*options):
        (tmp_path / "tokens").write_text("\n".join(TOKENS))
        server = scripted("--tokens-file", tmp_path / "tokens", *options).start()
        return server, *(server.client(token=token) for token in TOKENS)

    return start


def test_callers_take_turns(shared):
    server, *clients = shared()
    callers = [0] * 5 + [1, 1, 2]
    jobs = [clients[caller].submit(job_data(HOLD, LARGE)) for caller in callers]
    server.release()
    wait_until(lambda: all(job.status().ended for job in jobs))
    assert np.argsort([job.status().ended for job in jobs]).tolist() == [0, 5, 7, 1, 6, 2, 3, 4]


@pytest.mark.parametrize("proxied", [True, pytest.param(False, marks=on_linux)])
def test_without_tokens_a_caller_is_a_user_or_else_a_connection(scripted, proxied):
    server = scripted("--behind-proxy", proxied, "--max-queue", 1).start()
    server.client().submit(job_data(HOLD, LARGE))
    request = pb.ComputeRequest(upload={"shape": [LARGE]}, chunk=job_data(rows=LARGE).tobytes())

    def is_queued(stub):
        calls.append(call := stub.Compute(iter([request])))
        try:
            return next(call).events[0].progress.stage == "waiting for a worker"
        except grpc.RpcError as error:
            assert "--max-queue" in error.details()
            return False

    first, second, calls = server.stub(), server.stub(), []
    assert [is_queued(stub) for stub in (first, first, second)] == [True, False, proxied]


def test_a_full_queue_is_the_callers_own(shared):
    _, first, second, third = shared("--max-queue", 2, "--max-total-queue", 3)
    *_, waiting = (first.submit(job_data(HOLD, LARGE)) for _ in range(3))
    for call in (first.submit, first.cluster):
        with pytest.raises(agglo.CapacityError, match="--max-queue"):
            call(job_data(rows=LARGE))
    second.submit(job_data(rows=LARGE))
    with pytest.raises(agglo.CapacityError, match="--max-total-queue"):
        third.submit(job_data(rows=LARGE))
    waiting.cancel()
    assert third.submit(job_data(rows=LARGE)).status().state == "queued"


def test_stored_bytes_are_limited_for_each_caller(shared):
    data, upload, result = job_data(rows=101), 808, 3200
    server, first, second, _ = shared("--max-stored-bytes", upload + 2 * result)

    def fill():
        """The uploads are gone once their jobs end, so two jobs fit."""
        return [job for _ in range(2) if (job := first.submit(data)).result()]

    jobs = fill()
    for restart in (False, True):
        if restart:
            server.kill()
            server.start()
        with pytest.raises(agglo.CapacityError, match="your others 6,400"):
            first.submit(data)
    assert second.submit(data).result().rows == 101
    for job in jobs:
        job.delete()
    first.submit(job_data(HOLD, 101)).cancel()
    assert len(fill()) == 2
