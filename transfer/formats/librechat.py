"""LibreChat: one conversation a file, its messages either nested in `children` or listed with their parents."""

from typing import Any

from conversations.actions.history.trees import PastMessage
from transfer.chats import Chat
from transfer.formats.tree import Node, grow, nodes_in, with_files
from transfer.formats.values import file_names, identifier, moment, paragraphs, record, records, text


def recognises(entry: dict[str, Any]) -> bool:
    if "conversationId" not in entry:
        return False
    return "messagesTree" in entry or any("isCreatedByUser" in raw for raw in records(entry.get("messages")))


def read(entry: dict[str, Any]) -> Chat:
    chat = Chat(
        "librechat",
        identifier(entry["conversationId"]),
        title=text(entry.get("title")),
        instructions=text(record(entry.get("options")).get("promptPrefix")),
    )
    listed = nodes_in(entry.get("messagesTree") or entry.get("messages"), list, chat)
    nodes: list[Node] = []
    waiting = [(raw, "") for raw in reversed(listed)]
    while waiting:
        raw, nested_in = waiting.pop()
        key = identifier(raw.get("messageId")) or f"#{len(nodes)}"
        parent = nested_in or identifier(raw.get("parentMessageId"))
        if "parentMessageId" not in raw and not nested_in and nodes:
            parent = nodes[-1].key
        nodes.append(Node(key, parent, _message(raw)))
        waiting.extend((child, key) for child in reversed(records(raw.get("children"))))
    return grow(chat, nodes)


def _message(raw: dict[str, Any]) -> PastMessage:
    parts = records(raw.get("content"))
    message = PastMessage(
        "user" if raw.get("isCreatedByUser") else "assistant",
        _joined(parts, "text") or text(raw.get("text")),
        reasoning=_joined(parts, "think"),
        created_at=moment(raw.get("createdAt")),
    )
    if message.role == "user":
        return with_files(message, file_names(raw.get("files"), "filename"))
    message.model = text(raw.get("model"))
    if raw.get("error"):
        message.status = "failed"
    elif raw.get("unfinished"):
        message.status = "stopped"
    return message


def _joined(parts: list[dict[str, Any]], kind: str) -> str:
    values = (part.get(kind) for part in parts if part.get("type") == kind)
    return paragraphs(text(value) or text(record(value).get("value")) for value in values)
