"""A request for a response, as the fields of a chat completion."""

from conversations import limits
from gateway import fields
from gateway.fields import optional, required, unsupported
from gateway.responses import tools
from providers.formats.responses import SHARED_FIELDS, wrapped
from providers.types import Json

OTHERS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("model", "instructions", "previous_response_id", "truncation"), (str,)),
    **dict.fromkeys(("stream", "store", "background"), (bool,)),
    **dict.fromkeys(("metadata", "reasoning", "text", "stream_options", "prompt_cache_options"), (dict,)),
    **dict.fromkeys(("tools", "include"), (list,)),
    **dict.fromkeys(("tool_choice", "conversation"), (str, dict)),
    "input": (str, list),
    **dict.fromkeys(("max_output_tokens", "top_logprobs"), (int,)),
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
}
# These cannot change the answer. `max_tool_calls` counts hosted tools, of which there are none.
HARMLESS = ("client_metadata", "max_tool_calls", "context_management", "storage_routing")
# The others are about hosted tools, or are always included.
LOG_PROBABILITIES = "message.output_text.logprobs"


def check(body: Json) -> None:
    fields.refuse_others(body, (*SHARED_FIELDS, *OTHERS, *HARMLESS, *fields.END_USER_FIELDS))
    for name, types in (SHARED_FIELDS | OTHERS).items():
        optional(body, name, *types)
    limits.check_metadata(body.get("metadata") or {})
    if body.get("top_logprobs") or LOG_PROBABILITIES in (body.get("include") or ()):
        raise unsupported("top_logprobs" if body.get("top_logprobs") else f"include: {LOG_PROBABILITIES}")
    if (body.get("prompt_cache_options") or {}).get("prewarm"):
        raise unsupported("prompt_cache_options.prewarm")


def repeated(body: Json, conversation: str) -> Json:
    given = {name: default if body.get(name) is None else body[name] for name, default in REPEATED.items()}
    return {**given, "tools": tools.declared_in(body), "conversation": {"id": conversation} if conversation else None}


def parameters(body: Json) -> Json:
    text, reasoning = body.get("text") or {}, body.get("reasoning") or {}
    fields.refuse_others(text, ("format", "verbosity"), "text.")
    fields.refuse_others(reasoning, ("effort", "summary", "generate_summary", "context", "mode"), "reasoning.")
    if reasoning.get("mode") not in (None, "standard"):
        raise unsupported(f"reasoning.mode: {reasoning['mode']}")
    chosen = {name: body.get(name) for name in SHARED_FIELDS} | {
        "max_tokens": body.get("max_output_tokens"),
        "reasoning_effort": reasoning.get("effort"),
        "verbosity": text.get("verbosity"),
        "response_format": _response_format(optional(text, "format", dict, where="text.") or {"type": "text"}),
        **tools.parameters(tools.declared_in(body), body.get("tool_choice")),
    }
    if not chosen["tools"]:  # Chat completions refuse these without tools.
        del chosen["tools"], chosen["tool_choice"], chosen["parallel_tool_calls"]
    return {name: value for name, value in chosen.items() if value is not None}


def _response_format(shape: Json) -> Json | None:
    kind = required(shape, "type", str, where="text.format.")
    if kind not in ("text", "json_object", "json_schema"):
        raise unsupported(f"text.format.type: {kind}")
    return None if kind == "text" else wrapped(shape)
