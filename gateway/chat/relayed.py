"""A chat completion with no memory: the provider's own answer, metered, and none of it stored."""

import math
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any, cast

import orjson
from django.http import HttpResponse, HttpResponseBase

from accounts.metering import Usage
from gateway.http_responses import DONE, Answer, error_event, model_failure
from gateway.metering import MeteredCall
from gateway.replies import broken_off
from providers.formats.completions import ChunkReader
from providers.relay import Relayed, relay
from providers.sse import decode
from providers.types import Json, ProviderError
from runtime import loops
from runtime.errors import Refusal
from runtime.responses import event_stream, refusal_response

# What the provider says of these is about the site's own key or account.
OWNERS_BUSINESS = ("auth", "no_access", "no_credit")


def answer(call: MeteredCall, body: Json) -> Answer:
    steps = _steps(call, body)

    async def make() -> HttpResponseBase:
        relayed = cast(Relayed, await anext(steps))
        if relayed.payloads:
            response: HttpResponseBase = event_stream(steps)
        else:
            await steps.aclose()
            await call.settle()
            response = _whole(relayed)
        for name, value in relayed.headers.items():
            response[name] = value
        return response

    async def close() -> None:
        await steps.aclose()
        await call.settle()

    return Answer(make, lambda: loops.spawn(close()))


async def _steps(call: MeteredCall, body: Json) -> AsyncGenerator[Any, None]:
    """First the provider's answer, then the bytes of its events. Closing it ends the call."""
    usage, options = call.begin(), body.get("stream_options") or {}
    # An estimate would miss hidden reasoning, so usage is asked for even if the client is not to see it.
    hides_usage = bool(body.get("stream")) and not options.get("include_usage")
    attempts = [body | {"stream_options": options | {"include_usage": True}}, body] if hides_usage else [body]
    relayed = None
    try:
        for attempt in attempts:
            async with relay(call.model, attempt) as relayed:
                if attempt is not body and relayed.error and "stream_options" in relayed.body.decode(errors="replace"):
                    continue
                yield relayed
                assert relayed.payloads
                async for payload in relayed.payloads:
                    if usage.first_token_ms is None and relayed.reader.pieces:
                        call.saw_token()
                    if not (hides_usage and b'"prompt_tokens"' in payload and not decode(payload).get("choices")):
                        yield b"data: %b\n\n" % payload.replace(b"\n", b"").replace(b"\r", b"")
                break
        assert relayed
        last = DONE if relayed.reader.reason or relayed.error else error_event(broken_off())
    except ProviderError as error:
        usage.error = error.code
        if relayed is None or relayed.payloads is None:
            raise _refusal(error) from None
        last = error_event(model_failure(error.code, error.message))
    finally:
        _count(usage, relayed, body)
    await call.settle()
    yield last


def _refusal(error: ProviderError) -> Refusal:
    refusal = model_failure(error.code, error.message)
    if error.retry_after and 0 < error.retry_after < math.inf:
        refusal.retry_after = math.ceil(error.retry_after)
    return refusal


def _count(usage: Usage, relayed: Relayed | None, body: Json) -> None:
    if relayed and relayed.error:
        usage.error = relayed.error.code
    # A client that hangs up before the answer has cost the site its prompt.
    if not usage.error or (relayed and relayed.reader.pieces):
        usage.take((relayed.reader if relayed else ChunkReader(body)).outcome())


def _whole(relayed: Relayed) -> HttpResponse:
    error = relayed.error
    if error and (error.code in OWNERS_BUSINESS or not _is_openai_error(relayed.body)):
        return refusal_response(model_failure(error.code, error.message), "/v1/")
    status = 502 if error and relayed.status < 400 else relayed.status
    return HttpResponse(relayed.body, content_type="application/json", status=status)


def _is_openai_error(body: bytes) -> bool:
    with suppress(orjson.JSONDecodeError, TypeError, KeyError):
        return isinstance(orjson.loads(body)["error"]["message"], str)
    return False
