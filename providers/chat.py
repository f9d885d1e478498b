"""Asks a model for a reply. Nothing here touches the database."""

import asyncio
import logging
import random
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from providers import starter
from providers.chunks import ChunkReader
from providers.completion import Completion
from providers.errors import PASSING, failure, is_error, refusal
from providers.shaping import adapt, alternate, build_request
from providers.sse import decode
from providers.transport import Exchange, exchange
from providers.types import Event, Json, ModelSpec, ProviderError
from runtime.loops import run_blocking

logger = logging.getLogger(__name__)

Pause = Callable[[], Awaitable[None] | None]

RETRY_SECONDS = (0.25, 1.5)
LONGEST_RETRY_SECONDS = 20  # Past this, a person would rather be told.


def stream(
    model: ModelSpec, messages: list[Json], params: Json | None = None, pause: Pause | None = None
) -> AsyncGenerator[Event, None]:
    """The reply as it comes. `params` are OpenAI request fields. Closing or cancelling it ends the call.

    `pause` is called before each further read, and what it returns is awaited, so that chunks can be read in batches.
    """
    if model.is_starter:
        return starter.stream(alternate(messages), params or {})
    return _stream(model, build_request(model, messages, params or {}), pause)


async def collect(model: ModelSpec, messages: list[Json], params: Json | None = None) -> Completion:
    """The whole reply. It is streamed even so, because some thinking models refuse anything else."""
    completion = Completion()
    async with aclosing(stream(model, messages, params)) as events:
        async for event in events:
            completion.add(event)
    return completion


def complete(model: ModelSpec, messages: list[Json], params: Json | None = None) -> Completion:
    """`collect` for a job or any other code that runs on a thread."""
    return run_blocking(collect(model, messages, params))


async def _stream(model: ModelSpec, body: Json, pause: Pause | None) -> AsyncGenerator[Event, None]:
    pauses = list(RETRY_SECONDS)
    while True:
        reader = ChunkReader(body)
        try:
            async with exchange(model.endpoint, "/chat/completions", body) as call:
                if call.status >= 300:
                    raise refusal(model.endpoint, call.status, await call.read(), call.headers)
                while not call.ended:
                    if pause and (waiting := pause()):
                        await waiting
                    for event in _events(model, call, reader, await call.payloads()):
                        yield event
                await call.drain()
            if not (reader.pieces or reader.reason):
                raise failure("empty")
        except ProviderError as error:
            if not (error.code == "timeout" and reader.reason):  # Then only the usage is missing.
                # Without the provider's own words, which can quote the prompt.
                logger.warning("%s failed: %s", model.name, error.code)
                if reader.pieces:
                    error.spent = reader.outcome()
                    for event in reader.flush():
                        yield event
                    raise
                body = adapt(model, body, error) or await _same_after_pause(body, error, pauses)
                continue
        for event in reader.finish():
            yield event
        return


def _events(model: ModelSpec, call: Exchange, reader: ChunkReader, payloads: list[bytes]) -> list[Event]:
    pieces = len(reader.pieces)
    for payload in payloads:
        if is_error(chunk := decode(payload)):
            raise refusal(model.endpoint, 200, payload)
        try:
            reader.read(chunk)
        except (AttributeError, TypeError) as error:
            raise failure("bad_response", str(error)) from None
        if reader.reason in ("error", "insufficient_system_resource"):  # OpenRouter's and DeepSeek's.
            raise failure("unavailable")
    if len(reader.pieces) > pieces:
        call.saw_token()
    return reader.events()


async def _same_after_pause(body: Json, error: ProviderError, pauses: list[float]) -> Json:
    if error.code not in PASSING or not pauses or (error.retry_after or 0) > LONGEST_RETRY_SECONDS:
        raise error
    pause = pauses.pop(0) * random.uniform(0.75, 1)
    await asyncio.sleep(error.retry_after if error.retry_after and error.retry_after > 0 else pause)
    return body
