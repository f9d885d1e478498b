"""Asking a provider to keep the start of a prompt.

A prompt is a system message, a history that grows only at its end, and a last user message that the next turn will
not repeat as it is. So the marks go before that message, and after it only within one reply's steps.
"""

import re
from collections.abc import Sequence

from django.utils.crypto import salted_hmac

from providers.messages import turn_start
from providers.tokens import content_parts
from providers.types import Json, ModelSpec

MOST_MARKS = 4
LARGE_CHARACTERS = 8000
FILE_END = "</attached_file>\n\n"  # As conversations.context writes it.
CACHE_CONTROL = {"cache_control": {"type": "ephemeral"}}


def key_for(model: ModelSpec, conversation_id: int) -> Json:
    """The request field that sends a conversation's turns to one cache, where the provider has it."""
    if not model.preset.takes_cache_key:
        return {}
    return {"prompt_cache_key": salted_hmac("providers.caching", str(conversation_id)).hexdigest()}


def with_files_apart(messages: list[Json]) -> list[Json]:
    """Files open the message that they came with. As a message of their own, they can be kept from the first turn."""
    return [piece for message in messages for piece in _pieces(message)]


def marked(messages: Sequence[Json], roles: Sequence[str] = ("system", "user", "assistant", "tool")) -> set[int]:
    """The places of the messages that end a prefix worth keeping. Only those of `roles` can take a mark."""

    def before(end: int) -> int:
        return next((at for at in reversed(range(end)) if messages[at]["role"] in roles), -1)

    start = turn_start(messages)
    steps = [at for at in range(start, len(messages)) if messages[at]["role"] == "assistant"]
    # What this request writes, and what the one before it wrote.
    if steps:
        ends = [len(messages), start, *(steps[-1:] if len(steps) > 1 else ())]
    else:
        has_files = start > 0 and messages[start - 1]["role"] == "user"
        ends = [start, turn_start(messages[: start - has_files])]
    # A file and the instructions outlast an edit and a change of branch.
    large = next((at + 1 for at in reversed(range(start)) if _is_large(messages[at])), 0)
    wanted = map(before, (*ends, large, int(messages[0]["role"] == "system") if messages else 0))
    return set([at for at in dict.fromkeys(wanted) if at >= 0][:MOST_MARKS])


def with_mark(parts: list[Json], mark: Json) -> list[Json]:
    return [*parts[:-1], parts[-1] | mark] if parts else parts


def gpt_needs_marks(name: str) -> bool:
    """From 5.6 on, GPT keeps a prompt only up to a mark, and by itself marks the end, which never comes again."""
    version = re.search(r"gpt-(\d)(?:\.(\d{1,2}))?(?!\d)", name)
    return bool(version and (int(version[1]), int(version[2] or 0)) >= (5, 6))


def _pieces(message: Json) -> list[Json]:
    if _is_large(message):
        first, *others = content_parts(message)
        files, end, rest = (first.get("text") or "").rpartition(FILE_END)
        if end and rest:
            asked = [first | {"text": rest}, *others] if others else rest
            return [message | {"content": files + end}, message | {"content": asked}]
    return [message]


def _is_large(message: Json) -> bool:
    if message["role"] != "user":
        return False
    return sum(len(part.get("text") or "") for part in content_parts(message)) >= LARGE_CHARACTERS
