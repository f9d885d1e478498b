"""One attempt at a job, the same on a thread and on Celery."""

import contextlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator

from django.conf import settings
from django.core.cache import cache
from django.db import close_old_connections

from jobs.registry import Argument, Job
from runtime import turn_priority

MAX_TRIES = 5
LEASE_SECONDS = 15

logger = logging.getLogger(__name__)
# By job name and "done" or "failed", for the metrics.
outcomes: Counter[tuple[str, str]] = Counter()
_leases: set[str] = set()
_leasing = threading.Lock()
_renewer: threading.Thread | None = None


def attempt(job: Job, args: tuple[Argument, ...], failures: int) -> tuple[float, int] | None:
    """Returns the delay and failure count for another attempt, or None if there is to be none."""
    try:
        close_old_connections()
        turn_priority.begin_work()
        with _lease(f"job:{key_of(job, args)}") as held:
            if not held:
                return None if job.every_seconds else (2, failures)
            job(*args)
    except Exception:
        outcomes[job.name, "failed"] += 1
        logger.exception("Job %s%r failed", job.name, args)
        return (4**failures, failures + 1) if failures + 1 < MAX_TRIES and not job.every_seconds else None
    outcomes[job.name, "done"] += 1
    return None


def key_of(job: Job, args: tuple[Argument, ...]) -> str:
    return ":".join(map(str, (job.name, *args)))


@contextlib.contextmanager
def _lease(key: str) -> Iterator[bool]:
    """Keeps two processes from paying for the same model call. While Redis is down, each goes ahead."""
    global _renewer
    if not settings.REDIS_URL:
        yield True
        return
    with _leasing:
        if held := key not in _leases and cache.add(key, 1, LEASE_SECONDS) is not False:
            _leases.add(key)
        if _renewer is None:
            _renewer = threading.Thread(target=_renew_forever, name="job-leases", daemon=True)
            _renewer.start()
    try:
        yield held
    finally:
        if held:
            with _leasing:
                _leases.discard(key)
                cache.delete(key)


def _renew_forever() -> None:
    while True:
        time.sleep(LEASE_SECONDS / 5)
        with _leasing:
            # Set, not touched, so that a lease comes back after Redis has lost it.
            cache.set_many(dict.fromkeys(_leases, 1), LEASE_SECONDS)
