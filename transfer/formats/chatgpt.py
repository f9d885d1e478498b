"""ChatGPT: a `mapping` of nodes, most of which are tool traffic that its own page does not show."""

import json
from typing import Any

from conversations.actions.history.trees import PastMessage
from transfer.chats import Chat
from transfer.formats.chatgpt_citations import with_links
from transfer.formats.tree import Node, grow, nodes_in, with_files
from transfer.formats.values import (
    document,
    file_names,
    identifier,
    items,
    moment,
    paragraphs,
    record,
    records,
    role_named,
    text,
)

_NOT_SPEECH = {"reasoning_recap", "user_editable_context", "model_editable_context", "system_error"}


def recognises(entry: dict[str, Any]) -> bool:
    return "mapping" in entry


def read(entry: dict[str, Any]) -> Chat:
    chat = Chat(
        "chatgpt",
        identifier(entry.get("conversation_id")) or identifier(entry.get("id")),
        title=text(entry.get("title")),
        created_at=moment(entry.get("create_time")),
        updated_at=moment(entry.get("update_time")),
        pinned=bool(entry.get("is_starred") or entry.get("pinned_time")),
        archived=bool(entry.get("is_archived")),
        remember=not entry.get("is_do_not_remember"),
    )
    default_model = text(entry.get("default_model_slug"))
    nodes = []
    for key, raw in nodes_in(entry["mapping"], dict, chat).items():
        node = Node(text(key), identifier(raw.get("parent")), None)
        if message := record(raw.get("message")):
            node.message, node.is_step = _message(message, default_model, chat)
        nodes.append(node)
    return grow(chat, nodes, identifier(entry.get("current_node")))


def _message(raw: dict[str, Any], default_model: str, chat: Chat) -> tuple[PastMessage | None, bool]:
    role = role_named(record(raw.get("author")).get("role"))
    if not role:
        chat.warnings.add("unreadable_message")
    if role not in ("user", "assistant"):
        return None, False
    content, metadata = record(raw.get("content")), record(raw.get("metadata"))
    kind = text(content.get("content_type"))
    if kind == "thoughts":
        thoughts = (text(step.get("content")) or text(step.get("summary")) for step in records(content.get("thoughts")))
        return PastMessage(role, "", reasoning=paragraphs(thoughts)), True
    recipient = raw.get("recipient") or "all"
    if recipient == "canmore.create_textdoc":
        return PastMessage(role, _canvas(_words(content))), True
    if recipient != "all" or kind in _NOT_SPEECH or metadata.get("is_visually_hidden_from_conversation"):
        return None, False
    message = PastMessage(role, _words(content), created_at=moment(raw.get("create_time")))
    if role == "user":
        return with_files(message, file_names(metadata.get("attachments"), "name") or _images(content)), False
    if not message.content.strip():
        return None, False
    message.content = with_links(message.content, metadata)
    message.model = text(metadata.get("model_slug")) or default_model
    if raw.get("status") == "in_progress" or record(metadata.get("finish_details")).get("type") == "interrupted":
        message.status = "stopped"
    return message, False


def _words(content: dict[str, Any]) -> str:
    if "parts" not in content:
        return text(content.get("text"))
    # In a voice chat the words are in `audio_transcription` objects among the parts.
    return paragraphs(text(part.get("text") if isinstance(part, dict) else part) for part in items(content["parts"]))


def _images(content: dict[str, Any]) -> list[str]:
    return ["image" for part in records(content.get("parts")) if part.get("content_type") == "image_asset_pointer"]


def _canvas(call: str) -> str:
    try:
        arguments = record(json.loads(call))
    except (ValueError, RecursionError):
        return ""
    language = text(arguments.get("type")).partition("/")[2]
    return document(text(arguments.get("name")), text(arguments.get("content")), language)
