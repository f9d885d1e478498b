from collections.abc import Collection, Sequence
from typing import Any

from django.dispatch import receiver

from conversations import signals
from conversations.actions.forgetting import Loss
from conversations.models import Conversation, Forgetting, Message, Role, Scope
from forgetting import moves, project_boundaries
from forgetting.requests import topic_in
from forgetting.retelling import Retellings
from memory.facts.signals import sides_changed


@receiver(signals.messages_stored)
def keep_requests_out_of_memory(messages: Sequence[Message], backlog: bool = False, **kwargs: Any) -> None:
    """A request names what it is about. This app comes before `memory`, so that facts see the change."""
    for message in () if backlog else messages:
        if message.role == Role.USER and message.recallable and topic_in(message.for_models) is not None:
            message.recallable = False
            message.save(update_fields=["recallable"])


@receiver(signals.rounds_resending)
def find_retellings(conversation: Conversation, texts: Sequence[str], **kwargs: Any) -> list[str]:
    """A forgetting keeps its text for as long as a reply that it may have reached is running."""
    sealed = Forgetting.objects.filter(scope=conversation.scope_id).values_list("sealed", flat=True)
    tests = [Retellings(conversation.scope_id, Loss.unseal(each)) for each in sealed]
    return [text for text in texts if any(test.is_retold_by(text, conversation) for test in tests)]


@receiver(sides_changed)
def bar_retellings(scope: Scope, conversation_ids: Collection[int], fact_ids: Collection[int], **kwargs: Any) -> None:
    moves.note(scope, conversation_ids, fact_ids, kwargs["origins"])


@receiver(signals.messages_stored)
def bar_new_retellings(
    conversation: Conversation, messages: Sequence[Message], backlog: bool = False, **kwargs: Any
) -> None:
    may_cross = conversation.scope.has_projects and not backlog
    if may_cross and (replies := [each for each in messages if each.role in (Role.ASSISTANT, Role.TOOL)]):
        project_boundaries.bar_if_exposed(conversation, replies)
