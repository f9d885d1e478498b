"""OpenAI's Responses API. `gateway.responses` serves it to clients from the same tables."""

from collections.abc import Iterator

from providers import caching
from providers.formats.reader import FAILED, Call, Reader, count
from providers.messages import carried_by, laid_out, picked, turn_start, without
from providers.quirks import Quirks
from providers.tokens import content_parts
from providers.types import Finished, Json, ModelSpec

CARRIED = "openai"
# The same in both APIs.
SHARED_FIELDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("temperature", "top_p"), (int, float)),
    **dict.fromkeys(("service_tier", "prompt_cache_key", "prompt_cache_retention"), (str,)),
    "parallel_tool_calls": (bool,),
}
# Chat completions wrap these in an object that is named for their type.
WRAPPED_FIELDS = {
    "function": ("name", "description", "parameters", "strict"),
    "json_schema": ("name", "description", "schema", "strict"),
}
CUT_SHORT = {"length": "max_output_tokens", "content_filter": "content_filter"}
TEXT_EVENTS = {"content": "output_text", "reasoning": "reasoning_text"}
FEWEST_TOKENS = 16

_PASSED = (*SHARED_FIELDS, "model", "user", "safety_identifier", "prompt_cache_options")
_TRANSLATED = (
    *("messages", "max_tokens", "max_completion_tokens", "reasoning_effort", "verbosity", "response_format"),
    *("tools", "tool_choice", "stream", "stream_options"),
)
_DELTAS = {
    f"response.{kind}.delta": "reasoning" in kind
    for kind in (*TEXT_EVENTS.values(), "refusal", "reasoning_summary_text")
}
_FINISH_REASONS = {theirs: ours for ours, theirs in CUT_SHORT.items()}
_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def wrapped(flat: Json) -> Json:
    """A tool, a choice of tool or a format, as chat completions have it."""
    kind = flat["type"]
    return {"type": kind, kind: picked(flat, *WRAPPED_FIELDS[kind])} if kind in WRAPPED_FIELDS else {"type": kind}


def unwrapped(nested: Json) -> Json:
    kind = nested["type"]
    return {"type": kind, **picked(nested[kind], *WRAPPED_FIELDS[kind])} if kind in WRAPPED_FIELDS else {"type": kind}


def call_item(call: Json) -> Json:
    return {"type": "function_call", "call_id": call["id"], **picked(call["function"], "name", "arguments")}


def result_item(call_id: str, output: str | list[Json]) -> Json:
    return {"type": "function_call_output", "call_id": call_id, "output": output}


def image_input(url: str, detail: str | None = None) -> Json:
    return {"type": "input_image", "image_url": url, "detail": detail or "auto"}


def usage_json(finished: Finished) -> Json:
    return {
        "input_tokens": finished.prompt_tokens,
        "input_tokens_details": {
            "cached_tokens": finished.cached_tokens,
            "cache_write_tokens": finished.written_tokens,
        },
        "output_tokens": finished.completion_tokens,
        "output_tokens_details": {"reasoning_tokens": finished.reasoning_tokens},
        "total_tokens": finished.prompt_tokens + finished.completion_tokens,
    }


def can_say(model: ModelSpec, asked: Json) -> bool:
    """Whether a chat completion means the same here. An admin's own fields are taken to be of this format."""
    others = without(asked, *_PASSED, *_TRANSLATED, *without(model.extra_body, "stop", "seed"))
    if any(value for name, value in others.items() if (name, value) != ("n", 1)):
        return False
    tools = [*(asked.get("tools") or ()), *([choice] if isinstance(choice := asked.get("tool_choice"), dict) else ())]
    parts = (part for each in asked["messages"] if type(each.get("content")) is list for part in each["content"])
    return all(isinstance(tool, dict) and tool.get("type") == "function" for tool in tools) and all(
        part.get("type") in ("text", "image_url") for part in parts
    )


