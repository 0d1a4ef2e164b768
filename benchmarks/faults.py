"""A bounded fault run against a server on loopback: load, kills, damaged files, malformed requests.

python -m benchmarks.faults
"""

import argparse
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

import agglo
from agglo_kernels.options import METHODS
from benchmarks.malformed import wrong_answers
from tests.servers import CLIENTS, ServerProcess, wait_until

USES = ("cluster", "stream", "labels", "distances", "submit", "cut", "leave", "cancel", "bad")
KINDS = list(CLIENTS.values())
"""Every second client is an AsyncClient."""


class Problem(NamedTuple):
    data: Any
    method: str
    tree: agglo.Tree
    """Computed in this process; the server's must have the same bits."""

    def matches(self, linkage: Any, first: int = 0) -> bool:
        return np.array_equal(np.reshape(linkage, (-1, 4)), self.tree.linkage[first:])


def make_problems(seed: int, large_rows: int) -> list[Problem]:
    """Small ones of every method, some full of ties, and last two for the queue of large jobs."""
    rng = np.random.default_rng(seed)
    shapes = [(rng.integers(5, 1500), rng.choice([1, 3, 16, 100])) for _ in range(56)]
    inputs = [(rng.normal(size=shape), METHODS[i % 7]) for i, shape in enumerate(shapes)]
    inputs[::3] = [(data.round(), method) for data, method in inputs[::3]]
    inputs += [(rng.normal(size=(large_rows, 6)), method) for method in ("ward", "single")]
    return [Problem(data, method, agglo.cluster(data, method)) for data, method in inputs]


def is_served_rightly(client: agglo.Client, use: str, problem: Problem) -> bool:
    data, method, tree = problem
    if use == "cluster":
        return problem.matches(client.cluster(data, method).linkage)
    if use == "stream":
        return problem.matches([merge[1:] for merge in client.stream(data, method)])
    if use == "labels":
        return np.array_equal(client.labels(data, method, k=4), tree.cut(4))
    if use == "distances":
        return np.array_equal(client.distances(data[:600]), agglo.distances(data[:600]))
    if use == "leave":
        with closing(client.stream(data, method)) as merges:
            return list(next(merges)[1:]) == tree.linkage[0].tolist()
    if use == "bad":
        try:
            client.cluster(np.vstack([data, np.nan * data[0]]), method)
        except agglo.InputError as error:
            return error.row == len(data)
        return False
    job = client.submit(data, method)
    try:
        if use == "cancel" and job.cancel().state == "cancelled":
            return job.status().state == "cancelled"
        if use == "cut":
            return np.array_equal(job.cut(3), tree.cut(3))
        return problem.matches(job.result().linkage)
    finally:
        job.delete()


