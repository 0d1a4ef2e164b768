"""Read a stream of events to its result, or as merges. Callbacks may be coroutine functions."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from inspect import iscoroutine
from typing import TypeVar

from agglo.callbacks import Callbacks, Merge, merges_in
from agglo.collectors import Collector
from agglo.remote.connection import AsyncEvents
from agglo_kernels.events import Event

T = TypeVar("T")


async def collect(events: AsyncEvents, collector: Collector[T], callbacks: Callbacks) -> T:
    async with aclosing(events):
        async for event in events:
            collector.add(event)
            await _report(event, callbacks)
    return collector.result()


async def merges_from(events: AsyncEvents, callbacks: Callbacks) -> AsyncGenerator[Merge, None]:
    async with aclosing(events):
        async for event in events:
            await _report(event, callbacks)
            for merge in merges_in(event):
                yield merge


async def _report(event: Event, callbacks: Callbacks) -> None:
    for callback, news in callbacks.due(event):
        if iscoroutine(answer := callback(news)):
            await answer
