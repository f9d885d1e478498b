"""Updates this process's indexes ahead of a search. These are not jobs, which might run in another process."""

import logging
from collections.abc import Callable
from typing import Any

from django.dispatch import receiver

from accounts.principal import Principal
from conversations import access, signals
from knowledge.index import load_vectors, opened
from knowledge.models import Collection
from providers.embeddings import current_embedder
from runtime.database import DatabaseThreads

logger = logging.getLogger(__name__)

RECENT_CONVERSATIONS = 10

_thread = DatabaseThreads("job-documents", 1)


@receiver(signals.socket_opened)
def warm_soon(principal: Principal, **_signal: Any) -> None:
    _thread.submit(_refresh, lambda: _likely_collections(principal))


def refresh_soon(collection_id: int) -> None:
    _thread.submit(_refresh, lambda: [collection_id])


def _refresh(collection_ids: Callable[[], list[int]]) -> None:
    try:
        for pk in collection_ids():
            with opened(pk) as index:
                load_vectors(index, current_embedder())
    except Exception:
        logger.exception("Could not load the index of a collection")


def _likely_collections(principal: Principal) -> list[int]:
    """Those that the latest conversations or their assistants use."""
    latest = access.conversations_in(principal).order_by("-updated_at")[:RECENT_CONVERSATIONS]
    lists = latest.values_list("collections", "assistant__collections")
    chosen = {pk for own, assistants in lists for pk in (*own, *(assistants or ()))}
    return list(Collection.objects.readable_by(principal.user.pk).filter(pk__in=chosen).values_list("pk", flat=True))
