"""Rows past a conversation's `last_seq`: a long list that is written in parts, and is shown to nobody until it ends.

They only spare the list's last transaction its work, so whoever needs their numbers removes them. Call these with the
scope locked. Whatever shows messages, or gives them to a model, leaves them out with `STORED`.
"""

from contextvars import ContextVar
from datetime import datetime

from django.db.models import QuerySet

from conversations.actions.erasure import erase_messages
from conversations.models import Conversation, Message
from runtime import prepared
from runtime.database import scrub_after_commit

# The mark of those that this request has written.
own_mark = ContextVar[datetime | None]("own staged rows", default=None)


def of(conversation: Conversation) -> QuerySet[Message]:
    return Message.objects.filter(conversation=conversation, seq_id__gt=conversation.last_seq)


def mark(conversation: Conversation, since: datetime | None) -> None:
    conversation.staged_at = since
    prepared.save(conversation, "staged_at")


def discard(conversation: Conversation) -> None:
    if conversation.staged_at:
        erase_messages(conversation, list(of(conversation).values_list("pk", flat=True)))
        mark(conversation, None)
        scrub_after_commit()


def discard_others(conversation: Conversation) -> None:
    if conversation.staged_at != own_mark.get():
        discard(conversation)
