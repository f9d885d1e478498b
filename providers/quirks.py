"""What a model turns out to refuse, and how a request then avoids it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from providers.types import Json, ModelSpec, ProviderError

# A reply is still right without these, so one that a provider objects to is left out.
DISPENSABLE = ("temperature", "top_p", "presence_penalty", "frequency_penalty", "prompt_cache_key")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
SHORTEST_REPLY = 1024
SAFE_REPLY = 4096


@dataclass(frozen=True)
class Quirks:
    newer_limit_name: bool = False
    no_stream_options: bool = False
    no_earlier_reasoning: bool = False
    no_system_role: bool = False
    opens_with_user: bool = False
    no_cache_marks: bool = False
    no_reasoning_summary: bool = False
    no_encrypted_reasoning: bool = False
    thinks_on_a_budget: bool = False
    tools_without_reasoning: bool = False
    always_thinks: bool = False
    refused_efforts: frozenset[str] = frozenset()
    no_schema: bool = False
    longest_reply: int | None = None
    # These may be about one request, so they are never kept.
    no_images: bool = False
    no_json_mode: bool = False
    no_carried_reasoning: bool = False
    dropped: frozenset[str] = frozenset()

    def effort_for(self, wanted: str | None) -> str | None:
        """A model that cannot stop thinking is asked to think little."""
        if wanted == "none" and wanted in self.refused_efforts:
            wanted = "low"
        return None if wanted in self.refused_efforts else wanted


class Remedy(NamedTuple):
    changes: Json  # To the quirks.
    is_lasting: bool = False


_LASTING = {
    "newer_limit_name": r"use .?max_completion_tokens",
    "no_stream_options": r"stream_options|include_usage",
    "no_earlier_reasoning": r"reasoning_content.{,200}(unsupported|not permitted)"
    r"|(unknown|extra|unsupported).{,200}reasoning_content",
    "no_system_role": r"system (role|message)s? (is |are )?not supported|developer instruction is not enabled",
    "opens_with_user": r"must alternate|first (non-system )?message must",
    "no_cache_marks": r"prompt_cache_(breakpoint|options)|cache_control",
    "no_reasoning_summary": r"reasoning.summar|thinking.{,12}display",
    "no_encrypted_reasoning": r"encrypted.content.? is not supported",
    "tools_without_reasoning": r"tools with reasoning_effort",
    "thinks_on_a_budget": r"adaptive|not support the effort",
}
_PASSING = {
    "no_images": r"image|multi-?modal|vision",
    "no_carried_reasoning": r"signature|bound to a different|encrypted.content|thinking.{,30}block|type .reasoning",
}
_ABOUT_REASONING = r"reasoning|thinking|effort|chat_template_kwargs|思考"
_ABOUT_THE_LIMIT = r"max_?(completion_|output_|new_|total_)?tokens|in the (completion|output)|output tokens|\(tpm\)"
_ABOUT_THE_FORMAT = r"response_format|json.(schema|mode|object)|(text|output_config)\.format|structured output"

learned: dict[tuple[str, str], Quirks] = {}


def of(model: ModelSpec) -> Quirks:
    return learned.get(_key(model)) or Quirks()


def keep(model: ModelSpec, changes: Json) -> None:
    learned[_key(model)] = Quirks(**vars(of(model)) | changes)


def remedies(model: ModelSpec, request: Json, quirks: Quirks, error: ProviderError) -> Iterator[Remedy]:
    """What may avoid this refusal, the likeliest first. Many will not apply to the request."""
    words = error.detail.lower()
    if error.code == "bad_request":
        yield from (Remedy({name: True}, True) for name, pattern in _LASTING.items() if re.search(pattern, words))
        yield from (Remedy({name: True}) for name, pattern in _PASSING.items() if re.search(pattern, words))
        yield Remedy({"dropped": quirks.dropped | {name for name in DISPENSABLE if name in words}})
    if re.search(_ABOUT_THE_LIMIT, words):
        yield from _shorter(model, request["max_tokens"], error.code, words)
    if error.code == "bad_request":
        if re.search(_ABOUT_THE_FORMAT, words):
            is_lacking = re.search("unavailable|not support|unsupported", words) and "invalid schema" not in words
            yield Remedy({"no_schema": True}, bool(is_lacking))
            yield Remedy({"no_json_mode": True})
        if (effort := request.get("reasoning_effort")) and re.search(_ABOUT_REASONING, words):
            # Unless it is refused only beside something else in this request.
            cause = words.partition(" for this model.")[0]  # Advice follows.
            is_lasting = effort in EFFORTS and not re.search("tool|budget|block|temperature|reasoning_content", cause)
            yield Remedy({"refused_efforts": quirks.refused_efforts | {effort}}, is_lasting)
        if re.search("参数|invalid (argument|param)|parameter is invalid", words):  # It does not say which.
            yield Remedy({"dropped": quirks.dropped | {"reasoning_effort"}, "no_json_mode": True})
            yield Remedy({"longest_reply": SAFE_REPLY})


def _shorter(model: ModelSpec, limit: int, code: str, words: str) -> Iterator[Remedy]:
    if code in ("bad_request", "no_credit"):  # It names the most that the model writes, or that the credit pays for.
        named = [number for number in map(int, re.findall(r"\b\d{4,7}\b", words)) if SHORTEST_REPLY <= number < limit]
        if named:
            is_the_models = code == "bad_request" and not re.search("input|prompt|budget", words)
            yield Remedy({"longest_reply": max(named)}, is_the_models)
    if limit > model.max_output_tokens:
        yield Remedy({"longest_reply": model.max_output_tokens})
    if limit > SAFE_REPLY and code == "bad_request":
        yield Remedy({"longest_reply": SAFE_REPLY})


def _key(model: ModelSpec) -> tuple[str, str]:
    return model.endpoint.base_url, model.remote_name or model.name
