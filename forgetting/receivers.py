from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from conversations import signals
from conversations.models import Message, Role
from forgetting.requests import topic_in


@receiver(signals.messages_stored)
def keep_requests_out_of_memory(messages: Sequence[Message], backlog: bool = False, **kwargs: Any) -> None:
    """A request names what it is about. This app comes before `memory`, so that facts see the change."""
    for message in () if backlog else messages:
        if message.role == Role.USER and message.recallable and topic_in(message.for_models) is not None:
            message.recallable = False
            message.save(update_fields=["recallable"])
