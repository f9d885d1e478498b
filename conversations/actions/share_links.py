"""Read-only links to a snapshot of a conversation."""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db import connection
from django.db.models import QuerySet, Value
from django.db.models.functions import Length
from django.utils.translation import gettext as _

from conversations.actions.deletion import LONG_AGO
from conversations.actions.locks import changing
from conversations.models import RUNNING, STORED, Conversation, Message, Role, Share, SharedMessage
from runtime.errors import Refusal

MOST_LINKS = 20
# A part has that many characters, and no message counts for fewer than the second figure.
CHARACTERS_AT_ONCE, ROW_CHARACTERS = 500_000, 1000


def share_conversation(conversation: Conversation, **limits: object) -> Share:
    on_branch = conversation.messages.filter(STORED, on_branch=True)
    return share_messages(conversation, on_branch.values_list("seq_id", flat=True), **limits)


def share_messages(conversation: Conversation, seq_ids: Iterable[int], **fields: Any) -> Share:
    """They are copied a part at a time. The link neither opens nor is listed until it has them all."""
    parts, share = _parts(conversation, set(seq_ids)), None
    for ids in parts:
        with changing(conversation):
            share = conversation.shares.get(pk=share.pk) if share else _new_share(conversation, fields)
            if ids:
                _show(share, ids)
            if ids is parts[-1]:
                share.expires_at = fields.get("expires_at")
                share.save(update_fields=["expires_at"])
    assert share
    return share


def links_of(conversation: Conversation) -> QuerySet[Share]:
    return conversation.shares.exclude(expires_at=LONG_AGO)


def _new_share(conversation: Conversation, fields: dict[str, Any]) -> Share:
    conversation.shares.filter(expires_at=LONG_AGO).delete()  # What a crash has left.
    if conversation.shares.count() >= MOST_LINKS:
        raise Refusal("too_many_links", _("This chat has 20 links already. Revoke one first."))
    return conversation.shares.create(token=_new_token(), **fields | {"expires_at": LONG_AGO})


def replace_every_link() -> None:
    """What is shared stays, at a new address that its owner can pass on."""
    shares = [Share(pk=pk, token=_new_token()) for pk in Share.objects.values_list("pk", flat=True)]
    Share.objects.bulk_update(shares, ["token"], batch_size=200)


def _new_token() -> str:
    return secrets.token_urlsafe(24)


def _parts(conversation: Conversation, seq_ids: set[int]) -> list[list[int]]:
    """Only what was said: no reasoning, sources, images, instructions or tool results."""
    said = conversation.messages.filter(role__in=[Role.USER, Role.ASSISTANT]).exclude(status__in=RUNNING)
    parts, size = defaultdict[int, list[int]](list), 0
    for pk, seq_id, length in said.order_by("seq_id").values_list("pk", "seq_id", Length("content")):
        if seq_id in seq_ids and length:
            parts[(size := size + max(length, ROW_CHARACTERS)) // CHARACTERS_AT_ONCE].append(pk)
    return list(parts.values()) or [[]]


def _show(share: Share, ids: list[int]) -> None:
    rows = Message.objects.filter(pk__in=ids).order_by("seq_id")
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
