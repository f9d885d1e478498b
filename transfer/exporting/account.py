"""An account, or one of its end users, as a zip that is written while it is being downloaded."""

import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

import orjson
from django.db.models import F, Q, QuerySet
from django.db.models.fields.files import FieldFile
from django.utils import timezone

from accounts.models import UsageRecord, User
from conversations.actions.history.trees import key_of
from conversations.models import Attachment, Conversation, Project, Scope, SentFile, Share
from knowledge.models import NAMED, Collection, Document
from memory.facts.actions.archive import export_facts
from transfer import layout
from transfer.exporting import references
from transfer.exporting.records import (
    Record,
    conversation_parts,
    image_path,
    in_pages,
    pages_of,
    scope_record,
    values_of,
)
from transfer.formats.longthread import VERSION

CHUNK_BYTES = 1 << 16
USAGE_PAGE_ROWS = 900

Member = tuple[str, Iterable[bytes]]


def zip_of(user: User, only: QuerySet[Scope] | None = None) -> Iterator[bytes]:
    """With `only`, just what those scopes hold."""
    sink = _Sink()
    # The fastest level, whose ratio also stays below what an import takes for a zip bomb.
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # type: ignore[call-overload]
        for name, chunks in _members(user, only):
            with archive.open(name, "w", force_zip64=name.endswith(".jsonl")) as file:
                for chunk in chunks:
                    file.write(chunk)
                    if len(sink.data) >= CHUNK_BYTES:
                        yield sink.take()
            archive.getinfo(name).date_time = time.gmtime()[:6]  # Else 1980.
    yield sink.take()


class _Sink:
    def __init__(self) -> None:
        self.data = bytearray()

    def write(self, chunk: bytes) -> int:
        self.data += chunk
        return len(chunk)

    def flush(self) -> None:
        """zipfile calls this, and there is nowhere to flush to."""

    def take(self) -> bytes:
        taken, self.data = bytes(self.data), bytearray()
        return taken


def _members(user: User, only: QuerySet[Scope] | None) -> Iterator[Member]:
    scopes = user.scopes.all() if only is None else only
    conversations = Conversation.objects.filter(scope__in=scopes).unexpired()
    projects = Project.objects.filter(scope__in=scopes)
    owned = Document.objects.filter(collection__owner=user)
    documents = owned.filter(Q(collection__conversation__in=conversations) | Q(collection__project__in=projects))
    collections = Collection.objects.filter(NAMED, owner=user)
    manifest: Record = {"longthread": VERSION, "exported_at": timezone.now()}
    if only is None:
        documents |= owned.filter(collection__in=collections)
        manifest |= {"username": user.username, "email": user.email, "profile": values_of(user, layout.PROFILE)}
    yield layout.MANIFEST, _lines([manifest])
    if only is None:
        yield layout.COLLECTIONS, _lines(_numbered(collections, layout.COLLECTION))
        yield layout.ASSISTANTS, _lines(_numbered(user.assistants.all(), layout.ASSISTANT))
        yield layout.PROMPTS, _lines(_numbered(user.saved_prompts.all(), layout.PROMPT))
    yield layout.PROJECTS, _lines(map(_project, in_pages(projects, related=("scope",))))
    listed = in_pages(conversations, "scope", ("scope", "context", "project"))
    yield layout.CONVERSATIONS, _lines(part for each in listed for part in conversation_parts(each))
    yield layout.FACTS, _lines(_facts(scopes))
    yield layout.CITATIONS, _lines(references.citations(conversations))
    yield layout.PASSAGES, _lines(references.passages(conversations, documents))
    yield layout.SUMMARIES, _lines(references.summaries(conversations))
    if only is None:
        yield layout.SHARES, _lines(_shares(conversations))
        yield layout.USAGE, _lines(_usage(user))
    yield (
        layout.DOCUMENTS,
        _lines(map(_document, in_pages(documents, related=("collection__conversation", "collection__project__scope")))),
    )
    for image in in_pages(Attachment.objects.filter(conversation__in=conversations)):
        yield from _stored(image_path(image), image.file)
    for document in in_pages(documents):
        yield from _stored(_document_path(document), document.file)


def _lines(records: Iterable[Record]) -> Iterator[bytes]:
    return (orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def _stored(path: str, file: FieldFile) -> Iterator[Member]:
    """A file that has just been deleted is left out; an import names what its records point to in vain."""
    try:
        opened = file.open("rb")
    except FileNotFoundError:
        return
    with opened:
        yield path, opened.chunks()


def _numbered(rows: QuerySet[Any], names: tuple[str, ...]) -> Iterator[Record]:
    return ({"id": row.pk, **values_of(row, names)} for row in in_pages(rows))


def _project(project: Project) -> Record:
    return {"scope": scope_record(project.scope), **{name: project.serializable_value(name) for name in layout.PROJECT}}


def _facts(scopes: QuerySet[Scope]) -> Iterator[Record]:
    for scope in in_pages(scopes):
        yield from (fact | {"scope": scope_record(scope)} for fact in export_facts(scope))


def _shares(conversations: QuerySet[Conversation]) -> Iterator[Record]:
    """Without the link itself, which is a secret."""
    for share in in_pages(Share.objects.filter(conversation__in=conversations), related=("conversation",)):
        shown = {"seq_ids": sorted(share.messages.values_list("message__seq_id", flat=True))}
        shown["messages"] = _keys(share.messages.all())
        yield {"conversation": share.conversation.public_id, **values_of(share, layout.SHARE), **shown}


def _keys(rows: QuerySet[Any]) -> list[Any]:
    """Of the messages that these rows point to."""
    return [key_of(*row) for row in rows.values_list("message__client_id", "message__seq_id", "message__created_at")]


def _usage(user: User) -> Iterator[Record]:
    for page in pages_of(UsageRecord.objects.filter(user=user), size=USAGE_PAGE_ROWS):
        yield from page.values(*layout.MODEL_CALL, api_key=F("key__name"))


def _document(document: Document) -> Record:
    chat = document.collection.conversation
    record: Record = {"id": document.pk, "file": _document_path(document)}
    record |= values_of(document, ("name", "language", "earlier_digests", *["encoding"] * document.is_encoding_chosen))
    if project := document.collection.project:
        return record | {"project": project.key, "scope": scope_record(project.scope)}
    if not chat:
        return record | {"collection": document.collection_id}
    return record | {"conversation": chat.public_id, "messages": _keys(SentFile.objects.filter(document=document.pk))}


def _document_path(document: Document) -> str:
    ending = PurePosixPath(document.name).suffix
    return f"documents/{document.pk}{ending if ending[1:].isalnum() else ''}"
