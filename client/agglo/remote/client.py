"""`Client`: the calls of `AsyncClient`, blocking."""

from collections.abc import Callable, Coroutine
from functools import wraps
from inspect import signature
from typing import Any, Concatenate, ParamSpec, Self

from agglo.calls import Calls
from agglo.files import FilePath
from agglo.job_input import JobInput
from agglo.remote.async_client import AsyncClient
from agglo.remote.async_job import AsyncJob
from agglo.remote.blocking import Blocking, blocking, iterate
from agglo.remote.blocking_channel import BlockingChannel
from agglo.remote.job import Job
from agglo.remote.upload import Upload
from agglo_kernels.errors import InputError
from agglo_kernels.events import Events
from agglo_proto.network import DEFAULT_ADDRESS

P = ParamSpec("P")


class _OnBlockingChannel(AsyncClient):
    _channel_type = BlockingChannel


def _giving_job(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, AsyncJob]],
) -> Callable[Concatenate[Blocking[AsyncClient], P], Job]:
    @wraps(method)
    async def wrapped(client: AsyncClient, /, *arguments: P.args, **options: P.kwargs) -> Job:
        return Job(await method(client, *arguments, **options))

    vars(wrapped)["__signature__"] = signature(method).replace(return_annotation=Job)  # for help()
    return blocking(wrapped)


class Client(Blocking[AsyncClient], Calls):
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
        files = {"tls_ca": tls_ca, "tls_cert": tls_cert, "tls_key": tls_key}
        self._async = _OnBlockingChannel(
            address, token=token, tls=tls, reconnect_seconds=reconnect_seconds, **files
        )

    def __repr__(self) -> str:
        return f"Client({self._async._channel.address!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = blocking(AsyncClient.close)
    submit = _giving_job(AsyncClient.submit)
    job = _giving_job(AsyncClient.job)
    jobs = blocking(AsyncClient.jobs)
    info = blocking(AsyncClient.info)

    def _events(self, given: JobInput, scheduler: object) -> Events:
        if scheduler is not None:
            raise InputError("a server has its own scheduler (agglo-server --scheduler)")
        yield from iterate(self._async._compute(Upload(given)))
