"""Real servers on loopback, for tests and benchmarks."""

import asyncio
import inspect
import json
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

import agglo

START_SECONDS = 300  # a first start compiles every kernel


def wait_until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def succeeds_in_child(function):
    """Whether it returns without an error in a forked process."""
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


def status_of(call):
    with pytest.raises(agglo.ServerError) as caught:
        call()
    return caught.value.status


class Awaited:
    """An AsyncClient or AsyncJob that looks like a blocking one, so that one test serves both.

    The calls of a client and of its jobs run on one event loop, in a thread.
    """

    def __init__(self, subject, loop):
        self._subject, self._loop = subject, loop

    def _await(self, awaitable):
        async def run():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def _iterate(self, merges):
        async def step():
            return await anext(merges, None)

        try:
            yield from iter(lambda: self._await(step()), None)
        finally:
            if self._loop.is_running():
                self._await(merges.aclose())

    def _call(self, method, /, *arguments, **options):
        result = method(*arguments, **options)
        result = self._iterate(result) if inspect.isasyncgen(result) else self._await(result)
        return Awaited(result, self._loop) if isinstance(result, agglo.AsyncJob) else result

    def __getattr__(self, name):
        found = getattr(self._subject, name)
        return partial(self._call, found) if callable(found) else found


class AwaitedClient(Awaited):
    def __init__(self, *arguments, **options):
        super().__init__(agglo.AsyncClient(*arguments, **options), asyncio.new_event_loop())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.close()
        self._await(self._loop.shutdown_asyncgens())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


CLIENTS = {"blocking": agglo.Client, "async": AwaitedClient}


class ServerProcess:
    """An agglo-server with its state and log in `folder`. It keeps its port when started again."""

    def __init__(self, folder, *options, env=None):
        self.state = Path(folder) / "state"
        self.log_path = Path(folder) / "server.log"
        self.address = "127.0.0.1:0"
        self.options = [str(option) for option in options]
        inherited = {name: value for name, value in os.environ.items() if "AGGLO_" not in name}
        self.env = inherited | (env or {})
        Path(folder).mkdir(parents=True, exist_ok=True)

    def launch(self):
        command = [sys.executable, "-m", "agglo_server", "--listen", self.address]
        command += ["--state-dir", self.state, "--log-format", "json", *self.options]
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(command, stderr=log, env=self.env)
        return self

    def start(self):
        self.launch()
        try:
            wait_until(
                lambda: self.announced("listening") or self.process.poll() is not None,
                START_SECONDS,
            )
            assert self.process.poll() is None, self.log_path.read_text()
        except BaseException:
            self.kill()
            raise
        self.address = self.announced("listening")
        return self

    def refusal(self):
        """The last words of a server that should not start."""
        self.launch()
        try:
            assert self.process.wait(START_SECONDS) == 1
        finally:
            self.kill()
        return self.log()[-1]["message"]

    def log(self):
        lines = self.log_path.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line[0] == "{" and line[-1] == "\n"]

    def announced(self, what):
        """The address in the log line "WHAT on HOST:PORT"."""
        messages = (entry["message"] for entry in self.log())
        return next((text.split()[-1] for text in messages if text.startswith(f"{what} on ")), None)

    def workers(self):
        return psutil.Process(self.process.pid).children()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


@pytest.fixture(scope="session", autouse=True)
def job_key():
    """So that no test writes a key into the real home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AGGLO_JOB_KEY", "the key of the tests")
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="session")
def server_address(server):
    return server.address


@pytest.fixture(scope="session")
def client(server_address):
    with agglo.Client(server_address) as client:
        yield client


@pytest.fixture(params=["embedded", "remote"])
def api(request):
    """The same calls, in this process and through a server."""
    return agglo if request.param == "embedded" else request.getfixturevalue("client")
