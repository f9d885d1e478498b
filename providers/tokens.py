"""Token counts without a tokenizer, since every provider has its own."""

import string
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

import orjson

from providers.types import Json

MESSAGE_OVERHEAD = 4
IMAGE_TOKENS = 1000
RATE_BYTES = 1200

_COMMON = (string.ascii_lowercase + " ").encode()
_NOT_ASCII = bytes(range(128, 256))
_CAPITALS = string.ascii_uppercase.encode()


class Rates(NamedTuple):
    """What 1,200 bytes of each kind cost. The defaults err on the high side for most models."""

    lower_case: int = 300  # With spaces.
    capitals: int = 700
    symbols: int = 1200  # With digits and line breaks.
    wide: int = 400  # A Chinese character has three.

    def count(self, text: str) -> int:
        return -(-sum(map(mul, self, bytes_by_kind(text))) // RATE_BYTES)

    def count_prompt(self, messages: Sequence[Json]) -> int:
        parts = [part for each in messages if type(each.get("content")) is list for part in each["content"]]
        images = sum(part.get("type") != "text" for part in parts)
        return self.count(text_of(messages)) + MESSAGE_OVERHEAD * len(messages) + IMAGE_TOKENS * images


estimate_tokens, estimate_prompt_tokens = Rates().count, Rates().count_prompt


def bytes_by_kind(text: str) -> tuple[int, int, int, int]:
    data = text.encode(errors="replace")
    uncommon = data.translate(None, _COMMON)
    uncommon_ascii = uncommon.translate(None, _NOT_ASCII)
    symbols = len(uncommon_ascii.translate(None, _CAPITALS))
    return len(data) - len(uncommon), len(uncommon_ascii) - symbols, symbols, len(uncommon) - len(uncommon_ascii)


def text_of(messages: Sequence[Json]) -> str:
    contents = [each.get("content") or "" for each in messages]
    texts = [content if isinstance(content, str) else _text_in(content) for content in contents]
    return "".join([*texts, *(orjson.dumps(calls).decode() for each in messages if (calls := each.get("tool_calls")))])


def content_parts(message: Json) -> list[Json]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text_in(parts: list[Json]) -> str:
    return "".join(part.get("text") or "" for part in parts if part.get("type") == "text")