def request(model: ModelSpec, plain: Json, quirks: Quirks) -> Json:
    has_marks = caching.gpt_needs_marks(plain["model"]) and not quirks.no_cache_marks
    messages = caching.with_files_apart(plain["messages"]) if has_marks else plain["messages"]
    start = turn_start(messages)
    marks = caching.marked(messages, ("system", "user", "tool")) if has_marks else ()
    body: Json = without(picked(plain, *_PASSED, *model.extra_body), *_TRANSLATED) | {"store": False, "stream": True}
    body["max_output_tokens"] = max(FEWEST_TOKENS, min(plain["max_tokens"], body.get("max_output_tokens") or 2**31))
    body["input"] = [
        item
        for at, message in enumerate(messages)
        for item in _items(message, at in marks, at > start and not quirks.no_carried_reasoning)
    ]
    if marks:  # Else it would also write the last message to the cache, at a premium and for nothing.
        body.setdefault("prompt_cache_options", {"mode": "explicit"})
    if reasoning := body.get("reasoning", {}) | _reasoning(model, plain.get("reasoning_effort"), quirks):
        body["reasoning"] = reasoning
    shape = {"format": unwrapped(plain["response_format"])} if "response_format" in plain else {}
    if text := body.get("text", {}) | shape | picked(plain, "verbosity"):
        body["text"] = text
    if tools := plain.get("tools"):
        # Here a tool is strict unless it says otherwise.
        body["tools"] = [{"strict": False, "parameters": None} | unwrapped(tool) for tool in tools]
        if choice := plain.get("tool_choice"):
            body["tool_choice"] = unwrapped(choice) if isinstance(choice, dict) else choice
        if model.can_reason and not quirks.no_encrypted_reasoning:
            body["include"] = ["reasoning.encrypted_content"]
    return body


def _reasoning(model: ModelSpec, effort: str | None, quirks: Quirks) -> Json:
    is_shown = model.can_reason and effort != "none" and not quirks.no_reasoning_summary
    return picked({"effort": effort, "summary": "auto" if is_shown else None}, "effort", "summary")


def _items(message: Json, is_marked: bool, carries: bool) -> Iterator[Json]:
    role, content = message["role"], message.get("content") or ""
    if role == "assistant" and (type(content) is not str or message.get("tool_calls")):
        yield from _step(message, carried_by(message, CARRIED) if carries else [])
        return
    if is_marked or type(content) is not str:
        parts = list(map(_part, content_parts(message)))
        content = (caching.with_mark(parts, _BREAKPOINT) if is_marked else parts) or ""
    if role == "tool":
        yield result_item(message["tool_call_id"], content)
    else:
        yield {"type": "message", "role": role, "content": content}


def _step(message: Json, layout: list[Json]) -> Iterator[Json]:
    text = "".join(part["text"] for part in content_parts(message))
    for part in laid_out(text, message.get("tool_calls") or [], layout):
        if part["type"] == "text":
            yield {"type": "message", "role": "assistant", "content": part["text"], **picked(part, "phase")}
        elif part["type"] == "call":
            yield call_item(part["call"])
        # With neither, it would name an item that the provider has stored, which may be anyone's.
        elif part["type"] == "reasoning" and (part.get("encrypted_content") or part.get("content")):
            yield part


def _part(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    image = part["image_url"]
    return image_input(image) if isinstance(image, str) else image_input(image["url"], image.get("detail"))


class EventReader(Reader):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._layout: list[Json] = []

    def read(self, event: Json) -> None:
        kind = event["type"]
        if kind in _DELTAS:
            self._say(_DELTAS[kind], event.get("delta"))
        elif kind == "response.function_call_arguments.delta":
            self.pieces.append(str(event.get("delta")))  # The finished item has them whole.
        elif kind == "response.reasoning_summary_part.added" and self.pieces:
            self._say(True, "\n\n")
        elif kind == "response.output_item.added":
            self.is_thinking = event["item"]["type"] == "reasoning"
        elif kind == "response.output_item.done":
            self._read_item(event["item"])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._read_ending(kind, event["response"])

    def _read_item(self, item: Json) -> None:
        if item["type"] == "function_call":
            self._calls.append(Call(item.get("call_id", ""), item["name"], [str(item.get("arguments") or "")]))
            self._layout.append({"type": "call"})
        elif item["type"] == "reasoning":
            self._layout.append({"summary": []} | picked(item, "type", "id", "summary", "content", "encrypted_content"))
        elif item["type"] == "message":
            length = sum(len(part.get("text") or "") for part in item.get("content") or ())
            self._layout.append({"type": "text", "length": length, **picked(item, "phase")})

    def _read_ending(self, kind: str, response: Json) -> None:
        self._usage, self.error = response.get("usage") or {}, response.get("error") or {}
        if kind == "response.incomplete":
            self.reason = _FINISH_REASONS.get((response.get("incomplete_details") or {}).get("reason", ""), "length")
        else:
            self.reason = "stop" if kind == "response.completed" else FAILED

    def _reported(self) -> Finished:
        return Finished(
            self.reason,
            count(self._usage, "input_tokens"),
            count(self._usage, "output_tokens"),
            count(self._usage, "input_tokens_details", "cached_tokens"),
            count(self._usage, "output_tokens_details", "reasoning_tokens"),
            count(self._usage, "input_tokens_details", "cache_write_tokens"),
        )

    def _carried(self) -> Json:
        is_needed = any(part["type"] == "reasoning" or "phase" in part for part in self._layout)
        return {CARRIED: self._layout} if is_needed else {}
