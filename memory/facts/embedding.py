"""Gives facts their vectors."""

from conversations.embedding import pipeline
from conversations.models import Scope
from memory.facts.index import passages_of
from memory.facts.models import Fact, Ledger, State, partition_of
from providers import freshness
from providers.embeddings import Embedder
from retrieval.index import Item
from retrieval.vectors.configured import vector_store
from runtime.database import writing

BATCH = 64


def embed_batch(scope: Scope, embedder: Embedder) -> bool:
    """Returns whether more is to be done."""
    store, partition = vector_store(), partition_of(scope.pk)
    locked = Scope.objects.select_for_update().filter(pk=scope.pk)
    # A corrected wording has been forgotten, so no provider is sent it.
    facts = Fact.objects.filter(scope=scope).exclude(status=State.CORRECTED).values_list("pk", "text", "relations")
    passages = {pk: passages_of(*rest) for pk, *rest in store.lacking(facts, partition, embedder)[:BATCH]}
    if not passages:
        with writing():
            if locked.filter(facts_version=scope.facts_version).exists():
                Ledger.objects.filter(scope=scope).update(space=store.space(embedder))
        return False

    def confirm() -> list[int]:
        return unchanged() if locked.exists() else []

    def unchanged() -> list[int]:
        return [row[0] for row in facts.filter(pk__in=passages) if passages_of(*row[1:]) == passages[row[0]]]

    with freshness.only_while(lambda: len(unchanged()) == len(passages)):
        pipeline.store(partition, scope.account, embedder, [Item(*each) for each in passages.items()], confirm)
    return True
