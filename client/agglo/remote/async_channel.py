"""A channel of grpc.aio, which belongs to the event loop that first uses it."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import grpc

from agglo.remote.blocking import finish
from agglo.remote.channel import Channel, Metadata, start_call
from agglo.remote.errors import ServerError

T = TypeVar("T")

_FAILED_WRITE = "Internal error from Core"
_opened_by: WeakKeyDictionary[grpc.aio.Channel, int] = WeakKeyDictionary()
"""The process that opened each channel which is still open."""


class AsyncChannel(Channel):
    _grpc: grpc.aio.Channel | None = None
    _loop: asyncio.AbstractEventLoop | None = None

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def close(self) -> None:
        self.closed = True
        channel, self._grpc = self._grpc, None
        if channel is not None:
            del _opened_by[channel]
            await channel.close()

    async def call(
        self, method: str, request: object, metadata: Metadata
    ) -> AsyncGenerator[Any, None]:
        call = start_call(self._connect(), method, request, metadata)
        status = _true_status(call)
        try:
            async for response in call:
                yield response
        except grpc.aio.AioRpcError as error:
            if error.details() != _FAILED_WRITE:
                raise
            await asyncio.wait([status], timeout=1)
            raise (status.result() if status.done() else error) from None
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) is None or task.cancelling():
                raise
            # gRPC raises this for a closed channel too, which would end the task in silence.
            raise ServerError("the client cancelled the call", "CANCELLED") from None
        finally:
            call.cancel()

    def _connect(self) -> grpc.aio.Channel:
        self._require_open()
        if any(pid != os.getpid() for pid in _opened_by.values()):
            raise RuntimeError(
                "grpc.aio does not work in a process that was forked while an AsyncClient was "
                "connected; fork before its first call, or use the spawn start method"
            )
        loop = asyncio.get_running_loop()
        if self._grpc is None or loop is not self._loop:
            if self._loop is not None and not self._loop.is_closed():
                raise RuntimeError(
                    "another event loop is using this AsyncClient; give each its own"
                )
            self._grpc, self._loop = self._open(grpc.aio), loop
            _opened_by[self._grpc] = os.getpid()
        assert self._grpc is not None
        return self._grpc


def _true_status(call: Any) -> asyncio.Future[grpc.aio.AioRpcError]:
    """If a server refuses an upload, the next write fails, and grpc.aio reports that instead.

    It calls back for both statuses, in either order.
    """
    status = asyncio.get_running_loop().create_future()

    def note(call: Any) -> None:
        code, details, none = finish(call.code()), finish(call.details()), grpc.aio.Metadata()
        if details != _FAILED_WRITE and not status.done():
            status.set_result(grpc.aio.AioRpcError(code, none, none, details))

    call.add_done_callback(note)
    return status
