"""What large prompts cost: a long chat's growth, prefix and background calls, and the time to the first token."""

import argparse
import time
from itertools import pairwise
from statistics import mean, median

import aiohttp
import orjson
import uvloop

from benchmarks.harness.chat import ChatSocket
from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Client, Server
from benchmarks.harness.texts import Writer

writer = Writer("budget")


async def turn(server: Server, socket: ChatSocket, chat: str, question: str = "") -> float:
    """Milliseconds to the first token."""
    server.settle()
    began = time.perf_counter()
    await socket.ask(chat, question or writer.question(writer.is_chinese()))
    arrivals = [time.perf_counter() async for text in socket.reply() if text]
    return (arrivals[0] - began) * 1000


async def long_chat(provider: Provider, server: Server, socket: ChatSocket, turns: int) -> None:
    prompts, background = [], 0
    for _ in range(turns):
        await turn(server, socket, "long", question := writer.question(writer.is_chinese()))
        server.settle()
        for body in provider.take_prompts():
            messages = orjson.loads(body)["messages"]
            if messages[-1]["content"].endswith(question):
                prompts.append(messages)
            else:
                background += 1
    sizes = [len(orjson.dumps(prompt)) // 4 for prompt in prompts]
    steady = mean(later[: len(earlier) - 1] == earlier[:-1] for earlier, later in pairwise(prompts))
    print(f"Largest prompt in each fifth: {[max(sizes[n * turns // 5 : (n + 1) * turns // 5]) for n in range(5)]}")
    print(f"Turns read on average: {mean(len(prompt) // 2 for prompt in prompts):.0f}")
    print(f"The prefix held in {steady:.1%} of turns. Background calls: {background}")


async def first_token(server: Server, client: Client, session: aiohttp.ClientSession, rounds: int) -> None:
    """The three kinds take turns, so that the machine's drift falls on all alike."""
    file = "\n\n".join(writer.reply() for _ in range(690))
    times: dict[str, list[float]] = {"10 messages": [], "a full allowance": [], "10 messages and a file": []}
    for number in range(rounds):
        chats = dict(zip(times, (f"{name}-{number}" for name in ("short", "full", "file")), strict=True))
        for chat, length in zip(chats.values(), (6, 290, 6), strict=True):
            client.store(chat, writer.conversation(length))
        documents = f"/api/conversations/file-{number}/documents/"
        client.post(documents, files={"file": ("book.txt", file)})
        while client.get(documents).json()["results"][0]["status"] != "ready":
            time.sleep(0.2)  # noqa: ASYNC251  Nothing else runs on this loop.
        client.wait_until_indexed()
        socket = await ChatSocket.open(session, server.url, client.key)  # An earlier one would have missed its pings.
        for kind, chat in chats.items():
            times[kind] += [await turn(server, socket, chat) for _ in range(5)][1:]
    for kind, chat in chats.items():
        last = client.get(f"/api/conversations/{chat}/messages/").json()["results"][-1]
        print(f"First token at {kind}: {median(times[kind]):.1f} ms, {last['usage']['prompt_tokens']:,} prompt tokens")


async def measure(options: argparse.Namespace) -> None:
    with Provider() as provider:
        for part, context in (("chat", 128_000), ("time", 200_000)):
            if part not in options.parts:
                continue
            env = {"LONGTHREAD_CONTEXT_TOKENS": str(context), "LONGTHREAD_HISTORY_TOKENS": str(options.history)}
            with Server(provider, env=env) as server, server.new_user() as client:
                async with aiohttp.ClientSession() as session:
                    if part == "chat":
                        socket = await ChatSocket.open(session, server.url, client.key)
                        await long_chat(provider, server, socket, options.turns)
                    else:
                        await first_token(server, client, session, options.rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=("chat", "time"), default=("chat", "time"))
    parser.add_argument("--turns", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--history", type=int, default=32_000, help="the history allowance; 0 keeps 8 to 20 turns")
    uvloop.run(measure(parser.parse_args()))
