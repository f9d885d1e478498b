"""The tools that a client runs itself. Any provider is offered them as plain functions, and its calls are put back."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson
from django.utils.translation import gettext as _

from gateway.fields import optional, required, typed, unsupported
from gateway.history import client_messages
from providers.formats.responses import wrapped
from providers.messages import picked, without
from providers.types import Json

SEARCH = "tool_search"
CALL_ITEMS = ("function_call", "custom_tool_call", "tool_search_call")
ITEMS_WITH_TOOLS = ("additional_tools", "tool_search_output")
DEFAULT_NAMESPACE = "functions"
NAME_CHARACTERS = 64  # The most that providers take.
# A custom tool takes one free text.
TEXT_INPUT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


def declared_in(body: Json) -> list[Json]:
    """Without a search of OpenAI's own cache, which Codex offers by default and works without."""
    tools = list(body.get("tools") or ())
    for item in given if isinstance(given := body.get("input"), list) else ():
        if isinstance(item, dict) and item.get("type") in ITEMS_WITH_TOOLS:
            tools += required(item, "tools", list, where="input[].")
    return [tool for tool in tools if typed(tool, "tools[]", dict).get("external_web_access") is not False]


def by_function_name(tools: list[Json]) -> dict[str, Json]:
    return {_function_name(tool, "tools[]."): tool for tool in _flattened(tools)}


def parameters(tools: list[Json], choice: Any) -> Json:
    """`tools` and `tool_choice` of a chat completion."""
    offered = by_function_name(tools)
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        allowed = by_function_name(required(choice, "tools", list, where="tool_choice."))
        offered, choice = {name: offered[name] for name in offered if name in allowed}, choice.get("mode")
    elif isinstance(choice, dict):
        choice = wrapped({"type": "function", "name": _function_name(_checked(choice), "tool_choice.")})
    return {"tools": [_function(name, tool) for name, tool in offered.items()], "tool_choice": choice}


def read_call(item: Json, where: str) -> Json:
    """One of CALL_ITEMS, as the call of a function."""
    if item["type"] == "custom_tool_call":
        item = item | {"arguments": orjson.dumps({"input": required(item, "input", str, where=where)}).decode()}
    elif item["type"] == "tool_search_call":
        item = item | {"name": SEARCH, "arguments": orjson.dumps(item.get("arguments")).decode()}
    function = item | {"name": _function_name(item, where)}
    return client_messages.function_call(client_messages.identifier(item, "call_id", where), function, where)


def as_declared(item: Json, tools: dict[str, Json]) -> Json:
    """A `function_call` item, as a call of the tool that the client declared."""
    if item["type"] != "function_call" or (tool := tools.get(item["name"])) is None:
        return item
    arguments: Any = None
    with suppress(orjson.JSONDecodeError):
        arguments = orjson.loads(item["arguments"])
    if tool["type"] == SEARCH:
        return without(item, "name") | {"type": "tool_search_call", "execution": "client", "arguments": arguments or {}}
    item = item | picked(tool, "name", "namespace")
    if tool["type"] == "custom":
        text = arguments.get("input") if isinstance(arguments, dict) else None
        text = text if isinstance(text, str) else item["arguments"]
        return without(item, "arguments") | {"type": "custom_tool_call", "input": text}
    return item


def _flattened(tools: list[Json]) -> Iterator[Json]:
    for tool in tools:
        if typed(tool, "tools[]", dict).get("type") == "namespace":
            namespace = {"namespace": client_messages.identifier(tool, "name", "tools[].")}
            yield from (_checked(each) | namespace for each in optional(tool, "tools", list, where="tools[].") or ())
        else:
            yield _checked(tool)


def _checked(tool: Json) -> Json:
    kind = required(typed(tool, "tools[]", dict), "type", str, where="tools[].")
    if kind == SEARCH and tool.get("execution") == "client":
        return tool | {"name": SEARCH}
    if kind not in ("function", "custom"):
        raise unsupported(_("tools of type “%(name)s”") % {"name": kind})
    return tool


def _function_name(named: Json, where: str) -> str:
    name, namespace = client_messages.identifier(named, "name", where), optional(named, "namespace", str, where=where)
    if not namespace or namespace == DEFAULT_NAMESPACE:
        return name
    name = f"{namespace}__{name}"
    return name if len(name) <= NAME_CHARACTERS else f"t{zlib.crc32(name.encode()):08x}_{name[10 - NAME_CHARACTERS :]}"


def _function(name: str, tool: Json) -> Json:
    if tool["type"] == "custom":
        told = [optional(tool, "description", str, where="tools[]."), "Give the whole text as the string `input`."]
        if grammar := (optional(tool, "format", dict, where="tools[].") or {}).get("definition"):
            told.append(f"It must follow this grammar:\n{grammar}")
        tool = {"description": "\n\n".join(filter(None, told)), "parameters": TEXT_INPUT}
    return wrapped(tool | {"type": "function", "name": name})
