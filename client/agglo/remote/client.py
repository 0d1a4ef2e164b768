"""`Client`: the calls of the `agglo` module, run on a server, and jobs that live there."""

import uuid
from typing import Any, NamedTuple, Self, Unpack

from agglo.calls import Calls
from agglo.files import FilePath
from agglo.job_input import InputOptions, JobInput, job_input
from agglo.remote.connection import Connection, tls_credentials
from agglo.remote.job import Job, JobStatus
from agglo.remote.metadata import TableMetadata
from agglo.remote.upload import Upload
from agglo_kernels.errors import InputError
from agglo_kernels.events import Events
from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.task import Task
from agglo_proto.messages import options_message, task_message
from agglo_proto.network import DEFAULT_ADDRESS
from agglo_proto.v1 import clustering_pb2 as pb


class ServerInfo(NamedTuple):
    version: str
    devices: list[str]
    limits: dict[str, int]


class Client(Calls):
    """A connection to an agglo server, which any number of threads may share.

    `tls=True` trusts the usual authorities, and `tls_ca` names a file of others; `tls_cert` and
    `tls_key` identify this client. Beyond loopback a `token` needs TLS. Calls about jobs wait up
    to `reconnect_seconds` for a server that has gone away.
    """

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
        files = tls_ca, tls_cert, tls_key
        secure = tls or any(file is not None for file in files)
        credentials = tls_credentials(*files) if secure else None
        self._connection = Connection(address, token, credentials, reconnect_seconds)

    def __repr__(self) -> str:
        return f"Client({self._connection.address!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the calls in progress. Submitted jobs go on."""
        self._connection.close()

    def _events(self, given: JobInput, scheduler: object) -> Events:
        if scheduler is not None:
            raise InputError("a server has its own scheduler (agglo-server --scheduler)")
        task, upload = given.task, Upload(given.task, given.values, given.weights)
        requests = upload.requests(pb.ComputeRequest(task=task_message(task)))
        yield from self._connection.events("Compute", requests, task.records(upload.rows))

    def submit(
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
    ) -> Job:
        """Hand `cluster`'s work to the server, which keeps the job until it is done.

        Submitting the same thing with the same `request_id` gives the first job again, so a
        program that is itself restarted need not run it twice.
        """
        task = Task("merges", Options(method, metric, p, scale, device))
        given = job_input(task, data, weights, **kind)
        upload = Upload(given.task, given.values, given.weights)
        attachment = TableMetadata.of(data, given._replace(weights=upload.weights)).to_bytes()
        submission = pb.Submission(
            options=options_message(given.task.options),
            request_id=request_id or uuid.uuid4().hex,
            attachment_bytes=len(attachment),
        )

        def attempt() -> Job:
            requests = upload.requests(pb.SubmitJobRequest(submission=submission), attachment)
            return Job(self._connection, self._connection.call("SubmitJob", requests).job)

        if not self._connection.reached:
            self.info()  # only a server that has answered once is retried
        return self._connection.retry(attempt)

    def job(self, job_id: str) -> Job:
        """A job that was submitted earlier; ServerError if this caller has none of that id."""
        response = self._connection.call_retrying("GetJob", pb.GetJobRequest(id=job_id))
        return Job(self._connection, response.job)

    def jobs(self) -> list[JobStatus]:
        """This caller's jobs, oldest first."""
        statuses: list[JobStatus] = []
        request = pb.ListJobsRequest()
        while True:
            page = self._connection.call_retrying("ListJobs", request)
            statuses += map(JobStatus.read, page.jobs)
            if not page.next_page_token:
                return statuses
            request.page_token = page.next_page_token

    def info(self) -> ServerInfo:
        info = self._connection.call("GetServerInfo", pb.GetServerInfoRequest())
        return ServerInfo(info.version, list(info.devices), dict(sorted(info.limits.items())))
