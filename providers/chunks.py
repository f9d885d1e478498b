"""Turns a provider's chunks into events. Any part of a chunk may be missing or null."""

import secrets
from itertools import groupby
from operator import itemgetter

import orjson

from providers.thinking import ThinkingSplitter
from providers.tokens import estimate_prompt_tokens, estimate_tokens
from providers.types import Event, Finished, Json, Reasoning, ToolCalls


class ChunkReader:
    def __init__(self, request: Json) -> None:
        self.reason: str | None = None
        self.pieces: list[str] = []  # Everything generated, to estimate usage from.
        self._unannounced: list[tuple[bool, str]] = []  # Whether it is reasoning, and the text.
        self._request = request
        self._splitter = ThinkingSplitter()
        self._calls: list[Json] = []
        self._calls_by_index: dict[int | None, Json] = {}
        self._usage: Json = {}

    def read(self, chunk: Json) -> None:
        if isinstance(usage := chunk.get("usage"), dict) and usage:
            self._usage = usage
        for choice in chunk.get("choices") or ():
            self.reason = choice.get("finish_reason") or self.reason
            delta = choice.get("delta") or choice.get("message") or {}
            if isinstance(reasoning := delta.get("reasoning_content") or delta.get("reasoning"), str) and reasoning:
                self.pieces.append(reasoning)
                self._unannounced.append((True, reasoning))
            if isinstance(content := delta.get("content") or delta.get("refusal"), list):
                self._read_parts(content)
            elif isinstance(content, str) and content:
                self.pieces.append(content)
                self._unannounced.append((False, content))
            elif content:
                raise TypeError("the content is not text")
            for fragment in delta.get("tool_calls") or ():
                self._read_call(fragment)

    def events(self) -> list[Event]:
        """For what was read since the last call. Chunks that arrived together make one event, which costs less."""
        unannounced, self._unannounced = self._unannounced, []
        events: list[Event] = []
        for is_reasoning, run in groupby(unannounced, itemgetter(0)):
            text = "".join(map(itemgetter(1), run))
            if is_reasoning:
                self._splitter.reasoning_came_apart()
                events.append(Reasoning(text))
            else:
                events += self._splitter.feed(text)
        return events

    def flush(self) -> list[Event]:
        return [*self.events(), *self._splitter.flush()]

    def finish(self) -> list[Event]:
        events = self.flush()
        if self._calls and self.reason not in (None, "length"):  # Otherwise the arguments are cut short.
            events.append(ToolCalls([_completed(call) for call in self._calls]))
            self.reason = "tool_calls"  # Gemini says "stop".
        return [*events, self.outcome()]

    def outcome(self) -> Finished:
        usage = self._usage
        details = usage.get("prompt_tokens_details")
        cached = _count(details, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
        return Finished(
            self.reason,
            _count(usage, "prompt_tokens") or self._estimate_prompt(),
            _count(usage, "completion_tokens") or estimate_tokens("".join(self.pieces)),
            cached,
        )

    def _estimate_prompt(self) -> int:
        tools = orjson.dumps(self._request["tools"]).decode() if self._request.get("tools") else ""
        return estimate_prompt_tokens(self._request.get("messages") or ()) + estimate_tokens(tools)

    def _read_parts(self, parts: list[Json]) -> None:
        """Mistral's reasoning models send typed parts."""
        for part in parts:
            thinking = "".join(inner.get("text") or "" for inner in part.get("thinking") or ())
            self.read({"choices": [{"delta": {"reasoning": thinking, "content": part.get("text")}}]})

    def _read_call(self, fragment: Json) -> None:
        index, function = fragment.get("index"), fragment.get("function") or {}
        call = self._calls_by_index.get(index)
        # Gemini gives no index, or the same one, to each call; a new name or id then starts the next.
        if call is None or (function.get("name") and _is_another(call, fragment)):
            call = self._calls_by_index[index] = {"id": "", "name": "", "arguments": []}
            self._calls.append(call)
        call["id"] = call["id"] or fragment.get("id")
        call["name"] = call["name"] or function.get("name")
        arguments = function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = orjson.dumps(arguments).decode()
        call["arguments"].append(arguments)
        self.pieces.append(arguments)
        if "extra_content" in fragment:  # Gemini's thought signature, which must be sent back.
            call["extra_content"] = fragment["extra_content"]


def _count(usage: object, name: str) -> int:
    """0 for what no database column would take, so that a provider's odd figure cannot cost the reply."""
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if type(count) is int and 0 < count < 2**31 else 0


def _is_another(call: Json, fragment: Json) -> bool:
    if fragment.get("id") and call["id"]:
        return fragment["id"] != call["id"]
    return fragment.get("index") is None


def _completed(call: Json) -> Json:
    function = {"name": call.pop("name") or "", "arguments": "".join(call.pop("arguments")) or "{}"}
    return {**call, "id": call["id"] or f"call_{secrets.token_hex(12)}", "type": "function", "function": function}
