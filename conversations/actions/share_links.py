"""Read-only links to a snapshot of a conversation."""

import secrets
from collections.abc import Collection

from django.db import connection
from django.db.models import QuerySet, Value
from django.utils.translation import gettext as _

from conversations.actions.locks import changing
from conversations.models import RUNNING, Conversation, Message, Role, Share, SharedMessage
from runtime.database import batches
from runtime.errors import Refusal

MOST_LINKS = 20


def share_conversation(conversation: Conversation, **limits: object) -> Share:
    with changing(conversation) as conversation:
        share = _new_share(conversation, **limits)
        _show(share, conversation.messages.filter(on_branch=True))
    return share


def restore_share(conversation: Conversation, seq_ids: Collection[int], **fields: object) -> None:
    with changing(conversation) as conversation:
        share = _new_share(conversation, **fields)
        for batch in batches(sorted(set(seq_ids))):
            _show(share, conversation.messages.filter(seq_id__in=batch))


def _new_share(conversation: Conversation, **fields: object) -> Share:
    if conversation.shares.count() >= MOST_LINKS:
        raise Refusal("too_many_links", _("This chat has 20 links already. Revoke one first."))
    return Share.objects.create(conversation=conversation, token=_new_token(), **fields)


def replace_every_link() -> None:
    """What is shared stays, at a new address that its owner can pass on."""
    shares = [Share(pk=pk, token=_new_token()) for pk in Share.objects.values_list("pk", flat=True)]
    Share.objects.bulk_update(shares, ["token"], batch_size=200)


def _new_token() -> str:
    return secrets.token_urlsafe(24)


def _show(share: Share, messages: QuerySet[Message]) -> None:
    """Copies only what was said: no reasoning, sources, images, instructions or tool results."""
    said = messages.filter(role__in=[Role.USER, Role.ASSISTANT])
    rows = said.exclude(status__in=RUNNING).exclude(content="").order_by("seq_id")
    select, values = rows.values_list("pk", "content", Value(share.pk)).query.sql_with_params()
    # Inside the database, so that a long chat holds the lock only briefly.
    with connection.cursor() as cursor:
        table = SharedMessage._meta.db_table
        cursor.execute(f"INSERT INTO {table} (message_id, content, share_id) {select}", values)


def follow_edit(message: Message) -> None:
    """The old text may be just what the user regrets."""
    SharedMessage.objects.filter(message=message).update(content=message.content)


def revoke_share(conversation: Conversation, share_id: int) -> None:
    with changing(conversation) as conversation:
        conversation.shares.get(pk=share_id).delete()
