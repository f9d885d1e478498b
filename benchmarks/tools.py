"""What tools cost: offering them, a round of them, and a grouped sum over a large sheet."""

import argparse
import random
import time
from statistics import median

import aiohttp
import orjson
import uvloop

from benchmarks.budget import turn, writer
from benchmarks.harness.chat import ChatSocket
from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Client, Server

GROUPS = ["memory", "documents", "python", "web"]
TIMED_SUM = """import time
sql("select 1")
began = time.time()
rows = sql("select region, sum(amount) as total from sales group by region order by region")
print(time.time() - began, *[row["total"] for row in rows])"""


def new_chat(client: Client, name: str, tools: list[str]) -> str:
    client.post("/api/conversations/", json={"id": name, "tools": tools})
    client.store(name, writer.conversation(10))
    return name


async def offering(provider: Provider, server: Server, client: Client, socket: ChatSocket, turns: int) -> None:
    """The two chats take turns, so that the machine's drift falls on both alike."""
    times = {new_chat(client, "without", []): list[float](), new_chat(client, "with", GROUPS): list[float]()}
    for _ in range(turns):
        for chat, taken in times.items():
            taken.append(await turn(server, socket, chat))
    offered = next(tools for body in provider.take_prompts() if (tools := orjson.loads(body).get("tools")))
    print(f"{len(offered)} tools take {len(orjson.dumps(offered)):,} bytes")
    print(f"First token without them: {median(times['without']):.1f} ms; with them: {median(times['with']):.1f} ms")


async def rounds(provider: Provider, server: Server, client: Client, socket: ChatSocket) -> None:
    """From the end of the model's call to the arrival of the next request, the tool's own time included."""
    calls: dict[str, dict[str, object]] = {
        "search_documents": {"query": "anything"},  # It has none, so it takes one query.
        "search_memory": {"query": writer.question(False)},
        "run_python": {"code": "print(6 * 7)"},
    }
    for name, arguments in calls.items():
        taken = []
        for number in range(3):
            provider.call_tool(name, arguments, 8)
            await turn(server, socket, new_chat(client, f"{name}-{number}", GROUPS))
            taken += provider.take_rounds()
        print(f"A round of {name}: {median(taken):.1f} ms")


async def grouped_sum(provider: Provider, server: Server, client: Client, socket: ChatSocket, size: int) -> None:
    chance, chat = random.Random(0), new_chat(client, "sheet", GROUPS)
    rows = [(chance.randrange(8), chance.randrange(10**6)) for _ in range(size)]
    lines = (f"{at},region {region},{cents // 100}.{cents % 100:02}\n" for at, (region, cents) in enumerate(rows))
    began = time.perf_counter()
    client.post(
        f"/api/conversations/{chat}/documents/", files={"file": ("sales.csv", "id,region,amount\n" + "".join(lines))}
    )
    provider.call_tool("run_python", {"code": TIMED_SUM}, 3)
    await socket.ask(chat, "Total by region")
    [text async for text in socket.reply()]
    print(f"From the upload of {size:,} rows to the end of the reply: {time.perf_counter() - began:.1f} s")
    steps = client.get(f"/api/conversations/{chat}/messages/").json()["results"][-1]["steps"]
    printed = [list(map(float, step["result"].split())) for step in steps]
    exact = [sum(cents for region, cents in rows if region == each) / 100 for each in range(8)]
    print(f"The grouped sum: {median(each[0] for each in printed):.2f} s; exact: {printed[0][1:] == exact}")
    print(f"Its whole round, with loading the table: {median(provider.take_rounds()):.0f} ms")


async def measure(options: argparse.Namespace) -> None:
    # Nothing is asked of the engine. With no embedder, no background work shares the processor.
    env = {"LONGTHREAD_SEARXNG_URL": "http://127.0.0.1:1", "LONGTHREAD_EMBEDDING_MODEL": "off"}
    with Provider() as provider, Server(provider, env=env) as server, server.new_user() as client:
        async with aiohttp.ClientSession() as session:
            socket = await ChatSocket.open(session, server.url, client.key)
            await offering(provider, server, client, socket, options.turns)
            await rounds(provider, server, client, socket)
            await grouped_sum(provider, server, client, socket, options.rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=20)
    parser.add_argument("--rows", type=int, default=200_000)
    uvloop.run(measure(parser.parse_args()))
