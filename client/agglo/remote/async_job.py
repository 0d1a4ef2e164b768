"""A handle to a submitted job. The job goes on if the connection is lost."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import UTC, datetime
from typing import NamedTuple

from agglo.callbacks import Callbacks, Merge, OnMerge, OnProgress
from agglo.collectors import LabelsCollector, TreeCollector
from agglo.remote.async_events import collect, merges_from
from agglo.remote.connection import AsyncEvents, Connection
from agglo.remote.errors import ServerError
from agglo.remote.metadata import TableMetadata
from agglo.tree import Tree
from agglo_kernels.analysis.cuts import check_cut
from agglo_kernels.errors import InputError
from agglo_kernels.events import Merges
from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Ints
from agglo_proto.messages import cut_message, read_options
from agglo_proto.v1 import clustering_pb2 as pb


class JobStatus(NamedTuple):
    id: str
    state: str
    """queued, running, succeeded, failed or cancelled."""
    rows: int
    merges: int
    """How many can be read now."""
    options: Options
    submitted: datetime
    ended: datetime | None
    error: str | None

    @classmethod
    def read(cls, job: pb.Job) -> "JobStatus":
        return cls(
            job.id,
            pb.JobState.Name(job.state).removeprefix("JOB_STATE_").lower(),
            job.rows,
            job.merges,
            read_options(job.options),
            job.submit_time.ToDatetime(UTC),
            job.end_time.ToDatetime(UTC) if job.HasField("end_time") else None,
            job.error or None,
        )


class AsyncJob:
    """From `AsyncClient.submit` or `AsyncClient.job`. Its calls wait for a restarting server.

    Cancelling a task that awaits one of them leaves the job running.
    """

    def __init__(self, connection: Connection, job: pb.Job) -> None:
        self._connection = connection
        self._metadata: TableMetadata | None = None
        self.id = job.id
        self.rows = job.rows

    def __repr__(self) -> str:
        return f"AsyncJob({self.id!r})"

    async def status(self) -> JobStatus:
        response = await self._connection.call_retrying("GetJob", pb.GetJobRequest(id=self.id))
        return JobStatus.read(response.job)

    async def result(self, *, progress: OnProgress = None, on_merge: OnMerge = None) -> Tree:
        """Wait for the tree. A failed job raises its error; a cancelled one, ServerError."""
        collector = TreeCollector(await self.metadata())
        return await collect(self._events(0), collector, Callbacks(progress, on_merge))

    def stream(
        self, from_step: int = 0, *, progress: OnProgress = None
    ) -> AsyncGenerator[Merge, None]:
        """Each merge from that step on, once and in order. Leaving does not cancel the job."""
        return merges_from(self._events(from_step), Callbacks(progress))

    async def cut(self, k: int | None = None, *, height: float | None = None) -> Ints:
        """Wait for the tree, and fetch only the labels of this cut."""
        check_cut(self.rows, k, height)
        request = pb.CutJobRequest(id=self.id, cut=cut_message(k, height))

        async def attempt() -> Ints:
            events = self._connection.events("CutJob", request, self.rows, self.rows)
            return await collect(events, LabelsCollector(), Callbacks())

        return await self._connection.retry(attempt)

    async def cancel(self) -> JobStatus:
        """Stop the job, unless it has already ended."""
        request = pb.CancelJobRequest(id=self.id)
        return JobStatus.read((await self._connection.call_retrying("CancelJob", request)).job)

    async def delete(self) -> None:
        """Stop the job and remove it from the server, if it is still there."""
        try:
            await self._connection.call_retrying("DeleteJob", pb.DeleteJobRequest(id=self.id))
        except ServerError as error:
            if error.status != "NOT_FOUND":
                raise

    async def metadata(self) -> TableMetadata:
        """The names and weights that were submitted with the data."""
        if self._metadata is None:
            connection, request = self._connection, pb.ReadAttachmentRequest(id=self.id)
            parts = await connection.retry(lambda: connection.responses("ReadAttachment", request))
            self._metadata = await connection.channel.offload(
                lambda: TableMetadata.from_bytes(b"".join(part.chunk for part in parts))
            )
        return self._metadata

    def _events(self, from_step: int) -> AsyncEvents:
        if not 0 <= from_step < self.rows:
            raise InputError(f"from_step must be from 0 to {self.rows - 1}, not {from_step}")
        return self._watch(from_step)

    async def _watch(self, step: int) -> AsyncEvents:
        """After each interruption, watch again from the first merge that has not come."""
        lost_at = None
        while True:
            request = pb.WatchJobRequest(id=self.id, from_step=step)
            events = self._connection.events("WatchJob", request, self.rows, self.rows - 1 - step)
            try:
                async with aclosing(events):
                    async for event in events:
                        lost_at = None
                        if isinstance(event, Merges):
                            step = event.first_step + len(event.linkage)
                        yield event
                return
            except ServerError as error:
                lost_at = lost_at or time.monotonic()
                await self._connection.back_off_or_raise(error, lost_at)
