"""Adding messages to the end of the current branch."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from accounts.principal import Principal
from conversations import events, limits, signals
from conversations.actions import attachments, files, invalidation
from conversations.actions.conversations import opening
from conversations.context import importance, window
from conversations.context.budget import Budget, model_of
from conversations.context.material import is_material
from conversations.context.selection import Policy
from conversations.context.window import Entry, Reach, Window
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
    draft: Message | None = None  # If it was made before the scope is locked.


def append_messages(
    principal: Principal, public_id: str, given: Sequence[NewMessage], end_user: str = "", backlog: bool = False
) -> tuple[Conversation, list[Message]]:
    """Stores all or none, with no reply. One whose `client_id` is known is answered with the stored message."""
    for at, each in enumerate(given[importance.LOOK_BACK :]):  # These look back at no stored message.
        each.draft = _draft(each, given[at : at + importance.LOOK_BACK])
    with opening(principal, public_id, end_user) as conversation:
        client_ids = {each.client_id for each in given if each.client_id}
        known = (
            {each.client_id: each for each in conversation.messages.filter(client_id__in=client_ids)}
            if client_ids
            else {}
        )
        fresh, seen = [], set(known)
        for each in given:
            if not each.client_id or each.client_id not in seen:
                fresh.append(each)
                seen.add(each.client_id)
        budget = Budget.of(model_of(conversation))
        before = window.load(conversation, conversation.leaf_seq, Reach.of(conversation, budget))
        stored = compose(conversation, principal.user, fresh, before.entries, backlog)
        if stored:
            insert(conversation, stored, fresh)
            _announce(conversation, stored, before, Policy.of(conversation, budget))
    known |= {each.client_id: each for each in stored}
    anonymous = (each for each in stored if not each.client_id)
    return conversation, [known[each.client_id] if each.client_id else next(anonymous) for each in given]


def compose(
    conversation: Conversation, user: User, given: Sequence[NewMessage], earlier: Sequence[Entry], backlog: bool = False
) -> list[Message]:
    """Numbers and scores messages, and advances the locked conversation to them. `insert` then stores both."""
    said: list[importance.Scorable] = list(earlier[-importance.LOOK_BACK :])
    messages, now, remembers = [], timezone.now(), user.memory_enabled and conversation.remember
    # A later reply could retell what is said now.
    conversation.replies_recallable &= remembers
    for each in given:
        message, each.draft = each.draft or _draft(each, said), None
        message.conversation, message.scope_id = conversation, conversation.scope_id
        message.seq_id, message.parent_seq = conversation.last_seq + 1, conversation.leaf_seq
        message.clock, message.backlog = conversation.scope.clock, backlog
        message.created_at, message.stored_at = each.created_at or now, now
        message.recallable = remembers and (each.role != Role.ASSISTANT or conversation.replies_recallable)
        if each.attachments:
            message.attachments = attachments.claim(conversation, each.attachments)
        conversation.last_seq = conversation.leaf_seq = message.seq_id
        messages.append(message)
        said.append(message)
    return messages


def insert(conversation: Conversation, messages: list[Message], given: Sequence[NewMessage]) -> None:
    fields = ["last_seq", "leaf_seq", "updated_at", "expires_at", "replies_recallable"]
    first = next((each for each in messages if each.role == Role.USER and each.content.strip()), None)
    if first and conversation.title_state == TitleState.NONE:
        invalidation.title_from(conversation, first)
        fields += ["title", "title_state", "title_seq"]
    conversation.touch()
    prepared.save(conversation, *fields)
    _insert_rows(conversation, messages)
    questions = [
        (each, new.documents or ()) for each, new in zip(messages, given, strict=False) if each.role == Role.USER
    ]
    for message, named in questions:
        if named or message is questions[-1][0]:
            files.send_with(conversation, message, named)


def _draft(given: NewMessage, earlier: Sequence[importance.Scorable]) -> Message:
    """All of a message that does not depend on its conversation."""
    give_way_if_long()
    limits.check_content(given.content)
    if given.metadata:
        limits.check_metadata(given.metadata)
    return Message(
        **{name: value for name, value in vars(given).items() if name not in ("documents", "draft")}
        | {"client_id": given.client_id or None},
        importance_score=importance.score(given.role, given.content, earlier),
        is_material=is_material(given.role, given.content),
    )


def _insert_rows(conversation: Conversation, messages: list[Message]) -> None:
    if len(messages) <= FEW:
        for message in messages:
            prepared.insert(message)
        return
    prepared.insert_many(messages)
    ids = conversation.messages.filter(seq_id__gte=messages[0].seq_id).order_by("seq_id").values_list("pk", flat=True)
    for message, pk in zip(messages, ids, strict=True):
        message.pk, message._state.adding = pk, False


def _announce(conversation: Conversation, messages: list[Message], before: Window, policy: Policy) -> None:
    signals.messages_stored.send(Message, conversation=conversation, messages=messages)
    after = before.extended(map(Entry.of, messages))
    if before.through == (messages[0].parent_seq or 0):
        transaction.on_commit(lambda: window.keep(conversation, after), robust=True)
    if policy.summary_is_due(after):
        invalidation.request_upkeep(conversation)
    events.announce_messages(conversation, messages)
    events.announce_conversation(conversation)
