"""Plain OpenAI-style lists of `{role, content}`, bare or under `messages`."""

from typing import Any

from conversations.actions.history.trees import PastMessage
from transfer.chats import Chat
from transfer.formats.tree import Node, fingerprint, grow, nodes_in, with_files
from transfer.formats.values import identifier, items, moment, paragraphs, record, records, role_named, text

_FILE_PARTS = {"image_url": "image", "input_image": "image", "image": "image", "file": "file", "input_audio": "audio"}


def is_message(entry: Any) -> bool:
    return isinstance(entry, dict) and "role" in entry and ("content" in entry or "tool_calls" in entry)


def conversation_of(raw: dict[str, Any]) -> str:
    keys = ("conversation_id", "conversationId", "conversation", "session_id", "thread_id")
    return identifier(next((raw[key] for key in keys if key in raw), None))


def recognises(entry: dict[str, Any]) -> bool:
    return entry.get("messages") == [] or any(map(is_message, items(entry.get("messages"))))


def read(entry: dict[str, Any]) -> Chat:
    chat = Chat(
        "messages",
        identifier(entry.get("id")) or conversation_of(entry),
        title=text(entry.get("title")),
        created_at=moment(entry.get("created_at") or entry.get("started_at")),
        updated_at=moment(entry.get("updated_at")),
        tags=list(filter(None, map(text, items(entry.get("tags"))))),
        remember=entry.get("remember") is not False,
    )
    nodes, previous = [], ""
    for raw in nodes_in(entry["messages"], list, chat):
        if not (message := _message(raw)):
            chat.warnings.add("unreadable_message")
            continue
        # These messages have no ids, so each is known by all that was said up to it.
        key = fingerprint(previous, message.role, message.content, str(message.extra or ""))
        nodes.append(Node(key, previous, message))
        previous = key
    had_id = bool(chat.key)
    grow(chat, nodes)
    if chat.messages and not had_id:
        # The title and first time tell apart two conversations in which the same things were said.
        salt = (chat.title, str(chat.messages[0].created_at))
        for message in chat.messages:
            message.key = fingerprint(*salt, message.key)
            message.parent = message.parent and fingerprint(*salt, message.parent)
        chat.key = chat.current = chat.messages[-1].key
        chat.keyed_by_content = True
    return chat


def _message(raw: dict[str, Any]) -> PastMessage | None:
    role = role_named(raw.get("role"))
    content = raw.get("content")
    if not role or isinstance(content, bool):
        return None
    parts = content if isinstance(content, list) else [content]
    message = PastMessage(
        role,
        paragraphs(map(_part_text, parts)),
        reasoning=text(raw.get("reasoning_content")) or text(raw.get("reasoning")),
        created_at=moment(raw.get("created_at") or raw.get("timestamp")),
        model=text(raw.get("model")),
    )
    if name := text(raw.get("name")):
        message.extra["name"] = name[:128]
    if role == "assistant" and (calls := [_tool_call(call) for call in records(raw.get("tool_calls"))]):
        message.extra["tool_calls"] = calls
    if call_id := text(raw.get("tool_call_id")):
        message.extra["tool_call_id"] = call_id[:200]
    kinds = (text(part.get("type")) for part in records(parts))
    return with_files(message, [_FILE_PARTS[kind] for kind in kinds if kind in _FILE_PARTS])


def _part_text(part: Any) -> str:
    if isinstance(part, int | float):
        return str(part)
    return text(part.get("text") if isinstance(part, dict) else part)


def _tool_call(call: dict[str, Any]) -> dict[str, Any]:
    function = record(call.get("function"))
    return {
        "id": text(call.get("id")),
        "type": "function",
        "function": {"name": text(function.get("name")), "arguments": text(function.get("arguments"))},
    }
