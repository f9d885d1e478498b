"""Brings this process's indexes up to date ahead of need. These are not jobs, which might run in another process."""

import logging
import threading
from collections.abc import Callable, Iterable

from django.db import transaction

from retrieval.cache import indexes
from retrieval.queries import forget_queries
from runtime import bus, threads

logger = logging.getLogger(__name__)


class Warmer:
    """Looks after one kind of index. `refresh` opens the index of the owner with this id."""

    def __init__(self, kind: str, partition_of: Callable[[int], str], refresh: Callable[[int], None]) -> None:
        self._partition_of, self._refresh = partition_of, refresh
        self._topic = f"{kind}.forgotten"
        self._waiting: set[int] = set()
        self._lock = threading.Lock()
        bus.listen(self._topic, self._purge)

    def refresh_soon(self, owner: int) -> None:
        with self._lock:
            if owner not in self._waiting:
                self._waiting.add(owner)
                self._submit(lambda: self._take(owner))

    def refresh_each(self, find_owners: Callable[[], Iterable[int]]) -> None:
        """The caller does not wait for `find_owners` either."""
        self._submit(lambda: list(map(self._refresh, find_owners())))

    def purge_everywhere(self, owner: int, whole: bool) -> None:
        """Call in the transaction that deletes, so that no process keeps the words until its next search."""
        if whole:
            transaction.on_commit(lambda: indexes.discard(self._partition_of(owner)))
        bus.publish(self._topic, {"owner": owner, "whole": whole})

    def _purge(self, event: bus.Event) -> None:
        forget_queries()
        partition = self._partition_of(event["owner"])
        if event["whole"]:
            indexes.discard(partition)
        elif indexes.holds(partition):
            self.refresh_soon(event["owner"])

    def _take(self, owner: int) -> None:
        with self._lock:
            self._waiting.discard(owner)
        self._refresh(owner)

    def _submit(self, work: Callable[[], object]) -> None:
        def logged() -> None:
            try:
                work()
            except Exception:
                logger.exception("Could not load an index")

        threads.indexes.submit(logged)
