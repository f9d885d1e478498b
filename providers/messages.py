"""The shape of a message on its way to a model, which is that of OpenAI's chat completions."""

from collections.abc import Sequence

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
