"""Vectors kept and searched in Milvus, one collection for each embedder."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager, suppress

import grpc
import numpy as np
from django.db import transaction
from pymilvus import DataType, MilvusClient, MilvusException

from retrieval.index import Index, Item
from retrieval.models import Erasure
from retrieval.vectors.base import Embedder, StoreUnavailable, VectorStore
from retrieval.vectors.matrix import Similarities
from runtime import threads

log = logging.getLogger(__name__)

NEAREST = 512
SEARCH_SECONDS = 1.0
WRITE_SECONDS = 10.0
# After a failure Milvus is left alone for this long, so that turns do not each wait for it.
REST_SECONDS = 10.0
ERASING_SECONDS = 1.0  # What a deletion waits for its vectors to go.
ERASURES_AT_ONCE = 20
_PREFIX = "longthread_"


class MilvusStore(VectorStore):
    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._client: MilvusClient | None = None
        self._loaded: set[str] = set()
        self._resting_until = 0.0
        self._erasing = threading.Lock()

    def compare(self, index: Index, embedder: Embedder, query: np.ndarray) -> Similarities:
        similarities = np.full(len(index.rows), np.nan, np.float32)
        with suppress(StoreUnavailable), self._connected() as client:
            [hits] = client.search(
                self._collection(client, self.space(embedder), len(query)),
                [_unit(query).tolist()],
                filter=_selecting(index.partition),
                limit=NEAREST,
                output_fields=["item", "passage", "checksum"],
                timeout=SEARCH_SECONDS,
            )
            for hit in hits:
                found = hit["entity"]
                if rows := index.rows_of(found["item"], found["checksum"]):
                    similarities[rows[found["passage"]]] = hit["distance"]
        # Milvus gives only the nearest, which say nothing of the partition's average.
        return Similarities(similarities, similarities)

    def finish_erasures(self) -> None:
        with suppress(StoreUnavailable):
            self._apply_erasures()

    def _store(self, partition: str, space: str, items: Sequence[Item], vectors: list[np.ndarray]) -> list[bytes]:
        # First, or an erasure left over from an edit would take the new vectors with it.
        self._apply_erasures()
        entities = [
            {
                "key": f"{partition}/{item.id}/{number}",
                "owner": partition,
                "item": item.id,
                "passage": number,
                "checksum": item.checksum,
                "vector": _unit(vector).tolist(),
            }
            for item, passages in zip(items, vectors, strict=True)
            for number, vector in enumerate(passages)
        ]
        if entities:
            with self._connected() as client:
                collection = self._collection(client, space, vectors[0].shape[1])
                client.upsert(collection, entities, timeout=WRITE_SECONDS)
        return [b""] * len(items)

    def _erase(self, partition: str, ids: list[int] | None) -> None:
        Erasure.objects.create(partition=partition, items=ids)
        transaction.on_commit(self._erase_soon)

    def _erase_soon(self) -> None:
        """A slow Milvus must not hold up a deletion, or the turns that wait for one."""
        patience = 0 if self._erasing.locked() else ERASING_SECONDS
        wait([threads.erasures.submit(self.finish_erasures)], patience)

    def _apply_erasures(self) -> None:
        """Many in one call, and by one thread at a time, since each call may read a whole collection."""
        with self._erasing:
            while erasures := list(Erasure.objects.order_by("id")[:ERASURES_AT_ONCE]):
                selected = " or ".join(f"({_selecting(each.partition, each.items)})" for each in erasures)
                with self._connected() as client:
                    for name in client.list_collections(timeout=SEARCH_SECONDS):
                        if name.startswith(_PREFIX):
                            self._load(client, name)
                            client.delete(name, filter=selected, timeout=WRITE_SECONDS)
                Erasure.objects.filter(pk__in=[each.pk for each in erasures]).delete()

    @contextmanager
    def _connected(self) -> Iterator[MilvusClient]:
        if time.monotonic() < self._resting_until:
            raise StoreUnavailable("Milvus failed a moment ago.")
        try:
            self._client = self._client or MilvusClient(self._uri, timeout=SEARCH_SECONDS)
            yield self._client
        except (MilvusException, grpc.RpcError) as error:
            self._resting_until = time.monotonic() + REST_SECONDS
            self._loaded.clear()
            log.warning("Milvus is unavailable, so keywords serve alone: %s", type(error).__name__)
            raise StoreUnavailable("Milvus cannot be reached.") from error

    def _collection(self, client: MilvusClient, space: str, dimensions: int) -> str:
        name = _PREFIX + space
        if name not in self._loaded and not client.has_collection(name, timeout=SEARCH_SECONDS):
            schema = client.create_schema()
            schema.add_field("key", DataType.VARCHAR, max_length=80, is_primary=True)
            schema.add_field("owner", DataType.VARCHAR, max_length=40, is_partition_key=True)
            for number in ("item", "passage", "checksum"):
                schema.add_field(number, DataType.INT64)
            schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimensions)
            # Every search is filtered to one owner, and approximate indexes lose most hits under a filter.
            exact = client.prepare_index_params()
            exact.add_index("vector", index_type="FLAT", metric_type="IP")
            client.create_collection(
                name, schema=schema, index_params=exact, consistency_level="Session", timeout=WRITE_SECONDS
            )
        self._load(client, name)
        return name

    def _load(self, client: MilvusClient, name: str) -> None:
        if name not in self._loaded:
            client.load_collection(name, timeout=WRITE_SECONDS)
            self._loaded.add(name)


def _selecting(partition: str, ids: list[int] | None = None) -> str:
    """Partitions are named by the code and ids are numbers, so no user's text enters the expression."""
    return f'owner == "{partition}"' + ("" if ids is None else f" and item in {ids}")


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1)
