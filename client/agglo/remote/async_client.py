"""`AsyncClient`: the calls of the `agglo` module, run on a server, and jobs that live there."""

import uuid
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, NamedTuple, Self, TypeVar, Unpack

import numpy as np

from agglo.callbacks import Callbacks, Merge, OnMerge, OnProgress
from agglo.collectors import LabelsCollector, MatrixCollector, TreeCollector
from agglo.files import FilePath
from agglo.job_input import InputOptions, job_input
from agglo.remote.async_channel import AsyncChannel
from agglo.remote.async_events import collect, merges_from
from agglo.remote.async_job import AsyncJob, JobStatus
from agglo.remote.channel import Channel
from agglo.remote.connection import AsyncEvents, Connection, tls_credentials
from agglo.remote.metadata import TableMetadata
from agglo.remote.upload import Upload
from agglo.tree import Tree
from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Array, Floats, Ints
from agglo_kernels.task import Task
from agglo_proto.messages import options_message, task_message
from agglo_proto.network import CHUNK_BYTES, DEFAULT_ADDRESS
from agglo_proto.v1 import clustering_pb2 as pb

T = TypeVar("T")


class ServerInfo(NamedTuple):
    version: str
    devices: list[str]
    limits: dict[str, int]


class AsyncClient:
    """`Client` for asyncio, with the same arguments. The tasks of one event loop may share it.

    Cancelling a task stops the work of its call on the server; a submitted job goes on.
    `progress` and `on_merge` may be coroutine functions.
    """

    _channel_type: type[Channel] = AsyncChannel

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        tls: bool = False,
        tls_ca: FilePath | None = None,
        tls_cert: FilePath | None = None,
        tls_key: FilePath | None = None,
        reconnect_seconds: float = 300,
    ) -> None:
        self._channel = self._channel_type(address, tls_credentials(tls, tls_ca, tls_cert, tls_key))
        self._connection = Connection(self._channel, token, reconnect_seconds)

    def __repr__(self) -> str:
        return f"AsyncClient({self._channel.address!r})"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """End the calls in progress. Submitted jobs go on."""
        await self._channel.close()

    async def cluster(
        self,
        data: Any,
        method: str | None = None,
        metric: str | None = None,
        scale: str | None = None,
        weights: Array | None = None,
        device: str = "auto",
        *,
        p: float | None = None,
        progress: OnProgress = None,
        on_merge: OnMerge = None,
        **kind: Unpack[InputOptions],
    ) -> Tree:
        """The whole tree, as from `agglo.cluster`."""
        task = Task("merges", Options(method, metric, p, scale, device))
        upload = await self._upload(task, data, weights, kind)
        collector = TreeCollector(upload.given)
        return await collect(self._compute(upload), collector, Callbacks(progress, on_merge))

    def stream(
        self,
        data: Any,
        method: str | None = None,
        metric: str | None = None,
        scale: str | None = None,
        weights: Array | None = None,
        device: str = "auto",
        *,
        p: float | None = None,
        progress: OnProgress = None,
        **kind: Unpack[InputOptions],
    ) -> AsyncGenerator[Merge, None]:
        """The merges of `cluster` in order, for `async for`. Leaving cancels."""
        task = Task("merges", Options(method, metric, p, scale, device))

        async def events() -> AsyncEvents:
            async with aclosing(
                self._compute(await self._upload(task, data, weights, kind))
            ) as run:
                async for event in run:
                    yield event

        return merges_from(events(), Callbacks(progress))

    async def labels(
        self,
        data: Any,
        method: str | None = None,
        metric: str | None = None,
        scale: str | None = None,
        weights: Array | None = None,
        device: str = "auto",
        *,
        k: int | None = None,
        height: float | None = None,
        p: float | None = None,
        progress: OnProgress = None,
        **kind: Unpack[InputOptions],
    ) -> Ints:
        """The labels of one cut, as from `agglo.labels`."""
        task = Task("labels", Options(method, metric, p, scale, device), k, height)
        upload = await self._upload(task, data, weights, kind)
        return await collect(self._compute(upload), LabelsCollector(), Callbacks(progress))

    async def distances(
        self,
        data: Any,
        metric: str | None = None,
        scale: str | None = None,
        device: str = "auto",
        *,
        p: float | None = None,
        progress: OnProgress = None,
        **kind: Unpack[InputOptions],
    ) -> Floats:
        """The square matrix of distances between the rows of `data`."""
        task = Task("distances", Options(None, metric, p, scale, device))
        upload = await self._upload(task, data, None, kind)
        return await collect(self._compute(upload), MatrixCollector(), Callbacks(progress))

    async def submit(
        self,
        data: Any,
        method: str | None = None,
        metric: str | None = None,
        scale: str | None = None,
        weights: Array | None = None,
        device: str = "auto",
        *,
        p: float | None = None,
        request_id: str | None = None,
        **kind: Unpack[InputOptions],
    ) -> AsyncJob:
        """Hand `cluster`'s work to the server, which keeps the job until it is done.

        Submitting the same thing with the same `request_id` gives the first job again, so a
        program that is itself restarted need not run it twice.
        """
        task = Task("merges", Options(method, metric, p, scale, device))
        upload = await self._upload(task, data, weights, kind)
        attachment = await self._prepare(
            data, lambda: TableMetadata.of(data, upload.given).to_bytes()
        )
        submission = pb.Submission(
            options=options_message(upload.given.task.options),
            request_id=request_id or uuid.uuid4().hex,
            attachment_bytes=len(attachment),
        )

        async def attempt() -> AsyncJob:
            requests = upload.requests(pb.SubmitJobRequest(submission=submission), attachment)
            response = await self._connection.call("SubmitJob", requests)
            return AsyncJob(self._connection, response.job)

        if not self._connection.reached:
            await self.info()  # only a server that has answered once is retried
        return await self._connection.retry(attempt)

    async def job(self, job_id: str) -> AsyncJob:
        """A job that was submitted earlier; ServerError if this caller has none of that id."""
        response = await self._connection.call_retrying("GetJob", pb.GetJobRequest(id=job_id))
        return AsyncJob(self._connection, response.job)

    async def jobs(self) -> list[JobStatus]:
        """This caller's jobs, oldest first."""
        statuses: list[JobStatus] = []
        request = pb.ListJobsRequest()
        while True:
            page = await self._connection.call_retrying("ListJobs", request)
            statuses += map(JobStatus.read, page.jobs)
            if not page.next_page_token:
                return statuses
            request.page_token = page.next_page_token

    async def info(self) -> ServerInfo:
        """The server's version, devices and limits."""
        info = await self._connection.call("GetServerInfo", pb.GetServerInfoRequest())
        return ServerInfo(info.version, list(info.devices), dict(sorted(info.limits.items())))

    async def _upload(
        self, task: Task, data: Any, weights: Array | None, kind: InputOptions
    ) -> Upload:
        def upload() -> Upload:
            return Upload(job_input(task, data, weights, **kind))

        return await (self._channel.offload(upload) if kind else self._prepare(data, upload))

    async def _prepare(self, data: Any, work: Callable[[], T]) -> T:
        """For a small array, a thread would cost more than the work."""
        if type(data) is np.ndarray and data.nbytes <= CHUNK_BYTES:
            return work()
        return await self._channel.offload(work)

    def _compute(self, upload: Upload) -> AsyncEvents:
        task = upload.given.task
        requests = upload.requests(pb.ComputeRequest(task=task_message(task)))
        return self._connection.events("Compute", requests, upload.rows, task.records(upload.rows))
