"""What every embedder offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np


class Embedder(ABC):
    """Turns text into float32 vectors of length 1. Calls block, and are safe from any thread."""

    name: str  # Names the vector space: never compare vectors made under different names.
    dimensions: int
    is_local: bool

    @abstractmethod
    def embed_query(self, text: str) -> np.ndarray:
        """One vector, for someone who is waiting."""

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        """One row for each text, for someone who is waiting."""
        return np.array(list(map(self.embed_query, texts))).reshape(len(texts), self.dimensions)

    @abstractmethod
    def embed_passages(self, texts: Sequence[str]) -> np.ndarray:
        """One row for each text, of which it may read only the start."""

    @abstractmethod
    def embed_whole(self, texts: Sequence[str]) -> np.ndarray:
        """One row for each text, of which nothing is cut. Its tokens are counted, also by a local model."""


def normalise(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))


@dataclass
class Meter:
    tokens: int = 0


_meter: ContextVar[Meter | None] = ContextVar("embedding_meter", default=None)


@contextmanager
def metered() -> Iterator[Meter]:
    """Counts the tokens that a provider charges for this thread's embedding inside the block."""
    meter = Meter()
    before = _meter.set(meter)
    try:
        yield meter
    finally:
        _meter.reset(before)


def note_tokens(tokens: int) -> None:
    if meter := _meter.get():
        meter.tokens += tokens
