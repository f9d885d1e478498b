"""Knowing what was deleted when an import or a client brings it again, without keeping it."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

from django.conf import settings
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from conversations.actions.history.trees import key_of
from conversations.models import Conversation, Message, Tombstone
from runtime.database import batches, writing
from runtime.prepared import Prepared, insert_rows


def of_chat(scope_id: int, public_id: str) -> str:
    return _digest(scope_id, "chat", public_id)


def of_key(scope_id: int, public_id: str, key: str) -> str:
    return _digest(scope_id, "key", public_id, key)


def of_text(scope_id: int, role: str, text: str) -> str:
    return _digest(scope_id, role, text.strip())


def of_fact(scope_id: int, wording: str) -> str:
    return _digest(scope_id, "fact", wording)


def of_file(scope_id: int, file_digest: str) -> str:
    return _digest(scope_id, "file", file_digest)


def bury_chat(conversation: Conversation) -> None:
    """Like the others that bury, call it with the scope locked."""
    if not conversation.temporary:
        bury(conversation.scope_id, [of_chat(conversation.scope_id, conversation.public_id)])


def bury_message(conversation: Conversation, message: Message) -> None:
    key = key_of(message.client_id, message.seq_id, message.created_at)
    bury(conversation.scope_id, [of_key(conversation.scope_id, conversation.public_id, key)])
    bury_texts(conversation, [(message.role, message.content)])


def bury_texts(conversation: Conversation, said: Iterable[tuple[str, str]]) -> None:
    """Only a client with a key has a copy to send again."""
    if conversation.account.api_keys.exists():
        bury(conversation.scope_id, [of_text(conversation.scope_id, role, text) for role, text in said if text])


def has_any(scope_id: int) -> bool:
    return _any.first(scope_id) is not None


def among(scope_id: int, digests: Iterable[str]) -> set[str]:
    buried = Tombstone.objects.filter(scope_id=scope_id).values_list("digest", flat=True)
    return {digest for batch in batches(digests) for digest in buried.filter(digest__in=batch)}


def lift(scope_id: int, digests: Iterable[str]) -> None:
    """The user has said it again, or has asked for it back."""
    for batch in batches(digests):
        with writing():
            Tombstone.objects.filter(scope_id=scope_id, digest__in=batch).delete()


def bury(scope_id: int, digests: list[str]) -> None:
    if new := set(digests) - among(scope_id, digests):
        insert_rows(Tombstone, [(scope_id, digest) for digest in sorted(new)])


def _digest(scope_id: int, *parts: str) -> str:
    text = "\0".join([str(scope_id), *parts]).encode(errors="replace")
    return hashlib.blake2b(text, key=_key(settings.SECRET_KEY), digest_size=16).hexdigest()


@lru_cache(maxsize=1)
def _key(secret: str) -> bytes:
    return salted_hmac("conversations.tombstones", "", secret, algorithm="sha256").digest()


@Prepared
def _any(scope_id: int) -> QuerySet[Tombstone, int]:
    return Tombstone.objects.filter(scope_id=scope_id).values_list("pk", flat=True)[:1]
