"""A round of each product's memory search, from the end of the model's call to the arrival of the next request."""

import argparse
import subprocess
from pathlib import Path
from statistics import median

import aiohttp
import orjson
import uvloop

from benchmarks.compare.products.base import Product, Tab
from benchmarks.compare.products.longthread import Longthread
from benchmarks.compare.products.open_webui import FETCH_EMBEDDER, OpenWebUI
from benchmarks.harness.provider import Provider
from benchmarks.harness.server import PASSWORD, Client
from benchmarks.harness.service import CACHE
from benchmarks.harness.texts import Writer

NOTES = 20
ROUNDS = 8
QUERY = "kitchen worktop"

writer = Writer("tools")


def start_ours(product: Longthread, notes: list[str]) -> str:
    """These return the account's key."""
    product.service.start()
    client = product.service.new_user()
    client.store("notes", [{"role": "user", "content": note} for note in notes])
    client.post("/api/conversations/", json={"id": "chat", "tools": ["memory", "documents", "python", "web"]})
    client.wait_until_indexed()
    return client.key


def start_theirs(product: OpenWebUI, notes: list[str]) -> str:
    subprocess.run([product.install() / "bin/python", "-c", FETCH_EMBEDDER], check=True)
    product.service.start()
    account = {"name": "admin", "email": "admin@example.com", "password": PASSWORD}
    key = Client(product.service.url).post("/api/v1/auths/signup", json=account).json()["token"]
    for note in notes:
        Client(product.service.url, key).post("/api/v1/memories/add", json={"content": note, "type": "context"})
    return key


async def processor_time(product: Product, tab: Tab, chat: str | None, tool: str, rounds: int) -> float:
    """Of one turn with that many rounds, in milliseconds."""
    product.provider.call_tool(tool, {"query": QUERY}, rounds)
    product.service.settle()
    before = product.service.cpu_seconds()
    [text async for text in tab.turn(chat, writer.question())]
    return (product.service.cpu_seconds() - before) * 1000


async def measure(product: Product, key: str, chat: str | None, tool: str, turns: int) -> float:
    product.accounts = {"user": {"key": key}}
    rounds, extra = [], []
    async with aiohttp.ClientSession() as session:
        tab = await product.open_tab(session, "user")
        await processor_time(product, tab, chat, tool, 1)
        for _ in range(turns):
            plain = await processor_time(product, tab, chat, tool, 0)
            extra.append((await processor_time(product, tab, chat, tool, ROUNDS) - plain) / ROUNDS)
            rounds += product.provider.take_rounds()
    messages = (message for body in product.provider.take_prompts() for message in orjson.loads(body)["messages"])
    result = [message["content"] for message in messages if message["role"] == "tool"][-1]
    print(f"{product.name}'s last result has {len(result):,} characters: {result[:100]!r}")
    print(f"{product.name}: {median(rounds):.1f} ms a round, and {median(extra):.1f} ms of processor time", flush=True)
    return median(rounds)


async def main(options: argparse.Namespace) -> None:
    notes = [*(writer.question() for _ in range(NOTES)), f"I chose soapstone for the {QUERY}."]
    with Provider() as provider:
        ours, theirs = Longthread(provider, options.cache), OpenWebUI(provider, options.cache)
        try:
            own = await measure(ours, start_ours(ours, notes), "chat", "search_memory", options.turns)
            ours.service.stop()
            peer = await measure(theirs, start_theirs(theirs, notes), None, "search_memories", options.turns)
        finally:
            ours.service.close()
            theirs.service.close()
    print(f"Ratio: {peer / own:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--cache", type=Path, default=CACHE, help="for Open WebUI's install (default: %(default)s)")
    uvloop.run(main(parser.parse_args()))
