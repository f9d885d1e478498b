from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from conversations.embedding import pipeline
from conversations.models import Scope
from knowledge import embedding as documents
from knowledge.models import Collection
from memory import embedding as messages
from memory.facts import embedding as facts
from memory.facts.models import Ledger
from memory.facts.models import partition_of as facts_partition
from providers.embeddings import Embedder, prepare_embedder
from retrieval.vectors.configured import vector_store
from runtime.database import writing

BATCHES_PER_REPORT = 20


class Command(BaseCommand):
    help = "Embeds now the messages, facts and documents that lack a vector, as the server does over time."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--all", action="store_true", help="Drop all vectors first, as after losing Milvus.")

    def handle(self, **options: Any) -> None:
        if not pipeline.is_wanted():
            raise CommandError("LONGTHREAD_EMBEDDING_MODEL is off, so there is nothing to embed with.")
        try:
            embedder = prepare_embedder()
            if options["all"]:
                _drop_vectors()
            self._embed_scopes(embedder)
            self._embed_documents(embedder)
        except pipeline.FAILURES as error:
            raise CommandError(f"{error} What was embedded is kept: run the command again to go on.") from None
        self.stdout.write(f"Everything is embedded with {embedder.name}.")

    def _embed_scopes(self, embedder: Embedder) -> None:
        scopes = Scope.objects.select_related("account")
        for number, scope in enumerate(scopes, 1):
            batches = 0
            while messages.embed_batch(scope.pk, embedder):
                if batches % BATCHES_PER_REPORT == 0:
                    left = messages.count_unembedded(scope.pk)
                    self.stdout.write(f"Scope {number} of {len(scopes)}: {left} messages to go")
                batches += 1
            while facts.embed_batch(scope, embedder):
                pass

    def _embed_documents(self, embedder: Embedder) -> None:
        ids = documents.lacking_vectors(embedder).values_list("pk", flat=True)
        for number, pk in enumerate(ids, 1):
            self.stdout.write(f"Document {number} of {len(ids)}")
            while (document := documents.searchable(pk)) and documents.embed_batch(document, embedder):
                pass


def _drop_vectors() -> None:
    """All before any is made, so that the server or a plain `reindex` can finish what an interruption leaves."""
    for scope_id in Scope.objects.values_list("pk", flat=True):
        with writing():
            messages.start_again(scope_id)
            vector_store().remove(facts_partition(scope_id))
            Ledger.objects.filter(scope_id=scope_id).update(space="")
    for collection_id in Collection.objects.values_list("pk", flat=True):
        documents.start_again(collection_id)
