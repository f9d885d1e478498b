"""The shape of a message on its way to a model, which is that of OpenAI's chat completions.

What a provider needs back with a tool's result rides on the calls, in `extra_content`, under the provider's own key, as
Gemini has it. So a step is sent back whole by passing `Completion.tool_calls` to `chat_message` as they came.
"""

from collections.abc import Iterator, Sequence

from providers.tokens import content_parts
from providers.types import Json


def chat_message(
    role: str,
    text: str,
    images: Sequence[Json] = (),
    calls: list[Json] | None = None,
    call_id: str = "",
    reasoning: str = "",
) -> Json:
    """`reasoning` goes only beside tool calls, with which DeepSeek's thinking models need it back."""
    message: Json = {"role": role, "content": text}
    if images:
        message["content"] = [{"type": "text", "text": text}, *images] if text else list(images)
    if role == "tool":
        message["tool_call_id"] = call_id
    if calls:
        message["tool_calls"] = calls
        if reasoning:
            message["reasoning_content"] = reasoning
    return message


def image_part(url: str) -> Json:
    return {"type": "image_url", "image_url": {"url": url}}


def turn_start(messages: Sequence[Json]) -> int:
    """The place of the last user message. What follows it are the steps of the reply that is being written."""
    asked = (at for at in reversed(range(len(messages))) if messages[at]["role"] == "user")
    return next((at for at in asked if not (at and _shows_result(messages[at - 1], messages[at]))), 0)


def _shows_result(before: Json, message: Json) -> bool:
    """A tool's images come as a user's message, which asks nothing new."""
    return before["role"] == "tool" and all(part.get("type") == "image_url" for part in content_parts(message))


def carried_by(message: Json, key: str) -> list[Json]:
    calls = message.get("tool_calls")
    return (calls and (calls[0].get("extra_content") or {}).get(key)) or []


def laid_out(text: str, calls: list[Json], layout: list[Json]) -> Iterator[Json]:
    """A step's parts in the order that the model wrote them.

    `layout` has its reasoning whole, and a slot for each call and each stretch of text, which are filled here.
    """
    waiting = calls[::-1]
    slots = [at for at, part in enumerate(layout) if part["type"] == "text"]
    for at, part in enumerate(layout):
        if part["type"] == "text":
            length = len(text) if at == slots[-1] else part["length"]
            piece, text = text[:length], text[length:]
            if piece.strip():
                yield part | {"text": piece}
        elif part["type"] != "call":
            yield part
        elif waiting:
            if text.strip() and not slots:
                yield {"type": "text", "text": text}
                text = ""
            yield {"type": "call", "call": waiting.pop()}
    if text.strip():
        yield {"type": "text", "text": text}
    yield from ({"type": "call", "call": call} for call in reversed(waiting))


def picked(fields: Json, *names: str) -> Json:
    return {name: fields[name] for name in names if fields.get(name) is not None}


def without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}
