import logging

from django.conf import settings

from conversations.models import Message
from jobs import job, sweep
from knowledge import embedding, reading
from knowledge.models import UNREAD, Collection, Document, Status, UnansweredQuestion
from providers.embeddings import current_embedder, prepare_embedder
from runtime.database import writing

logger = logging.getLogger(__name__)


@job("bulk")
def read_document(document_id: int) -> None:
    if document := Document.objects.filter(pk=document_id, status__in=UNREAD).first():
        reading.read(document)
        embed_document.enqueue(document_id)


@job("bulk")
def read_outdated_documents() -> None:
    """One at a time, so that new uploads do not wait behind them."""
    if document := Document.objects.filter(is_outdated=True).order_by("-pk").first():
        reading.read_again(document)
        embed_document.enqueue(document.pk)
        read_outdated_documents.enqueue()


@job("local")
def embed_document(document_id: int) -> None:
    document = embedding.searchable(document_id)
    if document is None:
        return
    try:
        if settings.LONGTHREAD_EMBEDDING_MODEL != "off" and embedding.embed_batch(document, prepare_embedder()):
            embed_document.enqueue(document_id)
            return
    except Exception as error:
        # It can be searched by keyword meanwhile, and the sweep tries again.
        logger.warning("Could not embed document %s: %r", document_id, error)
    with writing():
        reading.unchanged(document).filter(status=Status.INDEXING).update(status=Status.READY)


@job("sweep")
def record_unanswered(message_id: int, *collection_ids: int) -> None:
    with writing():
        if Message.objects.filter(pk=message_id).exists():
            question, _created = UnansweredQuestion.objects.get_or_create(message_id=message_id)
            question.collections.set(Collection.objects.filter(pk__in=collection_ids))


@sweep(seconds=60)
def catch_up() -> None:
    for pk in Document.objects.filter(status__in=UNREAD).values_list("pk", flat=True):
        read_document.enqueue(pk)
    read_outdated_documents.enqueue()
    behind = Document.objects.filter(status=Status.INDEXING)
    if embedder := current_embedder():
        behind |= embedding.lacking_vectors(embedder)
    for pk in behind.values_list("pk", flat=True):
        embed_document.enqueue(pk)
