"""What happens to facts when conversations change."""

from collections.abc import Collection, Sequence
from typing import Any

from django.dispatch import receiver

from conversations import signals
from conversations.models import OMISSION, Conversation, Message, Project, Role, Scope
from memory.facts.actions import forgetting, ledger, project_moves, requests
from memory.facts.distilling import live
from memory.facts.index import discard_indexes
from memory.facts.models import Fact, Source
from memory.facts.signals import sides_changed
from memory.facts.tasks import distil_conversation
from runtime import bus


@receiver(signals.messages_stored)
def learn_from(conversation: Conversation, messages: Sequence[Message], backlog: bool = False, **kwargs: Any) -> None:
    if backlog:  # An import, which brings its own facts or is distilled when the user asks.
        return
    said = [each for each in messages if each.role == Role.USER and each.recallable and each.on_branch]
    if said and conversation.remember and conversation.scope.shares_memory:
        requests.take(conversation, said)
        if not all(each.backlog for each in said):
            distil_conversation.enqueue(conversation.pk, delay=live.QUIET_SECONDS[0])


@receiver(signals.messages_edited)
def learn_again(conversation: Conversation, messages: Sequence[Message], **kwargs: Any) -> None:
    forgetting.drop_sources(conversation.scope_id, [message.pk for message in messages])
    live.read_again(conversation, [message.seq_id for message in messages if message.role == Role.USER])
    learn_from(conversation, messages)


@receiver(signals.messages_deleting)
def forget_messages(conversation: Conversation, ids: Collection[int], scope_goes: bool = False, **kwargs: Any) -> None:
    if not scope_goes:
        forgetting.drop_sources(conversation.scope_id, ids)


@receiver(signals.messages_withheld)
def follow_erasure(messages: Sequence[Message], **kwargs: Any) -> None:
    """A fact that stood beside the erased one stays, without its quote."""
    for source in Source.objects.filter(message__in=messages).select_related("message"):
        if source.quote not in source.message.for_models and not source.message.withheld:
            Source.objects.filter(pk=source.pk).update(quote=OMISSION)


@receiver(signals.conversations_deleting)
def forget_what_held_only_there(conversations: Sequence[Conversation], **kwargs: Any) -> None:
    if facts := list(Fact.objects.filter(conversation__in=conversations)):
        forgetting.erase(facts[0].scope_id, facts, are_disowned=True)
        ledger.changed(facts[0].scope_id)


@receiver(signals.conversations_moved)
def follow_conversations(scope: Scope, ids: Collection[int], project: Project | None = None, **kwargs: Any) -> None:
    sides_changed.send(
        Fact,
        scope=scope,
        conversation_ids=ids,
        fact_ids=project_moves.follow(scope.pk, ids, project),
        origins=kwargs.get("origins"),
    )
    scope.refresh_from_db(fields=["facts_version"])


@receiver(signals.project_deleting)
def release_or_forget(project: Project, keeps_chats: bool, **kwargs: Any) -> None:
    if not keeps_chats and (facts := list(project.facts.all())):
        forgetting.erase(project.scope_id, facts)
        ledger.restate(project.scope_id)
        ledger.changed(project.scope_id)
    sides_changed.send(
        Fact, scope=project.scope, conversation_ids=(), fact_ids=project_moves.release(project), origins=()
    )


@receiver(signals.scope_deleting)
def forget_scope(scope: Scope, **kwargs: Any) -> None:
    ledger.erased(scope.pk, None)


@receiver([signals.branch_changed, signals.conversation_changed])
def wake_or_rest(conversation: Conversation, fields: Collection[str] = ("remember",), **kwargs: Any) -> None:
    sources = Source.objects.filter(message__conversation=conversation)
    if "remember" in fields and sources.exists() and ledger.restate(conversation.scope_id):
        ledger.changed(conversation.scope_id)


@receiver(signals.branch_changed)
def read_new_branch(conversation: Conversation, **kwargs: Any) -> None:
    distil_conversation.enqueue(conversation.pk, delay=live.QUIET_SECONDS[0])


bus.listen(ledger.ERASED, lambda event: discard_indexes(event["scope"]))
