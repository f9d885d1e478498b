"""Times recall in one scope before it has projects, then inside and outside an isolated one, and the move between."""

import argparse

from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Client, Server
from benchmarks.harness.texts import Writer
from benchmarks.harness.timing import milliseconds
from benchmarks.recall.latency import CONVERSATION_LENGTH, show, store

REQUESTS = 150


def measure(client: Client, writer: Writer, label: str, **where: int) -> None:
    def ask() -> None:
        client.get("/api/memory/recall/", params={"q": writer.question(writer.is_chinese()), **where})

    ask()
    show(label, [milliseconds(ask) for _ in range(REQUESTS)])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall.projects", description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000, help="default: 10000")
    writer = Writer(size := parser.parse_args().messages)
    print(f"{size:,} messages in one scope, by keyword, half of them moved into a project", flush=True)
    with (
        Provider() as provider,
        Server(provider, env={"LONGTHREAD_EMBEDDING_MODEL": "off"}) as server,
        server.new_user() as client,
    ):
        store(client, writer, 0, size)
        server.settle()
        measure(client, writer, "with no projects")
        project = client.post("/api/projects/", json={"name": "Work"}).json()["id"]
        move = {
            "project": project,
            "conversations": [f"chat-{each}" for each in range(0, size // CONVERSATION_LENGTH, 2)],
        }
        print(f"  {'moving them':44}{milliseconds(lambda: client.post('/api/projects/move/', json=move)):11.0f} ms")
        server.settle()  # Replies are tested for what they retell.
        measure(client, writer, "inside the project", project=project)
        measure(client, writer, "outside it")


if __name__ == "__main__":
    main()
