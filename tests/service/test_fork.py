"""A client on both sides of a fork."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import agglo
from tests.servers import succeeds_in_child, wait_until
from tests.service.scripts import HOLD, LARGE, SMALL, job_data


@pytest.mark.parametrize("busy", [False, True])
def test_an_inherited_client_works_and_leaves_the_parent_working(scripted, capfd, busy):
    server = scripted("--workers", 2).start()
    client = server.client(reconnect_seconds=0)
    job = client.submit(job_data())

    def use():
        with client:
            assert client.cluster(np.zeros((SMALL, 20_000))).rows == job.result().rows == SMALL

    with ThreadPoolExecutor(1) as pool:
        calls = [pool.submit(client.cluster, job_data(HOLD, LARGE)) for _ in range(busy)]
        wait_until(lambda: len(server.notes()) == 1 + busy)
        succeeded = all(succeeds_in_child(use) for _ in range(10))
        server.release()
        assert succeeded and all(call.result().rows == LARGE for call in calls)
    use()
    assert "skipping fork() handlers" not in capfd.readouterr().err


def test_a_child_resumes_the_stream_of_a_job_but_not_of_a_call(scripted):
    server = scripted().start()
    client = server.client()
    of_job, of_call = client.submit(job_data(HOLD)).stream(), client.stream(job_data(HOLD))
    assert next(of_job).step == next(of_call).step == 0
    rest = list(range(1, SMALL - 1))

    def go_on():
        with pytest.raises(agglo.ServerError, match="before a fork"):
            list(of_call)
        server.release()
        assert [merge.step for merge in of_job] == rest

    assert succeeds_in_child(go_on)
    assert [merge.step for merge in of_job] == [merge.step for merge in of_call] == rest
