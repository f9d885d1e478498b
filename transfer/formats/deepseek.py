"""DeepSeek: messages made of `fragments`, in a `mapping` (older exports) or in a list (version 3)."""

from typing import Any

from conversations.actions.history.trees import PastMessage
from transfer.chats import Chat
from transfer.formats.tree import Node, grow, nodes_in, with_files
from transfer.formats.values import file_names, identifier, items, moment, paragraphs, record, records, text

_SPOKEN = ("REQUEST", "RESPONSE", "TEMPLATE_RESPONSE")
_STATUSES = {"": "complete", "FINISHED": "complete", "WIP": "interrupted", "INCOMPLETE": "stopped"}


def recognises(entry: dict[str, Any]) -> bool:
    in_mapping = (record(node).get("message") for node in record(entry.get("mapping")).values())
    first = next(filter(None, items(entry.get("messages")) or in_mapping), None)
    return "fragments" in record(first)


def read(entry: dict[str, Any]) -> Chat:
    chat = Chat(
        "deepseek",
        identifier(entry.get("id")),
        title=text(entry.get("title")),
        created_at=moment(entry.get("inserted_at")),
        updated_at=moment(entry.get("updated_at")),
        pinned=bool(entry.get("pinned")),
    )
    if "mapping" in entry:
        mapping = nodes_in(entry["mapping"], dict, chat)
        nodes = [
            Node(text(key), identifier(node.get("parent")), _message(record(node.get("message"))))
            for key, node in mapping.items()
        ]
        return grow(chat, nodes)
    listed = nodes_in(entry["messages"], list, chat)
    nodes = [
        Node(identifier(raw.get("id")) or f"#{position}", identifier(raw.get("parent_id")), _message(raw))
        for position, raw in enumerate(listed)
    ]
    greatest = max((node.key for node in nodes if node.key.isdigit()), key=lambda key: (len(key), key), default="")
    return grow(chat, nodes, identifier(entry.get("current_message_id")) or greatest)


def _message(raw: dict[str, Any]) -> PastMessage:
    fragments = records(raw.get("fragments"))
    asks = raw.get("role") == "USER" or any(fragment.get("type") in ("REQUEST", "FILE") for fragment in fragments)
    message = PastMessage(
        "user" if asks else "assistant",
        paragraphs(text(fragment.get("content")) for fragment in fragments if fragment.get("type") in _SPOKEN),
        paragraphs(text(fragment.get("content")) for fragment in fragments if fragment.get("type") == "THINK"),
        created_at=moment(raw.get("inserted_at")),
    )
    if asks:
        files = [name for holder in (raw, *fragments) for name in file_names(holder.get("files"), "file_name")]
        return with_files(message, files)
    message.model = text(raw.get("model"))
    message.status = _STATUSES.get(text(raw.get("status")), "failed")
    return message
