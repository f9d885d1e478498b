"""Adding messages to the end of the current branch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from django.utils import timezone

from accounts.models import User
from conversations import limits
from conversations.actions import attachments, files, invalidation
from conversations.context import importance
from conversations.context.material import is_material
from conversations.context.window import Entry
from conversations.models import Conversation, Message, Role, TitleState
from runtime import prepared
from runtime.turn_priority import give_way_if_long

FEW = 8  # Up to this many, a statement each is quicker than reading their ids back.


@dataclass
class NewMessage:
    role: str
    content: str = ""
    name: str = ""
    reasoning: str = ""
    client_id: str | None = None
    created_at: datetime | None = None
    metadata: dict[str, Any] | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: str = ""
    attachments: list[dict[str, Any]] | None = None  # Each {"id": an upload's} or {"url": one for the provider}.
    documents: list[int] | None = None  # Files of the chat.

    def __post_init__(self) -> None:
        """Raises a Refusal if it is past a limit."""
        give_way_if_long()
        self.size = len(limits.check_content(self.content)) + len(self.reasoning)
        self.size += limits.size_of_metadata(self.metadata) if self.metadata else 0
        self.size += limits.size_of_tool_calls(self.tool_calls) if self.tool_calls else 0


_COPIED = [each.name for each in fields(NewMessage) if each.name not in ("client_id", "attachments", "documents")]


def compose(
    conversation: Conversation,
    user: User,
    given: Sequence[NewMessage],
    earlier: Sequence[Entry],
    backlog: bool = False,
    take_images: Callable[[Conversation, list[dict[str, Any]]], list[dict[str, Any]]] = attachments.claim,
) -> list[Message]:
    """Numbers and scores messages, and advances the conversation to them. The next two then store both."""
    said: list[importance.Scorable] = list(earlier[-importance.LOOK_BACK :])
    messages, now, remembers = [], timezone.now(), user.memory_enabled and conversation.remember
    # A later reply could retell what is said now.
    conversation.replies_recallable &= remembers
    for each in given:
        give_way_if_long()
        message = Message(
            **{name: getattr(each, name) for name in _COPIED} | {"created_at": each.created_at or now},
            conversation=conversation,
            scope_id=conversation.scope_id,
            clock=conversation.scope.clock,
            seq_id=conversation.last_seq + 1,
            parent_seq=conversation.leaf_seq,
            client_id=each.client_id or None,
            attachments=each.attachments and take_images(conversation, each.attachments),
            importance_score=importance.score(each.role, each.content, said),
            is_material=is_material(each.role, each.content),
            backlog=backlog,
            recallable=remembers and (each.role != Role.ASSISTANT or conversation.replies_recallable),
            stored_at=now,
        )
        conversation.last_seq = conversation.leaf_seq = message.seq_id
        messages.append(message)
        said.append(message)
    return messages


def insert_rows(conversation: Conversation, messages: list[Message]) -> None:
    if len(messages) <= FEW:
        for message in messages:
            prepared.insert(message)
        return
    prepared.insert_many(messages)
    ids = conversation.messages.filter(seq_id__gte=messages[0].seq_id).order_by("seq_id").values_list("pk", flat=True)
    for message, pk in zip(messages, ids, strict=True):
        message.pk, message._state.adding = pk, False


def advance(conversation: Conversation, messages: list[Message], given: Sequence[NewMessage]) -> None:
    changed = ["last_seq", "leaf_seq", "updated_at", "expires_at", "replies_recallable"]
    first = next((each for each in messages if each.role == Role.USER and each.content.strip()), None)
    if first and conversation.title_state == TitleState.NONE:
        invalidation.title_from(conversation, first)
        changed += ["title", "title_state", "title_seq"]
    conversation.touch()
    prepared.save(conversation, *changed)
    questions = [
        (each, new.documents or ()) for each, new in zip(messages, given, strict=False) if each.role == Role.USER
    ]
    for message, named in questions:
        if named or message is questions[-1][0]:
            files.send_with(conversation, message, named)
