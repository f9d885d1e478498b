"""An ordinary user, by whose waits the server is judged."""

import asyncio
import statistics
import time
import uuid
from collections.abc import Callable

import aiohttp

from benchmarks.harness.chat import ChatSocket
from benchmarks.harness.texts import Writer
from benchmarks.harness.timing import percentile

TURNS = 40


async def first_token(url: str, key: str) -> str:
    waits = await first_tokens(url, key, lambda done: done < TURNS)
    return f"p50 {statistics.median(waits):.1f} ms, p95 {percentile(waits, 0.95):.1f} ms"


async def first_tokens(url: str, key: str, goes_on: Callable[[int], bool], pause: float = 0.1) -> list[float]:
    """The milliseconds to the first text of each turn. `goes_on` is given the number of turns so far."""
    conversation, waits = uuid.uuid4().hex, list[float]()
    writer = Writer(conversation)
    async with aiohttp.ClientSession() as session:
        socket = await ChatSocket.open(session, url, key)
        while goes_on(len(waits)):
            began, times = time.perf_counter(), []
            await socket.ask(conversation, writer.question())
            async for _text in socket.reply():
                times.append(time.perf_counter())
            waits.append((times[0] - began) * 1000)
            await asyncio.sleep(pause)
    return waits
