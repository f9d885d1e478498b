"""Keeps a chat's files and the messages that they came with in step."""

from collections.abc import Collection as Ids
from typing import Any

from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from conversations import signals
from conversations.actions import files
from conversations.models import Conversation, SentFile
from knowledge.models import Document


@receiver(post_save, sender=Document)
def follow_replacement(instance: Document, created: bool, **_signal: Any) -> None:
    if not created:
        files.follow_change(instance.pk, instance.name)


@receiver(post_delete, sender=Document)
def follow_removal(instance: Document, origin: object, **_signal: Any) -> None:
    if isinstance(origin, Document):  # Else its chat is going too.
        files.follow_change(instance.pk, None)


@receiver(signals.messages_deleting)
def delete_with_message(conversation: Conversation, ids: Ids[int], **_signal: Any) -> None:
    """Unless another version of the message has the file too. Where many go, so does their chat, with its files."""
    if conversation.has_documents and len(ids) == 1:
        sent = SentFile.objects.filter(conversation=conversation).values("document")
        own = Document.objects.filter(pk__in=sent.filter(message__in=ids))
        for document in own.exclude(pk__in=sent.exclude(message__in=ids)):
            document.delete()
