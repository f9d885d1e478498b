"""Long work, such as an import or building an index, stands still while a turn starts or another thread writes.

Those let go of the interpreter at every row and change of thread, and each time would wait to get it back.
"""

import math
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

# Time enough to store a question and send its prompt.
HEAD_START_SECONDS = 0.05
# Between two pauses, so that work ends even on a site where turns never do.
WORK_SECONDS = 0.01
# A job or a request is long once it has had this much of the processor.
LONG_SECONDS = 0.02


class _Work(threading.local):
    long_from = math.inf  # On the thread's own clock.
    is_writing = False


_work = _Work()
_turn_starts_until = 0.0
_working_until = 0.0
# A turn that builds its own index must not wait for itself.
_own_turn_starts_until = ContextVar("own turn", default=0.0)
_nobody_writes = threading.Event()
_nobody_writes.set()


def note_turn(**kwargs: Any) -> None:
    global _turn_starts_until
    _turn_starts_until = time.monotonic() + HEAD_START_SECONDS
    _own_turn_starts_until.set(_turn_starts_until)


def begin_work() -> None:
    """What this thread does next is a job or a request, which may turn out to be long."""
    _work.long_from = time.thread_time() + LONG_SECONDS


@contextmanager
def writing(is_only_writer: bool) -> Iterator[None]:
    """This thread holds a lock that others may wait for, and so never pauses."""
    was_writing, _work.is_writing = _work.is_writing, True
    if is_only_writer:
        _nobody_writes.clear()
    try:
        yield
    finally:
        _work.is_writing = was_writing
        if not was_writing:
            _nobody_writes.set()


def give_way() -> None:
    global _working_until
    if _is_wanted() and not _work.is_writing and max(_working_until, _own_turn_starts_until.get()) < time.monotonic():
        until = _turn_starts_until
        _nobody_writes.wait(HEAD_START_SECONDS)
        if (left := until - time.monotonic()) > 0:
            time.sleep(left)
        _working_until = time.monotonic() + WORK_SECONDS


def give_way_if_long() -> None:
    """For code that turns run too. It costs next to nothing while no turn starts."""
    if _is_wanted() and time.thread_time() > _work.long_from:
        give_way()


def giving_way(items: Iterable[T], every: int = 256) -> Iterator[T]:
    for number, item in enumerate(items, 1):
        yield item
        if number % every == 0:
            give_way()


def _is_wanted() -> bool:
    return time.monotonic() < _turn_starts_until or not _nobody_writes.is_set()
