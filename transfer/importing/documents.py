"""Documents that come with an import: a Longthread zip's, and the files attached in another service's chats."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.core.files.base import ContentFile
from django.db.models import Q
from django.utils import translation
from rest_framework import serializers

from conversations.actions import files
from conversations.actions.history.trees import stored_keys
from conversations.api import inputs
from conversations.models import Conversation
from knowledge import actions
from knowledge.models import Collection, Document, Passage
from knowledge.parsing.decoding import ENCODINGS
from knowledge.parsing.sandbox import MAX_FILE_BYTES
from runtime.database import writing
from runtime.errors import Refusal
from runtime.rest import validated
from transfer import layout
from transfer.chats import ChatFile
from transfer.formats.longthread_fields import ScopeRecord
from transfer.importing.destination import Destination
from transfer.problems import Unreadable

Record = dict[str, Any]


class _DocumentRecord(inputs.Input):
    id = serializers.IntegerField(default=0)
    name = inputs.exact_text(255)
    file = inputs.exact_text(300)
    collection = serializers.IntegerField(default=0)
    conversation = inputs.exact_text(128, default="")
    project = inputs.exact_text(128, default="")
    scope = ScopeRecord(required=False)
    messages = serializers.ListField(child=inputs.exact_text(128), default=list)
    language = serializers.RegexField(r"^[a-z-]{0,10}\Z", allow_blank=True, default="")
    encoding = serializers.ChoiceField(ENCODINGS, default="")
    earlier_digests = serializers.ListField(
        child=inputs.exact_text(64), default=list, max_length=actions.MOST_EARLIER_DIGESTS
    )


class _PassageRecord(serializers.ModelSerializer[Passage]):
    id = serializers.IntegerField()
    document = serializers.IntegerField()
    text = inputs.exact_text(100_000)

    class Meta:
        model = Passage
        fields = ("id", "document", *layout.PASSAGE)
        extra_kwargs = {"heading": {"default": "", "allow_blank": True}}


def restore_document(here: Destination, raw: Record) -> bool:
    """Returns whether it was new. Of two versions of a document, the one that replaced the other stays."""
    values = validated(_DocumentRecord, raw)
    if chat := here.conversation(values["conversation"]):
        collection: Collection | None = actions.files_of(chat)
    elif "scope" in values:
        project = here.scope_for(values["scope"]).projects.filter(key=values["project"]).first()
        collection = actions.files_of_project(project) if project else None
    else:
        collection = Collection.objects.filter(pk=here.collections.get(values["collection"], 0)).first()
    if collection is None:
        raise Unreadable("no_place")
    upload = _read(here, here.upload.beside_manifest(values["file"]), values["name"])
    digest, earlier = hashlib.sha256(upload.read()).hexdigest(), values["earlier_digests"]
    if same := collection.documents.filter(name=values["name"], digest=digest).first():
        here.documents[values["id"]] = actions.retry(same).pk
        return False
    if here.was_deleted(chat.scope if chat else here.home, digest):
        raise Unreadable("deleted")
    # Both begin with the same file, and the longer line of replacements is the later.
    first = [*earlier, digest][0]
    versions = collection.documents.filter(Q(digest__in=earlier) | ~Q(earlier_digests=[]))
    unclaimed = (each for each in versions if each.pk not in here.documents.values())
    other = next((each for each in unclaimed if [*each.earlier_digests, each.digest][0] == first), None)
    if other and len(other.earlier_digests) >= len(earlier):
        return False
    try:
        with translation.override(values["language"] or None):
            document = actions.replace_document(other, upload) if other else actions.add_document(collection, upload)
    except Refusal:
        raise Unreadable("document_refused") from None
    with writing():
        Document.objects.filter(pk=document.pk).update(earlier_digests=earlier)
    if values["encoding"]:
        actions.read_in_encoding(document, values["encoding"])
    if chat:
        _place(chat, document, values["messages"])
    here.documents[values["id"]] = document.pk
    return True


def attach(here: Destination, chat: Conversation, file: ChatFile) -> bool:
    """Returns whether it was new."""
    upload, collection = _read(here, here.upload.assets[file.asset], file.name), actions.files_of(chat)
    if here.was_deleted(chat.scope, hashlib.sha256(upload.read()).hexdigest()):
        raise Unreadable("deleted")
    before = collection.documents.count()
    try:
        _place(chat, actions.add_document(collection, upload), [file.message.key])
    except Refusal:
        raise Unreadable("document_refused") from None
    return collection.documents.count() > before


def _read(here: Destination, path: str, name: str) -> ContentFile:
    with here.upload.open(path) as file:
        return ContentFile(file.read(MAX_FILE_BYTES + 1), name)


def _place(chat: Conversation, document: Document, keys: list[str]) -> None:
    seq_ids = stored_keys(chat) if keys else {}
    files.restore(chat, [seq_ids[key] for key in keys if key in seq_ids], document.pk, document.name)


class CitedPassages:
    """Kept beside their document's text, so that a citation opens the same words however it is read here."""

    def __init__(self, here: Destination) -> None:
        self._here = here
        self._ids_by_text: Callable[[int], dict[str, int]] = lru_cache(1)(self._load)

    def restore(self, raw: Record) -> None:
        values = dict(validated(_PassageRecord, raw))
        exported_id, document_id = values.pop("id"), self._here.documents.get(values.pop("document"), 0)
        known = self._ids_by_text(document_id)
        if values["text"] not in known:
            with writing():
                if not Document.objects.select_for_update().filter(pk=document_id).exists():
                    return
                known[values["text"]] = Passage.citable.create(document_id=document_id, **values).pk
        self._here.passages[exported_id] = known[values["text"]]

    def _load(self, document_id: int) -> dict[str, int]:
        return dict(Passage.citable.filter(document_id=document_id).values_list("text", "pk"))
