"""Loads the indexes of a user's collections before a turn waits for them."""

from typing import Any

from django.dispatch import receiver

from accounts.principal import Principal
from conversations import access, signals
from conversations.embedding import query_vector
from knowledge.index import opened
from knowledge.models import Collection, partition_of
from retrieval.warmup import Warmer

RECENT_CONVERSATIONS = 10


def _refresh(collection_id: int) -> None:
    with opened(collection_id) as index:
        query_vector.load_vectors(index)


warmer = Warmer("documents", partition_of, _refresh)


@receiver(signals.socket_opened)
def warm_soon(principal: Principal, **_signal: Any) -> None:
    warmer.refresh_each(lambda: _likely_collections(principal))


def _likely_collections(principal: Principal) -> list[int]:
    """Those that the latest conversations or their assistants use."""
    latest = access.conversations_in(principal).order_by("-updated_at")[:RECENT_CONVERSATIONS]
    lists = latest.values_list("collections", "assistant__collections")
    chosen = {pk for own, assistants in lists for pk in (*own, *(assistants or ()))}
    return list(Collection.objects.readable_by(principal.user.pk).filter(pk__in=chosen).values_list("pk", flat=True))
