"""Storing what is new in a request, and starting the reply to it."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _

from accounts.principal import Principal
from conversations import access
from conversations.actions import attachments, branches, tombstones
from conversations.actions.conversations import opening, update_conversation
from conversations.actions.message_lists import MessageList
from conversations.actions.new_messages import NewMessage
from conversations.models import Assistant, Conversation, Message
from conversations.turn.ask import Asker, Turn, start_turn
from gateway.history import alignment, client_files, placement, resent
from gateway.history.alignment import Place
from gateway.history.client_messages import ClientMessage, turns_in
from gateway.history.recognition import Recogniser
from providers.types import Json
from runtime.database import writing
from runtime.errors import Refusal

ID_PREFIX = "conv_"
# More past messages than this at once are a backlog, which no background model reads.
LIVE_MESSAGES = 4
# For a response that belongs to no conversation. The time is OpenAI's; with a title, no model is asked for one.
UNREMEMBERED: dict[str, Any] = {"temporary": True, "ttl_seconds": 30 * 24 * 3600, "title": "Response"}
PASSING = UNREMEMBERED | {"ttl_seconds": 3600}  # Which matters only if the process dies.


@dataclass(frozen=True)
class Exchange:
    asker: Asker
    end_user: str
    messages: Sequence[ClientMessage]
    # Runs in the turn's transaction, with the messages that were stored.
    also: Callable[[Turn, list[Message]], None] | None = None
    assistant: Assistant | None = None  # Becomes the conversation's.

    def in_conversation(self, public_id: str) -> Turn:
        """The messages may repeat any part of the conversation."""
        exchange = self._less_deleted()
        lines = placement.lines_of(exchange.messages)
        return exchange.at(public_id, placement.place(self.asker.principal.user, public_id, lines)[0])

    def added_to(self, public_id: str) -> Turn:
        """The messages are new, unless they are a retry."""
        tree = placement.newest(self.asker.principal.user, public_id, len(self.messages) + 2)
        return self.at(public_id, alignment.retried(tree.nodes, placement.lines_of(self.messages)))

    def recognised(self, remembers: bool) -> Turn:
        recogniser = Recogniser(self.asker.principal, self.end_user, remembers)
        exchange = self._less_deleted()
        if found := recogniser.find(placement.lines_of(exchange.messages)):
            try:
                return exchange.at(*found, recogniser)
            except Refusal as refusal:
                # Two continuations of one history at once: the caller named no conversation, so none is busy.
                if refusal.code != "busy":
                    raise
        return exchange.at(new_conversation_id(), Place(), recogniser)

    def _less_deleted(self) -> "Exchange":
        scope = access.find_scope(self.asker.principal, self.end_user)
        if scope is None or not tombstones.has_any(scope.pk):
            return self
        messages, again = resent.apart(scope.pk, self.messages)
        options = replace(self.asker.options, resent=again, turns=min(self.asker.options.turns, turns_in(messages)))
        return replace(self, asker=replace(self.asker, options=options), messages=messages)

    def in_passing(self) -> Turn:
        """In a conversation that the caller deletes afterwards."""
        return self.at(new_conversation_id(), Place(), settings=PASSING)

    def at(
        self, public_id: str, place: Place, recogniser: Recogniser | None = None, settings: Json | None = None
    ) -> Turn:
        principal, end_user = self.asker.principal, self.end_user
        settings = UNREMEMBERED if recogniser and not recogniser.remembers else settings
        fresh = self.messages[place.known :]
        bulk = len(alignment.past_of(placement.lines_of(fresh))) if len(fresh) > LIVE_MESSAGES else 0
        bulk = bulk if bulk > LIVE_MESSAGES else 0
        with (
            to_store(principal, public_id, end_user, fresh) as new,
            (past := MessageList(principal, public_id, new[:bulk], end_user, True, settings)).written_ahead(),
            writing((principal.user.pk, public_id)),
        ):
            stored: list[Message] = []
            if place.forks or bulk or self.assistant:
                with opening(principal, public_id, end_user, settings) as conversation:
                    if place.forks:
                        branches.switch_to(conversation, place.after)
                    if self.assistant and conversation.assistant_id != self.assistant.pk:
                        update_conversation(conversation, {"assistant": self.assistant.pk})
            if bulk:
                stored = past.append()[1]
            turn = start_turn(self.asker, public_id, new[bulk:], end_user, settings)
            stored += turn.messages
            if not place.floats and [*stored, turn.reply][0].parent_seq != place.after:
                raise Refusal("busy", _("Another request has just changed this conversation. Try again."), 409)
            if recogniser:
                recogniser.note(stored)
            if self.also:
                self.also(turn, stored)
        return turn


@contextmanager
def to_store(
    principal: Principal, public_id: str, end_user: str, messages: Sequence[ClientMessage]
) -> Iterator[list[NewMessage]]:
    """Their images are stored first, since storage may be slow, so open the transaction inside."""
    scope = None
    if any(each.images for each in messages):
        found = access.find_conversation(principal, public_id, end_user)
        scope = found.scope if found and not found.has_expired else access.ensure_scope(principal, end_user)
    with attachments.uploading(scope) if scope else nullcontext() as upload:
        yield [each.for_storing(upload) for each in messages]


def forget_files(conversation: Conversation, **kwargs: Any) -> None:
    """Any cached text may be a deleted message's. A chat that served one request goes after it, unasked."""
    if not all(getattr(conversation, name) == value for name, value in PASSING.items()):
        client_files.forget_texts()


def new_conversation_id() -> str:
    return ID_PREFIX + secrets.token_hex(16)
