"""The first token from a real llama-server, where the wait is the part of the prompt that it has not read before."""

import asyncio
import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import aiohttp
import uvloop

from benchmarks.compare.dialogues import Dialogue
from benchmarks.compare.measures.first_token import time_turn
from benchmarks.compare.products.base import Product, patient_session
from benchmarks.harness.provider import MODEL, Provider
from benchmarks.harness.service import CACHE, ROOT
from benchmarks.harness.timing import progress

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Twice what it was trained for, so that nothing is summarised. No prompt reaches the second half.
CONTEXT_TOKENS = 16_384
REPLY_TOKENS = 150
# Earlier turns are stored without a model. The next fills the server's cache, and the one after that is timed.
STORED_TURNS = 18
READING_SECONDS = 3  # Longthread begins its background calls once the server has been free for a moment.
PATIENCE_SECONDS = 30  # So small a model may never end its answer to one of those.


class LlamaServer(Provider):
    health_path = "/health"
    context_tokens = CONTEXT_TOKENS

    def __init__(self, program: str, weights: Path) -> None:
        super().__init__()
        self.program, self.weights = program, weights

    def command(self) -> list[str]:
        options = {"model": self.weights, "alias": MODEL, "host": "127.0.0.1", "port": self.port, "seed": 1}
        options |= {"ctx-size": CONTEXT_TOKENS, "predict": REPLY_TOKENS, "threads": os.cpu_count()}
        options["override-kv"] = f"llama.context_length=int:{CONTEXT_TOKENS}"
        return [self.program, *(str(part) for name, value in options.items() for part in (f"--{name}", value))]

    def tokens_read(self) -> list[int]:
        """For each request so far, those of its prompt that were not in the cache."""
        return list(map(int, re.findall(r"prompt eval time =.*?(\d+) tokens", self.log.read_text(errors="replace"))))


def first_token(dialogues: dict[str, Dialogue], program: str, gguf: Path | None, idle: Product) -> dict[str, float]:
    """Starts the product once more, with this server as its provider."""
    with LlamaServer(program, gguf or _converted()) as llama:
        product = type(idle)(llama, idle.cache.parent)
        with closing(product.service):
            product.make_idle()
            return {f"llama-{kind}": uvloop.run(_talk(product, llama, each)) for kind, each in dialogues.items()}


async def _talk(product: Product, llama: LlamaServer, dialogue: Dialogue) -> float:
    account = product.add_account(dialogue.notes)
    conversation = product.add_conversation(product.client(account), dialogue.opening(STORED_TURNS))

    async def turn(session: aiohttp.ClientSession, number: int) -> float:
        """On a new socket, as Open WebUI drops one that leaves its pings unanswered."""
        tab, earlier = await product.open_tab(session, account), len(llama.tokens_read())
        tab.max_tokens, tab.asks_for_background_calls = REPLY_TOKENS, number == STORED_TURNS + 1
        await tab.enter(conversation)
        seconds = await time_turn(product, tab, conversation, dialogue.exchanges[number - 1][0]) / 1000
        await tab.await_background_calls()
        if tab.asks_for_background_calls:
            await asyncio.sleep(READING_SECONDS)
            llama.settle(PATIENCE_SECONDS)
        progress(f"  turn {number}: {seconds:.2f} s; new tokens in its calls: {llama.tokens_read()[earlier:]}")
        return seconds

    async with patient_session() as session:
        await turn(session, STORED_TURNS + 1)
        return await turn(session, STORED_TURNS + 2)


def _converted() -> Path:
    if not (weights := CACHE / "smol-135m.gguf").exists():
        partial = weights.with_suffix(".part")
        subprocess.run([sys.executable, "-m", "tests.llama.smol_gguf", partial, SOURCE], cwd=ROOT, check=True)
        partial.rename(weights)
    return weights
