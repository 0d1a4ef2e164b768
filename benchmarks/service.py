"""What the wire costs: the same work embedded and through a server on loopback.

python -m benchmarks.service [PART ...]
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import agglo
from tests.servers import ServerProcess


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def median_seconds(call: Callable[[], object], runs: int) -> float:
    return statistics.median(seconds(call) for _ in range(runs))


def both_ways(client: agglo.Client, runs: int, data: Any, method: str) -> tuple[float, float]:
    """Median seconds, embedded and remote, taken in turns so that drift touches both alike."""
    if (
        agglo.cluster(data, method).linkage.tobytes()
        != client.cluster(data, method).linkage.tobytes()
    ):
        raise SystemExit("the remote tree differs from the embedded one")
    pairs = [
        [seconds(lambda api=api: api.cluster(data, method)) for api in (agglo, client)]
        for _ in range(runs)
    ]
    embedded, remote = np.median(pairs, axis=0)
    return embedded, remote


def round_trip(client: agglo.Client, rng: np.random.Generator) -> None:
    embedded, remote = both_ways(client, 500, rng.normal(size=(200, 4)), "ward")
    print(f"200 x 4, ward: {1e3 * remote:.2f} ms remote, {1e3 * embedded:.2f} ms embedded")


def upload(client: agglo.Client, rng: np.random.Generator) -> None:
    """A NaN stops the job as soon as the worker has read the data, which leaves the transfer."""
    data = rng.normal(size=(125_000, 400))
    data[-1, -1] = np.nan

    def one_shot() -> None:
        try:
            client.cluster(data)
        except agglo.InputError:
            return
        raise SystemExit("the NaN at the end of the upload was not seen")

    jobs: list[agglo.Job] = []
    to_worker = median_seconds(one_shot, 5)
    to_disk = median_seconds(lambda: jobs.append(client.submit(data)), 3)
    for job in jobs:
        with suppress(agglo.InputError):
            job.result()
    megabytes = data.nbytes / 1e6
    print(f"upload of {megabytes:.0f} MB, into the worker: {megabytes / to_worker:.0f} MB/s")
    print(f"the same by submit, until it is on the disk: {megabytes / to_disk:.0f} MB/s")


def download(client: agglo.Client, rng: np.random.Generator) -> None:
    line = rng.normal(size=1_000_001)
    embedded, remote = both_ways(client, 5, line, "single")
    print(f"1,000,000 merges by cluster: {remote:.3f} s remote, {embedded:.3f} s embedded")
    job = client.submit(line, "single")
    job.result()
    print(f"1,000,000 merges of a finished job: {median_seconds(job.result, 5):.3f} s")


def long_jobs(client: agglo.Client, rng: np.random.Generator) -> None:
    for rows, columns in ((1_000_000, 2), (20_000, 384)):
        embedded, remote = both_ways(client, 5, rng.normal(size=(rows, columns)), "ward")
        print(
            f"{rows:,} x {columns}, ward: {remote:.2f} s remote, {embedded:.2f} s embedded "
            f"({remote / embedded - 1:+.1%}, with the transfer)"
        )


def async_round_trip(address: str) -> None:
    data = np.random.default_rng(0).normal(size=(200, 4))

    async def in_turns() -> list[tuple[float, float]]:
        pairs = []
        async with agglo.AsyncClient(address) as awaited:
            with agglo.Client(address) as client:
                for _ in range(1000):
                    blocking, began = seconds(lambda: client.cluster(data)), time.perf_counter()
                    await awaited.cluster(data)
                    pairs.append((blocking, time.perf_counter() - began))
        return pairs

    blocking, awaited = 1e3 * np.median(asyncio.run(in_turns()), axis=0)
    print(f"200 x 4, ward: {awaited:.2f} ms by AsyncClient, {blocking:.2f} ms by Client")


def sharing(folder: str) -> None:
    """How long a second caller's large job takes, behind the backlog of the first."""
    data = np.random.default_rng(0).normal(size=(20_000, 2))
    tokens = "the-first-callers-token", "the-second-callers-token"
    (file := Path(folder, "tokens")).write_text("\n".join(tokens))
    with (
        ServerProcess(Path(folder, "shared"), "--device", "cpu", "--tokens-file", file) as server,
        agglo.Client(server.address, token=tokens[0]) as first,
        agglo.Client(server.address, token=tokens[1]) as second,
    ):
        for backlog in (0, 30, 300, 900):
            held = first.submit(np.random.default_rng(1).normal(size=(1_000_000, 12)))
            jobs = [first.submit(data) for _ in range(backlog)]
            held.delete()  # it kept the worker busy while the backlog grew
            second.cluster(data)
            wait = median_seconds(lambda: second.cluster(data), 15)
            if jobs and jobs[-1].status().state != "queued":
                raise SystemExit("the backlog ran out during the measurement")
            print(f"20,000 x 2 behind another caller's {backlog} such jobs: {1e3 * wait:.0f} ms")
            for job in reversed(jobs):
                job.delete()


def main() -> None:
    measures = {each.__name__: each for each in (round_trip, upload, download, long_jobs)}
    known = [*measures, "async", "sharing"]
    parts = sys.argv[1:] or known
    if not set(parts) <= set(known):
        raise SystemExit(f"the parts are {', '.join(known)}")
    os.environ["AGGLO_JOB_KEY"] = "the key of the benchmark"
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(folder, "--device", "cpu") as server,
        agglo.Client(server.address) as client,
    ):
        for part in parts:
            if part == "async":
                async_round_trip(server.address)
            elif part == "sharing":
                sharing(folder)
            else:
                measures[part](client, np.random.default_rng(0))


if __name__ == "__main__":
    main()
