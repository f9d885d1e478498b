"""Scores recall through the API before and after a scope has a graph, which shows what the hop adds.

No model makes the graph. The rules that read "remember…" are run over each clause of the user's messages, and what
they find is stored as distilled facts. The generated histories state their ties in sentences that those rules read, so
their graph is perfect and their figures are an upper bound. On other data the rules find far less than a model would.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.facts import families
from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Client, Server
from benchmarks.recall.__main__ import IN_PROMPT, ask_the_api, store_history
from benchmarks.recall.data import FORMAT, User, load_sets

COLUMNS = ("first 5", "1,000 tokens", IN_PROMPT)


def make_graphs() -> None:
    """Runs inside `longthread shell`."""
    from conversations.actions.locks import lock_scope
    from conversations.models import Message, Role
    from memory.facts.actions.learning import learn
    from memory.facts.models import Fact, Origin
    from memory.facts.rules.statements import understand
    from runtime.database import writing

    with writing():
        for message in Message.objects.filter(role=Role.USER).order_by("created_at", "pk"):
            for clause in filter(None, map(str.strip, re.split(r"[.!?,。！？，\n]", message.content))):
                if (claim := understand(clause)).relations and lock_scope(message.scope_id):
                    claim.message, claim.quote = message, clause
                    learn(message.scope_id, [claim], Origin.DISTILLED)
    print(Fact.objects.count())


def score(clients: list[Client], users: list[User]) -> dict[str, list[tuple[float, float, float]]]:
    """Each question's score in each of `COLUMNS`, by category."""
    scores = defaultdict(list)
    for client, user in zip(clients, users, strict=True):
        found = ask_the_api(client, user)
        for query, ranked, given in zip(user.queries, found["Longthread"], found[IN_PROMPT], strict=True):
            first, in_prompt = (len(query.evidence & set(each)) / len(query.evidence) for each in (ranked[:5], given))
            scores[query.category].append((first, user.score(query, ranked), in_prompt))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.facts.hop", description=__doc__)
    parser.add_argument("data", type=Path, nargs="*", help=f"in place of the generated histories: {FORMAT}")
    parser.add_argument("--users", type=int, default=2, help="of each set")
    options = parser.parse_args()
    sets = load_sets(options.data, options.users) or {
        name: [families.generate(words, seed) for seed in range(options.users)]
        for name, words in (("English", families.ENGLISH), ("Chinese", families.CHINESE))
    }
    with Provider() as provider, Server(provider) as server:
        clients = {name: [server.new_user() for _ in users] for name, users in sets.items()}
        for name, users in sets.items():
            for client, user in zip(clients[name], users, strict=True):
                store_history(client, user)
        before = {name: score(clients[name], users) for name, users in sets.items()}
        made = server.evaluate("from benchmarks.facts.hop import make_graphs; make_graphs()").strip()
        after = {name: score(clients[name], users) for name, users in sets.items()}
    print(f"Evidence found (%), without a graph → with one of {made} facts")
    print(f"{'':32}{'questions':>10}" + "".join(f"{column:>18}" for column in COLUMNS))
    for name in sets:
        for category, plain in sorted(before[name].items()):
            means = ([100 * mean(each) for each in zip(*rows, strict=True)] for rows in (plain, after[name][category]))
            figures = "".join(f"{old:10.1f} →{new:6.1f}" for old, new in zip(*means, strict=True))
            print(f"{f'{name}, {category}':32}{len(plain):10}{figures}")


if __name__ == "__main__":
    main()
