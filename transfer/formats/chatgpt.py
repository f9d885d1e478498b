"""ChatGPT: a `mapping` of nodes, most of which are tool traffic that its own page does not show."""

import json
from typing import Any

from conversations.actions.history.trees import PastMessage
from transfer.chats import Chat, ChatFile
from transfer.formats.chatgpt_citations import with_links
from transfer.formats.tree import Node, grow, nodes_in, with_files
from transfer.formats.values import (
    document,
    identifier,
    items,
    moment,
    paragraphs,
    project,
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
    # The same fields name a custom GPT, whose id has no "p-".
    if (gizmo := text(entry.get("gizmo_id") or entry.get("conversation_template_id"))).startswith("g-p-"):
        chat.project = project("ChatGPT", gizmo, "", not text(entry.get("memory_scope")).startswith("global"))
    default_model = text(entry.get("default_model_slug"))
    nodes: list[Node] = []
    canvas: dict[str, str] = {}
    for key, raw in nodes_in(entry["mapping"], dict, chat).items():
        node = Node(text(key), identifier(raw.get("parent")), None)
        if message := record(raw.get("message")):
            node.message, node.is_step = _message(message, default_model, canvas, chat)
        nodes.append(node)
    _keep_unanswered_canvases(nodes)
    return grow(chat, nodes, identifier(entry.get("current_node")))


def _message(
    raw: dict[str, Any], default_model: str, canvas: dict[str, str], chat: Chat
) -> tuple[PastMessage | None, bool]:
    role = role_named(record(raw.get("author")).get("role"))
    if not role:
        chat.warnings.add("unreadable_message")
    content, metadata = record(raw.get("content")), record(raw.get("metadata"))
    created_at = moment(raw.get("create_time"))
    # A picture that the model made is a tool's result. So are screenshots, which the page does not show.
    if role == "tool" and (made := [each for each in _images(content) if record(each.get("metadata")).get("dalle")]):
        return _with_files(PastMessage("assistant", "", created_at=created_at), made, [], chat), False
    if role not in ("user", "assistant"):
        return None, False
    kind = text(content.get("content_type"))
    if kind == "thoughts":
        thoughts = (text(step.get("content")) or text(step.get("summary")) for step in records(content.get("thoughts")))
        return PastMessage(role, "", reasoning=paragraphs(thoughts)), True
    recipient = raw.get("recipient") or "all"
    if recipient in ("canmore.create_textdoc", "canmore.update_textdoc"):
        return PastMessage(role, _canvas(_words(content), canvas), created_at=created_at), True
    if recipient != "all" or kind in _NOT_SPEECH or metadata.get("is_visually_hidden_from_conversation"):
        return None, False
    message = PastMessage(role, _words(content), created_at=created_at)
    if role == "user":
        return _with_files(message, _images(content), records(metadata.get("attachments")), chat), False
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


def _images(content: dict[str, Any]) -> list[dict[str, Any]]:
    return [part for part in records(content.get("parts")) if part.get("content_type") == "image_asset_pointer"]


def _with_files(
    message: PastMessage, images: list[dict[str, Any]], attached: list[dict[str, Any]], chat: Chat
) -> PastMessage:
    """An uploaded image is in both lists, and only the second has its name."""
    unnamed = [text(image.get("asset_pointer")).rpartition("/")[2] for image in images]
    named = [(text(file.get("id")), text(file.get("name"))[:200] or "file") for file in attached]
    shown, listed = set(unnamed), {asset for asset, _name in named}
    files = [*named, *((asset, "image") for asset in unnamed if asset not in listed)]
    chat.files += [ChatFile(message, name, asset, asset in shown) for asset, name in files]
    return with_files(message, [name for _asset, name in files])


def _canvas(call: str, current: dict[str, str]) -> str:
    """A new canvas, or what an edit wrote. Most edits rewrite it whole; a stranger's patterns are never run."""
    try:
        arguments = record(json.loads(call))
    except (ValueError, RecursionError):
        return ""
    if "updates" not in arguments:
        current.update(name=text(arguments.get("name")), language=text(arguments.get("type")).partition("/")[2])
    texts = [arguments.get("content"), *(update.get("replacement") for update in records(arguments.get("updates")))]
    return paragraphs(document(current.get("name", ""), text(each), current.get("language", "")) for each in texts)


def _keep_unanswered_canvases(nodes: list[Node]) -> None:
    """With no words after it to join, a canvas is the reply."""
    steps = {node.key: node for node in nodes if node.is_step or not node.message}
    for node in nodes:
        if node.message and not node.is_step and node.message.role == "assistant":
            while node.parent in steps:
                node = steps.pop(node.parent)
    for node in steps.values():
        node.is_step = not (node.message and node.message.content)
