"""Replies come before background calls on a server that cannot do both.

Ollama queues a reply behind a summary, and llama.cpp ends both when together they fill its context. A reply leaves a
short-lived sign in the cache, where the jobs of other processes see it too.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import TypeVar

from django.core.cache import cache

from providers.errors import failure
from providers.types import ModelSpec
from runtime import loops

T = TypeVar("T")

# The sign outlasts its reply, so that a job does not slip in between two steps.
SIGN_SECONDS = 2.0
LOOK_SECONDS = 0.05
PATIENCE_SECONDS = 600

_one_at_a_time: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # All on the background loop.


@contextmanager
def replying(model: ModelSpec) -> Iterator[None]:
    async def show() -> None:
        while True:
            await asyncio.to_thread(cache.set, _sign(model), True, SIGN_SECONDS)
            await asyncio.sleep(SIGN_SECONDS / 4)

    showing = loops.spawn(show()) if model.preset.is_easily_crowded else None
    try:
        yield
    finally:
        if showing:
            showing.cancel()


async def giving_way(model: ModelSpec, call: Callable[[], Awaitable[T]]) -> T:
    """Makes the call while no reply runs. One that begins ends it, and it is made again afterwards."""
    if not model.preset.is_easily_crowded:
        return await call()
    loop = asyncio.get_running_loop()
    deadline = loop.time() + PATIENCE_SECONDS
    async with _one_at_a_time[_sign(model)]:
        while True:
            while await _has_reply(model):
                if loop.time() > deadline:
                    raise failure("rate_limit")
                await asyncio.sleep(LOOK_SECONDS)
            task = asyncio.ensure_future(call())
            try:
                while not (task.done() or await _has_reply(model)):
                    await asyncio.wait([task], timeout=LOOK_SECONDS)
                if task.done():
                    return task.result()
            finally:
                task.cancel()


async def _has_reply(model: ModelSpec) -> bool:
    return bool(await asyncio.to_thread(cache.get, _sign(model)))


def _sign(model: ModelSpec) -> str:
    return f"replying:{sha256(model.endpoint.base_url.encode()).hexdigest()[:32]}"
