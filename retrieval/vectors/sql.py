"""Vectors kept in SQL and searched in memory."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from django.db.models import QuerySet

from retrieval.index import Index, Item
from retrieval.models import Embedding
from retrieval.vectors.base import Embedder, VectorStore
from retrieval.vectors.matrix import Matrix, Similarities, quantise
from runtime.prepared import Prepared

_PAGE = 2000


class SqlStore(VectorStore):
    def compare(self, index: Index, embedder: Embedder, query: np.ndarray) -> Similarities:
        return index.matrix.compare(query)

    def load(self, index: Index, embedder: Embedder, dimensions: int) -> None:
        space = self.space(embedder)
        if (index.matrix.space, index.matrix.dimensions) != (space, dimensions):
            index.matrix = Matrix(space, dimensions)
        index.matrix.grow(len(index.rows))
        self._catch_up(index)

    def _store(self, partition: str, space: str, items: Sequence[Item], vectors: list[np.ndarray]) -> list[bytes]:
        return [quantise(passages).tobytes() for passages in vectors]

    def _catch_up(self, index: Index) -> None:
        matrix = index.matrix
        # A vector can be read before the index has met its item. It has by now, so one more try is enough.
        _attach(index, matrix.unmatched)
        matrix.unmatched = []
        while matrix.filled_rows < index.live_rows:
            page = _newer.all(index.partition, matrix.space, matrix.last_read)
            if page:
                matrix.unmatched += _attach(index, [row[1:] for row in page])
                matrix.last_read = page[-1][0]
            if len(page) < _PAGE:
                break


@Prepared
def _newer(partition: str, space: str, after: int) -> QuerySet[Embedding, Any]:
    newer = Embedding.objects.filter(partition=partition, space=space, id__gt=after)
    return newer.order_by("id").values_list("id", "item", "checksum", "vectors")[:_PAGE]


def _attach(index: Index, embeddings: list[tuple[int, int, bytes]]) -> list[tuple[int, int, bytes]]:
    """Gives the index the vectors that fit its items, and returns the others."""
    if not embeddings or not index.slots:
        return embeddings
    items, checksums, blobs = zip(*embeddings, strict=True)
    counts = np.array(list(map(len, blobs))) / index.matrix.dimensions
    firsts = index.first_rows(items, checksums, counts)
    fits = firsts >= 0
    firsts, counts = firsts[fits], counts[fits].astype(np.intp)
    rows = (firsts - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum())
    index.matrix.fill(rows, b"".join(compress(blobs, fits.tolist())))
    return list(compress(embeddings, (~fits).tolist()))
