"""What forgetting ten facts costs recall on a history's other questions. A fact is the first evidence of a question."""

import argparse
import random
from pathlib import Path
from statistics import mean

from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Client, Server
from benchmarks.recall.data import FORMAT, RANKED, Query, User, load_sets

FACTS = 10


def scores(client: Client, user: User, queries: list[Query]) -> list[float]:
    """A message that has lost half of its text counts as not found."""
    places = {(f"c{line.conversation}", line.seq): at for at, line in enumerate(user.lines)}
    client.wait_until_indexed()
    found = []
    for query in queries:
        results = client.get("/api/memory/recall/", params={"q": query.text, "limit": RANKED}).json()["results"]
        ranked = [(places[each["conversation"], each["seq_id"]], len(each["content"])) for each in results]
        found.append(user.score(query, [at for at, size in ranked if 2 * size > len(user.lines[at].content)]))
    return found


def measure(client: Client, user: User) -> tuple[list[float], list[float]]:
    for chat in sorted({line.conversation for line in user.lines}):
        lines = (line for line in user.lines if line.conversation == chat)
        client.store(f"c{chat}", [{"role": each.role, "content": each.content, "name": each.name} for each in lines])
    told = sorted({min(each.evidence) for each in user.queries if user.lines[min(each.evidence)].role == "user"})
    chosen = random.Random(0).sample(told, min(FACTS, len(told) // 2))
    others = [each for each in user.queries if each.evidence.isdisjoint(chosen)]
    before = scores(client, user, others)
    for line in map(user.lines.__getitem__, chosen):
        message = client.get(f"/api/conversations/c{line.conversation}/messages/{line.seq}/").json()
        fact = client.post("/api/memory/facts/", json={"text": " ".join(line.content.split())[:300]}).json()
        items = [{"kind": "fact", "id": fact["id"]}, {"kind": "message", "id": message["id"]}]
        assert client.post("/api/memory/forget/", json={"items": items}).json()["done"]
    return before, scores(client, user, others)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.forgetting.cost", description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help=FORMAT)
    parser.add_argument("--users", type=int, default=3)
    options = parser.parse_args()
    with Provider() as provider, Server(provider) as server:
        for name, users in load_sets(options.data, options.users).items():
            before, after = (
                [100 * score for scored in side for score in scored]
                for side in zip(*(measure(server.new_user(), user) for user in users), strict=True)
            )
            print(f"{name}: {mean(before):.1f} before and {mean(after):.1f} after, on {len(before)} other questions")


if __name__ == "__main__":
    main()
