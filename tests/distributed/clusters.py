"""Real Dask clusters, for tests and benchmarks: every port on 127.0.0.1, and no dashboard."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from distributed import Client

from tests.servers import wait_until

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    """A scheduler and its workers, started as the manual says, with their logs in `folder`."""

    def __init__(self, folder, *scheduler_options, env=None):
        self._folder, self._options = Path(folder), scheduler_options
        inherited = {name: value for name, value in os.environ.items() if "AGGLO_" not in name}
        self._env, self.processes = inherited | (env or {}), []

    def __enter__(self):
        file = self._folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", file, *self._options)
        try:
            wait_until(lambda: file.exists() and file.read_text().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
            self.client = Client(self.address, set_as_default=False)
        except BaseException:
            self.kill(self.processes)
            raise
        return self

    def add_workers(self, count, threads=1, nanny="--no-nanny", env=None):
        expected = len(self.client.nthreads()) + count
        options = "--nthreads", threads, nanny, "--local-directory", self._folder
        started = [self._start("worker", self.address, *options, env=env) for _ in range(count)]
        wait_until(lambda: len(self.client.nthreads()) == expected)
        return started

    def _start(self, *arguments, env=None):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *_LOOPBACK]
        with (self._folder / f"{len(self.processes)}.log").open("wb") as log:
            process = psutil.Popen(
                command, stdout=log, stderr=subprocess.STDOUT, env=self._env | (env or {})
            )
        self.processes.append(process)
        return process

    @staticmethod
    def kill(processes):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                for each in (process, *process.children(recursive=True)):
                    each.kill()
            process.wait()

    def __exit__(self, *_):
        self.client.close()
        self.kill(self.processes)
