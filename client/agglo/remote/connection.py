"""Calls to a server: credentials, gRPC errors as agglo errors, and retries."""

import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import grpc

from agglo.files import FilePath
from agglo.remote.channel import Channel, Metadata
from agglo.remote.errors import ServerError
from agglo.remote.job_key import job_key
from agglo_kernels.errors import InputError
from agglo_kernels.events import DistanceRows, Event, Labels, Merges
from agglo_proto.messages import JOB_METHODS, read_event
from agglo_proto.network import JOB_KEY_HEADER, is_loopback, split_address
from agglo_proto.statuses import ERROR_OF_STATUS

T = TypeVar("T")
AsyncEvents: TypeAlias = AsyncGenerator[Event, None]

_INCOMPLETE = "the server's answer ended before it was whole"
_RETRYABLE = ("UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED")


class Connection:
    def __init__(self, channel: Channel, token: str | None, reconnect_seconds: float) -> None:
        address = channel.address
        split_address(address)
        if token is not None:
            if not re.fullmatch(r"[!-~]+", token := token.strip()):
                raise InputError("a token is one word of ASCII characters")
            if channel.credentials is None and not is_loopback(address):
                raise InputError(f"a token goes to {address} only over TLS: turn TLS on")
        self.channel = channel
        self.reached = False
        self._reconnect_seconds = reconnect_seconds
        self._token = token
        self._job_key: str | None = None

    def _metadata(self, method: str) -> Metadata:
        metadata = [("authorization", f"Bearer {self._token}")] if self._token else []
        if method in JOB_METHODS:
            self._job_key = self._job_key or job_key(self.channel.address)
            metadata += [(JOB_KEY_HEADER, self._job_key)] if self._job_key else []
        return metadata

    async def call(self, method: str, request: object) -> Any:
        """One try of a method that has one response."""
        responses = await self.responses(method, request)
        if not responses:
            raise ServerError(_INCOMPLETE, "UNAVAILABLE")
        return responses[0]

    async def responses(self, method: str, request: object) -> list[Any]:
        """One try of a method, read to its end."""
        return [response async for response in self._stream(method, request)]

    async def _stream(self, method: str, request: object) -> AsyncGenerator[Any, None]:
        try:
            async with aclosing(self.channel.call(method, request, self._metadata(method))) as call:
                async for response in call:
                    self.reached = True
                    yield response
        except grpc.RpcError as error:
            raise self._convert_error(error) from None

    async def events(self, method: str, request: object, rows: int, records: int) -> AsyncEvents:
        """One try of a method that streams that many merges or rows. Closing this cancels it."""
        async with aclosing(self._stream(method, request)) as responses:
            async for response in responses:
                for message in response.events:
                    event = read_event(message, rows)
                    if isinstance(event, Merges | Labels | DistanceRows):
                        records -= len(event[-1])
                    if event is not None:
                        yield event
        if records:  # a proxy may end a broken stream with the status OK
            raise ServerError(_INCOMPLETE, "UNAVAILABLE")

    def _convert_error(self, error: Any) -> Exception:
        status, message = error.code(), error.details() or error.code().name
        if status in ERROR_OF_STATUS:
            return ERROR_OF_STATUS[status](message)
        if status is grpc.StatusCode.UNAVAILABLE:
            message = f"the server at {self.channel.address} is unavailable: {message}"
        return ServerError(message, status.name)

    async def call_retrying(self, method: str, request: object) -> Any:
        return await self.retry(lambda: self.call(method, request))

    async def retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeat an idempotent call until it succeeds or the time to reconnect runs out."""
        lost_at = None
        while True:
            try:
                return await attempt()
            except ServerError as error:
                lost_at = lost_at or time.monotonic()
                await self.back_off_or_raise(error, lost_at)

    async def back_off_or_raise(self, error: ServerError, lost_at: float) -> None:
        """Wait for a server that has answered before; a wrong address fails at once."""
        waited = time.monotonic() - lost_at
        retryable = error.status in _RETRYABLE and self.reached and not self.channel.closed
        if not retryable or waited >= self._reconnect_seconds:
            raise error
        await self.channel.sleep(min(1, 0.05 + waited / 4))


def tls_credentials(
    tls: bool, ca: FilePath | None, cert: FilePath | None, key: FilePath | None
) -> grpc.ChannelCredentials | None:
    if not tls and ca is cert is key is None:
        return None
    if (cert is None) != (key is None):
        raise InputError("a client certificate and its key go together")
    pems = (None if path is None else Path(path).read_bytes() for path in (ca, key, cert))
    return grpc.ssl_channel_credentials(*pems)
