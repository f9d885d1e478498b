"""Putting other people's text into a prompt."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from providers.tokens import estimate_tokens

GAP = " […] "
TAGS = (
    *("attached_file", "conversation_summary", "earlier_message", "excerpts", "key_messages", "known_facts"),
    *("memory_notice", "outside_text", "recalled_memory", "reference_documents", "transcript"),
)

_LOOK_ALIKE = re.compile(rf"[<＜](?=[\s/]{{0,8}}(?:{'|'.join(TAGS)})\b)", re.IGNORECASE)
# Chat templates' own markers, which some servers would read as the end of the user's turn.
_SPECIAL_TOKEN = re.compile(r"<(?=[|｜][\w▁]{1,40}[|｜]>|(?:start|end)_of_turn>)")


def defuse(text: str) -> str:
    """The text, unable to open or close one of the prompt's sections."""
    if "<" not in text and "＜" not in text:
        return text
    return _SPECIAL_TOKEN.sub("‹", _LOOK_ALIKE.sub("‹", text))


def section(tag: str, text: str) -> str:
    return f"<{tag}>\n{defuse(text)}\n</{tag}>"


def framed(tag: str, text: str, introduction: str = "") -> str:
    """A section, after the sentence of that name in `prompts/` that tells the model what it is."""
    return f"{prompt_text(__file__, introduction or tag)}\n{section(tag, text)}"


def one_line(text: str) -> str:
    """So that quoted text cannot pass for the next item of a list."""
    return " ".join(text.split())


def shorten(text: str, tokens: int, count: Callable[[str], int] = estimate_tokens) -> str:
    """Cuts out the middle."""
    keep, shortened = len(text), text
    while (cost := count(shortened)) > max(0, tokens):
        keep = min(keep - 2, keep * tokens // cost)
        if keep < 2:
            return ""
        shortened = text[: keep * 2 // 3] + GAP + text[len(text) - keep // 3 :]
    return shortened


def head_of(text: str, tokens: int, count: Callable[[str], int]) -> str:
    """As much of its start as fits, and at least a character. It ends with a line if that loses little."""
    head = text[: max(1, 8 * tokens)]
    while (cost := count(head)) > tokens and len(head) > 1:
        head = head[: max(1, min(len(head) - 1, len(head) * tokens // cost))]
    return head if head == text else head[: head.rfind("\n", len(head) * 4 // 5) + 1 or None]


def storable(text: str) -> str:
    """Without what databases and providers refuse."""
    return text.encode(errors="replace").decode().replace("\0", "")


@cache
def prompt_text(module_file: str, name: str) -> str:
    """Reads `prompts/NAME.txt` beside a module."""
    return (Path(module_file).parent / "prompts" / f"{name}.txt").read_text("utf-8").strip()


def json_objects(answer: str) -> Iterator[dict[str, Any]]:
    """Wherever they stand in a model's answer: in a code fence, after chatter, or in a list that was cut off."""
    decoder, start = json.JSONDecoder(strict=False), 0
    while (start := answer.find("{", start)) >= 0:
        try:
            found, start = decoder.raw_decode(answer, start)
            yield found
        except ValueError:
            start += 1
        except RecursionError:
            return
