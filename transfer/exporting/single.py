"""One conversation as a file: Markdown of the current branch to read, or JSON of the whole tree to import."""

import re
from collections.abc import Iterator
from datetime import tzinfo

import orjson
from django.utils.translation import gettext as _

from conversations.context.text import one_line
from conversations.models import STORED, Conversation, Message, Role
from transfer.exporting.records import conversation_parts, in_pages
from transfer.formats.values import document

_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~]")
_FENCE = re.compile(r"(?m)^ {0,3}(`{3,}(?=[^`\n]*$)|~{3,})(.*)$")


def as_json(conversation: Conversation) -> Iterator[bytes]:
    """A list, of one entry unless the conversation is very long."""
    for number, part in enumerate(conversation_parts(conversation)):
        yield (b",\n" if number else b"[") + orjson.dumps(part, option=orjson.OPT_INDENT_2)
    yield b"]\n"


def as_markdown(conversation: Conversation, zone: tzinfo) -> Iterator[bytes]:
    # Translated now: the rest runs on another thread, after the request's language is gone.
    words = {role: str(label).capitalize() for role, label in Role.choices}
    words |= {"untitled": _("Untitled chat"), "reasoning": _("Reasoning"), "files": _("Attached: %(names)s")}

    def pieces() -> Iterator[bytes]:
        yield f"# {_plain(conversation.title) or words['untitled']}\n".encode()
        for message in in_pages(conversation.messages.filter(STORED, on_branch=True), "seq_id"):
            yield "".join(f"\n{block}\n" for block in _blocks(message, zone, words) if block).encode()

    return pieces()


def _blocks(message: Message, zone: tzinfo, words: dict[str, str]) -> Iterator[str]:
    time = f"{message.created_at.astimezone(zone):%Y-%m-%d %H:%M}"
    yield "## " + " · ".join(filter(None, [_plain(message.name) or words[message.role], _plain(message.model), time]))
    if message.reasoning:
        quoted = "\n".join(f"> {line}".rstrip() for line in message.reasoning.splitlines())
        yield f"> **{words['reasoning']}**\n>\n{quoted}"
    yield document("", message.content) if message.role == Role.TOOL else _closed(message.content.strip("\n"))
    for call in message.tool_calls or ():
        if function := call.get("function"):
            yield document(_plain(function["name"]), function["arguments"] or "{}", "json")
    if names := [_plain(image.get("name") or "image") for image in message.attachments or ()]:
        yield words["files"] % {"names": ", ".join(names)}


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _closed(markdown: str) -> str:
    """A reply that was stopped inside a code block must not swallow the messages after it."""
    opened = ""
    for fence, rest in _FENCE.findall(markdown):
        if not opened:
            opened = fence
        elif fence.startswith(opened) and not rest.strip():
            opened = ""
    return f"{markdown}\n{opened}" if opened else markdown
