"""Builds a request that strict chat templates accept, and adapts it to what a model turns out to refuse."""

import re
from collections.abc import Callable

from providers.tokens import content_parts
from providers.types import Json, ModelSpec, ProviderError

TOKEN_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
# A reply is still right without these, so one that a provider objects to is left out.
DISPENSABLE = ("temperature", "top_p", "presence_penalty", "frequency_penalty", "response_format", "prompt_cache_key")


def build_request(model: ModelSpec, messages: list[Json], params: Json) -> Json:
    body = with_model_fields(model, {name: value for name, value in params.items() if value is not None})
    body.setdefault("stream_options", {"include_usage": True})
    body.update(messages=alternate(messages), stream=True)
    for remedy in _learned.get((model.endpoint.base_url, body["model"]), ()):
        body = remedy(body)
    return body


def with_model_fields(model: ModelSpec, asked: Json, limit_field: str = "") -> Json:
    """The caller's fields over the model's own, but a caller can only lower the longest reply."""
    body = _without(model.extra_body | asked, *TOKEN_LIMIT_FIELDS) | {"model": model.remote_name or model.name}
    limits = [fields.get(name) for fields in (model.extra_body, asked) for name in TOKEN_LIMIT_FIELDS]
    # To some servers a limit below 1 means none.
    if limits := [limit for limit in limits if isinstance(limit, int) and limit > 0]:
        body[limit_field or model.token_limit_field] = min(limits)
    return body


def alternate(messages: list[Json]) -> list[Json]:
    """One system message, first, and never two user or assistant messages in a row."""
    instructions = [{**message, "role": "system"} for message in messages if message["role"] in ("system", "developer")]
    turns = [message for message in messages if message["role"] not in ("system", "developer")]
    shaped: list[Json] = []
    for message in instructions + turns:
        if message["role"] == "tool":
            shaped.append(message)
        elif message.get("content") or message.get("tool_calls"):
            message = _name_in_text(message)
            if shaped and shaped[-1]["role"] == message["role"]:
                earlier = shaped.pop()
                message = {**message, "content": _joined(earlier, message)}
                if calls := earlier.get("tool_calls"):  # Their results must follow the message that holds them.
                    message = {**earlier, **message, "tool_calls": [*calls, *(message.get("tool_calls") or ())]}
            shaped.append(message)
    return shaped


def adapt(model: ModelSpec, body: Json, error: ProviderError) -> Json | None:
    """A changed request that avoids this refusal, if there is one."""
    if error.code != "bad_request":
        return None
    words = error.detail.lower()
    for pattern, remedy in _REMEDIES.items():
        if re.search(pattern, words) and (changed := remedy(body)) != body:
            key = (model.endpoint.base_url, body["model"])
            _learned[key] = _learned.get(key, frozenset()) | {remedy}  # Another thread may be reading the old set.
            return changed
    if re.search(r"image|multi-?modal|vision", words) and (blind := _hide_images(body)) != body:
        return blind  # Not learned, since the fault may lie in one image.
    # These may be refused only for their value, so the next request tries them again.
    if refused := [name for name in DISPENSABLE if name in body and name in words]:
        return _without(body, *refused)
    if allowed := re.search(r"max_(?:completion_)?tokens.*?(?:\[1, ?|at most |less than or equal to `?)(\d+)", words):
        lowered = {name: int(allowed[1]) for name in TOKEN_LIMIT_FIELDS if body.get(name, 0) > int(allowed[1])}
        return body | lowered if lowered else None
    return None


def _name_in_text(message: Json) -> Json:
    """Most templates ignore `name`, and OpenAI refuses one with a space in it."""
    if "name" not in message:
        return message
    unnamed = _without(message, "name")
    if message["name"] and message["role"] == "user":
        unnamed["content"] = _joined({"content": f"{message['name']}:"}, message, " ")
    return unnamed


def _joined(first: Json, second: Json, separator: str = "\n\n") -> str | list[Json]:
    parts = content_parts(first) + content_parts(second)
    return separator.join(part["text"] for part in parts) if all("text" in part for part in parts) else parts


def _without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def _use_newer_limit_name(body: Json) -> Json:
    return {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in body.items()}


def _drop_stream_options(body: Json) -> Json:
    return _without(body, "stream_options")


def _drop_earlier_reasoning(body: Json) -> Json:
    return body | {"messages": [_without(message, "reasoning_content") for message in body["messages"]]}


def _hide_images(body: Json) -> Json:
    def as_text(message: Json) -> Json:
        texts = [part.get("text", "[an image that you cannot see]") for part in content_parts(message)]
        return message | {"content": "\n".join(texts)} if isinstance(message.get("content"), list) else message

    return body | {"messages": list(map(as_text, body["messages"]))}


def _speak_instructions_as_user(body: Json) -> Json:
    messages = [message | {"role": "user"} if message["role"] == "system" else message for message in body["messages"]]
    return body | {"messages": alternate(messages)}


def _open_with_user(body: Json) -> Json:
    messages = list(body["messages"])
    first = next((at for at, message in enumerate(messages) if message["role"] != "system"), None)
    if first is not None and messages[first]["role"] == "assistant":
        messages.insert(first, {"role": "user", "content": "…"})
    return body | {"messages": messages}


_REMEDIES: dict[str, Callable[[Json], Json]] = {
    r"use .?max_completion_tokens": _use_newer_limit_name,
    r"stream_options|include_usage": _drop_stream_options,
    r"reasoning_content.*(unsupported|not permitted)|(unknown|extra|unsupported).*reasoning_content": (
        _drop_earlier_reasoning
    ),
    r"system (role|message)s? (is |are )?not supported|developer instruction is not enabled": (
        _speak_instructions_as_user
    ),
    r"must alternate|first (non-system )?message must": _open_with_user,
}
_learned: dict[tuple[str, str], frozenset[Callable[[Json], Json]]] = {}
