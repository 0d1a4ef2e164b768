"""A submitted job, whose every change of state is on the disk before anyone is told of it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

from grpc import StatusCode

from agglo_proto.messages import options_message, read_layout, read_options, started_message
from agglo_proto.task import Task
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.failures import CANCELLED, Failure, StatusError
from agglo_server.job import Job
from agglo_server.orders import Order, Report
from agglo_server.store import Record, Store

_MOST_CRASHES = 2


def order_of(request: pb.SubmitJobRequest) -> Order:
    task = Task("merges", read_options(request.submission.options))
    return Order(task, read_layout(request.upload), durable=True)


def not_found(job_id: str) -> StatusError:
    return StatusError(StatusCode.NOT_FOUND, f"there is no job {job_id!r:.80}")


class StoredJob(Job):
    def __init__(
        self, record: Record, store: Store, save: Callable[["StoredJob"], Awaitable[None]]
    ) -> None:
        super().__init__(record.id, order_of(pb.SubmitJobRequest.FromString(record.request)))
        self.record = record
        self._store = store
        self._save = save
        self._ending = asyncio.Lock()
        self._keep_to_device()
        if record.started is not None:
            self.started = pb.Started.FromString(record.started)
        if record.status is not None:
            self.ended = True
            if record.status == "OK":
                self.done = self.order.records
            else:
                self.failure = Failure(StatusCode[record.status], record.error)

    def _keep_to_device(self) -> None:
        """Another kind of device might break a near tie the other way."""
        if self.record.device is not None and self.order.task.options.device == "auto":
            options = replace(self.order.task.options, device=self.record.device.partition(":")[0])
            self.order = replace(self.order, task=replace(self.order.task, options=options))

    @contextmanager
    def files(self) -> Iterator[tuple[int, int]]:
        with (
            self._store.input_path(self.id).open("rb") as source,
            self._store.result_path(self.id).open("r+b") as result,
        ):
            yield source.fileno(), result.fileno()

    def open_result(self) -> BinaryIO:
        try:
            return self._store.result_path(self.id).open("rb")
        except FileNotFoundError:
            if self.record.status and self.record.status != "OK":
                raise StatusError(StatusCode[self.record.status], self.record.error) from None
            raise not_found(self.id) from None

    async def update(self, report: Report) -> None:
        if report.started is not None:
            self.record.device = report.started.options.device
            self.record.started = started_message(report.started).SerializeToString()
            await self._save(self)
        await super().update(report)

    async def survives_crash(self) -> bool:
        self.record.crashes += 1
        self._keep_to_device()
        await self._save(self)
        return self.record.crashes < _MOST_CRASHES

    async def end(self, failure: Failure | None) -> None:
        async with self._ending:
            if not self.ended:
                self.record.ended = time.time()
                self.record.status = failure.code.name if failure else "OK"
                self.record.error = failure.message if failure else ""
                await self._save(self)
                await super().end(failure)

    def describe(self) -> pb.Job:
        options = self.order.task.options.resolved()
        message = pb.Job(
            id=self.id,
            rows=self.order.rows,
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
