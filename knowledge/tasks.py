from functools import partial

from conversations.embedding import pipeline
from conversations.models import Message
from jobs import job, sweep
from knowledge import cleanup, embedding, ingestion
from knowledge.failures import BEING_DELETED
from knowledge.models import UNREAD, Collection, Document, Status, UnansweredQuestion
from knowledge.parsing.sandbox import MAX_OCR_PAGES, SHORT_SCAN_PAGES
from providers.embeddings import Embedder, current_embedder
from runtime.database import writing


@job("bulk")
def read_document(document_id: int) -> None:
    """OCR takes seconds a page, so a file that needs it is passed on, and typed ones never wait for it."""
    _read(pk=document_id, ocr_pages=0)
    if Document.objects.filter(pk=document_id, status__in=UNREAD).exists():
        read_short_scan.enqueue(document_id)


@job("ocr")
def read_short_scan(document_id: int) -> None:
    _read(pk=document_id, ocr_pages=SHORT_SCAN_PAGES)
    read_backlog.enqueue()


@job("ocr")
def read_backlog() -> None:
    """Long scans, then what an earlier version read. As one job, they leave the lane's other thread free."""
    if _read(ocr_pages=MAX_OCR_PAGES):
        read_backlog.enqueue()
    elif document := Document.objects.filter(is_outdated=True).order_by("-pk").first():
        ingestion.read_again(document)
        embed_document.enqueue(document.pk)
        read_backlog.enqueue()


def _read(**which: int) -> bool:
    if document := Document.objects.filter(status__in=UNREAD, **which).order_by("size").first():
        ingestion.read(document)
        embed_document.enqueue(document.pk)
    return document is not None


@job("local")
def embed_document(document_id: int) -> None:
    def batch(embedder: Embedder) -> bool:
        document = embedding.searchable(document_id)
        return document is not None and embedding.embed_batch(document, embedder)

    document = embedding.searchable(document_id)
    if document and not pipeline.work(batch, partial(embed_document.enqueue, document_id)):
        with writing():  # Even without its vectors, since keywords find it meanwhile.
            ingestion.unchanged(document).filter(status=Status.INDEXING).update(status=Status.READY)


@job("sweep")
def record_unanswered(message_id: int, *collection_ids: int) -> None:
    with writing():
        if Message.objects.filter(pk=message_id).exists():
            question, _created = UnansweredQuestion.objects.get_or_create(message_id=message_id)
            question.collections.set(Collection.objects.filter(pk__in=collection_ids))


@job("bulk")
def finish_deleting() -> None:
    for document in Document.objects.filter(failure=BEING_DELETED):
        cleanup.delete_document(document)


@sweep(seconds=60)
def catch_up() -> None:
    if Document.objects.filter(failure=BEING_DELETED).exists():
        finish_deleting.enqueue()
    for pk in Document.objects.filter(status__in=UNREAD).values_list("pk", flat=True):
        read_document.enqueue(pk)
    read_backlog.enqueue()
    behind = Document.objects.filter(status=Status.INDEXING)
    if embedder := current_embedder():
        behind |= embedding.lacking_vectors(embedder)
    for pk in behind.values_list("pk", flat=True):
        embed_document.enqueue(pk)
