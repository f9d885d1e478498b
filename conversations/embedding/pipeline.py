"""Gives passages their vectors. Each kind of text says only what waits, and how to mark it as done."""

import logging
import time
from collections.abc import Callable, Collection, Sequence

import numpy as np
from django.conf import settings

from accounts import quotas
from accounts.metering import Usage, record_usage
from accounts.models import User
from providers.embeddings import Embedder, current_embedder, embedder_status, metered, prepare_embedder
from providers.freshness import Outdated
from providers.local.store import InstallError
from providers.types import ProviderError
from retrieval.index import Item
from retrieval.vectors.base import StoreUnavailable
from retrieval.vectors.configured import vector_store
from runtime.database import writing
from runtime.errors import Refusal

logger = logging.getLogger(__name__)

FAILURES = (InstallError, ProviderError, Refusal, StoreUnavailable)
# After this long a large import or document makes way for others.
SLICE_SECONDS = 1
# A provider's ways to say that it will never take a text.
_REFUSED = ("bad_request", "content_filter", "context_length")


def is_wanted() -> bool:
    return settings.LONGTHREAD_EMBEDDING_MODEL != "off"


def work(
    batch: Callable[[Embedder], bool], come_back: Callable[[], object], put_off: Callable[[str], object] = str
) -> bool:
    """A job's turn: `batch` until it says that no more waits. Returns whether the job is to come back.

    A failure's code goes to `put_off`, and a sweep takes the work up again.
    """
    status = embedder_status()
    if not is_wanted() or (not current_embedder() and status and status.state == "failed"):
        return False
    try:
        embedder, until = current_embedder() or prepare_embedder(), time.monotonic() + SLICE_SECONDS
        while batch(embedder):
            if time.monotonic() > until:
                come_back()
                return True
    except Outdated:
        come_back()
        return True
    except FAILURES as error:
        code = getattr(error, "code", "store_unavailable" if isinstance(error, StoreUnavailable) else "no_embedder")
        logger.warning("Embedding is put off: %s", code)
        put_off(code)
    return False


def store(
    partition: str, payer: User, embedder: Embedder, items: Sequence[Item], confirm: Callable[[], Collection[int]]
) -> None:
    """Within the payer's quota. `confirm` is that of `VectorStore.embed`, and runs even with no items."""
    if not items:
        with writing():
            confirm()
        return
    if not embedder.is_local:
        quotas.check_tokens(payer)
    with metered() as meter:
        try:
            vector_store().embed(partition, _PassingOverRefusals(embedder), items, confirm)
        finally:
            if meter.tokens:
                record_usage(payer.pk, None, "embedding", embedder.name, Usage(prompt_tokens=meter.tokens))


class _PassingOverRefusals:
    """One text that a provider will not take must not hold up the rest. Its vector is like nothing."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self.name = embedder, embedder.name

    def embed_query(self, text: str) -> np.ndarray:
        return self._embedder.embed_query(text)

    def embed_passages(self, texts: list[str]) -> np.ndarray:
        if (vectors := self._unless_refused(texts)) is not None:
            return vectors
        nothing = self._embedder.embed_passages(["Hello."]) * 0  # Raises if the provider takes nothing at all.
        return np.concatenate([nothing if (one := self._unless_refused([each])) is None else one for each in texts])

    def _unless_refused(self, texts: list[str]) -> np.ndarray | None:
        try:
            return self._embedder.embed_passages(texts)
        except ProviderError as error:
            if error.code not in _REFUSED:
                raise
            return None
