"""A job as the runner and its watchers see it."""

import asyncio
import os
import secrets
import tempfile
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

from agglo_kernels.events import Progress
from agglo_proto.messages import started_message
from agglo_proto.network import CHUNK_BYTES
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.errors import Failure, StatusError
from agglo_server.jobs.spec import JobSpec, Report
from agglo_server.logs import log
from agglo_server.metrics import JOBS

_WAITING = Progress("waiting for a worker", 0, 1)


def new_id() -> str:
    return secrets.token_hex(8)


class Job(ABC):
    """The worker never waits for a reader: each follows the result file at its own pace."""

    def __init__(self, job_id: str, spec: JobSpec, account: str) -> None:
        self.id = job_id
        self.account = account
        self.spec = spec
        self.started: pb.Started | None = None
        self.done = 0
        self.algorithm: tuple[str, ...] = ()
        self.running = False
        self.cancelled = False
        self.ended = False
        self.failure: Failure | None = None
        self._progress: Progress | None = None
        self._changed = asyncio.Event()

    @abstractmethod
    def files(self) -> AbstractContextManager[tuple[int, int]]:
        """Descriptors of the input and the result."""

    @property
    def is_suspect(self) -> bool:
        """Whether the job may be what killed the server or a worker."""
        return False

    async def before_run(self) -> None:  # noqa: B027
        """Called just before each run. StatusError fails the job."""

    async def uncount_run(self) -> None:  # noqa: B027
        """Do not count a kill of the server against the current run."""

    async def retry_after_crash(self) -> bool:
        """Note that the worker died under this job, and say whether to run it again."""
        return False

    async def update(self, report: Report) -> None:
        if report.started is not None:
            self.started = started_message(report.started)
        self._progress = report.progress
        self.done, self.algorithm = report.done, report.algorithm
        self._notify()

    async def end(self, failure: Failure | None) -> None:
        if not self.ended:
            self.ended, self.failure = True, failure
            self._notify()
            status = failure.code.name if failure else "OK"
            JOBS.labels(self.spec.task.output, status).inc()
            device = self.started.options.device if self.started else None
            ran = {"device": device, "algorithm": ",".join(self.algorithm)}
            log.info("job ended", job=self.id, shape=self.spec.layout.shape, status=status, **ran)

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def raise_if_failed(self) -> None:
        if self.failure is not None:
            raise StatusError(*self.failure)

    async def wait_for_success(self) -> None:
        while not self.ended:
            await self._changed.wait()
        self.raise_if_failed()

    def _read(self, result: int, start: int, size: int) -> bytes:
        return os.pread(result, size, start)

    async def watch(self, result: int, first: int = 0) -> AsyncIterator[list[pb.Event]]:
        """Batches of events with the records from `first` on, until the job ends."""
        width = self.spec.record_bytes
        sent_start, sent_progress = False, None
        while True:
            self.raise_if_failed()
            events = []
            if self.started is not None and not sent_start:
                events.append(pb.Event(started=self.started))
                sent_start = True
            progress = self._progress if self.running or self.ended else _WAITING
            if progress is not None and progress != sent_progress:
                events.append(pb.Event(progress=pb.Progress(**progress._asdict())))
                sent_progress = progress
            if first < self.done:
                count = min(self.done - first, max(1, CHUNK_BYTES // width))
                events.append(event := pb.Event())
                block = getattr(event, self.spec.task.output)
                block.first, block.records = first, self._read(result, first * width, count * width)
                first += count
            if self.ended and first >= self.done:
                yield [*events, pb.Event(finished=pb.Finished(algorithm=self.algorithm))]
                return
            if events:
                yield events
            else:
                await self._changed.wait()


class OneShotJob(Job):
    """A job that ends with its call, and leaves nothing on the disk."""

    def __init__(self, spec: JobSpec, account: str, source: BinaryIO, result: BinaryIO) -> None:
        super().__init__(new_id(), spec, account)
        self.source = source
        self.result = result

    @contextmanager
    def files(self) -> Iterator[tuple[int, int]]:
        self.source.flush()
        yield self.source.fileno(), self.result.fileno()

    async def end(self, failure: Failure | None) -> None:
        self.source.close()
        await super().end(failure)


def memory_file() -> BinaryIO:
    """A nameless file that another process can map. Unlike /dev/shm, it has no size limit.

    macOS has no such files in memory, so there it is in the temporary folder.
    """
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("agglo"), "r+b")
    return tempfile.TemporaryFile()
