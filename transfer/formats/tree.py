"""Builds a conversation's tree from parent links, which may dangle, loop or pass through hidden nodes."""

import hashlib
from dataclasses import dataclass
from typing import Any

from conversations.actions.history.trees import PastMessage
from transfer.chats import Chat
from transfer.formats.values import UNREADABLE_TIME, paragraphs
from transfer.problems import Unreadable


@dataclass(slots=True)
class Node:
    key: str
    parent: str
    # None for what the service itself does not show, such as tool traffic.
    message: PastMessage | None
    # A step towards the next reply, such as thinking, which becomes part of that reply.
    is_step: bool = False


def nodes_in(container: Any, kind: type, chat: Chat) -> Any:
    """The list or dict of a conversation's messages, without those that are not objects."""
    if container is None:
        return kind()
    if not isinstance(container, kind):
        raise Unreadable("malformed")
    kept: Any
    if isinstance(container, dict):
        kept = {key: value for key, value in container.items() if isinstance(value, dict)}
    else:
        kept = [value for value in container if isinstance(value, dict)]  # type: ignore[attr-defined]
    if len(kept) < len(container):  # type: ignore[arg-type]
        chat.warnings.add("unreadable_message")
    return kept


def with_files(message: PastMessage, names: list[str]) -> PastMessage:
    """Notes files that stay behind. A message that was only a file keeps its place in the conversation."""
    if names:
        message.extra["metadata"] = {"files": [name[:200] for name in names[:50]]}
        if not message.content.strip():
            message.content = " ".join(f"[{name}]" for name in names)
    return message


def grow(chat: Chat, nodes: list[Node], current: str = "") -> Chat:
    """Fills `chat` with the visible nodes. Without a usable `current`, the newest branch is the current one."""
    by_key = _by_key(nodes)
    _drop_unreadable_times(chat, nodes)
    # For each node placed so far: itself if it is visible, or else its nearest visible ancestor.
    shown: dict[str, PastMessage | None] = {}
    for node in _parents_first(by_key):
        parent, message = shown.get(node.parent), node.message
        if message is None or node.is_step or not (message.content.strip() or "tool_calls" in message.extra):
            shown[node.key] = parent
            continue
        if message.role == "assistant":
            _absorb_steps(message, node, by_key)
        message.key, message.parent = node.key, parent.key if parent else None
        message.created_at = message.created_at or (parent.created_at if parent else chat.created_at)
        shown[node.key] = message
        chat.messages.append(message)
    if chat.messages:
        chat.current = _newest_leaf(chat.messages, shown.get(current))
        times = [message.created_at for message in chat.messages if message.created_at]
        chat.created_at = chat.created_at or min(times, default=None)
        chat.updated_at = chat.updated_at or max(times, default=None)
        first = chat.messages[0]
        chat.key = chat.key or fingerprint(chat.title, first.key, first.content, str(first.created_at))
    return chat


def fingerprint(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=16).hexdigest()


def _by_key(nodes: list[Node]) -> dict[str, Node]:
    by_key: dict[str, Node] = {}
    for position, node in enumerate(nodes):
        if earlier := by_key.get(node.key):
            if earlier.message == node.message:
                continue
            node.key = fingerprint(node.key, str(position))
        by_key[node.key] = node
    return by_key


def _drop_unreadable_times(chat: Chat, nodes: list[Node]) -> None:
    dated: list[Chat | PastMessage] = [chat, *(node.message for node in nodes if node.message)]
    for item in dated:
        if item.created_at is UNREADABLE_TIME:
            item.created_at = None
            chat.warnings.add("unreadable_time")
    if chat.updated_at is UNREADABLE_TIME:
        chat.updated_at = None


def _parents_first(by_key: dict[str, Node]) -> list[Node]:
    """In order of time as far as the tree allows, since a message can be older than its parent."""
    waiting = dict(by_key)
    ordered: list[Node] = []
    for start in sorted(
        by_key.values(), key=lambda node: (node.message and node.message.created_at) or UNREADABLE_TIME
    ):
        lineage, key = [], start.key
        while node := waiting.pop(key, None):
            lineage.append(node)
            key = node.parent
        ordered.extend(reversed(lineage))
    return ordered


def _absorb_steps(reply: PastMessage, node: Node, by_key: dict[str, Node]) -> None:
    steps: list[PastMessage] = []
    while (above := by_key.get(node.parent)) and (above.is_step or above.message is None):
        # Taken out, so that no node is walked twice.
        node = by_key.pop(above.key)
        if node.message:
            steps.append(node.message)
    if steps:
        parts = [*reversed(steps), reply]
        reply.reasoning = paragraphs(part.reasoning for part in parts)
        reply.content = paragraphs(part.content for part in parts)


def _newest_leaf(messages: list[PastMessage], top: PastMessage | None) -> str:
    if top is None:
        return messages[-1].key
    below, newest = {top.key}, top.key
    for message in messages:
        if message.parent in below:
            below.add(message.key)
            newest = message.key
    return newest
