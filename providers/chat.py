"""Asks a model for a reply."""

import asyncio
import logging
import random
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, nullcontext
from dataclasses import replace

import orjson

from providers import catalog, freshness, priority, starter
from providers.completion import Completion
from providers.errors import PASSING, failure, is_error, refusal
from providers.formats.reader import FAILED, Reader
from providers.request import Request
from providers.request_body import alternate
from providers.sse import decode
from providers.transport import Exchange, exchange
from providers.types import Event, Finished, Json, ModelSpec, ProviderError
from runtime.loops import run_blocking
from runtime.threads import in_thread

logger = logging.getLogger(__name__)

Pause = Callable[[], Awaitable[None] | None]

RETRY_SECONDS = (0.25, 1.5)
LONGEST_RETRY_SECONDS = 20  # Past this, a person would rather be told.
THINKING_SECONDS = 600  # Of silence, from a model that has said that it is thinking.


def stream(
    model: ModelSpec,
    messages: list[Json],
    params: Json | None = None,
    pause: Pause | None = None,
    is_awaited: bool = True,
) -> AsyncGenerator[Event, None]:
    """The reply as it comes. `params` are fields of a chat completion. Closing or cancelling it ends the call.

    `pause` is called before each further read, and what it returns is awaited, so that chunks can be read in batches.
    Background calls give way to one that `is_awaited`. A model that refuses `tools` fails with "no_tools", and its
    `takes_tools` is false from then on.
    """
    if model.is_starter:
        return starter.stream(alternate(messages), params or {})
    return _stream(model, messages, params or {}, pause, is_awaited)


async def collect(
    model: ModelSpec, messages: list[Json], params: Json | None = None, is_awaited: bool = True
) -> Completion:
    """The whole reply. It is streamed even so, because some thinking models refuse anything else."""
    completion = Completion()
    async with aclosing(stream(model, messages, params, is_awaited=is_awaited)) as events:
        async for event in events:
            completion.add(event)
    return completion


def complete(model: ModelSpec, messages: list[Json], params: Json | None = None) -> Completion:
    """`collect` for code that runs on a thread."""
    return run_blocking(collect(model, messages, params))


async def _stream(
    model: ModelSpec, messages: list[Json], params: Json, pause: Pause | None, is_awaited: bool
) -> AsyncGenerator[Event, None]:
    request, pauses = Request(model, messages, params), list(RETRY_SECONDS)
    if not is_awaited:
        await freshness.require_current()
    with priority.replying(model) if is_awaited else nullcontext():
        while True:
            reader = request.format.reader(request.plain)
            try:
                async with exchange(model.endpoint, request.format.path, request.body) as call:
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
                    await _prepare_retry(model, request, error, pauses)
                    await freshness.require_current()
                    continue
            request.succeeded()
            for event in reader.finish():
                yield replace(event, left_out=request.left_out) if type(event) is Finished else event
            return


def _events(model: ModelSpec, call: Exchange, reader: Reader, payloads: list[bytes]) -> list[Event]:
    pieces, was_thinking = len(reader.pieces), reader.is_thinking
    for payload in payloads:
        if is_error(chunk := decode(payload)):
            raise refusal(model.endpoint, 200, payload)
        try:
            reader.read(chunk)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise failure("bad_response", str(error)) from None
        if reader.reason == FAILED:
            raise refusal(model.endpoint, 200, orjson.dumps(reader.error)) if reader.error else failure("unavailable")
    if len(reader.pieces) > pieces or reader.is_thinking != was_thinking:
        call.saw_token(THINKING_SECONDS if reader.is_thinking else 0)
    return reader.events()


async def _prepare_retry(model: ModelSpec, request: Request, error: ProviderError, pauses: list[float]) -> None:
    """Raises the error if another try would be no use."""
    if ability := request.lacked_ability(error):
        await in_thread(catalog.note_lack, model, ability)
    if request.adapt(error):
        return
    if error.code not in PASSING or not pauses or (error.retry_after or 0) > LONGEST_RETRY_SECONDS:
        raise error
    pause = pauses.pop(0) * random.uniform(0.75, 1)
    await asyncio.sleep(error.retry_after if error.retry_after and error.retry_after > 0 else pause)
