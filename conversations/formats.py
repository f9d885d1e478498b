"""Messages in the shapes that other libraries take."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import orjson

from conversations.context.window import Entry
from conversations.models import Role
from conversations.payloads import Json
from providers.messages import chat_message

LANGCHAIN_TYPES = {"user": "human", "assistant": "ai", "system": "system", "tool": "tool"}


def convert(entries: Sequence[Entry], shape: str) -> Json:
    """The fields of a page. Replies with nothing in them are left out, since providers refuse them."""
    return CONVERTERS[shape]([each for each in entries if each.content or each.tool_calls or each.role == Role.TOOL])


def _openai(messages: list[Entry]) -> Json:
    return {"results": [_named(each, each.tool_calls) for each in messages]}


def _anthropic(messages: list[Entry]) -> Json:
    """Anthropic takes instructions beside the messages, and a tool's result as the user's."""

    def converted(message: Entry) -> Json:
        if message.role == Role.TOOL:
            result = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.content}
            return {"role": "user", "content": [result]}
        if not message.tool_calls:
            return {"role": message.role, "content": message.content}
        text = [{"type": "text", "text": message.content}] if message.content else []
        uses = [{"type": "tool_use", "id": id_, "name": name, "input": args} for id_, name, args in _calls(message)]
        return {"role": "assistant", "content": text + uses}

    system = "\n\n".join(each.content for each in messages if each.role == Role.SYSTEM)
    return {"system": system, "results": [converted(each) for each in messages if each.role != Role.SYSTEM]}


def _langchain(messages: list[Entry]) -> Json:
    """For `langchain_core.messages.messages_from_dict`."""

    def converted(message: Entry) -> Json:
        calls = [{"id": id_, "name": name, "args": args} for id_, name, args in _calls(message)]
        data = _named(message, calls)
        return {"type": LANGCHAIN_TYPES[data.pop("role")], "data": data}

    return {"results": list(map(converted, messages))}


def _text(messages: list[Entry]) -> Json:
    """Further lines of a message are indented, so that none can pass for another speaker's."""
    lines = ["\n  ".join(f"{each.name or each.role}: {each.content}".splitlines()) for each in messages]
    return {"results": lines, "text": "\n".join(lines)}


def _named(message: Entry, calls: list[Json] | None) -> Json:
    shaped = chat_message(message.role, message.content, calls=calls, call_id=message.tool_call_id)
    return {**shaped, "name": message.name} if message.name else shaped


def _calls(message: Entry) -> list[tuple[str, str, Json]]:
    return [
        (call["id"], call["function"]["name"], _arguments(call["function"]["arguments"]))
        for call in message.tool_calls or ()
        if "function" in call
    ]


def _arguments(text: str) -> Json:
    with suppress(orjson.JSONDecodeError):
        if isinstance(arguments := orjson.loads(text or "{}"), dict):
            return arguments
    return {"input": text}


CONVERTERS: dict[str, Callable[[list[Entry]], Json]] = {
    "openai": _openai,
    "anthropic": _anthropic,
    "langchain": _langchain,
    "text": _text,
}
