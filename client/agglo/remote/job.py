"""A handle to a submitted job. The job goes on if the connection is lost."""

import time
from collections.abc import Generator
from contextlib import closing
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from agglo.calls import Merge, OnMerge, OnProgress, labels_from, merges_from, reporting, tree_from
from agglo.remote.connection import Connection
from agglo.remote.errors import ServerError
from agglo.remote.metadata import TableMetadata
from agglo.tree import Tree
from agglo_kernels.analysis.cuts import check_cut
from agglo_kernels.errors import InputError
from agglo_kernels.events import Events, Merges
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


class Job:
    """From `Client.submit` or `Client.job`. Its calls wait for a server that is restarting."""

    def __init__(self, connection: Connection, job: pb.Job) -> None:
        self._connection = connection
        self.id = job.id
        self.rows = job.rows

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    def status(self) -> JobStatus:
        response = self._connection.call_retrying("GetJob", pb.GetJobRequest(id=self.id))
        return JobStatus.read(response.job)

    def result(self, *, progress: OnProgress = None, on_merge: OnMerge = None) -> Tree:
        """Wait for the tree. A failed job raises its error; a cancelled one, ServerError."""
        given, events = self.metadata, reporting(self._events(0), progress)
        return tree_from(events, given.names, given.columns, given.weights, on_merge, given.origin)

    def stream(
        self, from_step: int = 0, *, progress: OnProgress = None
    ) -> Generator[Merge, None, None]:
        """Each merge from that step on, once and in order. Leaving does not cancel the job."""
        if not 0 <= from_step < self.rows:
            raise InputError(f"from_step must be from 0 to {self.rows - 1}, not {from_step}")
        return merges_from(reporting(self._events(from_step), progress))

    def cut(self, k: int | None = None, *, height: float | None = None) -> Ints:
        """Wait for the tree, and fetch only the labels of this cut."""
        check_cut(self.rows, k, height)
        request = pb.CutJobRequest(id=self.id, cut=cut_message(k, height))
        return self._connection.retry(
            lambda: labels_from(self._connection.events("CutJob", request, self.rows))
        )

    def cancel(self) -> JobStatus:
        """Stop the job, unless it has already ended."""
        response = self._connection.call_retrying("CancelJob", pb.CancelJobRequest(id=self.id))
        return JobStatus.read(response.job)

    def delete(self) -> None:
        """Stop the job and remove it from the server, if it is still there."""
        try:
            self._connection.call_retrying("DeleteJob", pb.DeleteJobRequest(id=self.id))
        except ServerError as error:
            if error.status != "NOT_FOUND":
                raise

    @cached_property
    def metadata(self) -> TableMetadata:
        """The names and weights that were submitted with the data."""
        request = pb.ReadAttachmentRequest(id=self.id)
        stream = self._connection.stream
        parts = self._connection.retry(lambda: list(stream("ReadAttachment", request)))
        return TableMetadata.from_bytes(b"".join(part.chunk for part in parts))

    def _events(self, step: int) -> Events:
        """After each interruption, watch again from the first merge that has not come."""
        lost_at = None
        while True:
            request = pb.WatchJobRequest(id=self.id, from_step=step)
            events = self._connection.events("WatchJob", request, self.rows - 1 - step)
            try:
                with closing(events):
                    for event in events:
                        lost_at = None
                        if isinstance(event, Merges):
                            step = event.first_step + len(event.linkage)
                        yield event
                return
            except ServerError as error:
                lost_at = lost_at or time.monotonic()
                self._connection.back_off_or_raise(error, lost_at)
