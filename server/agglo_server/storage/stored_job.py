"""A submitted job. Each change of state is saved before a caller can see it."""

import asyncio
import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO, Protocol

from grpc import StatusCode

from agglo_proto.messages import options_message, started_message
from agglo_proto.network import CHUNK_BYTES
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.checksums import Region
from agglo_server.errors import CANCELLED, Failure, StatusError, damaged
from agglo_server.jobs.job import Job
from agglo_server.jobs.spec import Report, spec_of
from agglo_server.storage.database import Record
from agglo_server.storage.store import Store

_MAX_CRASHES = 2
_SUSPECT_KILLS, _MAX_KILLS = 2, 5


def not_found(job_id: str) -> StatusError:
    return StatusError(StatusCode.NOT_FOUND, f"there is no job {job_id!r:.80}")


class Repository(Protocol):
    async def save(self, job: "StoredJob") -> None: ...
    async def has(self, job_id: str) -> bool: ...


class StoredJob(Job):
    def __init__(self, record: Record, store: Store, repository: Repository) -> None:
        spec = spec_of(pb.SubmitJobRequest.FromString(record.request))
        super().__init__(record.id, spec, record.account)
        self.record = record
        self._store = store
        self._repository = repository
        self._earlier_kills = record.kills
        self._checksums = record.merge_checksums
        self._input_checked_at: tuple[int, ...] | None = None
        self._ending = asyncio.Lock()
        self._pin_device()
        if record.started is not None:
            self.started = pb.Started.FromString(record.started)
        if record.status is not None:
            self.ended = True
            if record.status == "OK":
                self.done, self.algorithm = self.spec.records, tuple(record.algorithm.split())
            else:
                self.failure = Failure(StatusCode[record.status], record.error)

    def _pin_device(self) -> None:
        """Another kind of device might break a near tie the other way."""
        if self.record.device is not None and self.spec.task.options.device == "auto":
            options = replace(self.spec.task.options, device=self.record.device.partition(":")[0])
            self.spec = replace(self.spec, task=replace(self.spec.task, options=options))

    @contextmanager
    def files(self) -> Iterator[tuple[int, int]]:
        with (
            self._store.input_path(self.id).open("rb") as source,
            self._store.result_path(self.id).open("r+b") as result,
        ):
            yield source.fileno(), result.fileno()

    async def open_result(self) -> BinaryIO:
        try:
            return self._store.result_path(self.id).open("rb")
        except FileNotFoundError:
            if self.record.status and self.record.status != "OK":
                raise StatusError(StatusCode[self.record.status], self.record.error) from None
            if await self._repository.has(self.id):
                raise damaged(self.id, "result") from None
            raise not_found(self.id) from None

    def merges(self, result: int) -> Region:
        return Region(self.id, result, 0, self.done * self.spec.record_bytes, self._checksums)

    def attachment(self, result: int) -> Region:
        place = self.spec.output_bytes, self.spec.attachment_bytes
        return Region(self.id, result, *place, self.record.attachment_checksums)

    def _read(self, result: int, start: int, size: int) -> bytes:
        return self.merges(result).read(start, size)

    async def _check_input(self) -> None:
        """Compare the upload with its digest, and again whenever the file has been touched."""
        try:
            status = (path := self._store.input_path(self.id)).stat()
        except FileNotFoundError:
            raise damaged(self.id, "upload") from None
        version = status.st_ino, status.st_size, status.st_ctime_ns
        if version != self._input_checked_at:
            digest = hashlib.sha256(self.record.request)
            with path.open("rb") as file:
                while chunk := await asyncio.to_thread(file.read, 4 * CHUNK_BYTES):
                    await asyncio.to_thread(digest.update, chunk)
                    if self.cancelled:
                        return
            if digest.hexdigest() != self.record.digest:
                raise damaged(self.id, "upload")
            self._input_checked_at = version

    @property
    def is_suspect(self) -> bool:
        return self._earlier_kills >= _SUSPECT_KILLS or self.record.crashes > 0

    async def before_run(self) -> None:
        if self._earlier_kills >= _MAX_KILLS:
            raise StatusError(
                StatusCode.INTERNAL,
                f"the server was killed {_MAX_KILLS} times while running this job, "
                "which may need more memory than the server has",
            )
        self.record.kills = self._earlier_kills + 1
        await self._repository.save(self)
        if not self.cancelled:
            if not self._store.result_path(self.id).exists():
                raise damaged(self.id, "result")
            await self._check_input()

    async def uncount_run(self) -> None:
        if self.record.kills != self._earlier_kills:
            self.record.kills = self._earlier_kills
            await self._repository.save(self)

    async def update(self, report: Report) -> None:
        await self._check_input()  # the worker maps the file, so it would see any change
        if self.cancelled:
            return
        if report.started is not None:
            self.record.device = report.started.options.device
            self.record.started = started_message(report.started).SerializeToString()
            await self._repository.save(self)
        self._checksums = report.checksums
        await super().update(report)

    async def retry_after_crash(self) -> bool:
        self.record.crashes += 1
        self.record.kills = self._earlier_kills
        self._pin_device()
        await self._repository.save(self)
        return self.record.crashes < _MAX_CRASHES

    async def end(self, failure: Failure | None) -> None:
        async with self._ending:
            if not self.ended:
                self.record.ended = time.time()
                self.record.status = failure.code.name if failure else "OK"
                self.record.error = failure.message if failure else ""
                self.record.algorithm = " ".join(self.algorithm)
                self.record.merge_checksums = None if failure else self._checksums
                await self._repository.save(self)
                await super().end(failure)

    def describe(self) -> pb.Job:
        options = self.spec.task.options.resolved()
        message = pb.Job(
            id=self.id,
            rows=self.spec.rows,
            merges=0 if self.failure else self.done,
            options=options_message(replace(options, device=self.record.device or options.device)),
        )
        message.submit_time.FromMicroseconds(int(1e6 * self.record.submitted))
        if not self.ended:
            message.state = pb.JOB_STATE_RUNNING if self.running else pb.JOB_STATE_QUEUED
            return message
        message.end_time.FromMicroseconds(int(1e6 * (self.record.ended or 0)))
        if self.failure is None:
            message.state = pb.JOB_STATE_SUCCEEDED
        elif self.failure.code is CANCELLED.code:
            message.state = pb.JOB_STATE_CANCELLED
        else:
            message.state, message.error = pb.JOB_STATE_FAILED, self.failure.message
        return message
