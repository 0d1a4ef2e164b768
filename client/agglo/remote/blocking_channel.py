"""A blocking gRPC channel that works on both sides of a fork.

gRPC repairs its own state in a child only if no thread was inside it at the fork; otherwise the
child may crash or hang. So every call here is a stream, which leaves all waiting inside gRPC to
the channel's one polling thread, and that thread is paused for the moment of the fork.
"""

import os
import threading
import time
from collections.abc import AsyncGenerator, Callable
from typing import Any, TypeVar
from weakref import WeakSet

import grpc

from agglo.remote.channel import Channel, Metadata, start_call
from agglo.remote.errors import ServerError

T = TypeVar("T")

_PAUSE_SECONDS = 1
"""The longest that a fork waits for a polling thread."""

_lock = threading.RLock()
"""Held during a fork, so that no channel or call is begun then."""
_connected: "WeakSet[BlockingChannel]" = WeakSet()
_resume: list[Callable[[], None]] = []


class BlockingChannel(Channel):
    """Its coroutines block and never suspend, so they need no event loop."""

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        return work()

    async def close(self) -> None:
        with _lock:
            self.closed = True
            if self in _connected:
                _connected.remove(self)
                self._grpc.close()

    async def call(
        self, method: str, request: object, metadata: Metadata
    ) -> AsyncGenerator[Any, None]:
        pid = os.getpid()
        with _lock:
            call = start_call(self._connect(), method, request, metadata)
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
        self._require_open()
        if self not in _connected:
            self._grpc: grpc.Channel = self._open(grpc)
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
