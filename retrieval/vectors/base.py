"""What the two vector stores share: SQL's record of what is embedded."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from typing import Any, Protocol

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from retrieval.index import Index, Item
from retrieval.models import Embedding
from retrieval.snapshots import Log
from retrieval.vectors.matrix import Similarities
from runtime.database import batches, writing

IDS_PER_STATEMENT = 500


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    def embed_query(self, text: str, /) -> np.ndarray: ...

    def embed_passages(self, texts: list[str], /) -> np.ndarray: ...


class StoreUnavailable(Exception):
    """The vector store cannot be reached. Nothing was recorded, so a later run takes the work up again."""


class VectorStore:
    def space(self, embedder: Embedder) -> str:
        """Vectors are only ever compared within one space."""
        return hashlib.sha256(f"{type(self).__name__} {embedder.name}".encode()).hexdigest()[:16]

    def lacking(self, items: QuerySet[Any], partition: str, embedder: Embedder) -> QuerySet[Any]:
        """Those of `items` that this embedder has not embedded."""
        done = Embedding.objects.filter(partition=partition, item=OuterRef("pk"), space=self.space(embedder))
        return items.filter(~Exists(done))

    def outdated(self, partition: str, embedder: Embedder, items: Sequence[Item]) -> list[Item]:
        """Those of a batch of items that have no vectors for their present text."""
        stored = Embedding.objects.filter(partition=partition, item__in=[item.id for item in items])
        space, done = self.space(embedder), set(stored.values_list("item", "space", "checksum"))
        return [item for item in items if (item.id, space, item.checksum) not in done]

    def embed(
        self, partition: str, embedder: Embedder, items: Sequence[Item], confirm: Callable[[], Collection[int]]
    ) -> None:
        """Embeds and stores items, replacing the vectors that they had.

        `confirm` runs in the storing transaction. It must lock the row that owns the partition, which keeps embeddings
        in commit order, and return the ids of the items that still exist with the same text.
        """
        passages = [passage for item in items for passage in item.passages]
        vectors = embedder.embed_passages(passages) if passages else np.zeros((0, 1), np.float32)
        per_item = np.split(vectors, np.cumsum([len(item.passages) for item in items])[:-1])
        space = self.space(embedder)
        blobs = self._store(partition, space, items, per_item)
        with writing():
            current = set(confirm())
            for ids in batches(current, IDS_PER_STATEMENT):
                Embedding.objects.filter(partition=partition, item__in=ids).delete()
            Embedding.objects.bulk_create(
                Embedding(partition=partition, item=item.id, space=space, checksum=item.checksum, vectors=blob)
                for item, blob in zip(items, blobs, strict=True)
                if item.id in current
            )
            if gone := [item.id for item in items if item.id not in current]:
                self._erase(partition, gone)

    def remove(self, partition: str, ids: Collection[int] | None = None) -> None:
        """Deletes these items' vectors, or the whole partition's. Call it in the transaction that changes the items."""
        embeddings = Embedding.objects.filter(partition=partition)
        if ids is None:
            embeddings.delete()
            self._erase(partition, None)
            return
        for batch in batches(ids, IDS_PER_STATEMENT):
            embeddings.filter(item__in=batch).delete()
            self._erase(partition, batch)

    def compare(self, index: Index, embedder: Embedder, query: np.ndarray) -> Similarities:
        """Call `load` first. A row's cosine is NaN if it is not embedded, or beyond the store's nearest."""
        raise NotImplementedError

    def load(self, index: Index, embedder: Embedder, dimensions: int) -> None:
        """Reads the vectors stored since the last call. Call it once each time that the index has caught up."""

    def log(self, partition: str, space: str) -> Log | None:
        """What `load` reads, if it reads anything."""
        return None

    def finish_erasures(self) -> None:
        """Deletes what could not be deleted while the store was down."""

    def _store(self, partition: str, space: str, items: Sequence[Item], vectors: list[np.ndarray]) -> list[bytes]:
        """Returns what SQL is to keep for each item."""
        raise NotImplementedError

    def _erase(self, partition: str, ids: list[int] | None) -> None:
        """Deletes whatever is kept outside SQL."""
