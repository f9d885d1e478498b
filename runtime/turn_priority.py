"""Bulk work, such as an import or a large deletion, stands still while a turn starts.

A turn lets go of the interpreter at every query and change of thread, and each time would wait to get it back.
"""

import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

# Time enough to store a question and send its prompt.
HEAD_START_SECONDS = 0.05
# Between two pauses, so that work ends even on a site where turns never do.
WORK_SECONDS = 0.01

_turn_starts_until = 0.0
_working_until = 0.0
# A turn that builds its own index must not wait for itself.
_own_turn_starts_until = ContextVar("own turn", default=0.0)


def note_turn(**kwargs: Any) -> None:
    global _turn_starts_until
    _turn_starts_until = time.monotonic() + HEAD_START_SECONDS
    _own_turn_starts_until.set(_turn_starts_until)


def give_way() -> None:
    """Call it often, and never in a transaction."""
    global _working_until
    if max(_working_until, _own_turn_starts_until.get()) < (now := time.monotonic()) < (until := _turn_starts_until):
        time.sleep(until - now)
        _working_until = time.monotonic() + WORK_SECONDS


def giving_way(items: Iterable[T], every: int = 256) -> Iterator[T]:
    for number, item in enumerate(items, 1):
        yield item
        if number % every == 0:
            give_way()
