"""Keeps this process's index of a scope in step with SQL."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any

from django.db.models import Case, ExpressionWrapper, Field, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Cast

from conversations.models import RUNNING, Message, Role, Scope
from memory.models import partition_of
from memory.ranking.history import History, Said
from retrieval.cache import indexes
from retrieval.index import BATCH
from runtime.prepared import Prepared

SPEAKING_ROLES = (Role.USER, Role.ASSISTANT)
RECALLABLE = Q(recallable=True, on_branch=True, role__in=SPEAKING_ROLES, conversation__remember=True)

Position = tuple[int, int]  # A conversation's key and a seq_id.


class ScopeIndex(History):
    """The finished messages of all but temporary chats, whether or not they may be recalled."""

    def __init__(self, scope_id: int) -> None:
        super().__init__(partition_of(scope_id))
        self.scope_id = scope_id
        self._clock = -1

    def catch_up(self, asked: Position | None = None) -> None:
        """The message that is being `asked` is left for later. It is no answer, and would make its words seem known."""
        # The clocks are read first, so whatever commits meanwhile is read again next time rather than missed.
        clock, deleted_at = _clocks.first(self.scope_id) or (None, None)
        if clock is None:
            self.keep_only(())
        elif clock != self._clock:
            if self.slots and (deleted_at or 0) > self._clock:
                self.keep_only(set(Message.objects.filter(scope_id=self.scope_id).values_list("pk", flat=True)))
            self.add(self._read_through(clock, asked))

    def _read_through(self, clock: int, asked: Position | None) -> Iterator[Said]:
        start, self._clock = (self._clock + 1, 0), clock
        while True:
            page = _stamped_from.all(self.scope_id, *start)
            for row in page:
                if row[1:3] == asked:
                    self._clock = min(clock, row[-1] - 1)
                else:
                    yield Said._make((*row[:6], datetime.fromisoformat(row[6] + "+00:00"), *row[7:-1]))
            if len(page) < BATCH:
                return
            start = page[-1][-1], page[-1][0] + 1


def open_index(scope_id: int, wait: float = -1, asked: Position | None = None) -> AbstractContextManager[ScopeIndex]:
    return indexes.open(partition_of(scope_id), lambda: ScopeIndex(scope_id), wait, asked=asked)


@Prepared
def _clocks(scope_id: int) -> QuerySet[Scope, Any]:
    return Scope.objects.filter(pk=scope_id).values_list("clock", "index_state__deleted_at_clock")


@Prepared
def _stamped_from(scope_id: int, clock: int, message_id: int) -> QuerySet[Message, Any]:
    later = Message.objects.filter(Q(clock__gt=clock) | Q(pk__gte=message_id), scope_id=scope_id, clock__gte=clock)
    # Django's converters for dates and booleans would cost more than the query, so these come as text and numbers.
    content = Case(When(conversation__temporary=True, then=Value("")), default="content", output_field=TextField())
    flags = [ExpressionWrapper(flag, Field()) for flag in (Q(on_branch=True), RECALLABLE)]
    said = ("pk", "conversation_id", "seq_id", "role", "name", content, Cast("created_at", TextField()))
    finished = later.exclude(status__in=RUNNING).order_by("clock", "pk")
    return finished.values_list(*said, "importance_score", *flags, "clock")[:BATCH]
