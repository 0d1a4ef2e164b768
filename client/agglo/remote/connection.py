"""Calls to a server: credentials, gRPC errors as agglo errors, and retries."""

import re
import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import grpc

from agglo.files import FilePath
from agglo.remote.channel import Channel, Metadata
from agglo.remote.errors import ServerError
from agglo.remote.job_key import job_key
from agglo_kernels.errors import InputError
from agglo_kernels.events import Events, Finished, Progress, Started
from agglo_proto.messages import JOB_METHODS, read_events
from agglo_proto.network import JOB_KEY_HEADER, is_loopback, split_address
from agglo_proto.statuses import ERROR_OF_STATUS

T = TypeVar("T")

_INCOMPLETE = "the server's answer ended before it was whole"
_RETRYABLE = ("UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED")


class Connection:
    def __init__(
        self,
        address: str,
        token: str | None,
        credentials: grpc.ChannelCredentials | None,
        reconnect_seconds: float,
    ) -> None:
        split_address(address)
        if token is not None:
            if not re.fullmatch(r"[!-~]+", token := token.strip()):
                raise InputError("a token is one word of ASCII characters")
            if credentials is None and not is_loopback(address):
                raise InputError(f"a token goes to {address} only over TLS: turn TLS on")
        self.address = address
        self.reached = False
        self._reconnect_seconds = reconnect_seconds
        self._token = token
        self._job_key: str | None = None
        self._channel = Channel(address, credentials)

    def close(self) -> None:
        self._channel.close()

    def _metadata(self, method: str) -> Metadata:
        metadata = [("authorization", f"Bearer {self._token}")] if self._token else []
        if method in JOB_METHODS:
            self._job_key = self._job_key or job_key(self.address)
            metadata += [(JOB_KEY_HEADER, self._job_key)] if self._job_key else []
        return metadata

    def call(self, method: str, request: object) -> Any:
        """One try of a method that has one response."""
        responses = list(self.stream(method, request))
        if not responses:
            raise ServerError(_INCOMPLETE, "UNAVAILABLE")
        return responses[0]

    def stream(self, method: str, request: object) -> Generator[Any, None, None]:
        """One try of a method that streams its responses. Closing this cancels the call."""
        try:
            with closing(self._channel.call(method, request, self._metadata(method))) as responses:
                for response in responses:
                    self.reached = True
                    yield response
        except grpc.RpcError as error:
            raise self._convert_error(error) from None

    def events(self, method: str, request: object, records: int) -> Events:
        """One try of a method that streams events, with that many merges or rows in all."""
        with closing(self.stream(method, request)) as responses:
            for event in read_events(each for response in responses for each in response.events):
                if not isinstance(event, Started | Progress | Finished):
                    records -= len(event[-1])
                yield event
        if records:  # a proxy may end a broken stream with the status OK
            raise ServerError(_INCOMPLETE, "UNAVAILABLE")

    def _convert_error(self, error: Any) -> Exception:
        status, message = error.code(), error.details() or error.code().name
        if status in ERROR_OF_STATUS:
            return ERROR_OF_STATUS[status](message)
        if status is grpc.StatusCode.UNAVAILABLE:
            message = f"the server at {self.address} is unavailable: {message}"
        return ServerError(message, status.name)

    def call_retrying(self, method: str, request: object) -> Any:
        return self.retry(lambda: self.call(method, request))

    def retry(self, attempt: Callable[[], T]) -> T:
        """Repeat an idempotent call until it succeeds or the time to reconnect runs out."""
        lost_at = None
        while True:
            try:
                return attempt()
            except ServerError as error:
                lost_at = lost_at or time.monotonic()
                self.back_off_or_raise(error, lost_at)

    def back_off_or_raise(self, error: ServerError, lost_at: float) -> None:
        """Wait for a server that has answered before; a wrong address fails at once."""
        waited = time.monotonic() - lost_at
        retryable = error.status in _RETRYABLE and self.reached and not self._channel.closed
        if not retryable or waited >= self._reconnect_seconds:
            raise error
        time.sleep(min(1, 0.05 + waited / 4))


def tls_credentials(
    ca: FilePath | None, cert: FilePath | None, key: FilePath | None
) -> grpc.ChannelCredentials:
    if (cert is None) != (key is None):
        raise InputError("a client certificate and its key go together")
    pems = (None if path is None else Path(path).read_bytes() for path in (ca, key, cert))
    return grpc.ssl_channel_credentials(*pems)
