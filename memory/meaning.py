"""Compares a question with a scope's passages by meaning, when an embedder is there to do it."""

import logging
import time
from collections.abc import Sequence

import numpy as np

from providers.embeddings import Embedder, current_embedder
from providers.types import ProviderError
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


def anticipate(text: str) -> None:
    """Lets the local model work on a question while its message is being stored. In a rush it waits to be asked."""
    if (embedder := current_embedder()) and embedder.is_local and under_way() < MOST_AHEAD:
        start_query(embedder, text)


def compare(index: Index, wordings: Sequence[str]) -> Comparison | None:
    embedder = current_embedder()
    if embedder is None or time.monotonic() < _resting_until.get(embedder.name, 0):
        return None
    asked = [start_query(embedder, text) for text in wordings]
    load_vectors(index)  # While the embedder works.
    try:
        floor = 0.0 if embedder.is_local else _floor(embedder)
        query = np.sum([vector.result(PATIENCE_SECONDS) for vector in asked], axis=0)
    except (ProviderError, TimeoutError) as error:
        if not embedder.is_local:
            _resting_until[embedder.name] = time.monotonic() + REST_SECONDS
        logger.warning("The embedder gave no answer, so keywords serve alone: %s", getattr(error, "code", "timeout"))
        return None
    similarities = vector_store().compare(index, embedder, query)
    closeness = (similarities.plain - floor) / max(1 - floor, 0.01) if floor else similarities.plain
    return Comparison(similarities, closeness)


def load_vectors(index: Index) -> None:
    if embedder := current_embedder():
        vector_store().load(index, embedder, embedder.dimensions)


def _floor(embedder: Embedder) -> float:
    if embedder.name not in _floors:
        asked = [start_query(embedder, text) for text in _UNRELATED]
        vectors = np.array([vector.result(PATIENCE_SECONDS) for vector in asked])
        _floors[embedder.name] = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
    return _floors[embedder.name]
