"""Embeddings from a provider's /embeddings."""

from collections.abc import Sequence
from urllib.parse import urlsplit

import numpy as np

from providers import freshness
from providers.errors import failure
from providers.tokens import estimate_tokens
from providers.transport import fetch_json
from providers.types import Endpoint
from providers.vectors import Embedder, normalise, note_tokens
from runtime.loops import run_blocking

BATCH_TEXTS = 10  # The most that DashScope takes.
MAX_CHARACTERS = 2000
QUERY_SECONDS = 5
PASSAGE_SECONDS = 120


class RemoteEmbedder(Embedder):
    """Its methods raise ProviderError."""

    is_local = False

    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self._endpoint = endpoint
        self._model = model
        self.dimensions = 0
        self.dimensions = self._embed(["dimensions"], PASSAGE_SECONDS).shape[1]
        self.name = f"{urlsplit(endpoint.base_url).hostname}/{model}/{self.dimensions}"

    def embed_query(self, text: str) -> np.ndarray:
        return self._embed([text[:MAX_CHARACTERS]], QUERY_SECONDS)[0]

    def embed_passages(self, texts: Sequence[str]) -> np.ndarray:
        return self.embed_whole([text[:MAX_CHARACTERS] for text in texts])

    def embed_whole(self, texts: Sequence[str]) -> np.ndarray:
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        for start in range(0, len(texts), BATCH_TEXTS):
            run_blocking(freshness.require_current())
            vectors[start : start + BATCH_TEXTS] = self._embed(texts[start : start + BATCH_TEXTS], PASSAGE_SECONDS)
        return vectors

    def _embed(self, texts: Sequence[str], seconds: float) -> np.ndarray:
        inputs = [text.strip() or "." for text in texts]  # OpenAI refuses an empty one.
        request = {"model": self._model, "input": inputs, "encoding_format": "float"}
        body = run_blocking(fetch_json(self._endpoint, "/embeddings", request, seconds))
        try:
            rows = sorted(body["data"], key=lambda row: row.get("index") or 0)
            vectors = np.array([row["embedding"] for row in rows], np.float32).reshape(
                len(texts), self.dimensions or -1
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            raise failure("bad_response") from None
        note_tokens((body.get("usage") or {}).get("total_tokens") or sum(map(estimate_tokens, inputs)))
        return normalise(vectors)
