"""Storing a list of messages without a reply: all or none, and a long one in parts, so that others can write too."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from accounts.principal import Principal
from conversations import events, signals
from conversations.actions import attachments, deletion, invalidation, new_messages, staged_rows
from conversations.actions.conversations import opening
from conversations.actions.locks import changing_if_there
from conversations.actions.new_messages import NewMessage
from conversations.context import window
from conversations.context.budget import Budget, model_of
from conversations.context.selection import Policy
from conversations.context.window import Entry, Reach
from conversations.models import Conversation, Message
from runtime.database import batches

# Each part holds the lock for about a hundredth of a second.
PART_MESSAGES = 100
PART_CHARACTERS = 500_000


@dataclass(frozen=True)
class _Staged:
    basis: Conversation  # As it was when they were numbered.
    given: list[NewMessage]
    messages: list[Message]


class MessageList:
    """One whose `client_id` is known is answered with the stored message. `settings` are for a new conversation."""

    def __init__(
        self,
        principal: Principal,
        public_id: str,
        given: Sequence[NewMessage],
        end_user: str = "",
        backlog: bool = False,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self._principal, self._given, self._backlog = principal, given, backlog
        self._address = public_id, end_user, settings
        self._staged: _Staged | None = None

    def store(self) -> tuple[Conversation, list[Message]]:
        with self.written_ahead():
            return self.append()

    @contextmanager
    def written_ahead(self) -> Iterator[None]:
        """Leaves little for `append` to do, in a transaction that is opened inside."""
        if connection.in_atomic_block or len(_parts(self._given)) < 2:
            yield
            return
        with opening(self._principal, *self._address) as conversation:
            staged_rows.mark(conversation, conversation.created_at if conversation.is_new else timezone.now())
        token = staged_rows.own_mark.set(conversation.staged_at)
        try:
            self._staged = self._stage(conversation)
            yield
        except Exception:
            deletion.discard_staged(conversation)
            raise
        finally:
            staged_rows.own_mark.reset(token)

    def append(self) -> tuple[Conversation, list[Message]]:
        with opening(self._principal, *self._address) as conversation:
            stored = self._adopt(conversation) or self._insert(conversation)
            known = {each.client_id: each for each in stored}
            for batch in batches({each.client_id for each in self._given if each.client_id} - known.keys()):
                known |= {each.client_id: each for each in conversation.messages.filter(client_id__in=batch)}
            if stored:
                signals.messages_stored.send(Message, conversation=conversation, messages=stored)
                events.announce_messages(conversation, stored)
                events.announce_conversation(conversation)
        anonymous = (each for each in stored if not each.client_id)
        return conversation, [known[each.client_id] if each.client_id else next(anonymous) for each in self._given]

    def _stage(self, conversation: Conversation) -> _Staged | None:
        """None if someone else has needed the numbers meanwhile."""
        fresh = self._fresh(conversation)
        earlier = window.load(conversation, conversation.leaf_seq, Reach.of(conversation)).entries
        user, describe = self._principal.user, attachments.described
        messages = new_messages.compose(copy(conversation), user, fresh, earlier, self._backlog, describe)
        for part in _parts(fresh):
            with changing_if_there(conversation) as current:
                if not current or current.staged_at != conversation.staged_at:
                    return None
                for message in messages[part]:
                    message.clock = current.scope.clock
                new_messages.insert_rows(current, messages[part])
        return _Staged(conversation, fresh, messages) if fresh else None

    def _adopt(self, conversation: Conversation) -> list[Message]:
        """Advances the conversation to the staged messages, if they are all there and still right for it."""
        staged = self._staged
        is_right = staged and _state_of(staged.basis) == _state_of(conversation)
        if not (staged and is_right and staged_rows.of(conversation).count() == len(staged.messages)):
            staged_rows.discard(conversation)
            return []
        first, last = staged.messages[0], staged.messages[-1]
        if first.parent_seq != conversation.leaf_seq:
            first.parent_seq = conversation.leaf_seq
            first.save(update_fields=["parent_seq"])
        for each in staged.given:
            if each.attachments:
                attachments.claim(conversation, each.attachments)
        conversation.last_seq = conversation.leaf_seq = last.seq_id
        conversation.replies_recallable &= self._principal.user.memory_enabled and conversation.remember
        staged_rows.mark(conversation, None)
        new_messages.advance(conversation, staged.messages, staged.given)
        invalidation.request_upkeep(conversation)
        return staged.messages

    def _insert(self, conversation: Conversation) -> list[Message]:
        fresh, budget, leaf = self._fresh(conversation), Budget.of(model_of(conversation)), conversation.leaf_seq or 0
        before = window.load(conversation, conversation.leaf_seq, Reach.of(conversation, budget))
        if messages := new_messages.compose(conversation, self._principal.user, fresh, before.entries, self._backlog):
            new_messages.insert_rows(conversation, messages)
            new_messages.advance(conversation, messages, fresh)
            after = before.extended(map(Entry.of, messages))
            if before.through == leaf:
                transaction.on_commit(lambda: window.keep(conversation, after), robust=True)
            if Policy.of(conversation, budget).summary_is_due(after):
                invalidation.request_upkeep(conversation)
        return messages

    def _fresh(self, conversation: Conversation) -> list[NewMessage]:
        client_ids, stored = {each.client_id for each in self._given if each.client_id}, conversation.messages
        seen = {
            known
            for batch in batches(client_ids)
            for known in stored.filter(client_id__in=batch).values_list("client_id", flat=True)
        }
        fresh = []
        for each in self._given:
            if not each.client_id or each.client_id not in seen:
                fresh.append(each)
                seen.add(each.client_id)
        return fresh


def _parts(given: Sequence[NewMessage]) -> list[slice]:
    starts, size = [0], 0
    for at, each in enumerate(given):
        size += each.size
        if at > starts[-1] and (size > PART_CHARACTERS or at - starts[-1] == PART_MESSAGES):
            starts.append(at)
            size = each.size
    return list(map(slice, starts, [*starts[1:], len(given)])) if given else []


def _state_of(conversation: Conversation) -> tuple[object, ...]:
    """Whatever else a staged message depends on is changed only by those who remove it first."""
    return conversation.pk, conversation.staged_at, conversation.replies_recallable
