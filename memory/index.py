"""Keeps this process's index of a scope in step with SQL."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import Case, ExpressionWrapper, Field, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Cast
from numpy.typing import ArrayLike

from conversations.models import GENERAL, OMISSION, RUNNING, Message, Role, Scope, for_models
from conversations.visibility import Visibility
from memory.hits import Hit
from memory.models import partition_of
from memory.queries import read_messages
from memory.ranking.history import History, IndexedMessage
from memory.ranking.picks import Pick
from retrieval import snapshots
from retrieval.cache import indexes
from retrieval.index import Arrays
from retrieval.snapshots import Place, Row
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
        self.ranked_ahead: dict[bytes, list[Pick]] = {}  # For the latest draft.

    def remove(self, ids: ArrayLike) -> None:
        """Adding items, too, comes through here."""
        super().remove(ids)
        self.ranked_ahead = {}

    def catch_up(self, asked: Position | None = None) -> None:
        """The message that is being `asked` is left for later. It is no answer, and would make its words seem known."""
        # The clocks are read first, so whatever commits meanwhile is read again next time rather than missed.
        clock, deleted_at = _clocks.first(self.scope_id) or (None, None)
        if clock is None:
            self.keep_only(())
        elif clock != self._clock:
            if self.slots and (deleted_at or 0) > self._clock:
                self.keep_only(_ids.all(self.scope_id))
            log = MessageLog(self.scope_id, asked)
            for packed in filter(None, snapshots.replay(log, (self._clock + 1, 0))):
                self.extend(packed)
            self._clock = min(clock, log.left_out_at - 1)

    def seen(self, visibility: Visibility) -> np.ndarray:
        """By slot."""
        is_named = np.isin(self.items["conversation"], chats) if (chats := visibility.dividing_chats()) else False
        seen = self.items["alive"] & (np.logical_not(is_named) if visibility.side in (None, GENERAL) else is_named)
        if barred := visibility.barred_replies():
            slots = self.slots.find(barred)
            seen[slots[slots >= 0]] = False
        return seen

    def read(self, visibility: Visibility, slots: np.ndarray, for_recall: bool = True) -> list[Hit | None]:
        """One entry for each slot, None where the message has gone meanwhile."""
        ids = self.items["id"][slots].tolist()
        return list(map(read_messages(visibility, ids, for_recall).get, ids))


class MessageLog:
    """A scope's finished messages in the order of their last change. A place is a clock and an id."""

    # Change the number whenever `History.pack` would give something else for the same messages.
    kind = "messages-1"

    def __init__(self, scope_id: int, left_out: Position | None = None) -> None:
        self.partition, self._scope_id = partition_of(scope_id), scope_id
        self._left_out, self.left_out_at = left_out, snapshots.END[0]

    def read(self, start: Place, end: Place, limit: int) -> list[Row]:
        return _stamped.all(self._scope_id, *start, *end, limit=limit)

    def count(self, start: Place, end: Place) -> int:
        return _between(self._scope_id, *start, *end).count()

    def pack(self, rows: Sequence[Row]) -> Arrays:
        said = []
        for clock, pk, content, withheld, chat, seq_id, role, name, created_at, *others in rows:
            if (chat, seq_id) == self._left_out:
                self.left_out_at = clock
            else:
                content = indexed_text(content, withheld)
                said.append(
                    IndexedMessage(
                        pk, chat, seq_id, role, name, content, datetime.fromisoformat(f"{created_at}Z"), *others
                    )
                )
        return History.pack(said) if said else {}


def indexed_text(content: str, withheld: list[list[int]] | None) -> str:
    """A message of which nothing is left has no place in the index."""
    return "" if (text := for_models(content, withheld)) == OMISSION else text


def open_index(scope_id: int, wait: float = -1, asked: Position | None = None) -> AbstractContextManager[ScopeIndex]:
    return indexes.open(partition_of(scope_id), lambda: ScopeIndex(scope_id), wait, asked=asked)


@Prepared
def _clocks(scope_id: int) -> QuerySet[Scope, Any]:
    return Scope.objects.filter(pk=scope_id).values_list("clock", "index_state__deleted_at_clock")


@Prepared
def _ids(scope_id: int) -> QuerySet[Message, int]:
    return Message.objects.filter(scope_id=scope_id).values_list("pk", flat=True)


def _between(scope_id: int, clock: int, pk: int, end_clock: int, end_pk: int) -> QuerySet[Message]:
    within = (Q(clock__gt=clock) | Q(pk__gte=pk)) & (Q(clock__lt=end_clock) | Q(pk__lt=end_pk))
    stamped = Message.objects.filter(within, scope_id=scope_id, clock__gte=clock, clock__lte=end_clock)
    return stamped.exclude(status__in=RUNNING)


@Prepared
def _stamped(scope_id: int, clock: int, pk: int, end_clock: int, end_pk: int, *, limit: int) -> QuerySet[Message, Any]:
    """The one place where the index reads a message's text."""
    content = Case(When(conversation__temporary=True, then=Value("")), default="content", output_field=TextField())
    # Django's converters for dates and booleans would cost more than the query, so these come as text and numbers.
    flags = [ExpressionWrapper(flag, Field()) for flag in (Q(on_branch=True), RECALLABLE)]
    said = ("conversation_id", "seq_id", "role", "name", Cast("created_at", TextField()), "importance_score")
    in_order = _between(scope_id, clock, pk, end_clock, end_pk).order_by("clock", "pk")
    return in_order.values_list("clock", "pk", content, "withheld", *said, *flags)[:limit]
