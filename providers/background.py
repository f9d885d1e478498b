"""Model calls for jobs: short, without thinking, and out of the way of replies."""

from dataclasses import asdict, replace

from providers import chat, priority, quirks
from providers.completion import Completion
from providers.errors import failure
from providers.request import WISHED_SCHEMA
from providers.types import Finished, Json, ModelSpec, ProviderError
from runtime.loops import run_blocking

ANSWER_TOKENS = 4096
THINKING_TOKENS = 8192


def ask(
    model: ModelSpec,
    messages: list[Json],
    params: Json | None = None,
    schema: Json | None = None,
    is_awaited: bool = False,
) -> Completion:
    """Blocks. Raises ProviderError unless the answer came to its end or to its limit."""
    asked = {"reasoning_effort": "none", "max_tokens": min(ANSWER_TOKENS, model.max_output_tokens)} | (params or {})
    asked[WISHED_SCHEMA] = schema

    async def call() -> Completion:
        return await _with_room_to_think(model, messages, asked, is_awaited)

    completion = run_blocking(call() if is_awaited else priority.giving_way(model, call))
    if completion.finished.reason in (None, "content_filter"):
        error = failure(completion.finished.reason or "empty")
        error.spent = completion.finished
        raise error
    return completion


async def _with_room_to_think(model: ModelSpec, messages: list[Json], params: Json, is_awaited: bool) -> Completion:
    """Some models think whatever they are told, and that counts against the limit."""
    roomy = params | {"max_tokens": params["max_tokens"] + min(THINKING_TOKENS, model.max_output_tokens)}
    if quirks.of(model).always_thinks:
        return await chat.collect(model, messages, roomy, is_awaited)
    first = await chat.collect(model, messages, params, is_awaited)
    if first.finished.reason != "length" or not (first.reasoning or first.finished.reasoning_tokens or not first.text):
        return first
    quirks.keep(model, {"always_thinks": True})
    try:
        second = await chat.collect(model, messages, roomy, is_awaited)
    except ProviderError as error:
        error.spent = _together(first.finished, error.spent or Finished(None, 0, 0))
        raise
    second.add(_together(first.finished, second.finished))
    return second


def _together(first: Finished, last: Finished) -> Finished:
    counts = (name for name in asdict(last) if name.endswith("_tokens"))
    return replace(last, **{name: getattr(first, name) + getattr(last, name) for name in counts})
