"""Removes what a document leaves outside its rows, whichever deletion took it: its own, a chat's or an account's."""

from typing import Any

from django.db.models import F, Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from accounts import deletion
from accounts.models import User
from conversations import signals
from conversations.models import Conversation
from jobs import files
from knowledge import forgetting
from knowledge.failures import BEING_DELETED
from knowledge.index import mark_changed
from knowledge.models import Collection, Document, Passage, Status, partition_of
from knowledge.warmup import warmer
from retrieval.vectors.configured import vector_store
from runtime.database import batches, scrub_after_commit, writing
from runtime.turn_priority import give_way

# Each part holds the lock for a few hundredths of a second.
PASSAGES_AT_ONCE = 400


def delete_document(document: Document) -> None:
    """A large one is withdrawn at once, and its passages then go a part at a time."""
    if _is_large(document):
        withdraw_document(document)
        _remove_passages(document)
    give_way()
    with writing():
        if current := Document.objects.filter(pk=document.pk).first():
            current.delete()


def withdraw_document(document: Document, erases: bool = False) -> None:
    """It is forgotten and out of every search as this commits. If the caller does not delete it, a sweep does."""
    with writing():
        if (row := Document.objects.filter(pk=document.pk)).exclude(failure=BEING_DELETED).exists():
            forgetting.forget(document, erases)
            mark_changed(document.collection_id)
            discard_tables(document)
            row.update(status=Status.FAILED, failure=BEING_DELETED, is_outdated=False, revision=F("revision") + 1)


def unread_if_large(document: Document) -> None:
    """Ahead of a new reading, whose transaction would take long over the old one. After a crash it is read again."""
    if _is_large(document):
        with writing():
            forgetting.outdate(document)
            _unread(document)
        _remove_passages(document)


def _is_large(document: Document) -> bool:
    return Passage.citable.filter(document=document.pk)[PASSAGES_AT_ONCE:].exists()


def _remove_passages(document: Document) -> None:
    for ids in batches(
        list(Passage.citable.filter(document=document.pk).values_list("pk", flat=True)), PASSAGES_AT_ONCE
    ):
        give_way()
        with writing():
            _unread(document)  # A job that has begun on it meanwhile would take these passages as stored.
            vector_store().remove(partition_of(document.collection_id), ids)
            Passage.citable.filter(pk__in=ids).delete()


def _unread(document: Document) -> None:
    """No job has stored anything of one that is still queued."""
    mark_changed(document.collection_id)
    row = Document.objects.filter(pk=document.pk).exclude(Q(failure=BEING_DELETED) | Q(status=Status.QUEUED))
    if row.update(status=Status.QUEUED, embedded=0, revision=F("revision") + 1):
        discard_tables(document)


def discard_reading(document: Document) -> None:
    """In the transaction that follows `unread_if_large`, which may have left no passage."""
    if (passages := Passage.citable.filter(document=document)).exists():
        forgetting.outdate(document)
    _discard_passages(document)
    passages.delete()


def delete_collection(collection: Collection) -> None:
    """Others lose it at once. Its documents then go one at a time, so that other writes get their turn."""
    with writing():
        collection.grants.all().delete()
    for document in collection.documents.all():
        delete_document(document)
    with writing():
        Collection.objects.filter(pk=collection.pk).delete()


@receiver(deletion.emptying)
def _delete_collections(user: User, **_signal: Any) -> None:
    for collection in user.collections.all():
        delete_collection(collection)


@receiver(signals.files_deleting)
def _delete_files(conversation: Conversation | None = None, **kwargs: Any) -> None:
    holder = Q(collection__conversation=conversation.pk) if conversation else Q(collection__project=kwargs["project"])
    for document in Document.objects.filter(holder):
        delete_document(document)


@receiver(pre_delete, sender=Document)
def forget_document(instance: Document, **_signal: Any) -> None:
    if instance.failure != BEING_DELETED:
        forgetting.forget(instance)
    _discard_passages(instance)
    discard_file(instance)


def discard_file(instance: Document) -> None:
    # Read again under the lock: the file may have been replaced since the instance was loaded.
    for name in Document.objects.filter(pk=instance.pk).values_list("file", flat=True):
        files.discard(name)


def _discard_passages(document: Document) -> None:
    """Call it before their rows go."""
    mark_changed(document.collection_id)
    discard_tables(document)
    vector_store().remove(partition_of(document.collection_id), list(document.passages.values_list("pk", flat=True)))
    scrub_after_commit()
    warmer.purge_everywhere(document.collection_id, whole=False)


def discard_tables(document: Document) -> None:
    stored = Document.objects.filter(pk=document.pk).exclude(database="")
    for name in stored.values_list("database", flat=True):
        files.discard(name)
        stored.update(database="", tables=[])


@receiver(pre_delete, sender=Collection)
def discard_index(instance: Collection, **_signal: Any) -> None:
    vector_store().remove(partition_of(instance.pk))
    warmer.purge_everywhere(instance.pk, whole=True)
