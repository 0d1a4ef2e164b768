"""A gRPC channel that works on both sides of a fork.

gRPC repairs its own state in a child only if no thread was inside it at the fork; otherwise the
child may crash or hang. So every call here is a stream, which leaves all waiting inside gRPC to
the channel's one polling thread, and that thread is paused for the moment of the fork.
"""

import os
import threading
import time
from collections.abc import Callable, Generator
from typing import Any
from weakref import WeakSet

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from agglo.remote.errors import ServerError
from agglo_proto.messages import SERVICE
from agglo_proto.network import KEEPALIVE, NO_PROXY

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
_PAUSE_SECONDS = 1
"""The longest that a fork waits for a polling thread."""

_lock = threading.RLock()
"""Held during a fork, so that no channel or call is begun then."""
_connected: "WeakSet[Channel]" = WeakSet()
_resume: list[Callable[[], None]] = []


class Channel:
    def __init__(self, address: str, credentials: grpc.ChannelCredentials | None) -> None:
        self.closed = False
        self._target = f"dns:///{address}"  # so that no host name is taken for a scheme
        self._credentials = credentials

    def close(self) -> None:
        with _lock:
            self.closed = True
            if self in _connected:
                _connected.remove(self)
                self._grpc.close()

    def call(self, method: str, request: object, metadata: Metadata) -> Generator[Any, None, None]:
        """The responses to one request, or to an iterator of them. Closing this cancels."""
        described, pid = SERVICE.methods_by_name[method], os.getpid()
        # On the wire one message is a stream of one, and sending it as such takes no thread.
        sends = "unary" if isinstance(request, Message) else "stream"
        with _lock:
            call = getattr(self._connect(), f"{sends}_stream")(
                f"/{SERVICE.full_name}/{method}",
                request_serializer=GetMessageClass(described.input_type).SerializeToString,
                response_deserializer=GetMessageClass(described.output_type).FromString,
            )(request, metadata=metadata)
        try:
            for response in call:
                yield response
                if os.getpid() != pid:
                    message = "this call began before a fork, and goes on in the parent only"
                    raise ServerError(message, "CANCELLED")
        finally:
            if os.getpid() == pid:
                call.cancel()

    def _connect(self) -> grpc.Channel:
        if self.closed:
            raise ValueError("the client is closed")
        if self not in _connected:
            if self._credentials is None:
                self._grpc = grpc.insecure_channel(self._target, _OPTIONS)
            else:
                self._grpc = grpc.secure_channel(self._target, self._credentials, _OPTIONS)
            _connected.add(self)
        return self._grpc

    def _pause(self) -> None:
        """Hold the polling thread in the callback of a call that expires before it is sent."""
        paused, resumed, forking = threading.Event(), threading.Event(), threading.get_ident()
        _resume.append(resumed.set)
        missed = True

        def hold(_: object) -> None:
            nonlocal missed
            if threading.get_ident() == forking:  # the call had ended already, so try another
                missed = True
            else:
                paused.set()
                resumed.wait()

        method: Any = self._grpc.unary_unary("/pause")
        deadline = time.monotonic() + _PAUSE_SECONDS
        while missed and time.monotonic() < deadline:
            missed = False
            method.future(b"", timeout=0).add_done_callback(hold)
        paused.wait(_PAUSE_SECONDS)


def _before_fork() -> None:
    _lock.acquire()
    for channel in _connected:
        channel._pause()


def _after_fork_in_parent() -> None:
    while _resume:
        _resume.pop()()
    _lock.release()


def _after_fork_in_child() -> None:
    _resume.clear()
    _connected.clear()  # each connects anew on its next call
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
