"""Tying the files of a chat to the messages that they came with. Call these in a transaction."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from conversations import events
from conversations.actions.locks import changing_if_there
from conversations.context import sources
from conversations.models import Conversation, Message, SentFile
from runtime.errors import Refusal


def send_with(conversation: Conversation, message: Message, named: Collection[int] = ()) -> bool:
    """Gives a stored message those files, and all that no message has yet. Returns whether there were any."""
    files = sources.file_source().chat_files(conversation) if conversation.has_documents else []
    if set(named) - {file.id for file in files}:
        raise Refusal("unknown_document", _("A file of this message is no longer in this chat. Attach it again."))
    sent = set(conversation.sent_files.values_list("document", flat=True)) - set(named) if files else set()
    rows = [
        SentFile(conversation=conversation, message=message, document=file.id, name=file.name)
        for file in files
        if file.id not in sent
    ]
    return bool(rows and SentFile.objects.bulk_create(rows))


def restore(conversation: Conversation, seq_ids: Collection[int], document_id: int, name: str) -> None:
    """Stands an imported file at its messages again."""
    with changing_if_there(conversation):
        for message in conversation.messages.filter(seq_id__in=seq_ids).exclude(sent_files__document=document_id):
            SentFile.objects.create(conversation=conversation, message=message, document=document_id, name=name)


def follow_change(document_id: int, name: str | None) -> None:
    """The file has been replaced by one of that name or, without a name, removed."""
    rows = SentFile.objects.filter(document=document_id).exclude(name=name or "")
    if first := rows.select_related("conversation").first():
        rows.update(name=name) if name else rows.delete()
        events.announce_reset(first.conversation)
