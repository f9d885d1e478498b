"""Passes a chat completion through as the provider gave it, or translates it for a model that speaks another format."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field

import orjson

from providers import chat, formats, priority
from providers.errors import failure, is_error, refusal, without_key
from providers.formats import completions
from providers.formats.completions import ChunkReader
from providers.presets import OTHER
from providers.request_body import with_model_fields
from providers.sse import decode
from providers.transport import Exchange, exchange
from providers.types import Event, Finished, Json, ModelSpec, ProviderError

UNSTREAMED_SECONDS = 600
PASSED_HEADERS = ("retry-after", "retry-after-ms", "x-should-retry", "x-request-id")


@dataclass
class Relayed:
    """Has a whole `body` or, when a streamed request succeeds, the `payloads` of its events without [DONE]."""

    reader: ChunkReader
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    payloads: AsyncGenerator[bytes, None] | None = None
    error: ProviderError | None = None  # What a failing body or an error event said.

    def outcome(self) -> Finished:
        """The finish reason and usage of what has been read so far, estimated where the provider gave none."""
        return self.reader.outcome()


def relay(model: ModelSpec, request: Json) -> AbstractAsyncContextManager[Relayed]:
    """Leaving the block ends the call. ProviderError is raised only when there is no answer to pass on."""
    is_foreign = model.is_starter or formats.chosen(model, request) is not formats.COMPLETIONS
    return _translated(model, request) if is_foreign else _passed_on(model, request)


@asynccontextmanager
async def _passed_on(model: ModelSpec, request: Json) -> AsyncIterator[Relayed]:
    relayed = Relayed(ChunkReader(request))
    body = with_model_fields(model, request)
    # Ollama and DeepSeek ignore the newer name. To a server that is not known, the client's name goes.
    if model.preset is OTHER and "max_completion_tokens" in request and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    seconds = None if request.get("stream") else UNSTREAMED_SECONDS
    async with AsyncExitStack() as stack:
        stack.enter_context(priority.replying(model))
        call = await stack.enter_async_context(exchange(model.endpoint, formats.COMPLETIONS.path, body, seconds))
        relayed.status = call.status
        relayed.headers = {name: call.headers[name] for name in PASSED_HEADERS if name in call.headers}
        if call.status >= 300:
            relayed.body = without_key(await call.read(), model.endpoint)
            relayed.error = refusal(model.endpoint, call.status, relayed.body, call.headers)
        elif request.get("stream"):
            relayed.payloads = _payloads(model, call, relayed)
        elif content := await call.read():
            relayed.body = _noted(model, relayed, content)
        else:
            raise failure("empty")
        yield relayed


async def _payloads(model: ModelSpec, call: Exchange, relayed: Relayed) -> AsyncGenerator[bytes, None]:
    while not call.ended:
        for payload in await call.payloads():
            pieces = len(relayed.reader.pieces)
            payload = _noted(model, relayed, payload)
            if len(relayed.reader.pieces) > pieces:
                call.saw_token()
            yield payload
    await call.drain()


def _noted(model: ModelSpec, relayed: Relayed, payload: bytes) -> bytes:
    chunk = decode(payload)
    if is_error(chunk):
        relayed.error = refusal(model.endpoint, 200, payload)
        return without_key(payload, model.endpoint)
    with suppress(AttributeError, TypeError, ValueError):  # A shape that is new to us is still the caller's to read.
        relayed.reader.read(chunk)
    return payload


@asynccontextmanager
async def _translated(model: ModelSpec, request: Json) -> AsyncIterator[Relayed]:
    relayed = Relayed(ChunkReader(request))
    if not request.get("stream"):
        relayed.body = _noted(model, relayed, orjson.dumps(await _whole(model, request)))
        yield relayed
        return
    async with aclosing(chat.stream(model, request["messages"], request)) as events:
        # The status waits for the first event, so that a refusal has its own.
        relayed.payloads = _chunks(model, request, relayed, await anext(events), events)
        yield relayed


async def _whole(model: ModelSpec, request: Json) -> Json:
    completion = await chat.collect(model, request["messages"], request)
    if (finished := completion.finished).reason is None:
        raise failure("empty")
    choice = completions.choice_json(completion.text, completion.reasoning, completion.tool_calls, finished.reason)
    return completions.head_json(model.name, False) | {"choices": [choice], "usage": completions.usage_json(finished)}


async def _chunks(
    model: ModelSpec, request: Json, relayed: Relayed, event: Event, rest: AsyncIterator[Event]
) -> AsyncGenerator[bytes, None]:
    head, opening = completions.head_json(model.name, True), {"role": "assistant"}

    def noted(**fields: object) -> bytes:
        relayed.reader.read(fields)
        return orjson.dumps(head | fields)

    while not isinstance(event, Finished):
        yield noted(choices=[{"index": 0, "delta": opening | completions.delta_json(event), "finish_reason": None}])
        opening, event = {}, await anext(rest)
    yield noted(choices=[{"index": 0, "delta": opening, "finish_reason": event.reason}])
    usage = noted(choices=[], usage=completions.usage_json(event))
    if (request.get("stream_options") or {}).get("include_usage"):
        yield usage
