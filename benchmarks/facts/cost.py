"""The CPU time that facts add to a turn, by the number of facts in its scope.

The question's embedding is left out, since recall needs it anyway and the two share it.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import closing
from statistics import median

from benchmarks.harness.provider import Provider
from benchmarks.harness.server import Server
from benchmarks.harness.texts import Writer

TURNS = 100
REALLY_EMBEDDED = 64


def cpu_ms(work: Callable[[], object]) -> float:
    started = time.thread_time()
    work()
    return 1000 * (time.thread_time() - started)


def measure(sizes: list[int]) -> None:
    """Runs inside `longthread shell`."""
    from django.utils import timezone

    from accounts.models import User
    from conversations.context.budget import Budget
    from conversations.context.sources import Question
    from conversations.models import Conversation, Scope, ScopeKind
    from memory.facts.actions import edits, ledger
    from memory.facts.graph_hop import hop
    from memory.facts.index import passages_of
    from memory.facts.models import Fact, Origin, partition_of
    from memory.facts.source import FactSource
    from providers import catalog
    from providers.embeddings import prepare_embedder
    from retrieval.index import Item
    from retrieval.models import Embedding
    from retrieval.queries import start_query
    from retrieval.vectors.configured import vector_store
    from retrieval.vectors.matrix import quantise
    from runtime.database import writing

    embedder, source, writer, model = prepare_embedder(), FactSource(), Writer("facts"), catalog.chat_model()
    vectors = quantise(embedder.embed_passages([writer.question() for _ in range(REALLY_EMBEDDED)]))

    def fill(scope: Scope, size: int) -> None:
        """Five facts are pinned and a third state a relation. They borrow their vectors, which changes no work."""
        facts = [Fact(scope=scope, text=writer.question()[:60], origin=Origin.WRITTEN) for _ in range(size)]
        for number, fact in enumerate(facts):
            fact.pinned = number < 5
            if number % 3 == 0:
                fact.entities = [{"name": f"Name{number}", "kind": "person", "aliases": []}]
                fact.relations = [["" if number < 90 else f"Name{number % 90}", writer.topic(), f"Name{number}"]]
        with writing():
            items = [Item(each.pk, passages_of(each.text, each.relations)) for each in Fact.objects.bulk_create(facts)]
            Embedding.objects.bulk_create(
                Embedding(
                    partition=partition_of(scope.pk),
                    space=vector_store().space(embedder),
                    item=item.id,
                    checksum=item.checksum,
                    vectors=vectors[item.id % REALLY_EMBEDDED].tobytes() * len(item.passages),
                )
                for item in items
            )
            if size:
                ledger.changed(scope.pk)

    def turn(conversation: Conversation) -> float:
        text = f"My {writer.question()}"
        start_query(embedder, text).result()
        conversation.scope.refresh_from_db()
        question = Question(
            conversation.account, conversation, model, text, 1, [], (), True, Budget.of(model), timezone.now()
        )
        return cpu_ms(lambda: (source.deadline(question) and source.gather(question), hop(question.visibility, text)))

    print(f"{'facts':>8}{'a turn (p50)':>16}{'first turn':>14}{'after a change':>17}   CPU ms")
    for size in sizes:
        user = User.objects.create(username=f"user{size}")
        scope = Scope.objects.create(account=user, kind=ScopeKind.OWN)
        conversation = Conversation.objects.create(account=user, scope=scope, public_id="chat")
        fill(scope, size)
        first, usual = turn(conversation), median(turn(conversation) for _ in range(TURNS))
        edits.remember(scope, "I keep bees", pinned=True)
        print(f"{size:8}{usual:16.2f}{first:14.1f}{turn(conversation):17.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.facts.cost", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 5, 100, 1000, 10_000])
    options = parser.parse_args()
    with Provider() as provider, closing(Server(provider)) as server:
        server.manage("migrate")
        code = f"from benchmarks.facts.cost import measure; measure({options.sizes})"
        print(server.evaluate(code), end="")


if __name__ == "__main__":
    main()
