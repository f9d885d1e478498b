"""Adding and replacing documents. The API and the admin both come through here."""

import hashlib
import unicodedata
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from django.conf import settings
from django.core.files import File
from django.db.models import BigIntegerField, F, Sum
from django.db.models.functions import Greatest
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from conversations.actions.locks import lock_scope
from conversations.models import Conversation, Project
from knowledge import tasks
from knowledge.cleanup import discard_file, discard_reading, unread_if_large
from knowledge.failures import BEING_DELETED, explain
from knowledge.index import mark_changed
from knowledge.models import Collection, Document, Status
from knowledge.parsing import sandbox
from knowledge.parsing.blocks import ParseContext, Unreadable
from knowledge.parsing.formats import HEAD_BYTES, may_be_readable
from knowledge.parsing.splitter import PASSAGE_BYTES
from runtime import threads
from runtime.database import writing
from runtime.errors import Refusal

MEGABYTE = 2**20
MOST_EARLIER_DIGESTS = 200
TRIAL_OCR_PAGES = 2


def check_upload(upload: File, owner_id: int, replacing: int | None = None) -> None:
    if not may_be_readable(next(upload.chunks(HEAD_BYTES), b"")[:HEAD_BYTES], upload.name or ""):
        raise Refusal("unsupported_file", explain("unsupported"))
    if upload.size > sandbox.MAX_FILE_BYTES:
        size = sandbox.MAX_FILE_BYTES // MEGABYTE
        raise Refusal("too_large", _("A document can be up to %(size)s MB.") % {"size": size}, 413)
    allowed = settings.LONGTHREAD_DOCUMENTS_MB
    others = Document.objects.filter(collection__owner_id=owner_id).exclude(pk=replacing or 0)
    # A small compressed file can hold far more text than its size.
    taken = Sum(Greatest("size", F("passage_count") * PASSAGE_BYTES, output_field=BigIntegerField()))
    if (others.aggregate(total=taken)["total"] or 0) + upload.size > allowed * MEGABYTE:
        message = _("An account's documents can take up %(size)s MB in all. Delete some first.") % {"size": allowed}
        raise Refusal("storage_full", message, 413)


def files_of(conversation: Conversation) -> Collection:
    with writing():
        Conversation.objects.filter(pk=conversation.pk).update(has_documents=True)
        return Collection.objects.get_or_create(conversation=conversation, owner_id=conversation.account_id)[0]


def files_of_project(project: Project) -> Collection:
    with writing():
        lock_scope(project.scope_id)
        collection = Collection.objects.get_or_create(project=project, owner_id=project.scope.account_id)[0]
        Project.objects.filter(pk=project.pk).update(own_collection=collection.pk)
    return collection


def add_document(collection: Collection, upload: File) -> Document:
    """Sending the same file again, as a retry does, gives the same document."""
    document = _described(collection, upload)
    kept = collection.documents.exclude(failure=BEING_DELETED)
    if same := kept.filter(name=document.name, digest=document.digest).first():
        return retry(same)
    with _storing(document, upload):
        document.save()
    return document


def try_replacement(old: Document, upload: File) -> Future[None]:
    """Reads the file, and ends in a Refusal if that fails. Wait for it outside any transaction."""

    def read() -> None:
        try:
            sandbox.parse(
                b"".join(upload.chunks()),
                upload.name or "",
                ParseContext(get_language() or "", ocr_pages=TRIAL_OCR_PAGES),
            )
        except Unreadable as error:
            if str(error) == "long_scan":  # It opens, and recognising it would take minutes.
                return
            message = _("The document was not replaced. %(reason)s") % {"reason": explain(str(error))}
            raise Refusal(str(error), message) from None

    check_upload(upload, old.collection.owner_id, old.pk)
    return threads.replacements.submit(read)


def replace_document(old: Document, upload: File) -> Document:
    """Follows `try_replacement`. The old text stops being found, and its citations stop opening, as this commits."""
    document = _described(old.collection, upload)
    document.pk = old.pk
    with _storing(document, upload):
        old.refresh_from_db()
        discard_reading(old)
        discard_file(old)
        document.revision = old.revision + 1
        document.earlier_digests = [*old.earlier_digests, old.digest][-MOST_EARLIER_DIGESTS:]
        document.save(force_update=True)
    return document


def read_in_encoding(document: Document, encoding: str) -> Document:
    """As with a replacement, the citations of its old text stop opening."""
    unread_if_large(document)
    with writing():
        discard_reading(document)
        unread = {"status": Status.QUEUED, "failure": "", "passage_count": 0, "embedded": 0, "is_outdated": False}
        chosen = {"encoding": encoding, "is_encoding_chosen": True, "revision": F("revision") + 1}
        Document.objects.filter(pk=document.pk).exclude(failure=BEING_DELETED).update(
            **unread, **chosen, share_read=0, tokens=0
        )
        tasks.read_document.enqueue(document.pk)
    document.refresh_from_db()
    return document


def retry(document: Document) -> Document:
    with writing():
        failed = Document.objects.filter(pk=document.pk, status=Status.FAILED).exclude(failure=BEING_DELETED)
        if failed.update(status=Status.QUEUED, failure=""):
            tasks.read_document.enqueue(document.pk)
    document.refresh_from_db()
    return document


def _described(collection: Collection, upload: File) -> Document:
    digest = hashlib.sha256()
    for chunk in upload.chunks():
        digest.update(chunk)
    name = unicodedata.normalize("NFC", upload.name or "")[-255:]
    language = get_language() or ""
    return Document(collection=collection, name=name, size=upload.size, digest=digest.hexdigest(), language=language)


@contextmanager
def _storing(document: Document, upload: File) -> Iterator[None]:
    """Stores the file first, since storage may be slow and a transaction holds up other writers."""
    check_upload(upload, document.collection.owner_id, document.pk)
    document.file.save(document.name, upload, save=False)
    try:
        if document.pk:
            unread_if_large(document)
        with writing():
            mark_changed(document.collection_id)
            document.collection.refresh_from_db(fields=["version"])  # It may have been deleted meanwhile.
            check_upload(upload, document.collection.owner_id, document.pk)  # Others may have been stored meanwhile.
            yield
            tasks.read_document.enqueue(document.pk)
    except Exception:
        document.file.delete(save=False)
        raise
