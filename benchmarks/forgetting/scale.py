"""The time to forget a standing fact in a large account, and another user's first token meanwhile."""

import argparse
import threading
import time

from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Client, Server
from benchmarks.harness.texts import Writer
from benchmarks.harness.timing import milliseconds
from benchmarks.recall.latency import fill, show

RETELLING = "Your ferret Zorblax will enjoy that."


def first_token_ms(client: Client, question: str) -> float:
    began = time.perf_counter()
    with client.stream("POST", "/api/conversations/chat/turns/", json={"content": question, "stream": True}) as reply:
        arrivals = [time.perf_counter() for line in reply.iter_lines() if '"delta"' in line]
    return 1000 * (arrivals[0] - began)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.forgetting.scale", description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    size, writer = parser.parse_args().messages, Writer("forgetting")
    with Provider() as provider, Server(provider) as server, server.new_user() as owner, server.new_user() as other:
        fact_id = owner.post("/api/memory/facts/", json={"text": "My ferret is Zorblax", "pinned": True}).json()["id"]
        fill(server, owner, writer, size)
        server.stop()
        server.start()
        for number in range(20):
            owner.store(f"chat-{number}", [{"role": "assistant", "content": f"{RETELLING} {writer.reply()}"}])
        server.settle()
        owner.get("/api/memory/recall/", params={"q": "ferret"})
        show("another's first token, before", [first_token_ms(other, writer.question()) for _ in range(20)])

        times, is_done = list[float](), threading.Event()

        def chat() -> None:
            while not is_done.wait(0.05):
                times.append(first_token_ms(other, writer.question()))

        (chatting := threading.Thread(target=chat)).start()
        began = time.perf_counter()
        print(f"  the call returns after {milliseconds(lambda: owner.delete(f'/api/memory/facts/{fact_id}/')):.0f} ms")
        while (last := owner.get("/api/conversations/chat-0/messages/").json()["results"][-1])["withheld"] != [
            [0, len(RETELLING)]
        ]:
            assert last["withheld"]
            time.sleep(0.1)
        print(f"  narrowed to sentences after {time.perf_counter() - began:.1f} s")
        is_done.set()
        chatting.join()
        show("another's first token, meanwhile", times)
        print(f"  at worst {max(times):.0f} ms")


if __name__ == "__main__":
    main()
