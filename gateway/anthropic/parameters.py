"""The other fields of a request, as those of a chat completion."""

import re

from django.utils.translation import gettext as _

from gateway import fields
from gateway.anthropic.messages import TOOL_CHANGES, blocks_of
from gateway.fields import NUMBER, invalid, optional, required, typed, unsupported
from providers.formats.anthropic import TOOL_CHOICES
from providers.formats.effort import BUDGETS
from providers.messages import picked
from providers.types import Json, ModelSpec

FIELD_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("stream", "store"), (bool,)),
    **dict.fromkeys(("max_tokens", "top_k"), (int,)),
    **dict.fromkeys(("temperature", "top_p"), NUMBER),
    **dict.fromkeys(("messages", "stop_sequences", "tools"), (list,)),
    **dict.fromkeys(("metadata", "thinking", "tool_choice", "output_config", "output_format"), (dict,)),
    "model": (str,),
    "system": (str, list),
}
# They bear on cost and speed, not on the answer. The site sets its own cache marks.
HARMLESS = ("cache_control", "context_management", "diagnostics", "service_tier", "speed")
OUR_CHOICES = {theirs: ours for ours, theirs in TOOL_CHOICES.items()}
# Claude Code sends its device and session as the user, in either of two forms.
_SESSION = re.compile(r'\{"device_id":|user_\w{1,128}_account_[\w-]{,64}_session_')


def check(body: Json) -> None:
    fields.refuse_others(body, (*FIELD_TYPES, *HARMLESS, "conversation", *fields.END_USER_FIELDS))
    for name, types in FIELD_TYPES.items():
        optional(body, name, *types)
    if body.get("max_tokens") is not None and body["max_tokens"] < 1:
        raise invalid("max_tokens", _("This must be at least 1."))


def named_user(body: Json) -> Json:
    """In the field where OpenAI's routes have it."""
    named = optional(body.get("metadata") or {}, "user_id", str, where="metadata.")
    return {"user": named} if named and not _SESSION.match(named[:200]) else {}


def shows_thinking(body: Json) -> bool:
    """Code that has not asked for it takes the first block to be the text."""
    thinking = body.get("thinking") or {"type": "disabled"}
    return thinking.get("type") != "disabled" and thinking.get("display") != "omitted"


def read_parameters(body: Json, model: ModelSpec) -> Json:
    """Call it once the messages have been read."""
    output = body.get("output_config") or {}
    for message in body["messages"]:
        output = output | (optional(message, "output_config", dict, where="messages[].") or {})
    shape = optional(output, "format", dict, where="output_config.") or body.get("output_format")
    chosen = picked(body, "max_tokens", "temperature", "top_p", "top_k") | {
        "stop": body.get("stop_sequences") or None,
        "reasoning_effort": _effort(body.get("thinking"), optional(output, "effort", str, where="output_config.")),
        "response_format": _response_format(shape) if shape else None,
    }
    if tools := _tools_on_offer(body, model):
        chosen |= {"tools": tools, **_tool_choice(body.get("tool_choice") or {"type": "auto"})}
    return picked(chosen, *chosen)


def _effort(thinking: Json | None, level: str | None) -> str | None:
    kind = required(thinking, "type", str, where="thinking.") if thinking else ""
    if kind == "disabled":
        return "none"
    if thinking and kind == "enabled":
        budget = required(thinking, "budget_tokens", int, where="thinking.")
        return next((each for each in ("low", "medium") if budget <= BUDGETS[each]), "high")
    return level or ("high" if kind == "adaptive" else None)


def _response_format(shape: Json) -> Json:
    schema = required(shape, "schema", dict, where="output_config.format.")
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


def _tool_choice(choice: Json) -> Json:
    kind = required(choice, "type", str, where="tool_choice.")
    one_at_a_time = {"parallel_tool_calls": False} if choice.get("disable_parallel_tool_use") else {}
    if kind == "tool":
        named = {"name": required(choice, "name", str, where="tool_choice.")}
        return {"tool_choice": {"type": "function", "function": named}, **one_at_a_time}
    if kind not in OUR_CHOICES:
        raise unsupported(f"tool_choice.type: {kind}")
    return {"tool_choice": OUR_CHOICES[kind], **one_at_a_time}


def _tools_on_offer(body: Json, model: ModelSpec) -> list[Json]:
    """A deferred tool is offered once a result has named it, and a system message can add or remove one."""
    defined = {each["name"]: each for each in map(_checked_tool, body.get("tools") or ())}
    offered = {name: not tool.get("defer_loading") for name, tool in defined.items()}
    for kind, block, place in (each for message in body["messages"] for each in blocks_of(message, "content", "")):
        if kind == "tool_result":
            named = (
                each for of_kind, each, _place in blocks_of(block, "content", place) if of_kind == "tool_reference"
            )
            offered |= {required(each, "tool_name", str): True for each in named}
        elif kind in TOOL_CHANGES:
            tool = required(block, "tool", dict, where=place)
            if "definition" in tool:
                tool = _checked_tool(tool["definition"])
                defined[tool["name"]] = tool
            offered[required(tool, "name", str, where=f"{place}tool.")] = kind == "tool_addition"
    # OpenAI's `strict` refuses schemas that Anthropic's takes, such as one with an optional field.
    kept = ("name", "description", "strict") if model.wire_format == "messages" else ("name", "description")
    return [
        {"type": "function", "function": picked(tool, *kept) | {"parameters": tool["input_schema"]}}
        for name, tool in defined.items()
        if offered[name]
    ]


def _checked_tool(tool: Json) -> Json:
    if (kind := typed(tool, "tools[]", dict).get("type")) not in (None, "custom"):
        raise unsupported(_("tools of type “%(name)s”") % {"name": kind})
    required(tool, "name", str, where="tools[].")
    required(tool, "input_schema", dict, where="tools[].")
    return tool
