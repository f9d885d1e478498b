"""What every request has in common: the model's own fields, and messages that strict chat templates accept."""

from providers.messages import without
from providers.tokens import content_parts
from providers.types import Json, ModelSpec

TOKEN_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")


def with_model_fields(model: ModelSpec, asked: Json, limit_field: str = "") -> Json:
    """The caller's fields over the model's own, but a caller can only lower the longest reply."""
    body = without(model.extra_body | asked, *TOKEN_LIMIT_FIELDS) | {"model": model.remote_name or model.name}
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


def without_images(messages: list[Json]) -> list[Json]:
    def as_text(message: Json) -> Json:
        texts = [part.get("text", "[an image that you cannot see]") for part in content_parts(message)]
        return message | {"content": "\n".join(texts)} if isinstance(message.get("content"), list) else message

    return list(map(as_text, messages))


def without_system_role(messages: list[Json]) -> list[Json]:
    return alternate([message | {"role": "user"} if message["role"] == "system" else message for message in messages])


def opened_by_user(messages: list[Json]) -> list[Json]:
    first = next((at for at, message in enumerate(messages) if message["role"] != "system"), None)
    if first is None or messages[first]["role"] != "assistant":
        return messages
    return [*messages[:first], {"role": "user", "content": "…"}, *messages[first:]]


def _name_in_text(message: Json) -> Json:
    """Most templates ignore `name`, and OpenAI refuses one with a space in it."""
    if "name" not in message:
        return message
    unnamed = without(message, "name")
    if message["name"] and message["role"] == "user":
        unnamed["content"] = _joined({"content": f"{message['name']}:"}, message, " ")
    return unnamed


def _joined(first: Json, second: Json, separator: str = "\n\n") -> str | list[Json]:
    parts = content_parts(first) + content_parts(second)
    return separator.join(part["text"] for part in parts) if all("text" in part for part in parts) else parts
