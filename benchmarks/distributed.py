"""How a job scales over single-threaded Dask workers, and what it sends, beside the cost model.

python -m benchmarks.distributed [--kind blobs] [--method ward] [--workers 1 2] [--threads 1 2]
"""

import argparse
import os
import resource
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil

import agglo
from agglo_kernels.distributed import search
from agglo_kernels.distributed.connection import Connection
from agglo_kernels.distributed.replicas import shard_count
from agglo_kernels.runtime.threads import thread_count
from tests.distributed.clusters import Cluster
from tests.samples import KINDS, sample

LIST_LENGTH = 12


def ward_model(rows: int, columns: int, workers: int, searches: list[tuple[int, int]]) -> Counter:
    """The bytes that docs/distributed.md expects for searches of (queries, live clusters)."""
    shards, row = shard_count(rows), 2 * columns + 56
    expected, before = Counter(shards=rows * row), rows
    refills = 1 + sum(1 / i for i in range(1, shards + 1))
    for queries, live in searches:
        expected["shards"] += min(before - live, live) * row
        expected["lists"] += queries * (12 * shards + 17 * (LIST_LENGTH + 1) * refills)
        expected["peers"] += queries * (workers - 1) * row
        before = live
    return expected


@contextmanager
def metered(cluster: Cluster, tally: Counter, searches: list[tuple[int, int]]) -> Iterator[None]:
    """Count what the coordinator hands to Dask, what Dask counts, and what the system does."""
    place, submit, combine = Connection.place, Connection.submit, search.combine
    run_blocks = search.DaskKernels._run_blocks

    def placing(connection: Connection, shard: Any, worker: str) -> Any:
        tally["shards"] += shard.nbytes
        return place(connection, shard, worker)

    def submitting(connection: Connection, function: Any, *rest: Any) -> Any:
        tally["lists"] += sum(getattr(value, "nbytes", 0) for value in vars(function).values())
        tally["tasks"] += 1
        return submit(connection, function, *rest)

    def combining(lists: Any, *candidates: Any) -> None:
        tally["lists"] += (size := sum(array.nbytes for array in candidates))
        tally["peers"] -= size  # a worker counts its results among its transfers
        combine(lists, *candidates)

    def searching(backend: Any, replicas: Any, queries: Any, targets: Any, *rest: Any) -> Any:
        searches.append((len(queries), len(targets)))
        began = time.perf_counter()
        yield from run_blocks(backend, replicas, queries, targets, *rest)
        tally["seconds"] += time.perf_counter() - began

    def counters() -> dict[str, int]:
        peers = cluster.client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        loopback = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        return {"peers": sum(peers.values()), "loopback": loopback}

    tally.subtract(counters())
    with (
        patch.multiple(Connection, place=placing, submit=submitting),
        patch.object(search, "combine", combining),
        patch.object(search.DaskKernels, "_run_blocks", searching),
    ):
        yield
    tally.update(counters())


def timed(data: Any, args: argparse.Namespace, trees: list[Any], **where: str) -> float:
    """Median seconds of the whole call. Every tree must be the first one."""
    times = []
    for _ in range(args.runs):
        began = time.perf_counter()
        trees.append(agglo.cluster(data, args.method, device="cpu", **where).linkage)
        times.append(time.perf_counter() - began)
        np.testing.assert_allclose(trees[-1], trees[0], rtol=1e-12)
    return statistics.median(times)


def on_workers(count: int, data: Any, args: argparse.Namespace, trees: list[Any]) -> float:
    tally, searches = Counter(), []
    with tempfile.TemporaryDirectory() as folder, Cluster(folder) as cluster:
        cluster.add_workers(count, nanny="--nanny")
        agglo.cluster(data[:3000], args.method, device="cpu", scheduler=cluster.address)
        with metered(cluster, tally, searches):
            seconds = timed(data, args, trees, scheduler=cluster.address)
    searches = searches[: len(searches) // args.runs]
    print(
        f"workers {count}: {seconds:.2f} s, {tally['seconds'] / args.runs:.2f} s of it in "
        f"{len(searches)} searches of {tally['tasks'] // args.runs} tasks and "
        f"{sum(queries for queries, _ in searches):,} queries"
    )
    model = ward_model(*data.shape, count, searches) if args.method == "ward" else {}
    for name in ("shards", "lists", "peers", "loopback"):
        expected = f" (model {model[name] / 1e6:,.0f})" if name in model else ""
        print(f"  {name}: {tally[name] / args.runs / 1e6:,.0f} MB{expected}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=KINDS, default="blobs")
    parser.add_argument("--method", default="ward")
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--columns", type=int, default=384)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--workers", type=int, nargs="*", default=[1, 2])
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2], help="with no cluster")
    args = parser.parse_args()
    agglo.cluster(sample(args.kind, 3000, args.columns), args.method, device="cpu")
    resting = psutil.Process().memory_info().rss
    data, trees = sample(args.kind, args.rows, args.columns), []

    times = [on_workers(count, data, args, trees) for count in args.workers]
    for count, seconds in zip(args.workers[1:], times[1:], strict=True):
        print(f"{count} workers are {times[0] / seconds:.2f} times as fast as {args.workers[0]}")
    if times:
        peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - resting
        model = args.rows * (28 * args.columns + 1024)
        print(f"coordinator's memory: {peak / 1e6:,.0f} MB (model {model / 1e6:,.0f})")
    for count in args.threads:
        os.environ["AGGLO_THREADS"] = str(count)
        thread_count.cache_clear()
        print(f"no cluster, threads {count}: {timed(data, args, trees):.2f} s")


if __name__ == "__main__":
    main()
