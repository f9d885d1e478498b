"""Loads a scope's index ahead of need."""

from conversations.embedding import query_vector
from memory.index import open_index
from memory.models import partition_of
from retrieval.warmup import Warmer


def _refresh(scope_id: int) -> None:
    with open_index(scope_id) as index:
        query_vector.load_vectors(index)
        index.reading  # noqa: B018  Kept until the next message.


warmer = Warmer("index", partition_of, _refresh)
