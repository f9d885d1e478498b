"""Gives a document's passages their vectors, a batch at a time."""

from django.db.models import F, QuerySet

from conversations.embedding import pipeline
from knowledge.index import ITEM_FIELDS, as_item, mark_changed
from knowledge.ingestion import unchanged
from knowledge.models import SEARCHABLE, Document, Status, partition_of
from providers import freshness
from providers.embeddings import Embedder
from retrieval.vectors.configured import vector_store
from runtime.database import writing

# About half a second of work.
BATCH = 32


def searchable(document_id: int) -> Document | None:
    return Document.objects.select_related("collection__owner").filter(pk=document_id, status__in=SEARCHABLE).first()


def lacking_vectors(embedder: Embedder) -> QuerySet[Document]:
    documents = Document.objects.filter(status__in=SEARCHABLE)
    return documents.exclude(space=vector_store().space(embedder), embedded__gte=F("passage_count"))


def start_again(collection_id: int) -> None:
    """Drops a collection's vectors, so that they are made anew."""
    with writing():
        mark_changed(collection_id)
        vector_store().remove(partition_of(collection_id))
        Document.objects.filter(collection_id=collection_id).update(embedded=0, space="")


def embed_batch(document: Document, embedder: Embedder) -> bool:
    """Returns whether more is to be done."""
    store, owner = vector_store(), document.collection.owner
    space = store.space(embedder)
    start = document.embedded if document.space == space else 0
    rows = document.passages.filter(position__gte=start).order_by("position")[:BATCH]
    items = [as_item(row, document.name) for row in rows.values_list(*ITEM_FIELDS)]
    done = start + len(items)
    status = {"status": Status.READY} if done >= document.passage_count else {}

    def confirm() -> list[int]:
        current = unchanged(document)
        # Had its vectors been dropped meanwhile, the batches before this one would wrongly count as done.
        current.filter(embedded=document.embedded, space=document.space).update(embedded=done, space=space, **status)
        return [item.id for item in items] if current.exists() else []

    if not items:
        return False
    with freshness.only_while(Document.objects.filter(pk=document.pk, revision=document.revision).exists):
        pipeline.store(partition_of(document.collection_id), owner, embedder, items, confirm)
    return not status
