"""A collection's passages in this process's memory."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from django.db.models import F, QuerySet

from knowledge.models import SEARCHABLE, Collection, Document, Passage, partition_of
from knowledge.parsing.splitter import SEPARATOR
from retrieval.cache import indexes
from retrieval.index import Index, Item
from retrieval.vectors.base import IDS_PER_STATEMENT
from runtime.database import batches
from runtime.prepared import Prepared

SECTION_NUMBER = re.compile(r"^[\d.]+\s")
ITEM_FIELDS = ("pk", "heading", "columns", "text", "path", "document_id")


def own_heading(heading: str) -> str:
    return SECTION_NUMBER.sub("", heading.rpartition(SEPARATOR)[2])


def as_item(row: tuple[Any, ...], name: str) -> Item:
    """The embedder reads only the start, so what matters least comes last."""
    passage_id, heading, columns, text, path, document_id = row
    parts = (
        own_heading(heading),
        columns,
        text,
        heading.rpartition(SEPARATOR)[0],
        path,
        name.rpartition(".")[0] or name,
    )
    return Item(passage_id, ["\n".join(filter(None, parts))], (document_id,))


def mark_changed(collection_id: int) -> None:
    """Also locks the collection, which every writer does before it touches a document."""
    Collection.objects.filter(pk=collection_id).update(version=F("version") + 1)


class CollectionIndex(Index):
    TRAITS = {"document": np.int64}

    def __init__(self, collection_id: int) -> None:
        super().__init__(partition_of(collection_id))
        self._collection_id = collection_id
        self._version: int | None = None
        self._documents: set[tuple[int, int]] = set()

    def catch_up(self) -> None:
        version = _version.first(self._collection_id)
        if version == self._version:
            return
        documents = Document.objects.filter(collection_id=self._collection_id, status__in=SEARCHABLE)
        names = {(pk, revision): name for pk, revision, name in documents.values_list("pk", "revision", "name")}
        gone = [pk for pk, _revision in self._documents - names.keys()]
        self.remove(self.items["id"][np.isin(self.items["document"], gone)].tolist())
        self.put(_items({key[0]: name for key, name in names.items() if key not in self._documents}))
        self._version, self._documents = version, set(names)


def _items(names: dict[int, str]) -> Iterator[Item]:
    for ids in batches(sorted(names), IDS_PER_STATEMENT):
        rows = Passage.objects.filter(document_id__in=ids).values_list(*ITEM_FIELDS)
        yield from (as_item(row, names[row[-1]]) for row in rows.iterator())


def opened(collection_id: int, wait: float = -1) -> AbstractContextManager[CollectionIndex]:
    return indexes.open(partition_of(collection_id), lambda: CollectionIndex(collection_id), wait)


@Prepared
def _version(collection_id: int) -> QuerySet[Collection, int]:
    return Collection.objects.filter(pk=collection_id).values_list("version", flat=True)
