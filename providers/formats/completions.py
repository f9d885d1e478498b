"""OpenAI's chat completions, as the many providers that copy it differ."""

import secrets
import time

from providers import caching
from providers.formats.effort import effort_fields
from providers.formats.reader import FAILED, Call, Reader, count
from providers.messages import carried_by, picked, turn_start, without
from providers.presets import GEMINI, OPENROUTER
from providers.quirks import Quirks
from providers.thinking import ThinkingSplitter
from providers.tokens import content_parts
from providers.types import Event, Finished, Json, ModelSpec, Reasoning, Text, ToolCalls

CARRIED = "openrouter"
# Gemini refuses a step without a signature, and takes this for one that another model wrote or a client dropped.
NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
FINISH_REASONS = {
    **dict.fromkeys(("sensitive", "refusal", "safety", "recitation"), "content_filter"),
    **dict.fromkeys(("max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("network_error", "insufficient_system_resource", "function_call_filter", "abort"), FAILED),
}


def request(model: ModelSpec, plain: Json, quirks: Quirks) -> Json:
    body: Json = without(plain, "max_tokens", "reasoning_effort") | {"stream": True}
    body["max_completion_tokens" if quirks.newer_limit_name else model.token_limit_field] = plain["max_tokens"]
    body["stream_options"] = plain.get("stream_options") or {"include_usage": True}
    if quirks.no_stream_options:
        del body["stream_options"]
    if effort := "none" if quirks.tools_without_reasoning and plain.get("tools") else plain.get("reasoning_effort"):
        body |= effort_fields(model.preset.effort_field, effort, body)
    start = turn_start(plain["messages"])
    body["messages"] = [
        _step(model, message, at > start, quirks)
        if "tool_calls" in message or "reasoning_content" in message
        else message
        for at, message in enumerate(plain["messages"])
    ]
    needs_marks = model.preset is OPENROUTER and ("claude" in body["model"] or caching.gpt_needs_marks(body["model"]))
    if needs_marks and not quirks.no_cache_marks:
        body["messages"] = messages = caching.with_files_apart(body["messages"])
        for at in caching.marked(messages, ("system", "user", "tool")):
            parts = caching.with_mark(content_parts(messages[at]), caching.CACHE_CONTROL)
            messages[at] = messages[at] | {"content": parts or ""}
    return body


def _step(model: ModelSpec, message: Json, is_current: bool, quirks: Quirks) -> Json:
    """Each provider gets back what it gave with its calls, and nothing that another gave."""
    step = without(message, "reasoning_content") if quirks.no_earlier_reasoning else dict(message)
    if not message.get("tool_calls"):
        return step
    may_be_gemini = (model.preset is GEMINI or not model.preset.needs_key) and not quirks.no_carried_reasoning
    step["tool_calls"] = calls = [without(call, "extra_content") for call in message["tool_calls"]]
    for call, given in zip(calls, message["tool_calls"], strict=True):
        if may_be_gemini and (signature := picked(given.get("extra_content") or {}, "google")):
            call["extra_content"] = signature
    if is_current and model.preset is GEMINI:
        calls[0].setdefault("extra_content", NO_SIGNATURE)
    if is_current and not quirks.no_carried_reasoning and (details := carried_by(message, CARRIED)):
        step = without(step, "reasoning_content") | {"reasoning_details": details}
    if model.preset.effort_field.startswith("thinking") and not quirks.no_earlier_reasoning:
        step.setdefault("reasoning_content", "")  # These refuse a step without it.
    return step


class ChunkReader(Reader):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._splitter = ThinkingSplitter()
        self._calls_by_index: dict[int | None, Call] = {}
        self._details: list[Json] = []

    def read(self, event: Json) -> None:
        if isinstance(usage := event.get("usage"), dict) and usage:
            self._usage = usage
        for choice in event.get("choices") or ():
            if reason := choice.get("finish_reason"):
                reason = reason.partition(":")[0].lower()  # Gemini adds its own after a colon.
                self.reason = FINISH_REASONS.get(reason, reason)
            delta = choice.get("delta") or choice.get("message") or {}
            if isinstance(reasoning := delta.get("reasoning_content") or delta.get("reasoning"), str):
                self._say(True, reasoning)
            if type(content := delta.get("content") or delta.get("refusal")) is list:
                self._read_parts(content)
            else:
                self._say(False, content)
            if "reasoning_details" in delta:
                self._details += delta["reasoning_details"] or ()
            for fragment in delta.get("tool_calls") or ():
                self._read_call(fragment)

    def flush(self) -> list[Event]:
        return [*self.events(), *self._splitter.flush()]

    def _announced(self, is_reasoning: bool, text: str) -> list[Event]:
        if not is_reasoning:
            return self._splitter.feed(text)
        self._splitter.reasoning_came_apart()
        return [Reasoning(text)]

    def _reported(self) -> Finished:
        usage = self._usage
        prompt, completion = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
        # Gemini's thinking is only in the total.
        hidden = max(0, count(usage, "total_tokens") - prompt - completion) if prompt else 0
        cached = count(usage, "prompt_tokens_details", "cached_tokens")
        return Finished(
            self.reason,
            prompt,
            completion + hidden,
            cached or count(usage, "prompt_cache_hit_tokens") or count(usage, "cached_tokens"),  # DeepSeek; Kimi.
            count(usage, "completion_tokens_details", "reasoning_tokens") or hidden,
            count(usage, "prompt_tokens_details", "cache_write_tokens"),
        )

    def _carried(self) -> Json:
        """OpenRouter streams each block of reasoning in pieces, and wants it back whole."""
        blocks: dict[str, list[Json]] = {}
        for at, piece in enumerate(piece for piece in self._details if isinstance(piece, dict)):
            blocks.setdefault(f"{piece.get('type')} {piece.get('index')} {'data' in piece and at}", []).append(piece)
        return {CARRIED: list(map(_whole_detail, blocks.values()))} if blocks else {}

    def _read_parts(self, parts: list[Json]) -> None:
        """Mistral's reasoning models send typed parts."""
        for part in parts:
            self._say(True, "".join(inner.get("text") or "" for inner in part.get("thinking") or ()))
            self._say(False, part.get("text"))

    def _read_call(self, fragment: Json) -> None:
        index, function = fragment.get("index"), fragment.get("function") or {}
        call = self._calls_by_index.get(index)
        # Gemini gives no index, or the same one, to each call; a new name or id then starts the next.
        if call is None or (function.get("name") and _is_another(call, fragment)):
            call = self._calls_by_index[index] = Call()
            self._calls.append(call)
        call.id = call.id or fragment.get("id", "")
        call.name = call.name or function.get("name", "")
        call.extra_content |= fragment.get("extra_content") or {}
        self._add_arguments(call, function.get("arguments"))


def _is_another(call: Call, fragment: Json) -> bool:
    if fragment.get("id") and call.id:
        return fragment["id"] != call.id
    return fragment.get("index") is None


def _whole_detail(pieces: list[Json]) -> Json:
    whole = {name: value for piece in pieces for name, value in piece.items() if value not in (None, "")}
    for name in ("text", "summary"):
        if name in pieces[0] or name in whole:
            whole[name] = "".join(str(piece.get(name) or "") for piece in pieces)
    return whole


# Towards clients.


def head_json(model_name: str, is_chunk: bool) -> Json:
    kind = "chat.completion.chunk" if is_chunk else "chat.completion"
    return {"id": f"chatcmpl-{secrets.token_hex(12)}", "object": kind, "created": int(time.time()), "model": model_name}


def delta_json(event: Event) -> Json:
    if isinstance(event, ToolCalls):
        return {"tool_calls": [{"index": at, **call} for at, call in enumerate(event.calls)]}
    if isinstance(event, Text | Reasoning):
        return {"content" if isinstance(event, Text) else "reasoning_content": event.text}
    return {}


def choice_json(text: str, reasoning: str, calls: list[Json], reason: str | None) -> Json:
    message: Json = {"role": "assistant", "content": text, "refusal": None}
    if reasoning:
        message["reasoning_content"] = reasoning
    if calls:
        message |= {"content": text or None, "tool_calls": calls}
    return {"index": 0, "message": message, "logprobs": None, "finish_reason": reason or "stop"}


def usage_json(finished: Finished) -> Json:
    written = {"cache_write_tokens": finished.written_tokens} if finished.written_tokens else {}
    return {
        "prompt_tokens": finished.prompt_tokens,
        "completion_tokens": finished.completion_tokens,
        "total_tokens": finished.prompt_tokens + finished.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": finished.cached_tokens, **written},
        "completion_tokens_details": {"reasoning_tokens": finished.reasoning_tokens},
    }
