"""A request for a response, as the fields of a chat completion."""

from django.utils.translation import gettext as _

from conversations import limits
from gateway import fields
from gateway.fields import optional, required, typed, unsupported
from providers.formats.responses import SHARED_FIELDS, wrapped
from providers.types import Json

OTHERS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("model", "instructions", "previous_response_id", "truncation"), (str,)),
    **dict.fromkeys(("stream", "store", "background"), (bool,)),
    **dict.fromkeys(("metadata", "reasoning", "text", "stream_options"), (dict,)),
    **dict.fromkeys(("tools", "include"), (list,)),
    **dict.fromkeys(("tool_choice", "conversation"), (str, dict)),
    "input": (str, list),
    "max_output_tokens": (int,),
}
# What a response repeats of its request, with the defaults.
REPEATED: Json = {
    **dict.fromkeys(("instructions", "max_output_tokens", "previous_response_id", "reasoning")),
    **dict.fromkeys(("temperature", "top_p", "user")),
    "background": False,
    "metadata": {},
    "parallel_tool_calls": True,
    "store": True,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
}
# Clients ask for it whatever the model. What a provider needs back with its calls is always included.
HARMLESS_INCLUDES = ("reasoning.encrypted_content",)


def check(body: Json) -> None:
    fields.refuse_others(body, (*SHARED_FIELDS, *OTHERS, *fields.END_USER_FIELDS))
    for name, types in (SHARED_FIELDS | OTHERS).items():
        optional(body, name, *types)
    limits.check_metadata(body.get("metadata") or {})
    for included in body.get("include") or ():
        if included not in HARMLESS_INCLUDES:
            raise unsupported(f"include: {included}")


def repeated(body: Json, conversation: str) -> Json:
    given = {name: default if body.get(name) is None else body[name] for name, default in REPEATED.items()}
    return {**given, "conversation": {"id": conversation} if conversation else None}


def parameters(body: Json) -> Json:
    text, reasoning = body.get("text") or {}, body.get("reasoning") or {}
    fields.refuse_others(text, ("format", "verbosity"), "text.")
    fields.refuse_others(reasoning, ("effort", "summary"), "reasoning.")
    if reasoning.get("summary") not in (None, "auto"):
        raise unsupported(f"reasoning.summary: {reasoning['summary']}")
    chosen = {name: body.get(name) for name in SHARED_FIELDS} | {
        "max_tokens": body.get("max_output_tokens"),
        "reasoning_effort": reasoning.get("effort"),
        "verbosity": text.get("verbosity"),
        "response_format": _response_format(optional(text, "format", dict, where="text.") or {"type": "text"}),
        "tools": [_function(typed(tool, "tools[]", dict), "tools[].") for tool in body.get("tools") or ()] or None,
        "tool_choice": _function(choice, "tool_choice.") if type(choice := body.get("tool_choice")) is dict else choice,
    }
    if not chosen["tools"]:  # Chat completions refuse these without tools.
        del chosen["tool_choice"], chosen["parallel_tool_calls"]
    return {name: value for name, value in chosen.items() if value is not None}


def _function(tool: Json, where: str) -> Json:
    if (kind := required(tool, "type", str, where=where)) != "function":
        raise unsupported(_("tools of type “%(name)s”") % {"name": kind})
    required(tool, "name", str, where=where)
    return wrapped(tool)


def _response_format(shape: Json) -> Json | None:
    kind = required(shape, "type", str, where="text.format.")
    if kind not in ("text", "json_object", "json_schema"):
        raise unsupported(f"text.format.type: {kind}")
    return None if kind == "text" else wrapped(shape)
