"""A round of tools, from the end of the model's call to the arrival of the request with its result."""

from statistics import median

import aiohttp
import orjson
import uvloop

from benchmarks.compare import history
from benchmarks.compare.measures.first_token import time_turn
from benchmarks.compare.products.base import Product, Tab
from benchmarks.harness.texts import Writer
from benchmarks.harness.timing import rounds

writer = Writer("tool round")
# Words that stand side by side in a note, since Open WebUI finds only those. None is asked twice, so none is cached.
phrases = [
    " ".join(words[at : at + 3]) for at in range(1, 9) for note in history.notes() if len(words := note.split()) > 12
]


def rounds_of_tools(product: Product) -> dict[str, float]:
    """Each is the one round of a reply, in a chat of about 10 messages."""

    async def measure() -> dict[str, float]:
        searches, idle = [], []
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            tab = await product.open_tab(session, history.NEWCOMER)
            for _ in rounds(6, 10):
                chat = product.add_conversation(product.client(history.NEWCOMER), writer.conversation(6))
                await tab.enter(chat)
                for _ in range(2):
                    phrase = phrases.pop()
                    searches.append(await _round(product, tab, chat, product.memory_tool, {"query": phrase}))
                    _check_found(product, phrase)
                    idle.append(await _round(product, tab, chat, *product.idle_call))
        return {"round": median(searches), "round-idle": median(idle)}

    return uvloop.run(measure())


async def _round(product: Product, tab: Tab, chat: str, tool: str, arguments: dict[str, object]) -> float:
    product.provider.call_tool(tool, arguments)
    await time_turn(product, tab, chat, writer.question())
    (milliseconds,) = product.provider.take_rounds()
    return milliseconds


def _check_found(product: Product, phrase: str) -> None:
    endings = (orjson.loads(body)["messages"][-1] for body in product.provider.take_prompts())
    result = [message["content"] for message in endings if message["role"] == "tool"][-1]
    if not any(word in result for word in phrase.split()):
        raise RuntimeError(f"the search for {phrase!r} gave {result[:300]!r}")
