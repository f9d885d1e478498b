"""Claude: `chat_messages`, a flat list unless the messages name their parents."""

from collections.abc import Iterator
from typing import Any

from conversations.actions.history.trees import PastMessage
from transfer.chats import Chat
from transfer.formats.tree import Node, grow, nodes_in, with_files
from transfer.formats.values import (
    document,
    file_names,
    identifier,
    moment,
    paragraphs,
    project,
    record,
    records,
    role_named,
    text,
)

# The name and language of each so far, which its edits do not repeat.
Artifacts = dict[str, tuple[str, str]]

_WRITING_TOOLS = {"artifacts", "create_file", "str_replace"}


def recognises(entry: dict[str, Any]) -> bool:
    return "chat_messages" in entry


def read(entry: dict[str, Any]) -> Chat:
    chat = Chat(
        "claude",
        identifier(entry.get("uuid")),
        title=text(entry.get("name")),
        created_at=moment(entry.get("created_at")),
        updated_at=moment(entry.get("updated_at")),
        pinned=bool(entry.get("is_starred")),
    )
    named = record(entry.get("project"))
    chat.project = project("Claude", entry.get("project_uuid") or named.get("uuid"), named.get("name"), isolated=True)
    nodes, previous, artifacts = [], "", Artifacts()
    for position, raw in enumerate(nodes_in(entry["chat_messages"], list, chat)):
        key = identifier(raw.get("uuid")) or f"#{position}"
        nodes.append(Node(key, identifier(raw.get("parent_message_uuid")) or previous, _message(raw, artifacts, chat)))
        previous = key
    return grow(chat, nodes, identifier(entry.get("current_leaf_message_uuid")))


def project_in(entry: dict[str, Any]) -> dict[str, Any] | None:
    """For an entry of `projects.json`. Every account has a starter project, which is Claude's own guide."""
    values = project("Claude", entry.get("uuid"), entry.get("name"), isolated=True)
    if values is None or entry.get("is_starter_project"):
        return None
    return values | {"instructions": text(entry.get("prompt_template"))}


def project_files(entry: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The export has only the text of each, whatever kind of file it was."""
    for file in records(entry.get("docs")):
        name = text(file.get("filename"))[:250] or "document"
        yield name if name.endswith((".md", ".txt")) else f"{name}.txt", text(file.get("content"))


def _message(raw: dict[str, Any], artifacts: Artifacts, chat: Chat) -> PastMessage | None:
    role = role_named(raw.get("sender"))
    if not role:
        chat.warnings.add("unreadable_message")
        return None
    blocks, attachments = records(raw.get("content")), records(raw.get("attachments"))
    words = paragraphs(_shown_text(block, artifacts) for block in blocks) or text(raw.get("text"))
    # Claude turns a long paste into an attachment, so this text is often the question itself.
    pasted = (document(text(file.get("file_name")), text(file.get("extracted_content"))) for file in attachments)
    message = PastMessage(
        role,
        paragraphs([words, *pasted]),
        reasoning=paragraphs(text(block.get("thinking")) for block in blocks),
        created_at=moment(raw.get("created_at")),
    )
    return with_files(message, file_names(raw.get("files"), "file_name"))


def _shown_text(block: dict[str, Any], artifacts: Artifacts) -> str:
    """Of an artifact or a file: its whole text, or what an edit wrote."""
    if block.get("type") != "tool_use" or text(block.get("name")) not in _WRITING_TOOLS:
        return text(block.get("text"))
    call = record(block.get("input"))
    path = text(call.get("path"))
    name, language = artifacts.get(key := text(call.get("id")) or path, (path.rpartition("/")[2], ""))
    name, language = artifacts[key] = text(call.get("title")) or name, text(call.get("language")) or language
    return document(name, text(call.get("content") or call.get("file_text") or call.get("new_str")), language)
