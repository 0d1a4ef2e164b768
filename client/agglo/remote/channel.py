"""All that differs between the two clients: how a call is sent, and how they wait."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable
from types import ModuleType
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from agglo_proto.messages import SERVICE
from agglo_proto.network import KEEPALIVE, NO_PROXY

T = TypeVar("T")
Metadata = list[tuple[str, str]]

_OPTIONS = (
    *KEEPALIVE,
    *NO_PROXY,
    ("grpc.max_receive_message_length", 64 << 20),  # the scaling of a million columns is 16 MB
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),  # a new client must not inherit a backoff
    ("grpc.enable_retries", 0),  # retries would buffer the start of each upload
)


class Channel(ABC):
    """It connects on its first call."""

    def __init__(self, address: str, credentials: grpc.ChannelCredentials | None) -> None:
        self.address = address
        self.credentials = credentials
        self.closed = False

    @abstractmethod
    def call(self, method: str, request: object, metadata: Metadata) -> AsyncGenerator[Any, None]:
        """The responses to one request, or to an iterator of them. Closing this cancels."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def offload(self, work: Callable[[], T]) -> T:
        """Run work that is too slow for an event loop."""

    @abstractmethod
    async def close(self) -> None: ...

    def _require_open(self) -> None:
        if self.closed:
            raise ValueError("the client is closed")

    def _open(self, library: ModuleType) -> Any:
        """A channel of `grpc` or of `grpc.aio`."""
        target = f"dns:///{self.address}"  # so that no host name is taken for a scheme
        if self.credentials is None:
            return library.insecure_channel(target, _OPTIONS)
        return library.secure_channel(target, self.credentials, _OPTIONS)


def start_call(channel: object, method: str, request: object, metadata: Metadata) -> Any:
    described = SERVICE.methods_by_name[method]
    # On the wire one message is a stream of one, and sending it as such takes no thread or task.
    sends = "unary" if isinstance(request, Message) else "stream"
    return getattr(channel, f"{sends}_stream")(
        f"/{SERVICE.full_name}/{method}",
        request_serializer=GetMessageClass(described.input_type).SerializeToString,
        response_deserializer=GetMessageClass(described.output_type).FromString,
    )(request, metadata=metadata)
