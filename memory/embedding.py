"""Gives a scope's messages their vectors, in the order of their last change."""

from datetime import timedelta

from django.db.models import BooleanField, ExpressionWrapper, QuerySet
from django.utils import timezone

from conversations.actions import forgetting
from conversations.embedding import pipeline
from conversations.models import RUNNING, STORED, Message, Scope
from memory.index import RECALLABLE, indexed_text
from memory.models import IndexState, hold_scope, partition_of, save_state
from memory.ranking.history import passages_of
from providers import freshness
from providers.embeddings import Embedder, current_embedder
from retrieval import snapshots
from retrieval.index import Item
from retrieval.vectors.configured import vector_store
from runtime.database import writing

# About a third of a second of work for the local model.
BATCH_MESSAGES = 64
BATCH_CHARACTERS = 16_000
RETRY_AFTER = timedelta(seconds=30)


def count_unembedded(scope_id: int) -> int:
    if not pipeline.is_wanted():
        return 0
    embedder = current_embedder()
    waiting = _waiting(scope_id, embedder).filter(STORED)
    return (vector_store().lacking(waiting, partition_of(scope_id), embedder) if embedder else waiting).count()


def embed_batch(scope_id: int, embedder: Embedder) -> bool:
    """Returns whether more is to be done."""
    scope = Scope.objects.select_related("account").filter(pk=scope_id).first()
    if scope is None:
        return False
    columns = "pk", "clock", "content", "withheld", ExpressionWrapper(STORED, BooleanField())
    rows = list(_waiting(scope_id, embedder).values_list(*columns)[:BATCH_MESSAGES])
    if not embedder.is_local and forgetting.is_under_way(scope_id):  # The sweep comes back.
        return False
    texts, room, has_more = dict[int, str](), BATCH_CHARACTERS, len(rows) == BATCH_MESSAGES
    following = (rows[-1][1], rows[-1][0] + 1) if has_more else (scope.clock + 1, 0)
    for pk, clock, content, withheld, is_stored in rows:
        # A list's rows keep their clock when it is stored, so the job waits at them rather than pass them by.
        if room <= 0 or not is_stored:
            following, has_more = (clock, pk), is_stored
            break
        texts[pk] = indexed_text(content, withheld)
        room -= len(texts[pk])
    _store(scope, embedder, texts, following)
    return has_more


def start_again(scope_id: int) -> None:
    """Drops a scope's vectors, so that they are made anew."""
    with writing():
        if hold_scope(scope_id):
            vector_store().remove(partition_of(scope_id))
            snapshots.drop(partition_of(scope_id))
            IndexState.objects.filter(scope_id=scope_id).update(space="", error="", retry_at=None)


def postpone(scope_id: int, code: str) -> None:
    with writing():
        if hold_scope(scope_id):
            save_state(scope_id, error=code, retry_at=timezone.now() + RETRY_AFTER)


def _waiting(scope_id: int, embedder: Embedder | None) -> QuerySet[Message]:
    """The messages that have changed since the job last passed, though not always in their text."""
    messages = Message.objects.filter(RECALLABLE, scope_id=scope_id).exclude(status__in=RUNNING).exclude(content="")
    state = IndexState.objects.filter(scope_id=scope_id).first()
    if state and state.space and (embedder is None or state.space == vector_store().space(embedder)):
        messages = messages.filter(clock__gte=state.next_clock)
        messages = messages.exclude(clock=state.next_clock, pk__lt=state.next_message)
    return messages.order_by("clock", "pk")


def _store(scope: Scope, embedder: Embedder, texts: dict[int, str], following: tuple[int, int]) -> None:
    store, partition = vector_store(), partition_of(scope.pk)

    def confirm() -> list[int]:
        if not hold_scope(scope.pk):
            return []
        place = {"space": store.space(embedder), "next_clock": following[0], "next_message": following[1]}
        save_state(scope.pk, **place, error="", retry_at=None)
        return unchanged()

    def unchanged() -> list[int]:
        current = Message.objects.filter(pk__in=texts).values_list("pk", "content", "withheld")
        return [pk for pk, content, withheld in current if indexed_text(content, withheld) == texts[pk]]

    items = store.outdated(partition, embedder, [Item(pk, passages_of(content)) for pk, content in texts.items()])
    with freshness.only_while(lambda: not forgetting.is_under_way(scope.pk) and len(unchanged()) == len(texts)):
        pipeline.store(partition, scope.account, embedder, items, confirm)
