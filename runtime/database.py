"""Write transactions, and what is done once they end."""

import contextlib
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from django.db import DatabaseError, connection, transaction
from django.db.backends.signals import connection_created
from django.dispatch import receiver

from runtime import turn_priority

T = TypeVar("T")


class _Afterwards(threading.local):
    callbacks: dict[str, Callable[[], object]] | None = None


_sqlite_writer = threading.RLock()
_subject_locks: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_handing_out = threading.Lock()
_afterwards = _Afterwards()
_scrubbing_later = threading.Lock()
SCRUB_TRIES, SCRUB_PAUSE_SECONDS, SCRUB_AGAIN_SECONDS = 15, 0.01, 0.5


@contextlib.contextmanager
def writing(subject: Hashable = None) -> Iterator[None]:
    """A write transaction. Those about one `subject` run their commit hooks in the order of their commits."""
    if connection.in_atomic_block:
        with transaction.atomic(savepoint=False):
            yield
    else:
        turn_priority.give_way_if_long()
        outer, callbacks = _afterwards.callbacks, dict[str, Callable[[], object]]()
        _afterwards.callbacks = callbacks
        try:
            with _locked(subject), transaction.atomic():
                yield
        finally:
            _afterwards.callbacks = outer
        for callback in callbacks.values():
            callback()


def after_writing(name: str, callback: Callable[[], object]) -> None:
    """The last one of each name runs once other writers may go on, which a commit hook would not let them."""
    if _afterwards.callbacks is None:  # As in the admin, whose transactions are Django's own.
        transaction.on_commit(callback)
    else:
        _afterwards.callbacks[name] = callback


@contextlib.contextmanager
def _locked(subject: Hashable = None) -> Iterator[None]:
    """A thread that holds the lock must not pause for a turn, which may be waiting for that very lock."""
    with turn_priority.writing(is_only_writer=connection.vendor == "sqlite"), _lock_for(subject):
        yield


def _lock_for(subject: Hashable) -> contextlib.AbstractContextManager[Any]:
    if connection.vendor == "sqlite":
        # SQLite's own busy handler polls with growing sleeps, so its writers queue here.
        return _sqlite_writer
    if subject is None:
        return contextlib.nullcontext()
    with _handing_out:
        return _subject_locks.setdefault(subject, threading.RLock())


@receiver(connection_created)
def _give_way_between_statements(connection: Any, **kwargs: Any) -> None:
    if _execute not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _execute)


def _execute(execute: Callable[..., T], sql: str, params: Any, many: bool, context: dict[str, Any]) -> T:
    if not context["connection"].in_atomic_block:
        turn_priority.give_way_if_long()
    return execute(sql, params, many, context)


def batches(values: Iterable[T], size: int = 900) -> Iterator[list[T]]:
    """For `IN (…)`, whose length databases limit."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def scrub_after_commit() -> None:
    """Empties SQLite's write-ahead log, which would otherwise keep deleted text until it is overwritten."""
    if connection.vendor == "sqlite":
        after_writing("scrub", _scrub)


def _scrub() -> None:
    for _ in range(1 if _scrubbing_later.locked() else SCRUB_TRIES):
        if _truncate_log():
            return
        time.sleep(SCRUB_PAUSE_SECONDS)
    if _scrubbing_later.acquire(blocking=False):
        threading.Thread(target=_scrub_later, name="scrub", daemon=True).start()


def _scrub_later() -> None:
    """A long reader, such as a backup, still needs the log."""
    is_done = False
    while not is_done:
        time.sleep(SCRUB_AGAIN_SECONDS)
        with _locked():
            if is_done := _truncate_log():
                _scrubbing_later.release()
    connection.close()


def _truncate_log() -> bool:
    """Writers wait behind a checkpoint, so it waits only a moment for readers."""
    with _locked(), contextlib.suppress(DatabaseError), connection.cursor() as cursor:
        cursor.execute("PRAGMA busy_timeout")
        (patience,) = cursor.fetchone()
        cursor.execute("PRAGMA busy_timeout = 8")
        try:
            return not cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {int(patience)}")
    return False