def load(server: ServerProcess, problems: list[Problem], args: argparse.Namespace) -> bool:
    rng = random.Random(args.seed)

    def work(number: int, plan: list[tuple[str, Problem]]) -> int:
        with KINDS[number % 2](server.address) as client:
            return sum(is_served_rightly(client, *step) for step in plan)

    processes = [psutil.Process(server.process.pid), *server.workers()]
    right, megabytes, files, began = 0, [], [], time.monotonic()
    for _ in range(4):
        plan = [(rng.choice(USES), rng.choice(problems)) for _ in range(args.jobs // 4)]
        with ThreadPoolExecutor(args.clients) as pool:
            shares = (plan[i :: args.clients] for i in range(args.clients))
            right += sum(pool.map(work, range(args.clients), shares))
        time.sleep(1)  # for the last cancelled work to stop
        megabytes.append(sum(process.memory_info().rss for process in processes) // 10**6)
        files.append(sum(process.num_fds() for process in processes))
    print(
        f"load: {args.clients} clients, {right} of {args.jobs} jobs right in "
        f"{time.monotonic() - began:.0f} s; after each quarter, the server and its workers "
        f"held {megabytes} MB and {files} open files"
    )
    return right == args.jobs and megabytes[-1] <= 1.1 * megabytes[0] and files[-1] <= files[0]


def kills(server: ServerProcess, problems: list[Problem], args: argparse.Namespace) -> bool:
    accepted: dict[str, Problem] = {}
    stop = threading.Event()

    def submit_and_follow(seed: int) -> int:
        rng, wrong = random.Random(seed), 0
        with KINDS[seed % 2](server.address) as client:
            client.info()
            ready.wait()
            while not stop.is_set():
                jobs = []
                for problem in (*rng.sample(problems, 2), rng.choice(problems[-2:])):
                    jobs.append(client.submit(problem.data, problem.method))
                    accepted[jobs[-1].id] = problem
                for job in jobs:
                    first = rng.randrange(job.rows // 2)
                    merges = np.array(list(job.stream(first)))
                    in_order = np.array_equal(merges[:, 0], np.arange(first, job.rows - 1))
                    wrong += not (in_order and accepted[job.id].matches(merges[:, 1:], first))
        return wrong

    rng, ready, interrupted = random.Random(args.seed), threading.Barrier(9), 0
    with ThreadPoolExecutor(8) as pool:
        wrong_streams = pool.map(submit_and_follow, range(8))
        try:
            ready.wait(60)
            for kill in range(args.kills):
                so_far = len(accepted)
                wait_until(lambda so_far=so_far: len(accepted) > so_far)  # the clients are back
                time.sleep(rng.uniform(0, 2))
                if kill % 4 == 0:
                    with suppress(psutil.NoSuchProcess):
                        rng.choice(server.workers()).kill()
                    time.sleep(rng.uniform(0, 1))
                server.kill()
                if kill % 4 == 2:  # and once more while it starts
                    server.launch()
                    time.sleep(rng.uniform(0, 1))
                    server.kill()
                server.start()
                log = [entry["message"] for entry in server.log()]
                before_ready = islice(log, log.index(f"listening on {server.address}"))
                interrupted += list(before_ready).count("job queued")
        finally:
            stop.set()
    wrong = sum(wrong_streams)
    with agglo.Client(server.address) as client:
        stored = {job.id for job in client.jobs()}
        whole = sum(
            accepted[job].matches(client.job(job).result().linkage)
            for job in stored & accepted.keys()
        )
    wait_until(lambda: not list(server.state.glob("arrays/*.input")))
    doubled = len(stored - accepted.keys())
    print(
        f"kills: {args.kills} of the server at work, {len(range(2, args.kills, 4))} as it started "
        f"and {len(range(0, args.kills, 4))} of a worker; {interrupted} times an unfinished job "
        f"was run again; {whole} of {len(accepted)} accepted jobs are whole and right, "
        f"{doubled} were accepted twice, {wrong} streams were wrong"
    )
    return whole == len(accepted) and not doubled and not wrong


def damage(path: Path, rng: random.Random) -> None:
    """Zero a page, flip a bit, cut the file short or remove it."""
    intact = path.read_bytes()
    content, place, kind = bytearray(intact), rng.randrange(len(intact)), rng.randrange(4)
    if kind == 0:
        page = slice(place - place % 4096, place - place % 4096 + 4096)
        content[page] = bytes(len(content[page]))
    if kind == 1 or content == intact:
        content[place] ^= 1 << rng.randrange(8)
    if kind == 3:
        path.unlink()
    else:
        path.write_bytes(content[:place] if kind == 2 else content)


def outcome(read: Callable[[], bool]) -> str:
    try:
        return "right" if read() else "WRONG"
    except agglo.ServerError as error:
        return error.status


def damaged(server: ServerProcess, problems: list[Problem], args: argparse.Namespace) -> bool:
    rng, arrays = random.Random(args.seed), server.state / "arrays"
    results: Counter[str] = Counter()
    uploads: Counter[str] = Counter()
    with agglo.Client(server.address) as client, KINDS[1](server.address) as awaited:

        def read_damaged_result(problem: Problem) -> None:
            job = rng.choice([client, awaited]).submit(problem.data, problem.method)
            job.result()
            damage(arrays / f"{job.id}.result", rng)
            first = rng.randrange(job.rows - 1)
            reads = (
                lambda: problem.matches(job.result().linkage),
                lambda: np.array_equal(job.cut(3), problem.tree.cut(3)),
                lambda: problem.matches([merge[1:] for merge in job.stream(first)], first),
            )
            results.update(map(outcome, reads))

        for _ in range(args.damaged):
            read_damaged_result(rng.choice(problems))

        problem = problems[-2]
        jobs = [client.submit(problem.data, problem.method) for _ in range(args.damaged // 4)]
        unread = [job for job in jobs if job.status().state == "queued"][2:]
        server.kill()
        for job in unread:
            damage(arrays / f"{job.id}.input", rng)
        server.start()
        for job in unread:
            uploads[outcome(lambda job=job: problem.matches(job.result().linkage))] += 1
        wait_until(lambda: all(job.status().ended for job in jobs))

    server.kill()
    files = {path: path.read_bytes() for path in arrays.iterdir()}
    os.truncate(server.state / "jobs.sqlite3", 0)
    server.start().kill()
    server.start()
    kept = sum(path.exists() and path.read_bytes() == content for path, content in files.items())
    print(
        f"damaged: reads of {args.damaged} results gave {dict(results)}; jobs with a damaged "
        f"upload gave {dict(uploads)}; {kept} of {len(files)} files outlived an emptied database"
    )
    caught = set(results) <= {"right", "DATA_LOSS"} and set(uploads) == {"DATA_LOSS"}
    return caught and kept == len(files)


def malformed(server: ServerProcess, problems: list[Problem], args: argparse.Namespace) -> bool:
    workers = server.workers()
    wrong = wrong_answers(server.address, args.malformed, args.seed)
    with agglo.Client(server.address) as client:
        unharmed = is_served_rightly(client, "cluster", problems[0]) and server.workers() == workers
    print(
        f"malformed: {args.malformed - len(wrong)} of {args.malformed} requests got the right "
        f"status; the server and its workers are {'unharmed' if unharmed else 'HARMED'}",
        *sorted(set(wrong)),
        sep="\n  ",
    )
    return unharmed and not wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    amounts = {"clients": 32, "jobs": 2000, "kills": 20, "malformed": 1000, "large-rows": 25_000}
    for name, default in (amounts | {"damaged": 100, "seed": 0}).items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    args = parser.parse_args()
    if args.jobs % 4:
        parser.error("--jobs must be a multiple of 4")
    problems = make_problems(args.seed, args.large_rows)
    os.environ["AGGLO_JOB_KEY"] = "the key of the fault run"
    with tempfile.TemporaryDirectory() as folder, ServerProcess(folder) as server:
        passed = [trial(server, problems, args) for trial in (load, kills, damaged, malformed)]
    print("passed" if all(passed) else "FAILED")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
