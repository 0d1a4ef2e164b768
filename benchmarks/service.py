"""What the wire costs: the same work embedded and through a server on loopback.

python -m benchmarks.service
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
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


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(folder, "--device", "cpu") as server,
        agglo.Client(server.address) as client,
    ):
        for measure in (round_trip, upload, download, long_jobs):
            measure(client, np.random.default_rng(0))


if __name__ == "__main__":
    main()
