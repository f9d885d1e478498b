"""What memory does when conversations change."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from accounts.principal import Principal
from conversations import access, signals
from conversations.embedding import pipeline, query_vector
from conversations.models import Conversation, Message, Role, Scope
from memory.models import partition_of, save_state
from memory.tasks import embed_scope, save_snapshots
from memory.warmup import warmer
from retrieval import snapshots
from retrieval.cache import indexes
from retrieval.followups import context_of, is_follow_up
from retrieval.vectors.configured import vector_store

# Lets a reply start first, and gathers a quick exchange into one batch.
EMBED_AFTER_SECONDS = 1
SAVE_AFTER_SECONDS = 1


@receiver([signals.messages_stored, signals.branch_changed])
def embed_new_messages(conversation: Conversation, **kwargs: Any) -> None:
    if pipeline.is_wanted() and conversation.remember:
        embed_scope.enqueue(conversation.scope_id, delay=EMBED_AFTER_SECONDS)


@receiver(signals.messages_stored)
def index_reply(conversation: Conversation, messages: Sequence[Message], backlog: bool = False, **kwargs: Any) -> None:
    """Now, so that the next turn need not."""
    if not backlog and messages[-1].role == Role.ASSISTANT and indexes.holds(partition_of(conversation.scope_id)):
        transaction.on_commit(lambda: warmer.refresh_soon(conversation.scope_id))


@receiver(signals.messages_stored)
def save_index(conversation: Conversation, messages: Sequence[Message], backlog: bool = False, **kwargs: Any) -> None:
    """Turns fill a page so slowly that they are left to the sweep."""
    if backlog or len(messages) > 2:
        save_snapshots.enqueue(conversation.scope_id, delay=SAVE_AFTER_SECONDS)


@receiver(signals.question_coming)
def anticipate_question(principal: Principal, text: str, earlier: Sequence[str] | None = None, **kwargs: Any) -> None:
    """A follow-up is embedded with the questions before it, so it waits until those are known."""
    if principal.user.memory_enabled and (earlier is not None or not is_follow_up(text)):
        query_vector.anticipate(text, context_of(text, earlier or ()))


@receiver([signals.messages_edited, signals.messages_withheld])
def forget_old_text(conversation: Conversation, messages: Sequence[Message], **kwargs: Any) -> None:
    _forget(conversation.scope_id, [message.pk for message in messages])
    embed_new_messages(conversation)


@receiver(signals.messages_deleting)
def forget_messages(conversation: Conversation, ids: Collection[int], **kwargs: Any) -> None:
    # Every process's index sees this mark before it answers again, even if the event never reaches it.
    save_state(conversation.scope_id, deleted_at_clock=Scope.objects.get(pk=conversation.scope_id).clock)
    _forget(conversation.scope_id, ids, more_will_go=conversation.is_being_deleted)


@receiver(signals.conversations_deleting)
def forget_conversations(conversations: Sequence[Conversation], **kwargs: Any) -> None:
    """Once, and not after each of a long one's parts."""
    save_snapshots.enqueue(conversations[0].scope_id, delay=SAVE_AFTER_SECONDS)
    warmer.purge_everywhere(conversations[0].scope_id, whole=False)


@receiver(signals.scope_deleting)
def forget_scope(scope: Scope, **kwargs: Any) -> None:
    _forget(scope.pk, None)


@receiver(signals.socket_opened)
def warm_index(principal: Principal, **kwargs: Any) -> None:
    if principal.user.memory_enabled and (scope := access.find_scope(principal)) and scope.shares_memory:
        warmer.refresh_soon(scope.pk)


def _forget(scope_id: int, ids: Collection[int] | None, more_will_go: bool = False) -> None:
    vector_store().remove(partition_of(scope_id), ids)
    was_saved = snapshots.drop(partition_of(scope_id), ids)
    if more_will_go:
        return
    if was_saved:
        save_snapshots.enqueue(scope_id, delay=SAVE_AFTER_SECONDS)
    warmer.purge_everywhere(scope_id, whole=ids is None)
