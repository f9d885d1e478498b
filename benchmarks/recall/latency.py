"""Times recall and search through the API, in one scope of each size, and the first query after a restart.

Embedding 100,000 messages would take a quarter of an hour, so past the first thousand the messages borrow the vectors
of earlier ones, and past 20,000 they are copies. That changes which messages are found, not the work of finding them.
"""

import argparse
import asyncio
import time
from pathlib import Path

import aiohttp
import numpy as np

from benchmarks.harness.chat import ChatSocket
from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Client, Server
from benchmarks.harness.texts import Writer
from benchmarks.harness.timing import milliseconds

REALLY_EMBEDDED = 1000
REALLY_STORED = 20_000
CONVERSATION_LENGTH = 100
REQUESTS = 100
TURNS = 20
OFF, ON, DRAFTED = "memory off", "memory on", "after a pause in typing"


def store(client: Client, writer: Writer, start: int, end: int) -> None:
    for number in range(start // CONVERSATION_LENGTH, end // CONVERSATION_LENGTH):
        client.store(f"chat-{number}", writer.conversation(CONVERSATION_LENGTH))


def fill(server: Server, client: Client, writer: Writer, size: int) -> None:
    store(client, writer, 0, min(size, REALLY_EMBEDDED))
    client.wait_until_indexed()
    if size > REALLY_EMBEDDED:
        server.stop()
        server.env["LONGTHREAD_EMBEDDING_MODEL"] = "off"
        server.start()
        store(client, writer, REALLY_EMBEDDED, min(size, REALLY_STORED))
        server.stop()
        server.evaluate(f"from benchmarks.recall.large_scope import grow; grow({size})")
        del server.env["LONGTHREAD_EMBEDDING_MODEL"]


def show(label: str, times: list[float]) -> None:
    print(f"  {label:44}p50 {np.median(times):7.1f} ms   p95 {np.percentile(times, 95):7.1f} ms", flush=True)


async def first_tokens(server: Server, client: Client, writer: Writer) -> dict[str, list[float]]:
    """Real turns on the socket, each kind in a conversation of its own."""
    times: dict[str, list[float]] = {OFF: [], ON: [], DRAFTED: []}
    chats = {kind: client.post("/api/conversations/", json={"remember": kind != OFF}).json()["id"] for kind in times}
    async with aiohttp.ClientSession() as session:
        socket = await ChatSocket.open(session, server.url, client.key)
        for _ in range(TURNS):
            for kind, taken in times.items():
                client.patch("/api/auth/me/", json={"memory_enabled": kind != OFF})
                question = writer.question(writer.is_chinese())
                if kind == DRAFTED:
                    await socket.send("draft", conversation=chats[kind], content=question)
                await asyncio.sleep(0.15)
                began = time.perf_counter()
                await socket.ask(chats[kind], question)
                arrivals = [time.perf_counter() async for _text in socket.reply()]
                taken.append(1000 * (arrivals[0] - began))
    return times


def measure(server: Server, client: Client, writer: Writer) -> None:
    def ask(path: str, **parameters: int) -> None:
        client.get(path, params={"q": writer.question(writer.is_chinese()), **parameters})

    def search() -> None:
        chinese = writer.is_chinese()
        words = " ".join(writer.topic(chinese) for _ in range(writer.random.choice((1, 1, 2))))
        client.get("/api/search/", params={"q": words, "limit": 30})

    client.patch("/api/auth/me/", json={"memory_enabled": True})  # A kept scope's last run may have broken off.
    server.stop()
    server.start()
    server.settle()  # The embedder loads.
    print(f"  {'first recall after a restart':44}{milliseconds(lambda: ask('/api/memory/recall/')):11.0f} ms")
    assert client.get("/api/memory/status/").json()["unindexed"] == 0
    server.settle()
    show("recall, 100 results", [milliseconds(lambda: ask("/api/memory/recall/", limit=100)) for _ in range(REQUESTS)])
    show("search, 30 results", [milliseconds(search) for _ in range(REQUESTS)])

    times = asyncio.run(first_tokens(server, client, writer))
    for kind, taken in times.items():
        show(f"first token, {kind}", taken)
    print(f"  {'added to a turn by memory':44}p50 {np.median(times[ON]) - np.median(times[OFF]):7.1f} ms")
    print(f"  {'memory of the server':44}{server.memory_mib():11.0f} MiB")
    index_mib = float(server.evaluate("from benchmarks.recall.large_scope import print_index_size; print_index_size()"))
    print(f"  {'size of the index':44}{index_mib:11.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall.latency", description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[1000, 100_000], help="default: 1000 100000")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keeps the scopes there, for the next run")
    parser.add_argument("--prepare", action="store_true", help="only fill the scopes that --keep lacks")
    options = parser.parse_args()
    for size in options.messages:
        print(f"{size:,} messages in one scope", flush=True)
        data_dir = options.keep.resolve() / str(size) if options.keep else None
        with Provider() as provider, Server(provider, data_dir) as server:
            if not (key := server.data_dir / "benchmark-key").exists():
                with server.new_user() as client:
                    fill(server, client, Writer(size), size)
                key.write_text(client.key)
            if not options.prepare:
                with Client(server.url, key.read_text()) as client:
                    measure(server, client, Writer(time.time()))


if __name__ == "__main__":
    main()
