"""What only AsyncClient does. Tests that take `kind` or `api` run both clients."""

import asyncio
from inspect import signature

import numpy as np
import pytest

import agglo
from tests.servers import succeeds_in_child, wait_until
from tests.service.scripts import HOLD, SMALL, job_data

POINTS = np.random.default_rng(0).normal(size=(40, 3))


@pytest.mark.parametrize(
    ("blocking", "asynchronous"), [(agglo.Client, agglo.AsyncClient), (agglo.Job, agglo.AsyncJob)]
)
def test_both_have_the_same_calls_with_the_same_parameters(blocking, asynchronous):
    def calls(kind):
        return {
            name: [p for p in signature(call).parameters.values() if p.name != "scheduler"]
            for name in dir(kind)
            if name[0] != "_" and name != "metadata" and callable(call := getattr(kind, name))
        }

    assert calls(blocking) == calls(asynchronous) != {}
    assert signature(agglo.Client).parameters == signature(agglo.AsyncClient).parameters


def test_cancelling_stops_a_call_but_not_a_job(scripted):
    server = scripted().start()

    async def cancel_once_running(call):
        running = asyncio.Event()
        task = asyncio.create_task(call(on_merge=lambda _: running.set()))
        await running.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    async def main():
        async with agglo.AsyncClient(server.address) as client:
            await cancel_once_running(lambda **options: client.cluster(job_data(HOLD), **options))
            await asyncio.to_thread(wait_until, lambda: "closed" in server.notes())
            async for _ in client.stream(job_data(HOLD)):
                break
            await asyncio.to_thread(wait_until, lambda: server.notes().count("closed") == 2)
            job = await client.submit(job_data(HOLD))
            await cancel_once_running(job.result)
            server.release()
            assert (await job.result()).rows == SMALL

    asyncio.run(main())


def test_tasks_share_a_client_and_callbacks_may_await(server_address):
    heard = []

    async def on_merge(merge):
        await asyncio.sleep(0)
        heard.append(merge.step)

    async def main():
        async with agglo.AsyncClient(server_address) as client:
            await client.cluster(POINTS, on_merge=on_merge)
            return await asyncio.gather(*(client.labels(POINTS, k=k) for k in range(1, 41)))

    assert [labels.max() + 1 for labels in asyncio.run(main())] == list(range(1, 41))
    assert heard == list(range(39))


def test_a_client_follows_one_loop_after_another_but_not_two_at_once(server_address):
    client = agglo.AsyncClient(server_address)
    assert asyncio.run(client.info()) == asyncio.run(client.info())
    with asyncio.Runner() as first:
        first.run(client.info())
        with pytest.raises(RuntimeError, match="another event loop"):
            asyncio.run(client.info())
        first.run(client.close())
        with pytest.raises(ValueError, match="closed"):
            first.run(client.info())


def test_a_child_uses_a_client_that_had_not_connected_and_never_hangs_on_one_that_had(
    server_address,
):
    client = agglo.AsyncClient(server_address)

    def use():
        assert asyncio.run(client.info()).devices

    def be_refused():
        with pytest.raises(RuntimeError, match="forked"):
            use()

    assert succeeds_in_child(use)
    with asyncio.Runner() as loop:
        loop.run(client.info())
        assert succeeds_in_child(be_refused)
        loop.run(client.close())


def test_a_blocking_stream_outlives_a_loop_that_it_began_in(client):
    async def begin():
        merges = client.stream(POINTS)
        next(merges)
        return merges

    assert len(list(asyncio.run(begin()))) == 38


def test_a_refusal_in_the_middle_of_an_upload_keeps_its_cause(either_client):
    too_wide = np.zeros((4, 1_000_001), np.float32)
    for _ in range(30):
        with pytest.raises(agglo.CapacityError, match="--max-columns"):
            either_client.cluster(too_wide)
