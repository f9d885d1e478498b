"""Scores recall through the API of a real server, beside the last 20 messages, BM25 and, if asked, mem0.

A ranking's score is the mean share of a question's evidence messages that fit into 1,000 tokens, packed in rank order.
"In the prompt" is the share that a turn in a new conversation, with a model of 128,000 tokens, is really given.
Nearly all of the time goes into embedding the histories.
"""

import argparse
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Client, Server
from benchmarks.recall import baselines
from benchmarks.recall.baselines import Rankings
from benchmarks.recall.data import FORMAT, RANKED, User, load_sets

IN_PROMPT = "in the prompt"
LARGE_MODEL = {"LONGTHREAD_CONTEXT_TOKENS": "128000"}
CONTEXT = "/api/conversations/new/context/"


def store_history(client: Client, user: User) -> None:
    for number, lines in groupby(user.lines, lambda line: line.conversation):
        messages = [
            {"role": line.role, "name": line.name, "content": line.content, "created_at": line.created_at.isoformat()}
            for line in lines
        ]
        client.store(f"c{number}", messages)
    client.post("/api/conversations/", json={"id": "new"})
    client.wait_until_indexed()


def ask_the_api(client: Client, user: User, figures: dict[str, list[float]] | None = None) -> dict[str, Rankings]:
    """The ranking, and the messages that a turn in a new conversation would really be given. Adds to `figures`."""
    positions = {(f"c{line.conversation}", line.seq): position for position, line in enumerate(user.lines)}

    def ask(path: str, questions: list[str]) -> list[Any]:
        return [client.get(path, params={"q": text, "limit": RANKED}).json() for text in questions]

    def messages_in(answers: list[Any], field: str) -> Rankings:
        found = ([each for each in answer[field] if each.get("kind", "message") == "message"] for answer in answers)
        return [[positions[each["conversation"], each["seq_id"]] for each in messages] for messages in found]

    questions = [query.text for query in user.queries]
    prompts = ask(CONTEXT, questions)
    if figures is not None:
        figures["tokens in a prompt"] += [prompt["tokens"] for prompt in prompts]
        for prompt in ask(CONTEXT, user.unrelated):
            figures["% of unrelated questions given passages"].append(100 * bool(prompt["sources"]))
    return {
        "Longthread": messages_in(ask("/api/memory/recall/", questions), "results"),
        IN_PROMPT: messages_in(prompts, "sources"),
    }


def report(name: str, users: list[User], rankings: dict[str, list[Rankings]]) -> None:
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for system, by_user in rankings.items():
        for user, ranked in zip(users, by_user, strict=True):
            for query, positions in zip(user.queries, ranked, strict=True):
                in_prompt = query.share_in(positions)
                for row in (name, f"  {query.category}"):
                    scores[row][system].append(in_prompt if system == IN_PROMPT else user.score(query, positions))
    print(f"\n{'':28}{'questions':>10}" + "".join(f"{system:>15}" for system in rankings))
    for row in (name, *sorted(scores.keys() - {name})):
        figures = "".join(f"{100 * mean(values):15.1f}" for values in scores[row].values())
        print(f"{row:28}{len(scores[row]['BM25']):10}{figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recall", description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help=FORMAT)
    parser.add_argument("--users", type=int, help="only the first so many users of each set")
    parser.add_argument("--mem0", type=Path, metavar="PYTHON", help="of an environment made as mem0_peer.py says")
    parser.add_argument("--baselines-only", action="store_true", help="start no server")
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE", help="a setting for the server")
    options = parser.parse_args()
    for name, users in load_sets(options.data, options.users).items():
        rankings, figures = defaultdict(list), defaultdict[str, list[float]](list)
        rankings["last 20"] = [baselines.last_turns(user) for user in users]
        rankings["BM25"] = [baselines.bm25(user) for user in users]
        if options.mem0:
            rankings["mem0"] = baselines.mem0(users, options.mem0.absolute())
        if not options.baselines_only:
            with (
                Provider() as provider,
                Server(provider, env=LARGE_MODEL | dict(each.split("=", 1) for each in options.env)) as server,
            ):
                for user in users:
                    with server.new_user() as client:
                        store_history(client, user)
                        for system, ranked in ask_the_api(client, user, figures).items():
                            rankings[system].append(ranked)
        report(name, users, rankings)
        for label, values in figures.items():
            print(f"{mean(values):.1f} {label}")


if __name__ == "__main__":
    main()
