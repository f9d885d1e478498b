"""The id that an imported conversation gets. The same conversation always gets the same one."""

import re
from collections.abc import Iterator
from datetime import datetime

from conversations.models import Conversation, Scope, ScopeKind
from conversations.models.conversation import ID_PATTERN
from runtime.database import batches
from transfer.chats import Chat
from transfer.formats.tree import fingerprint

_ID = re.compile(ID_PATTERN)


def id_for(chat: Chat, scope: Scope) -> str:
    if chat.native:
        return native_id(scope, chat.key, chat.created_at)
    if chat.keyed_by_content:
        # A list with no id may have grown since it was imported under the key of its last message then.
        for ids in batches(earlier_ids(chat, scope)):
            found = scope.conversations.filter(account_id=scope.account_id, public_id__in=ids)
            if known := set(found.values_list("public_id", flat=True)):
                return next(each for each in ids if each in known)
    return _foreign_id(scope, chat.source, chat.key)


def earlier_ids(chat: Chat, scope: Scope) -> Iterator[str]:
    """Newest first."""
    return (_foreign_id(scope, chat.source, message.key) for message in reversed(chat.messages))


def native_id(scope: Scope, public_id: str, created_at: datetime | None) -> str:
    """Its own id, unless a different conversation has that here."""
    spare = f"{public_id[:111]}-{fingerprint(public_id, str(created_at), scope.kind, scope.end_user)[:16]}"
    found = Conversation.objects.filter(account_id=scope.account_id, public_id__in=[public_id, spare])
    holders = {row[0]: row[1:] for row in found.values_list("public_id", "scope_id", "created_at")}
    is_its_own = holders.get(public_id) == (scope.pk, created_at)
    return public_id if is_its_own or not holders else spare


def _foreign_id(scope: Scope, source: str, key: str) -> str:
    """Ids are unique in an account, and two of its end users may bring the same file."""
    plain = f"{source}-{key}"
    if scope.kind == ScopeKind.OWN and _ID.fullmatch(plain):
        return plain
    return f"{source}-{fingerprint(key, scope.kind, scope.end_user)}"
