"""The connection to a Dask cluster: who is there, and tasks kept flowing to them."""

import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker

from agglo_kernels.errors import DeviceError, InputError
from agglo_kernels.events import Progress, Steps

WAITING = "waiting for Dask workers"
_VERSION = version("agglo")
_TICK_SECONDS, _LIST_WORKERS_SECONDS = 0.1, 1.0
_START_SECONDS, _RESTART_SECONDS = 10.0, 60.0
_IN_FLIGHT = 2  # a worker fetches its next task's shards while it computes


class WorkLostError(Exception):
    """A worker left, and shards or results with it."""


class Task(NamedTuple):
    inputs: Sequence[Future]
    function: Callable[[], Callable[..., Any]]
    """Called when the task is sent, so that it can use what has come back by then."""
    receive: Callable[[Any], None]


class Connection:
    def __init__(self, scheduler: object) -> None:
        """`scheduler` is an address, a Dask cluster object, or a client that stays the caller's."""
        self._scheduler = scheduler
        self._client: Any = None
        self.workers: list[str] = []
        setting = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        self._patience = min(float(setting), _START_SECONDS)

    def open(self) -> None:
        """Connect if need be; DeviceError unless there are workers that can do our tasks."""
        if self._client is not None:
            return
        self._client = self._connected()
        try:
            self._check({"the Dask scheduler": _version_on_scheduler(self._client)})
            for _ in self.wait_for_workers(self._patience):
                pass
        except BaseException:
            self.close()
            raise

    def _connected(self) -> Any:
        given: Any = self._scheduler
        if isinstance(given, Client):
            if given.asynchronous or given.status != "running":
                raise InputError("the Dask client must be a running one that is not asynchronous")
            return given
        address = getattr(given, "scheduler_address", given)
        if not isinstance(address, str) or not address:  # Dask would start a cluster of its own
            raise InputError(f"scheduler must be a Dask address or client, not {given!r:.80}")
        try:
            return Client(given, timeout=self._patience, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise DeviceError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    def close(self) -> None:
        client, self._client, self.workers = self._client, None, []
        if client is not None and client is not self._scheduler:
            client.close()

    def wait_for_workers(self, seconds: float | None = None) -> Steps[None]:
        """Bring `workers` up to date, waiting up to that long if there is none."""
        deadline = time.monotonic() + (seconds or _RESTART_SECONDS)
        while not self._list_workers():
            if time.monotonic() > deadline:
                raise DeviceError("the Dask cluster has no workers: start some with `dask worker`")
            yield Progress(WAITING, 0, 1)
            time.sleep(_TICK_SECONDS)

    def _list_workers(self) -> list[str]:
        try:
            if self._client.status != "running":
                raise ConnectionError("the connection is closed")
            present = sorted(self._client.nthreads())
            if new := [address for address in present if address not in self.workers]:
                found = self._client.run(version, "agglo", workers=new, on_error="return")
                gone = {address for address in new if isinstance(found[address], OSError)}
                self._check({f"the Dask worker {name}": found[name] for name in {*new} - gone})
                present = [address for address in present if address not in gone]
        except OSError as error:
            raise DeviceError(f"the Dask scheduler was lost: {error}") from None
        self.workers = present
        return present

    @staticmethod
    def _check(versions: dict[str, object]) -> None:
        for name, found in versions.items():
            if found != _VERSION:
                has = f"agglo {found}" if isinstance(found, str) else "no agglo"
                raise DeviceError(f"{name} has {has}: install agglo {_VERSION} there, as here")

    def place(self, data: object, worker: str) -> Future:
        """On that worker or, if it has paused to spill, on another."""
        with _noticing_loss(KeyError):  # the scheduler's answer for a worker that it does not know
            with suppress(TimeoutError):
                return self._client.scatter([data], [worker], hash=False, timeout=_TICK_SECONDS)[0]
            return self._client.scatter([data], hash=False, timeout=self._patience)[0]

    def submit(self, function: Callable[..., Any], inputs: Sequence[Future], worker: str) -> Future:
        name = getattr(function, "func", type(function)).__name__.lower()
        with _noticing_loss():
            return self._client.submit(
                function,
                *inputs,
                key=f"agglo-{name}-{uuid.uuid4().hex}",
                workers=[worker],
                allow_other_workers=True,
            )

    def run(
        self, tasks: dict[int, Task], homes: dict[Future, str]
    ) -> Generator[int | None, None, None]:
        """Do the tasks, yielding each one's number once it is received and None while waiting.

        A few at a time, each to the free worker that has had most of its inputs: results then
        never pile up, and a cancel has little to withdraw.
        """
        waiting = dict(tasks)
        flying: dict[Future, tuple[int, str]] = {}
        had: defaultdict[str, set[Future]] = defaultdict(set)
        for future, home in homes.items():
            had[home].add(future)
        landed: SimpleQueue[Future] = SimpleQueue()
        next_listing = time.monotonic() + _LIST_WORKERS_SECONDS
        try:
            while waiting or flying:
                load = Counter(worker for _, worker in flying.values())
                worker = min(self.workers, key=load.__getitem__)
                # The last tasks are held back for whoever is free first.
                if waiting and load[worker] < (_IN_FLIGHT if len(waiting) > len(load) else 1):
                    number = min(waiting, key=lambda n: _rank(tasks[n], had[worker]))
                    task = waiting.pop(number)
                    had[worker].update(task.inputs)
                    future = self.submit(task.function(), task.inputs, worker)
                    flying[future] = number, worker
                    future.add_done_callback(landed.put)
                    continue
                finished = None
                with suppress(Empty), _noticing_loss():
                    future = landed.get(timeout=_TICK_SECONDS)
                    result = future.result()
                    finished, _ = flying.pop(future)
                    future.release()
                    tasks[finished].receive(result)
                yield finished
                if time.monotonic() > next_listing:
                    if {*self.workers} - {*self._list_workers()}:
                        raise WorkLostError("a worker left")
                    next_listing = time.monotonic() + _LIST_WORKERS_SECONDS
        finally:
            for future in flying:
                future.release()


def _rank(task: Task, had: set[Future]) -> tuple[int, int]:
    """Small tasks come last, to even out the finish."""
    return -len(task.inputs), len({*task.inputs} - had)


def _version_on_scheduler(client: Any) -> object:
    try:
        return client.run_on_scheduler(version, "agglo")
    except ImportError as error:
        return error


@contextmanager
def _noticing_loss(*also: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (CancelledError, KilledWorker, OSError, *also) as error:
        raise WorkLostError(str(error)) from error
