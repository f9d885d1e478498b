"""Anthropic's Messages API. `gateway.anthropic` serves it to clients from the same tables."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from providers import caching
from providers.errors import failure
from providers.formats.effort import BUDGETS, LARGEST_BUDGET
from providers.formats.reader import FAILED, Call, Reader, count
from providers.messages import carried_by, laid_out, picked, turn_start, without
from providers.quirks import Quirks
from providers.tokens import content_parts
from providers.types import Finished, Json, ModelSpec

CARRIED = "anthropic"
# The first for each of ours is the one to give a client.
STOP_REASONS = {
    "end_turn": "stop",
    "max_tokens": "length",
    "tool_use": "tool_calls",
    "refusal": "content_filter",
    "stop_sequence": "stop",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "schema_enforcement_failed": FAILED,
}
TOOL_CHOICES = {"auto": "auto", "required": "any", "none": "none"}
THINKING_BLOCKS = ("thinking", "redacted_thinking")
SMALLEST_BUDGET = 1024
JSON_ONLY = "Answer with one JSON object and nothing else."

_PASSED = ("model", "max_tokens", "temperature", "top_p", "top_k", "thinking")
_TRANSLATED = ("messages", "stop", "reasoning_effort", "response_format", "tools", "tool_choice", "parallel_tool_calls")
# It has nothing like these, and an answer is as good without them.
_IGNORED = (
    *("stream_options", "store", "metadata", "user", "safety_identifier", "service_tier", "seed", "verbosity"),
    *("presence_penalty", "frequency_penalty", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"),
)


def request(model: ModelSpec, plain: Json, quirks: Quirks) -> Json:
    for name, value in without(plain, *_PASSED, *_TRANSLATED, *_IGNORED, *model.extra_body).items():
        if value and (name, value) not in (("n", 1), ("modalities", ["text"])):
            raise _lacks(name)
    body: Json = without(picked(plain, *_PASSED, *model.extra_body), *_TRANSLATED) | {"stream": True}
    system, body["messages"] = _messages(caching.with_files_apart(plain["messages"]), quirks)
    output = body.get("output_config", {})
    shape = plain.get("response_format") or {"type": "text"}
    if shape["type"] == "json_schema":
        output = output | {"format": {"type": "json_schema", "schema": shape["json_schema"]["schema"]}}
    elif shape["type"] == "json_object":
        system.append({"type": "text", "text": JSON_ONLY})
    if effort := plain.get("reasoning_effort"):
        body |= _thinking(effort, plain["max_tokens"], quirks)
        if effort != "none" and not quirks.thinks_on_a_budget:
            output = output | {"effort": "low" if effort == "minimal" else effort}
    if body.get("thinking", {}).get("type") in ("adaptive", "enabled"):
        body = without(body, "temperature", "top_p", "top_k")
    stop = plain.get("stop")
    optional = {"system": system, "output_config": output, "stop_sequences": [stop] if type(stop) is str else stop}
    return body | {name: value for name, value in optional.items() if value} | _tools(plain)


def _thinking(effort: str, max_tokens: int, quirks: Quirks) -> Json:
    if effort == "none":
        return {"thinking": {"type": "disabled"}}
    if not quirks.thinks_on_a_budget:
        return {"thinking": {"type": "adaptive"} | ({} if quirks.no_reasoning_summary else {"display": "summarized"})}
    budget = min(BUDGETS.get(effort, LARGEST_BUDGET), max_tokens * 3 // 4)
    return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= SMALLEST_BUDGET else {}


def _tools(plain: Json) -> Json:
    if not plain.get("tools"):
        return {}
    wanted: Any = plain.get("tool_choice") or "auto"
    choice: Json = (
        {"type": TOOL_CHOICES[wanted]} if type(wanted) is str else {"type": "tool", "name": _function(wanted)["name"]}
    )
    if plain.get("parallel_tool_calls") is False and wanted != "none":
        choice["disable_parallel_tool_use"] = True
    tools = [
        picked(function, "name", "description")
        | ({"strict": True} if function.get("strict") else {})
        | {"input_schema": {"type": "object"} | (function.get("parameters") or {})}
        for function in map(_function, plain["tools"])
    ]
    return {"tools": tools, "tool_choice": choice}


def _function(tool: Json) -> Json:
    if tool["type"] != "function":
        raise _lacks(f"tools of type {tool['type']}")
    return tool["function"]


def _messages(messages: list[Json], quirks: Quirks) -> tuple[list[Json], list[Json]]:
    """The system's blocks, and the turns. A tool's result is part of the user's turn."""
    start, marks = turn_start(messages), () if quirks.no_cache_marks else caching.marked(messages)
    system: list[Json] = []
    turns: list[Json] = []
    for at, message in enumerate(messages):
        # Thinking is bound to the prompt that led to it, and an earlier turn's has since lost its recall.
        blocks = list(_blocks(message, at > start and not quirks.no_carried_reasoning))
        if at in marks and blocks and blocks[-1]["type"] not in THINKING_BLOCKS:
            blocks = caching.with_mark(blocks, caching.CACHE_CONTROL)
        role = "assistant" if message["role"] == "assistant" else "user"
        if message["role"] == "system":
            system += blocks
        elif turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    return system, turns


