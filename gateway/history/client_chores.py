"""Tells a client's own request about a chat, for its title, tags or suggested questions, from a new chat.

Taking a real opening for one loses no text: the next request sends it again, and it is stored then.
"""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from accounts.principal import Principal
from conversations import access
from conversations.models import Message, Role
from gateway.history.client_messages import ClientMessage
from runtime.prepared import Prepared

_TASK = re.compile(r"\b(?:title|tags|a name|follow up questions)\b|标题|标签|命名")
_SUBJECT = re.compile(r"\b(?:chat|conversation|dialogue)\b|[对会]话|聊天")
# Clients quote a chat as JSON too, where a line break is a backslash and a letter.
_BETWEEN_WORDS = re.compile(r"(?:\\[nrt]|[\W_])+")
RECENT = timedelta(minutes=15)
RECENT_MESSAGES = 12
# Clients cut what they quote.
QUOTED_CHARACTERS = 40
EXAMINED_CHARACTERS = 20_000


def is_housekeeping(principal: Principal, end_user: str, messages: Sequence[ClientMessage]) -> bool:
    """It has no history, quotes a question that was just asked, and in its other words names such a task."""
    if any(each.role not in (Role.SYSTEM, Role.USER) for each in messages):
        return False
    text = "\n".join(each.text for each in messages)[:EXAMINED_CHARACTERS]
    if not _names_task(words := f" {_words(text)} "):
        return False
    scope = access.find_scope(principal, end_user)
    for role, stored_at, start in _latest.all(scope.pk) if scope else ():
        if role == Role.USER and stored_at > timezone.now() - RECENT and (question := _words(start)):
            quoted = f" {question} "[:QUOTED_CHARACTERS]
            if quoted in words and _names_task(words.replace(f" {question}", " ")):
                return True
    return False


def _words(text: str) -> str:
    return _BETWEEN_WORDS.sub(" ", text).strip().casefold()


def _names_task(words: str) -> bool:
    return bool(_TASK.search(words) and _SUBJECT.search(words))


@Prepared
def _latest(scope_id: int) -> QuerySet[Message, Any]:
    latest = Message.objects.filter(scope_id=scope_id).order_by("-clock")
    return latest.values_list("role", "stored_at", Left("content", EXAMINED_CHARACTERS))[:RECENT_MESSAGES]
