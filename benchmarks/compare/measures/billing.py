"""The input that a provider with a prefix cache would bill for a long chat, background calls included."""

from bisect import bisect
from collections import Counter, deque
from typing import Any

import orjson
import uvloop

from benchmarks.compare.dialogues import Dialogue
from benchmarks.compare.products.base import Product, patient_session
from benchmarks.harness.timing import progress

CACHED_PRICE = 0.1
CACHED_REQUESTS = 20
TURNS_BETWEEN_RESTS = 10


class Bill:
    """Counts characters. The cache holds several requests, so a background call does not push the chat out of it."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self._cache = deque[str](maxlen=CACHED_REQUESTS)

    def add(self, request: dict[str, Any]) -> None:
        tools = orjson.dumps(request["tools"]).decode() if "tools" in request else ""
        prompt = tools + "".join(f"\n{each['role']}: {each['content']}" for each in request["messages"])
        cached = max((_shared_length(prompt, earlier) for earlier in self._cache), default=0)
        self._cache.append(prompt)
        billed = round(len(prompt) - cached * (1 - CACHED_PRICE))
        self.counts.update(sent=len(prompt), billed=billed)
        if tools:
            read = sum(each["role"] == "user" for each in request["messages"])
            self.counts.update(turns=1, read=read, uncached=len(prompt) - cached, definitions=len(tools.encode()))
            self.counts.update(prefix_held=cached >= len(tools) + len(request["messages"][0]["content"]))
        else:
            self.counts.update(background_calls=1, billed_for_background=billed)


def long_chat(dialogues: dict[str, Dialogue], product: Product) -> dict[str, float]:
    figures = {}
    for kind, dialogue in dialogues.items():
        counts = uvloop.run(_talk(product, dialogue)).counts
        progress(f"  {kind}: " + ", ".join(f"{name} {count:,}" for name, count in counts.items()))
        if (turns := counts["turns"]) != len(dialogue.exchanges):
            raise RuntimeError(f"{turns} requests offered tools, and every turn's should")
        figures[f"billed-{kind}"], figures[f"read-{kind}"] = counts["billed"] / 1e6, counts["read"] / turns
        figures["definitions"] = counts["definitions"] / turns / 1000
    return figures


async def _talk(product: Product, dialogue: Dialogue) -> Bill:
    bill, account = Bill(), product.add_account(dialogue.notes)
    product.provider.take_prompts()
    async with patient_session() as session:
        tab = await product.open_tab(session, account)
        tab.asks_for_background_calls = True
        for number, (question, reply) in enumerate(dialogue.exchanges, 1):
            product.provider.answer_with(reply)
            async for _ in tab.turn(tab.conversation or None, question):
                pass
            await tab.await_background_calls()
            if number % TURNS_BETWEEN_RESTS == 0:  # Indexing and summaries keep up with a person.
                product.service.settle()
            for body in product.provider.take_prompts():
                bill.add(orjson.loads(body))
    return bill


def _shared_length(one: str, other: str) -> int:
    return bisect(range(1, len(one) + 1), False, key=lambda length: not other.startswith(one[:length]))
