"""Time from sending a message to the first text of its reply, less the provider's own time."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any

import aiohttp
import orjson
import uvloop

from benchmarks.compare import history
from benchmarks.compare.products.base import Product, Streamer, Tab
from benchmarks.harness.provider import MODEL
from benchmarks.harness.texts import Writer
from benchmarks.harness.timing import rounds

writer = Writer("first token")


def over_socket(program: Streamer) -> dict[str, float]:
    async def measure() -> dict[str, float]:
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            if isinstance(program, Product):
                times = await _by_length(program, session, pauses=False)
                typed = await _by_length(program, session, pauses=True) if program.reads_drafts else times
                times |= {f"{row}-typed": samples for row, samples in typed.items()}
            else:
                tab = await program.open_tab(session, history.NEWCOMER)
                times = {"turn-10": [await time_turn(program, tab, None, _question()) for _ in range(9)]}
            own = await _provider_time(program, session)
        return {row: median(samples) - own for row, samples in times.items()}

    return uvloop.run(measure())


def over_completions(product: Product) -> dict[str, float]:
    async def measure() -> dict[str, float]:
        figures, headers = {}, product.client(history.NEWCOMER).authorization
        async with aiohttp.ClientSession(raise_for_status=True, headers=headers) as session:
            for row, memory in (("completion", False), ("completion-memory", True)):
                path, fields = product.completion(memory)
                url = product.service.url + path
                with _checking_memory(product, memory):
                    await _completion(product, session, url, fields, history.NOTE_QUESTION)
                times = [await _completion(product, session, url, fields, _question()) for _ in rounds(25, 7)]
                figures[row] = median(times) - await _provider_time(product, session)
        return figures

    return uvloop.run(measure())


async def _by_length(product: Product, session: aiohttp.ClientSession, pauses: bool) -> dict[str, list[float]]:
    return {
        "turn-10": await _short_conversations(product, session, pauses),
        "turn-2000": await _long_conversation(product, session, history.LONG, pauses),
        "turn-10000": await _long_conversation(product, session, history.LONGEST, pauses),
    }


async def _short_conversations(product: Product, session: aiohttp.ClientSession, pauses: bool) -> list[float]:
    """Times the turns that find 8, 10 and 12 messages, so that the conversations stay at about 10."""
    client, tab = product.client(history.NEWCOMER), await _remembering_tab(product, session, history.NEWCOMER)
    times = []
    for _ in rounds(8, 10):
        conversation = product.add_conversation(client, writer.conversation(6))
        times += await _series(product, tab, conversation, range(3), pauses)
    return times


async def _long_conversation(
    product: Product, session: aiohttp.ClientSession, account: str, pauses: bool
) -> list[float]:
    tab = await _remembering_tab(product, session, account)
    return await _series(product, tab, product.accounts[account]["conversation"], rounds(25, 8), pauses)


async def _remembering_tab(product: Product, session: aiohttp.ClientSession, account: str) -> Tab:
    """The first turn loads whatever the account's memory needs. `benchmarks.routes` times that."""
    tab = await product.open_tab(session, account)
    await time_turn(product, tab, None, _question())
    with _checking_memory(product, True):
        await time_turn(product, tab, None, history.NOTE_QUESTION)
    return tab


async def _series(product: Product, tab: Tab, conversation: str, turns: Iterable[int], pauses: bool) -> list[float]:
    """An untimed turn comes first: these rows are about a running conversation."""
    await tab.enter(conversation)
    await time_turn(product, tab, conversation, _question())
    times = []
    for _ in turns:
        question = _question()
        if pauses:
            await tab.type(conversation, question)
        times.append(await time_turn(product, tab, conversation, question))
    return times


async def time_turn(program: Streamer, tab: Tab, conversation: str | None, content: str) -> float:
    program.service.settle()
    began = time.perf_counter()
    arrivals = [time.perf_counter() async for text in tab.turn(conversation, content) if text]
    return (arrivals[0] - began) * 1000


async def _completion(
    program: Streamer, session: aiohttp.ClientSession, url: str, fields: dict[str, Any], content: str
) -> float:
    body = {"model": MODEL, "stream": True, "messages": [{"role": "user", "content": content}]} | fields
    program.service.settle()
    began = time.perf_counter()
    async with session.post(url, json=body) as response:
        arrivals = [time.perf_counter() async for line in response.content if _has_text(line)]
    return (arrivals[0] - began) * 1000


async def _provider_time(program: Streamer, session: aiohttp.ClientSession) -> float:
    url = f"{program.provider.base_url}/chat/completions"
    return median([await _completion(program, session, url, {}, _question()) for _ in range(5)])


def _has_text(line: bytes) -> bool:
    choices = orjson.loads(line[6:]).get("choices", []) if line.startswith(b"data: {") else []
    return any(choice["delta"].get("content") for choice in choices)


def _question() -> str:
    return writer.question(writer.is_chinese())


@contextmanager
def _checking_memory(product: Product, expected: bool) -> Iterator[None]:
    product.provider.take_prompts()
    yield
    # A background job may quote the question from an earlier round, but not as the end of a message.
    asked = next(prompt for prompt in product.provider.take_prompts() if f'{history.NOTE_QUESTION}"' in prompt)
    if (history.NOTE_WORD in asked) != expected:
        raise RuntimeError(f"memory should be {'on' if expected else 'off'}, but the prompt is {asked[-6000:]}")
