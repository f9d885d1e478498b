"""From a stored file to passages that can be found by keyword."""

import time
from contextlib import suppress

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import F, QuerySet

from conversations.models import Citation
from jobs import files
from knowledge.index import mark_changed
from knowledge.models import UNREAD, Collection, Document, Passage, Status, partition_of, random_path
from knowledge.parsing import sandbox
from knowledge.parsing.blocks import Findings, ParseContext, Unreadable
from knowledge.parsing.splitter import Excerpt
from providers.tokens import estimate_tokens
from retrieval.vectors.configured import vector_store
from runtime.database import batches, writing

# Each batch is a transaction of its own, so that a reply never waits long to be stored.
PASSAGES_PER_WRITE = 200
PROGRESS_SECONDS = 0.5


class _Gone(Exception):
    """The document was deleted or replaced while it was being read."""


def unchanged(document: Document) -> QuerySet[Document]:
    """The document's row, unless it has been deleted or replaced. Call it in a transaction: it takes the lock."""
    list(Collection.objects.select_for_update().filter(pk=document.collection_id).values("pk"))
    return Document.objects.filter(pk=document.pk, revision=document.revision)


def read(document: Document) -> None:
    """One that needs more OCR than it is allowed stays unread, with a larger allowance."""
    with suppress(_Gone):
        _update(document, status=Status.READING, share_read=0)
        try:
            excerpts, read = _parse(document)
        except Unreadable as error:
            if str(error) == "long_scan" and document.ocr_pages < sandbox.MAX_OCR_PAGES:
                more = sandbox.MAX_OCR_PAGES if document.ocr_pages else sandbox.SHORT_SCAN_PAGES
                _update(document, ocr_pages=more, share_read=0)
            else:
                _update(document, status=Status.FAILED, failure=str(error))
        else:
            _store(document, excerpts, read)


def read_again(document: Document) -> None:
    """Gives a document that an earlier version read its whole text. Until then, its old passages are searched."""
    with suppress(_Gone):
        try:
            excerpts, read = _parse(document)
        except Unreadable:
            excerpts, read = (
                _as_they_are(document),
                ParseContext(found=Findings(document.pages, omitted=document.omitted)),
            )
        ids = list(document.passages.values_list("pk", flat=True))
        with writing():
            fresh = {"status": Status.READING, "is_outdated": False, "embedded": 0, "revision": F("revision") + 1}
            if not unchanged(document).filter(is_outdated=True).update(**fresh):
                return
            mark_changed(document.collection_id)
            vector_store().remove(partition_of(document.collection_id), ids)
            document.passages.exclude(pk__in=Citation.objects.filter(kind="document").values("target")).delete()
            document.passages.update(position=None)
        document.revision += 1
        _store(document, excerpts, read)


def _as_they_are(document: Document) -> list[Excerpt]:
    """Without its file, the old passages are all that is left of it."""
    return [
        Excerpt(f"{old.text}\n\n", old.heading, "", "", old.page, "row" if old.unit else "", old.first, old.last)
        for old in document.passages.order_by("position")
    ]


def _parse(document: Document) -> tuple[list[Excerpt], ParseContext]:
    reported_at = time.monotonic()

    def report(share: float) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at >= PROGRESS_SECONDS:
            with writing():
                if not unchanged(document).update(share_read=share):
                    raise _Gone
            reported_at = time.monotonic()

    reading = ParseContext(document.language, document.encoding if document.is_encoding_chosen else "", report)
    reading.ocr_pages = sandbox.MAX_OCR_PAGES if document.is_outdated else document.ocr_pages
    try:
        with document.file.open("rb") as file:
            data = file.read()
    except FileNotFoundError:
        raise Unreadable("missing") from None
    return sandbox.parse(data, document.name, reading), reading


def _store(document: Document, excerpts: list[Excerpt], read: ParseContext) -> None:
    for batch in batches(enumerate(excerpts), PASSAGES_PER_WRITE):
        passages = [Passage(document_id=document.pk, position=position, **vars(each)) for position, each in batch]
        with writing():
            if not unchanged(document).filter(status__in=UNREAD).exists():
                raise _Gone
            # An attempt that was cut short has stored some of them.
            Passage.objects.bulk_create(passages, ignore_conflicts=True)
    tokens = estimate_tokens("".join(each.text for each in excerpts))
    database = default_storage.save(random_path(document, ""), ContentFile(read.database)) if read.database else ""
    try:
        found = vars(read.found) | {"database": database, "passage_count": len(excerpts), "tokens": tokens}
        _update(document, status=Status.INDEXING, **found)
    except Exception:
        with writing():
            files.discard(database)
        raise


def _update(document: Document, **changes: object) -> None:
    with writing():
        if not unchanged(document).filter(status__in=UNREAD).update(**changes):
            raise _Gone
        mark_changed(document.collection_id)
