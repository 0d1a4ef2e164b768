"""Workers and the queue: cancelling, crashes, lanes, devices and draining."""

from urllib.request import ProxyHandler, build_opener

import pytest

import agglo
from agglo_server.probe import is_serving
from tests.servers import status_of, wait_until
from tests.service.scripts import BREAK, CRASH, HANG, HOLD, LARGE, SMALL, job_data


def test_leaving_a_stream_stops_the_computation(scripted, kind):
    server = scripted().start()
    workers = server.workers()
    for _ in server.client(kind).stream(job_data(HOLD)):
        break  # merges have come, though the job cannot have ended
    wait_until(lambda: "closed" in server.notes())

    client = server.client(kind)
    stream = client.stream(job_data(HOLD))
    next(stream)
    client.close()
    wait_until(lambda: server.notes().count("closed") == 2)
    assert status_of(lambda: list(stream)) == "CANCELLED" and server.workers() == workers


def test_a_kernel_that_ignores_a_cancel_is_killed(scripted):
    server = scripted().start()
    client = server.client()
    job = client.submit(job_data(HANG, LARGE))
    wait_until(server.notes)
    job.cancel()
    assert client.cluster(job_data(rows=LARGE)).rows == LARGE


def test_a_crash_or_a_broken_context_costs_one_job(scripted):
    server = scripted("--metrics-listen", "127.0.0.1:0").start()
    client = server.client()
    for script, words in ((CRASH, "crashed"), (BREAK, "RuntimeError")):
        before = set(server.workers())
        with pytest.raises(agglo.ServerError, match=words):
            client.cluster(job_data(script, LARGE))
        assert client.cluster(job_data(rows=LARGE)).rows == LARGE
        assert len(set(server.workers()) - before) == 1
    assert "987654" not in server.log_path.read_text()
    assert any(entry["message"] == "worker died" and entry["job"] for entry in server.log())
    with build_opener(ProxyHandler({})).open(f"http://{server.announced('metrics')}") as page:
        metrics = page.read().decode()
    assert 'agglo_jobs_total{output="merges",status="INTERNAL"} 2.0' in metrics
    assert 'agglo_worker_restarts_total{worker_device="cpu"} 2.0' in metrics


def test_idle_workers_that_die_are_replaced_unasked(scripted):
    server = scripted().start()
    old = server.workers()
    for worker in old:
        worker.kill()
    wait_until(lambda: len(set(server.workers()) - set(old)) == len(old))
    assert server.client().cluster(job_data()).rows == SMALL


def test_small_jobs_pass_a_full_queue_of_large_ones(scripted):
    server = scripted("--max-queue", 1, "--scheduler", "tcp://127.0.0.1:1").start()
    client = server.client()
    _, waiting = (client.submit(job_data(HOLD, LARGE), request_id=name) for name in "ab")
    with pytest.raises(agglo.CapacityError, match="queue is full"):
        client.submit(job_data(rows=LARGE))
    assert client.submit(job_data(HOLD, LARGE), request_id="b").id == waiting.id
    assert client.cluster(job_data()).rows == SMALL
    assert waiting.status().state == "queued"
    stages = []
    waiting.result(progress=lambda progress: (stages.append(progress.stage), server.release()))
    assert stages[0] == "waiting for a worker"
    assert set(server.notes()) == {"run device=auto scheduler=tcp://127.0.0.1:1"}


def test_each_gpu_takes_jobs(scripted):
    server = scripted(env={"SCRIPT_GPUS": "cuda:0 cuda:1", "CUDA_VISIBLE_DEVICES": "5,7"}).start()
    client = server.client()
    seen = {worker.environ()["CUDA_VISIBLE_DEVICES"] for worker in server.workers()}
    assert seen == {"", "5", "7"}
    for job in [client.submit(job_data(HOLD, LARGE)) for _ in range(2)]:
        next(job.stream())
    assert [job.options.device for job in client.jobs()] == ["cuda:0", "cuda:1"]
    assert client.cluster(job_data(), device="cuda:1").device == "cuda:1"
    assert client.cluster(job_data(rows=LARGE), device="cpu").device == "cpu"
    with pytest.raises(agglo.DeviceError, match="it has cpu, cuda:0, cuda:1"):
        client.cluster(job_data(), device="cuda:2")


def test_a_demanded_gpu_that_is_broken_stops_the_start(scripted):
    assert "the driver is broken" in scripted(env={"AGGLO_DEVICE": "cuda:0"}).refusal()


def test_sigterm_drains(scripted):
    server = scripted("--health-listen", "127.0.0.1:0").start()
    client, health = server.client(), server.announced("health")
    assert is_serving(health)
    with agglo.Client(health) as stray, pytest.raises(agglo.ServerError) as caught:
        stray.info()
    assert caught.value.status == "UNIMPLEMENTED"
    stream = client.stream(job_data(HOLD, LARGE))
    next(stream)
    queued = client.submit(job_data(rows=LARGE))

    server.process.terminate()
    wait_until(lambda: not is_serving(health))
    assert not is_serving(server.address) and server.process.poll() is None
    with pytest.raises(agglo.ServerError, match="shutting down"):
        client.cluster(job_data())
    server.release()
    assert len(list(stream)) == LARGE - 2
    assert server.process.wait(60) == 0 and len(server.notes()) == 1
    server.start()
    assert queued.result().rows == LARGE


def test_a_drain_that_runs_out_of_time_loses_no_job(scripted):
    server = scripted("--drain-seconds", 0.1).start()
    job = server.client().submit(job_data(HOLD))
    stream = job.stream()
    next(stream)
    server.process.terminate()
    assert server.process.wait(60) == 0
    server.release()
    server.start()
    assert [merge.step for merge in stream] == list(range(1, SMALL - 1))
