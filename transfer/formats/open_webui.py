"""Open WebUI: the tree in `history.messages`. The flat `messages` list beside it is only a copy."""

import html
import re
from typing import Any

from conversations.actions.history.trees import PastMessage
from transfer.chats import Chat
from transfer.formats.tree import Node, grow, nodes_in, with_files
from transfer.formats.values import (
    file_names,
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

_FOLDED_BLOCK = re.compile(r'<details type="(reasoning|tool_calls|code_interpreter)"')
_QUOTE_MARK = re.compile(r"^> ?", re.MULTILINE)


def recognises(entry: dict[str, Any]) -> bool:
    return "messages" in record(_body(entry).get("history"))


def read(entry: dict[str, Any]) -> Chat:
    body = _body(entry)
    tags = items(record(entry.get("meta")).get("tags")) or items(body.get("tags"))
    chat = Chat(
        "open-webui",
        identifier(entry.get("id")) or identifier(body.get("id")),
        title=text(entry.get("title")) or text(body.get("title")),
        created_at=moment(entry.get("created_at") or body.get("timestamp")),
        updated_at=moment(entry.get("updated_at")),
        tags=[name for tag in tags if (name := text(tag) or text(record(tag).get("name")))],
        pinned=bool(entry.get("pinned")),
        archived=bool(entry.get("archived")),
        instructions=text(record(body.get("params")).get("system")) or text(body.get("system")),
        project=project("Open WebUI", entry.get("folder_id"), "", isolated=False),
    )
    history = body["history"]
    nodes = [
        Node(text(key), identifier(raw.get("parentId")), _message(raw, chat))
        for key, raw in nodes_in(history["messages"], dict, chat).items()
    ]
    return grow(chat, nodes, identifier(history.get("currentId")))


def _body(entry: dict[str, Any]) -> dict[str, Any]:
    return record(entry.get("chat")) or entry


def _message(raw: dict[str, Any], chat: Chat) -> PastMessage | None:
    role = role_named(raw.get("role"))
    if not role:
        chat.warnings.add("unreadable_message")
        return None
    message = PastMessage(role, text(raw.get("content")), created_at=moment(raw.get("timestamp")))
    if role == "user":
        return with_files(message, file_names(raw.get("files"), "name"))
    answer, reasoning = _unfold(message.content)
    message.content = answer or _output(raw, "message")
    message.reasoning = _output(raw, "reasoning") or reasoning
    message.model = text(raw.get("model"))
    if raw.get("error"):
        message.status = "failed"
    elif raw.get("done") is False:
        message.status = "interrupted"
    return message


def _unfold(content: str) -> tuple[str, str]:
    """Parts the answer from the thinking and tool calls that are embedded in it as HTML."""
    answer, thoughts, at = [], [], 0
    while block := _FOLDED_BLOCK.search(content, at):
        end = content.find("</details>", block.end())
        if end < 0:
            break
        answer.append(content[at : block.start()].strip())
        if block[1] == "reasoning":
            inside = content[block.end() : end].partition(">")[2].rpartition("</summary>")[2]
            thoughts.append(_QUOTE_MARK.sub("", html.unescape(inside)).strip())
        at = end + len("</details>")
    return paragraphs([*answer, content[at:].strip()]) if at else content, paragraphs(thoughts)


def _output(raw: dict[str, Any], kind: str) -> str:
    chosen = (item for item in records(raw.get("output")) if item.get("type") == kind)
    return paragraphs(
        text(part.get("text")) for item in chosen for part in records(item.get("content") or item.get("summary"))
    )