def _blocks(message: Json, carries: bool) -> Iterator[Json]:
    if message["role"] == "tool":
        content = list(_content(message))
        result = {"type": "tool_result", "tool_use_id": _call_id(message["tool_call_id"])}
        yield result | {"content": content} if content else result
    elif calls := message.get("tool_calls"):
        text = "".join(part["text"] for part in content_parts(message))
        for part in laid_out(text, calls, carried_by(message, CARRIED) if carries else []):
            if part["type"] == "call":
                yield tool_use_block(part["call"])
            elif part["type"] in ("text", *THINKING_BLOCKS):
                yield picked(part, "type", "text", "thinking", "signature", "data")
    else:
        yield from _content(message)


def _content(message: Json) -> Iterator[Json]:
    for part in content_parts(message):
        if part["type"] == "image_url":
            yield image_block(image if type(image := part["image_url"]) is str else image["url"])
        elif part["type"] != "text":
            raise _lacks(f"content of type {part['type']}")
        elif part["text"] and not part["text"].isspace():  # It refuses a blank one.
            yield {"type": "text", "text": part["text"]}


def image_block(url: str) -> Json:
    if not url.startswith("data:"):
        return {"type": "image", "source": {"type": "url", "url": url}}
    head, _, data = url.partition(",")
    return {"type": "image", "source": {"type": "base64", "media_type": head[5:].partition(";")[0], "data": data}}


def tool_use_block(call: Json) -> Json:
    arguments = None
    with suppress(orjson.JSONDecodeError):  # Another model's, which its tool will have refused.
        arguments = orjson.loads(call["function"]["arguments"])
    block = {"type": "tool_use", "id": _call_id(call["id"]), "name": call["function"]["name"]}
    return block | {"input": arguments if isinstance(arguments, dict) else {}}


def usage_json(finished: Finished) -> Json:
    """Its `input_tokens` leave out what the cache gave or took."""
    cached, written = finished.cached_tokens, finished.written_tokens
    fresh = {"input_tokens": max(0, finished.prompt_tokens - cached - written)}
    cache = {"cache_read_input_tokens": cached, "cache_creation_input_tokens": written}
    return fresh | cache | {"output_tokens": finished.completion_tokens}


def _call_id(given: str) -> str:
    """Kimi's have dots and colons, which it refuses."""
    return re.sub(r"[^\w-]", "_", given, flags=re.ASCII)


def _lacks(what: str) -> Exception:
    return failure("bad_request", f"Anthropic's Messages API has no equivalent of {what[:100]}.")


class EventReader(Reader):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._blocks: list[tuple[Json, list[str]]] = []  # Each as it began, with the text that has come since.
        self._stop_sequence = ""

    def read(self, event: Json) -> None:
        kind = event["type"]
        if kind == "content_block_delta":
            self._read_delta(event["delta"])
        elif kind == "content_block_start":
            self._begin(event["content_block"])
        elif kind == "message_start":  # Its count of the output is a placeholder.
            self._usage = without(event["message"].get("usage") or {}, "output_tokens")
        elif kind == "message_delta":
            self._usage |= {name: value for name, value in (event.get("usage") or {}).items() if value}
            if reason := event["delta"].get("stop_reason"):
                self.reason = STOP_REASONS.get(reason, "stop")
                self._stop_sequence = str(event["delta"].get("stop_sequence") or "")

    def _begin(self, block: Json) -> None:
        self._blocks.append((block, []))
        self.is_thinking = block["type"] in THINKING_BLOCKS
        if block["type"] == "tool_use":
            self._calls.append(Call(block["id"], block["name"]))
            self._add_arguments(self._calls[-1], block.get("input"))
        self._read_delta(picked(block, "text", "thinking"))

    def _read_delta(self, delta: Json) -> None:
        block, texts = self._blocks[-1]
        if text := delta.get("text") or delta.get("thinking"):
            self._say(self.is_thinking, text)
            texts.append(text)
        elif "signature" in delta:
            block["signature"] = delta["signature"]
        elif block["type"] == "tool_use":
            self._add_arguments(self._calls[-1], delta.get("partial_json"))

    def _reported(self) -> Finished:
        usage = self._usage
        cached, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        prompt = count(usage, "input_tokens") + cached + written
        thinking = count(usage, "output_tokens_details", "thinking_tokens")
        output = count(usage, "output_tokens")
        return Finished(self.reason, prompt, output, cached, thinking, written, self._stop_sequence)

    def _carried(self) -> Json:
        layout: list[Json] = []
        for block, texts in self._blocks:
            if block["type"] == "text":
                layout.append({"type": "text", "length": sum(map(len, texts))})
            elif block["type"] == "tool_use":
                layout.append({"type": "call"})
            elif block["type"] in THINKING_BLOCKS:
                layout.append(block | {"thinking": "".join(texts)} if block["type"] == "thinking" else block)
        return {CARRIED: layout} if any(part["type"] in THINKING_BLOCKS for part in layout) else {}
