"""The indexes that this process holds, within a bound on memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from django.conf import settings

from retrieval.index import Index
from runtime import turn_priority

_BYTES_PER_INDEX = 8_000

SomeIndex = TypeVar("SomeIndex", bound=Index)


class StillLoading(Exception):
    """Another thread has held the index for longer than the caller can wait."""


@dataclass
class _Entry:
    index: Index | None = None
    nbytes: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class IndexCache:
    def __init__(self) -> None:
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._nbytes = 0
        self._lock = threading.Lock()

    @contextmanager
    def open(self, partition: str, build: Callable[[], SomeIndex], wait: float = -1, **how: Any) -> Iterator[SomeIndex]:
        """The partition's index after `catch_up(**how)`, for this thread alone. Call it outside any transaction."""
        with self._lock:
            entry = self._entries.setdefault(partition, _Entry())
            self._entries.move_to_end(partition)
        with turn_priority.holding(entry.lock, wait) as is_held:
            if not is_held:
                raise StillLoading(partition)
            try:
                # Taken out meanwhile, so that an index that failed half-way through a change is never used again.
                index, entry.index = entry.index, None
                if index is None or index.mostly_removed:
                    index = build()
                index.catch_up(**how)
                entry.index = index
                yield cast(SomeIndex, index)
            finally:
                self._account_for(partition, entry, _BYTES_PER_INDEX + (entry.index.nbytes if entry.index else 0))

    def holds(self, partition: str) -> bool:
        return partition in self._entries

    def partitions(self) -> list[str]:
        with self._lock:
            return list(self._entries)

    def discard(self, partition: str) -> None:
        with self._lock:
            if entry := self._entries.pop(partition, None):
                self._nbytes -= entry.nbytes

    def clear(self) -> None:
        for partition in self.partitions():
            self.discard(partition)

    def _account_for(self, partition: str, entry: _Entry, nbytes: int) -> None:
        limit = settings.INDEX_CACHE_MB * 2**20
        with self._lock:
            if self._entries.get(partition) is entry:
                self._nbytes += nbytes - entry.nbytes
                entry.nbytes = nbytes
            while self._nbytes > limit and len(self._entries) > 1:
                self._nbytes -= self._entries.popitem(last=False)[1].nbytes


indexes = IndexCache()
