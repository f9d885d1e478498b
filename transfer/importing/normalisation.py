"""Fits a conversation from anywhere into this site's limits and fields."""

from dataclasses import replace
from typing import Any

from django.utils import timezone

from conversations.actions import invalidation
from conversations.actions.history.trees import PastMessage, Tree
from conversations.context import importance
from conversations.context.text import one_line
from conversations.limits import MESSAGE_BYTES
from conversations.models import Role, TitleState
from runtime.turn_priority import give_way
from transfer.chats import Chat
from transfer.formats.tree import fingerprint

# This many characters are within the limit in any script.
_SAFE_CHARACTERS = MESSAGE_BYTES // 4
_KEY_CHARACTERS = 128


def tree_of(chat: Chat, public_id: str, recallable: bool) -> Tree:
    branch = chat.native.tree.branch if chat.native else _branch(chat)
    if chat.instructions.strip():
        _put_instructions_first(chat, branch)
    messages = []
    for message in chat.messages:
        _shorten_names(message, branch)
        if max(len(message.content), len(message.reasoning)) > _SAFE_CHARACTERS and _is_too_long(message):
            chat.warnings.add("long_message")
            messages += _split(message, branch)
        else:
            messages.append(message)
    if chat.native:
        return replace(chat.native.tree, public_id=public_id, messages=messages)
    _score(messages)
    return Tree(public_id, _settings(chat, messages, branch), messages, branch, recallable and chat.remember)


def _branch(chat: Chat) -> set[str]:
    branch = {chat.current}
    for message in reversed(chat.messages):
        if message.key in branch and message.parent:
            branch.add(message.parent)
    return branch


def _put_instructions_first(chat: Chat, branch: set[str]) -> None:
    first = PastMessage(Role.SYSTEM.value, chat.instructions, created_at=chat.created_at, key=fingerprint("system"))
    for message in chat.messages:
        message.parent = message.parent or first.key
    chat.messages.insert(0, first)
    branch.add(first.key)


def _shorten_names(message: PastMessage, branch: set[str]) -> None:
    message.model = message.model[:200]
    if len(message.key) > _KEY_CHARACTERS:
        if message.key in branch:
            branch.add(fingerprint(message.key))
        message.key = fingerprint(message.key)
    if message.parent and len(message.parent) > _KEY_CHARACTERS:
        message.parent = fingerprint(message.parent)


def _is_too_long(message: PastMessage) -> bool:
    return max(len(message.content.encode()), len(message.reasoning.encode())) > MESSAGE_BYTES


def _split(message: PastMessage, branch: set[str]) -> list[PastMessage]:
    """The last part keeps the key, which the message's children name."""
    message.reasoning = message.reasoning.encode()[:MESSAGE_BYTES].decode(errors="ignore")
    content, parts = message.content, []
    starts = range(0, len(content), _SAFE_CHARACTERS) if _is_too_long(message) else [0]
    for start in starts[:-1]:
        piece, key = content[start : start + _SAFE_CHARACTERS], fingerprint(message.key, str(start))
        parts.append(replace(message, content=piece, key=key, reasoning="", extra={}))
        message.parent = key
    message.content = content[starts[-1] :]
    if message.key in branch:
        branch.update(part.key for part in parts)
    return [*parts, message]


def _score(messages: list[PastMessage]) -> None:
    lineage: dict[str | None, tuple[PastMessage, ...]] = {}
    for message in messages:
        give_way()
        earlier = lineage.get(message.parent, ())
        message.importance_score = importance.score(message.role, message.content, earlier)
        lineage[message.key] = (*earlier[1 - importance.LOOK_BACK :], message)


def _settings(chat: Chat, messages: list[PastMessage], branch: set[str]) -> dict[str, Any]:
    now = timezone.now()
    settings = {
        "title": one_line(chat.title[:1000])[:200],
        "title_state": TitleState.GIVEN,
        "tags": list(dict.fromkeys(filter(None, (tag.strip()[:64] for tag in chat.tags))))[:50],
        "metadata": {"imported_from": chat.source},
        "pinned": chat.pinned,
        "archived": chat.archived,
        "remember": chat.remember,
        "created_at": chat.created_at or now,
        # A time in the future would keep it at the top of the list.
        "updated_at": min(chat.updated_at or now, now),
    }
    if not settings["title"]:
        shown = [(number, each) for number, each in enumerate(messages, 1) if each.key in branch]
        number, first = next((pair for pair in shown if pair[1].role == Role.USER), shown[0])
        # Marked as made, so that no model is asked for a better one.
        settings |= {"title": invalidation.excerpt(first.content), "title_state": TitleState.MADE, "title_seq": number}
    return settings
