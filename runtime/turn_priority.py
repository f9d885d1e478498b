"""Long work, such as an import or building an index, stands still while a turn starts or another thread writes.

Those let go of the interpreter at every row and change of thread, and each time would wait to get it back.
"""

import math
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Time enough to store a question and send its prompt. No pause is longer.
HEAD_START_SECONDS = 0.08
# Between two steps of a turn, and until its request has left.
LINGER_SECONDS = 0.004
# So that work ends even on a site where turns never do.
WORK_PER_SECOND_OF_PAUSE = 0.2
# A job or a request is long once it has had this much of the processor.
LONG_SECONDS = 0.01
CHATTING_SECONDS = 10
# A turn changes threads dozens of times, and at Python's usual 5 ms each change would wait that long behind a job.
SWITCH_SECONDS = 0.0005
# For work that has yet to reach its next pause. Not all the time, since fewer replies could then stream at once.
SWITCH_SECONDS_AT_A_START = 0.0001


class _Work(threading.local):
    long_from = math.inf  # On the thread's own clock.
    goes_on_until = 0.0
    is_writing = False
    locks: tuple[object, ...] = ()
    queue: Sized = ()


_work = _Work()
_turns: set[object] = set()
_writers: set[object] = set()
_locks_that_turns_need: list[object] = []
_turn_starts_until = -math.inf
# A turn that builds its own index must not wait for itself.
_own_turn_starts_until = ContextVar("own turn", default=0.0)


@contextmanager
def starting_turn() -> Iterator[None]:
    global _turn_starts_until
    _turns.add(turn := object())
    _turn_starts_until = time.monotonic() + HEAD_START_SECONDS
    _own_turn_starts_until.set(_turn_starts_until)
    sys.setswitchinterval(SWITCH_SECONDS_AT_A_START)
    try:
        yield
    finally:
        _turns.discard(turn)
        if not _turns:
            _turn_starts_until = time.monotonic() + LINGER_SECONDS
            sys.setswitchinterval(SWITCH_SECONDS)


def begin_work(queue: Sized = ()) -> None:
    """What this thread does next may turn out to be long. It does not pause while anything is in `queue`."""
    _work.long_from, _work.queue = time.thread_time() + LONG_SECONDS, queue


def is_anyone_chatting() -> bool:
    return time.monotonic() < _turn_starts_until + CHATTING_SECONDS


@contextmanager
def writing(is_only_writer: bool) -> Iterator[None]:
    """This thread waits for a lock, and then holds it while others may wait. So it never pauses."""
    was_writing, _work.is_writing, writer = _work.is_writing, True, object()
    if is_only_writer:
        _writers.add(writer)
    try:
        yield
    finally:
        _work.is_writing = was_writing
        _writers.discard(writer)


@contextmanager
def holding(lock: "threading.Lock", timeout: float) -> Iterator[bool]:
    """Says whether it got the lock. Its holder does not pause while a turn waits for it."""
    needed = _locks_that_turns_need if time.monotonic() < _own_turn_starts_until.get() else []
    needed.append(lock)
    is_held, before = lock.acquire(timeout=timeout), _work.locks
    needed.remove(lock)
    _work.locks = (*before, lock)
    try:
        yield is_held
    finally:
        _work.locks = before
        if is_held:
            lock.release()


def give_way() -> None:
    if not _is_wanted() or _work.is_writing:
        return
    if (began := time.monotonic()) > max(_work.goes_on_until, _own_turn_starts_until.get()):
        while _is_wanted() and time.monotonic() - began < HEAD_START_SECONDS:
            if len(_work.queue) or any(lock in _locks_that_turns_need for lock in _work.locks):
                break
            time.sleep(LINGER_SECONDS)
        _work.goes_on_until = (now := time.monotonic()) + WORK_PER_SECOND_OF_PAUSE * (now - began)


def give_way_if_long() -> None:
    """For code that short work runs too. It costs next to nothing while no turn starts."""
    if _is_wanted() and time.thread_time() > _work.long_from:
        give_way()


def giving_way(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        give_way_if_long()
        yield item


def _is_wanted() -> bool:
    return bool(_writers) or time.monotonic() < _turn_starts_until
