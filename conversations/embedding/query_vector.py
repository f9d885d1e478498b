"""Compares a question with an index's passages by meaning, when an embedder is there to do it."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cached_property

import numpy as np

from providers.embeddings import Embedder, current_embedder
from providers.types import ProviderError
from retrieval.followups import in_context
from retrieval.index import Index
from retrieval.queries import start_query, under_way
from retrieval.vectors.configured import vector_store
from retrieval.vectors.matrix import Comparison

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 1.0
MOST_AHEAD = 2
# After a provider has failed or kept a turn waiting, keywords serve alone for this long.
REST_SECONDS = 5.0
# Some models put unrelated texts at a cosine of 0, others at 0.7. These sentences show which kind a provider's is.
_UNRELATED = (
    "The train to the coast leaves at nine.",
    "How do I sort a list of numbers?",
    "My aunt bakes bread every Sunday.",
    "这部电影的结局让人意外。",
    "利率上升会影响房价吗？",
)

_floors: dict[str, float] = {}
_resting_until: dict[str, float] = {}


def anticipate(text: str, context: str) -> Future[np.ndarray] | None:
    """Lets the local model work on a question before it is needed. In a rush it waits to be asked."""
    embedder = idle_local_embedder()
    return start_query(embedder, in_context(text, context)) if embedder else None


def idle_local_embedder(spare_workers: int = 0) -> Embedder | None:
    embedder = current_embedder()
    return embedder if embedder and embedder.is_local and under_way() < MOST_AHEAD - spare_workers else None


class QueryVector:
    """A question's, which is embedded from now on, beside other work."""

    def __init__(self, wordings: Sequence[str], patience: float = 0) -> None:
        embedder = current_embedder()
        self._embedder = embedder if embedder and time.monotonic() >= _resting_until.get(embedder.name, 0) else None
        self._asked = [start_query(self._embedder, text) for text in wordings] if self._embedder else []
        self._patience = patience or PATIENCE_SECONDS

    def wait(self) -> bool:
        """Whether it came. Call it before opening a shared index, so that a slow provider holds nobody up."""
        return self._vector is not None

    @cached_property
    def _vector(self) -> np.ndarray | None:
        if (embedder := self._embedder) is None:
            return None
        try:
            _floor(embedder)
            return np.sum([vector.result(self._patience) for vector in self._asked], axis=0)
        except (ProviderError, TimeoutError) as error:
            if not embedder.is_local:
                _resting_until[embedder.name] = time.monotonic() + REST_SECONDS
            logger.warning("The embedder failed, so keywords serve alone: %s", getattr(error, "code", "timeout"))
            return None

    def compare(self, index: Index) -> Comparison | None:
        if self._embedder:
            load_vectors(index)  # While the embedder works.
        if self._embedder is None or self._vector is None:
            return None
        similarities, floor = vector_store().compare(index, self._embedder, self._vector), _floor(self._embedder)
        closeness = (similarities.plain - floor) / max(1 - floor, 0.01) if floor else similarities.plain
        return Comparison(similarities, closeness)


def compare(index: Index, wordings: Sequence[str]) -> Comparison | None:
    return QueryVector(wordings).compare(index)


def load_vectors(index: Index) -> None:
    if embedder := current_embedder():
        vector_store().load(index, embedder, embedder.dimensions)


def _floor(embedder: Embedder) -> float:
    if embedder.is_local:
        return 0
    if embedder.name not in _floors:
        asked = [start_query(embedder, text) for text in _UNRELATED]
        vectors = np.array([vector.result(PATIENCE_SECONDS) for vector in asked])
        _floors[embedder.name] = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
    return _floors[embedder.name]
