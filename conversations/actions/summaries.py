"""Storing what background work made from a conversation, unless the conversation has changed under it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from conversations import events
from conversations.actions import invalidation
from conversations.actions.locks import changing_if_there
from conversations.context import importance, window
from conversations.models import Conversation, ConversationContext, TitleState


def store_summary(conversation: Conversation, summary: str, until: int, key_seqs: Collection[int] = ()) -> bool:
    with _revising(conversation) as current:
        if current:
            checkpoint = current.checkpoints.create(summary=summary, summarized_until=until)
            values = {
                "summary": summary,
                "summarized_until": until,
                "checkpoint": checkpoint,
                "stepped_at": timezone.now(),
            }
            ConversationContext.objects.update_or_create(conversation=current, defaults=values)
            raised = current.messages.filter(seq_id__in=key_seqs, importance_score__lt=importance.KEY)
            raised.update(importance_score=importance.KEY, clock=current.scope.clock)
    return current is not None


def store_digests(conversation: Conversation, digests: Mapping[int, str]) -> None:
    with _revising(conversation) as current:
        for seq_id, digest in digests.items() if current else ():
            conversation.messages.filter(seq_id=seq_id).update(digest=digest)


def store_title(conversation: Conversation, title: str, made_from_seq: int) -> None:
    with changing_if_there(conversation) as current:
        if current and (current.revision, current.title_state) == (conversation.revision, TitleState.EXCERPT):
            current.title, current.title_state, current.title_seq = title, TitleState.MADE, made_from_seq
            current.save(update_fields=["title", "title_state", "title_seq"])
            events.announce_conversation(current)


def is_unchanged(conversation: Conversation) -> bool:
    return Conversation.objects.filter(pk=conversation.pk, revision=conversation.revision).unexpired().exists()


def note_progress(conversation: Conversation, **values: object) -> None:
    with changing_if_there(conversation) as current:
        if current:
            ConversationContext.objects.update_or_create(conversation=current, defaults=values)


@contextmanager
def _revising(conversation: Conversation) -> Iterator[Conversation | None]:
    with changing_if_there(conversation) as current:
        if current is None or current.revision != conversation.revision:
            yield None
            return
        yield current
        invalidation.revise(current)
        # The next turn finds its window ready.
        woken = window.wake(current, current.leaf_seq or 0, window.Reach.of(current))
        transaction.on_commit(lambda: window.keep(current, woken), robust=True)
    conversation.revision = current.revision
