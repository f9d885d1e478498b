"""Taking a scope's lock. Every write does so first, which gives all writes to a scope one order."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import F, QuerySet
from django.db.models.sql import Query

from conversations.actions import staged_rows
from conversations.models import Conversation, Scope
from runtime.database import writing
from runtime.errors import not_found
from runtime.prepared import Prepared, updating


def lock_scope(scope_id: int) -> int | None:
    """Call in a transaction. Returns the scope's new clock, or None if the scope is gone."""
    return _clock.first(scope_id) if _advance.run(scope_id) else None


def lock_chosen_scope(account_id: int, kind: str, end_user: str) -> bool:
    """Returns whether there is such a scope."""
    return _advance_chosen.run(account_id, kind, end_user) > 0


@contextmanager
def changing_if_there(conversation: Conversation) -> Iterator[Conversation | None]:
    """A transaction, and the conversation as it is once its scope is locked."""
    with writing((conversation.account_id, conversation.public_id)):
        _advance.run(conversation.scope_id)
        current = _conversation.first(conversation.pk)
        yield None if current and current.is_being_deleted else current


@contextmanager
def changing(conversation: Conversation) -> Iterator[Conversation]:
    """For a user's change, which may number messages or choose among them."""
    with changing_if_there(conversation) as current:
        if current is None:
            raise not_found()
        staged_rows.discard_others(current)
        yield current


@Prepared
def _advance(scope_id: int) -> Query:
    return updating(Scope.objects.filter(pk=scope_id), clock=F("clock") + 1)


@Prepared
def _advance_chosen(account_id: int, kind: str, end_user: str) -> Query:
    return updating(Scope.objects.filter(account_id=account_id, kind=kind, end_user=end_user), clock=F("clock") + 1)


@Prepared
def _clock(scope_id: int) -> QuerySet[Scope, int]:
    return Scope.objects.filter(pk=scope_id).values_list("clock", flat=True)


@Prepared
def _conversation(pk: int) -> QuerySet[Conversation]:
    return Conversation.objects.select_related("scope", "assistant", "project").filter(pk=pk)
