"""`Job`: the calls of `AsyncJob`, blocking."""

from collections.abc import Generator

from agglo.callbacks import Callbacks, Merge, OnProgress
from agglo.calls import merges_from
from agglo.remote.async_job import AsyncJob
from agglo.remote.async_job import JobStatus as JobStatus
from agglo.remote.blocking import Blocking, blocking, finish, iterate
from agglo.remote.metadata import TableMetadata


class Job(Blocking[AsyncJob]):
    """From `Client.submit` or `Client.job`. Its calls wait for a server that is restarting."""

    @property
    def id(self) -> str:
        return self._async.id

    @property
    def rows(self) -> int:
        return self._async.rows

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    status = blocking(AsyncJob.status)
    result = blocking(AsyncJob.result)
    cut = blocking(AsyncJob.cut)
    cancel = blocking(AsyncJob.cancel)
    delete = blocking(AsyncJob.delete)

    def stream(
        self, from_step: int = 0, *, progress: OnProgress = None
    ) -> Generator[Merge, None, None]:
        """Each merge from that step on, once and in order. Leaving does not cancel the job."""
        return merges_from(iterate(self._async._events(from_step)), Callbacks(progress))

    @property
    def metadata(self) -> TableMetadata:
        """The names and weights that were submitted with the data."""
        return finish(self._async.metadata())
