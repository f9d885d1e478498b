"""Saves the work of building a large index, a page at a time, so that a process loads it and need not repeat it.

An index is built by reading a log: rows in the order of their last change. A row can leave a page, by changing or by
being deleted, but none can enter one. So a saved page stays true as a start, and later pages bring it up to date.
Pages are kept in SQL, where the transaction that deletes a text takes them with it.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from django.db.models import QuerySet
from safetensors import numpy as safetensors

from retrieval.index import Arrays
from retrieval.models import Snapshot
from runtime.database import batches, writing
from runtime.prepared import Prepared

# What is not saved is read from the log after a restart. A page of text takes about a tenth of a second.
PAGE_ROWS = 4000
PAGE_BYTES = 2 * 2**20
FEWEST_ROWS = 200

Place = tuple[int, int]
START: Place = (0, 0)
END: Place = (2**62, 2**62)
Row = Sequence[Any]  # Its place (two numbers), its text or bytes, and whatever else `pack` needs.


class Log(Protocol):
    partition: str
    kind: str

    def read(self, start: Place, end: Place, limit: int) -> list[Row]: ...

    def count(self, start: Place, end: Place) -> int: ...

    def pack(self, rows: Sequence[Row]) -> Arrays:
        """The items' ids are under "id"."""


class _Page(NamedTuple):
    start: Place
    end: Place
    rows: Sequence[Row]


def replay(log: Log, start: Place) -> Iterator[Arrays]:
    """All of the log from `start` on. From its very start, that is as far as can be from snapshots."""
    for pk, (first, end) in _spans(log) if start == START else ():
        if saved := _arrays.first(pk):  # Unless a deletion has just taken it.
            yield from (log.pack(page.rows) for page in _pages(log, start, first))
            yield safetensors.load(bytes(saved))
            start = end
    yield from (log.pack(page.rows) for page in _pages(log, start, END))


def save_page(log: Log, lock: Callable[[], bool]) -> bool:
    """Saves the first page that is missing, and returns whether there was one. `lock` holds the log's writers off."""
    spans = _spans(log)
    edges = [START, *(place for _pk, span in spans for place in span), END]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if start == end or (end == END and log.count(start, end) < FEWEST_ROWS):
            continue
        if (page := next(_pages(log, start, end), None)) and page.end != END:
            packed = log.pack(page.rows)
            saved = {"span": page[:2], "items": packed["id"].tobytes(), "arrays": safetensors.save(packed)}
            with writing():
                if lock() and log.count(page.start, page.end) == len(page.rows) and _spans(log) == spans:
                    Snapshot.objects.create(partition=log.partition, kind=log.kind, **saved)
            return True
    return False


def drop(partition: str, ids: Collection[int] | None = None) -> bool:
    """Deletes those that hold any of these items, or all, and says if there were any. Call it in their transaction."""
    gone = None if ids is None else np.fromiter(ids, np.int64)
    held = Snapshot.objects.filter(partition=partition).values_list("pk", "items")
    stale = [pk for pk, items in held if gone is None or np.isin(np.frombuffer(items, np.int64), gone).any()]
    for batch in batches(stale):
        Snapshot.objects.filter(pk__in=batch).delete()
    return bool(stale)


def drop_other_kinds(partition: str, logs: Sequence[Log]) -> None:
    """Those of an earlier format or embedder."""
    kinds = {log.kind for log in logs}
    for pk in [pk for pk, kind, _span in _saved.all(partition) if kind not in kinds]:
        with writing():
            Snapshot.objects.filter(pk=pk).delete()


def _spans(log: Log) -> list[tuple[int, tuple[Place, Place]]]:
    own = [(pk, span) for pk, kind, span in _saved.all(log.partition) if kind == log.kind]
    return sorted(((pk, (tuple(start), tuple(end))) for pk, (start, end) in own), key=lambda each: each[1])


def _pages(log: Log, start: Place, end: Place) -> Iterator[_Page]:
    """The last one ends at `end`. Rows that are large make several pages of about equal size."""
    while start < end and (rows := log.read(start, end, PAGE_ROWS)):
        sizes = np.cumsum([_size(row[2]) for row in rows])
        parts = math.ceil(sizes[-1] / PAGE_BYTES) or 1
        cuts = sorted({0, *sizes.searchsorted(sizes[-1] * np.arange(1, parts) / parts).tolist(), len(rows)})
        for first, after in pairwise(cuts):
            is_last = after == len(rows) < PAGE_ROWS
            page = _Page(start, end if is_last else (rows[after - 1][0], rows[after - 1][1] + 1), rows[first:after])
            yield page
            start = page.end


def _size(value: str | bytes) -> int:
    return len(value.encode(errors="replace") if isinstance(value, str) else value)


@Prepared
def _saved(partition: str) -> QuerySet[Snapshot, Any]:
    return Snapshot.objects.filter(partition=partition).order_by("pk").values_list("pk", "kind", "span")


@Prepared
def _arrays(pk: int) -> QuerySet[Snapshot, Any]:
    return Snapshot.objects.filter(pk=pk).values_list("arrays", flat=True)
