"""Vectors kept in SQL and searched in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.conf import settings
from django.db import connection
from django.db.models import QuerySet, Value

from retrieval import snapshots
from retrieval.index import Arrays, Index, Item, ranges
from retrieval.models import Embedding
from retrieval.snapshots import Place, Row
from retrieval.vectors.base import Embedder, VectorStore
from retrieval.vectors.matrix import Matrix, Signs, Similarities, lengths, quantise, similarities
from runtime.prepared import Prepared

# Vectors that would take more of the index cache than this are held as signs, and the nearest are read for each query.
SHARE_OF_CACHE = 0.25
NEAREST = 900

# Plain SQL, since a prepared query takes no list.
_OF_ITEMS = """
    SELECT 0, id, vectors, item, checksum, space FROM retrieval_embedding
    WHERE `partition` = %s AND item IN ({})
"""


class SqlStore(VectorStore):
    def compare(self, index: Index, embedder: Embedder, query: np.ndarray) -> Similarities:
        matrix = index.matrix
        if not isinstance(matrix, Signs):
            return matrix.compare(query)
        found = Similarities(*np.full((2, len(index.rows)), np.nan, np.float32))
        if ids := np.unique(index.items["id"][index.rows["slot"][matrix.nearest(query, NEAREST)]]).tolist():
            with connection.cursor() as cursor:
                cursor.execute(_OF_ITEMS.format(", ".join(["%s"] * len(ids))), [index.partition, *ids])
                stored = [row for row in cursor.fetchall() if row[-1] == matrix.space]
            rows, vectors, _others = _sorted_out(index, _packed(stored))
            found.plain[rows], found.distinctive[rows] = similarities(vectors, lengths(vectors), query, matrix.centre)
        return found

    def load(self, index: Index, embedder: Embedder, dimensions: int) -> None:
        is_large = len(index.rows) * dimensions > SHARE_OF_CACHE * settings.INDEX_CACHE_MB * 2**20
        space, kind = self.space(embedder), Signs if is_large else Matrix
        if (type(index.matrix), index.matrix.space, index.matrix.dimensions) != (kind, space, dimensions):
            index.matrix = kind(space, dimensions)
        matrix = index.matrix
        matrix.grow(len(index.rows))
        # A vector can be read before the index has met its item. It has by now, so one more try is enough.
        for packed in matrix.unmatched:
            matrix.fill(*_sorted_out(index, packed)[:2])
        matrix.unmatched = []
        if matrix.filled_rows < index.live_rows:
            is_short = matrix.last_read or index.live_rows < snapshots.FEWEST_ROWS
            start = (0, matrix.last_read + 1) if is_short else snapshots.START
            for packed in snapshots.replay(self.log(index.partition, space), start):
                rows, vectors, others = _sorted_out(index, packed)
                matrix.fill(rows, vectors)
                matrix.unmatched += [others] if len(others["id"]) else []
                matrix.last_read = int(packed["last"][0])

    def log(self, partition: str, space: str) -> "VectorLog":
        return VectorLog(partition, space)

    def _store(self, partition: str, space: str, items: Sequence[Item], vectors: list[np.ndarray]) -> list[bytes]:
        return [quantise(passages).tobytes() for passages in vectors]


class VectorLog:
    """A partition's vectors of one space, in the order in which they were stored. A place is 0 and an id."""

    def __init__(self, partition: str, space: str) -> None:
        self.partition, self.kind = partition, space

    def read(self, start: Place, end: Place, limit: int) -> list[Row]:
        return _between.all(self.partition, self.kind, start[1], end[1], limit=limit)

    def count(self, start: Place, end: Place) -> int:
        return _stored(self.partition, self.kind, start[1], end[1]).count()

    def pack(self, rows: Sequence[Row]) -> Arrays:
        return _packed(rows)


def _stored(partition: str, space: str, first: int, after: int) -> QuerySet[Embedding]:
    return Embedding.objects.filter(partition=partition, space=space, id__gte=first, id__lt=after)


@Prepared
def _between(partition: str, space: str, first: int, after: int, *, limit: int) -> QuerySet[Embedding, Any]:
    in_order = _stored(partition, space, first, after).order_by("id")
    return in_order.values_list(Value(0), "id", "vectors", "item", "checksum")[:limit]


def _packed(rows: Sequence[Row]) -> Arrays:
    return {
        "id": np.array([row[3] for row in rows], np.int64),
        "checksum": np.array([row[4] for row in rows], np.uint32),
        "size": np.array([len(row[2]) for row in rows], np.int32),
        "numbers": np.frombuffer(b"".join([row[2] for row in rows]), np.int8),
        "last": np.array([row[1] for row in rows[-1:]], np.int64),
    }


def _sorted_out(index: Index, packed: Arrays) -> tuple[np.ndarray, np.ndarray, Arrays]:
    """The rows whose items and texts these vectors are of, their vectors, and all the others."""
    counts = packed["size"] // index.matrix.dimensions
    firsts = index.first_rows(packed["id"], packed["checksum"], counts)
    fits, vectors = firsts >= 0, packed["numbers"].reshape(-1, index.matrix.dimensions)
    fitting_rows = fits.repeat(counts)
    others = {name: packed[name][~fits] for name in ("id", "checksum", "size")} | {"numbers": vectors[~fitting_rows]}
    return ranges(firsts[fits], counts[fits]), vectors[fitting_rows], others
