"""Passes a chat completion through as the provider gave it: no reshaping, no retry."""

import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field

import orjson

from providers import chat
from providers.chunks import ChunkReader
from providers.errors import failure, is_error, refusal, without_key
from providers.shaping import with_model_fields
from providers.sse import decode
from providers.transport import Exchange, exchange
from providers.types import Finished, Json, ModelSpec, ProviderError, Text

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


@asynccontextmanager
async def relay(model: ModelSpec, request: Json) -> AsyncIterator[Relayed]:
    """Leaving the block ends the call. ProviderError is raised only when there is no answer to pass on."""
    relayed = Relayed(ChunkReader(request))
    if model.is_starter:
        async with aclosing(_starter_payloads(model, request, relayed)) as payloads:
            if request.get("stream"):
                relayed.payloads = payloads
            else:
                relayed.body = await _starter_body(model, request, relayed)
            yield relayed
        return
    body = with_model_fields(model, request, "max_completion_tokens" if "max_completion_tokens" in request else "")
    seconds = None if request.get("stream") else UNSTREAMED_SECONDS
    async with exchange(model.endpoint, "/chat/completions", body, seconds) as call:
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
    with suppress(AttributeError, TypeError):  # A shape that is new to us is still the caller's to read.
        relayed.reader.read(chunk)
    return payload


async def _starter_payloads(model: ModelSpec, request: Json, relayed: Relayed) -> AsyncGenerator[bytes, None]:
    head = _head(model, "chat.completion.chunk")
    role = {"role": "assistant"}
    async with aclosing(chat.stream(model, request["messages"], request)) as events:
        async for event in events:
            if isinstance(event, Text):
                choice = {"index": 0, "delta": {**role, "content": event.text}, "finish_reason": None}
                yield _noted(model, relayed, orjson.dumps(head | {"choices": [choice]}))
                role = {}
            elif isinstance(event, Finished):
                choice = {"index": 0, "delta": role, "finish_reason": event.reason}
                yield _noted(model, relayed, orjson.dumps(head | {"choices": [choice]}))
                usage = _noted(model, relayed, orjson.dumps(head | {"choices": [], "usage": _usage(event)}))
                if (request.get("stream_options") or {}).get("include_usage"):
                    yield usage


async def _starter_body(model: ModelSpec, request: Json, relayed: Relayed) -> bytes:
    completion = await chat.collect(model, request["messages"], request)
    message = {"role": "assistant", "content": completion.text}
    choice = {"index": 0, "message": message, "finish_reason": completion.finished.reason}
    body = _head(model, "chat.completion") | {"choices": [choice], "usage": _usage(completion.finished)}
    return _noted(model, relayed, orjson.dumps(body))


def _head(model: ModelSpec, kind: str) -> Json:
    return {"id": f"chatcmpl-{secrets.token_hex(12)}", "object": kind, "created": int(time.time()), "model": model.name}


def _usage(finished: Finished) -> Json:
    prompt, completion = finished.prompt_tokens, finished.completion_tokens
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
