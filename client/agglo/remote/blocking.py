"""Run coroutines without an event loop. Over a `BlockingChannel`, they have nothing to await."""

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")


class Blocking(Generic[S]):
    """The blocking face of an object whose methods are coroutines."""

    def __init__(self, asynchronous: S) -> None:
        self._async = asynchronous


def blocking(
    method: Callable[Concatenate[S, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Blocking[S], P], T]:
    """That method, with its signature and its docstring, for a `Blocking` class."""

    @wraps(method)
    def run(self: Blocking[S], /, *arguments: P.args, **options: P.kwargs) -> T:
        return finish(method(self._async, *arguments, **options))

    return run


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    # If this thread has an event loop, it must not adopt our generators and close them at its end.
    hooks = sys.get_asyncgen_hooks()
    try:
        sys.set_asyncgen_hooks(None, None)
        coroutine.send(None)
    except StopIteration as done:
        return cast(T, done.value)
    finally:
        sys.set_asyncgen_hooks(*hooks)
    coroutine.close()
    raise RuntimeError("a callback that awaits needs AsyncClient")


def iterate(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield finish(_step(items.__anext__))
    except StopAsyncIteration:
        return
    finally:
        finish(_step(items.aclose))


async def _step(step: Callable[[], Awaitable[T]]) -> T:
    """A loop adopts a generator as its first step is made, so that must happen inside `finish`."""
    return await step()
