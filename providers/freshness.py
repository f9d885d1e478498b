"""A request may wait for its turn or be sent again, and what it holds may have been forgotten by then."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from runtime.threads import in_thread

_is_current: ContextVar[Callable[[], bool] | None] = ContextVar("is_current", default=None)


class Outdated(Exception):
    """The request was not sent. Read its text again."""


@contextmanager
def only_while(is_current: Callable[[], bool]) -> Iterator[None]:
    """`is_current` is called on a thread, before each request that did not go at once."""
    token = _is_current.set(is_current)
    try:
        yield
    finally:
        _is_current.reset(token)


async def require_current() -> None:
    if (is_current := _is_current.get()) and not await in_thread(is_current):
        raise Outdated
