"""A reply's life in SQL after it is stored: taking its turn, checkpoints, its end, and recovery after a crash."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.sql import Query
from django.utils import timezone

from accounts.metering import Usage, record_usage
from accounts.models import ApiKey, User
from conversations import events, signals
from conversations.actions import citations, past
from conversations.actions.locking import changing, changing_if_there
from conversations.context import importance, sources, window
from conversations.context.selection import Policy
from conversations.context.window import Entry, Window
from conversations.models import ActiveReply, Conversation, Message, Status, TitleState
from providers.tokens import estimate_tokens
from providers.types import ModelSpec
from runtime.bus import PROCESS
from runtime.database import batches, writing
from runtime.prepared import Prepared, deleting, save

ENDING_FIELDS = [
    *("content", "reasoning", "status", "finish_reason", "error", "tool_calls", "usage", "model"),
    *("sources", "seen", "importance_score", "clock"),
]


@dataclass(frozen=True)
class ReplyOptions:
    """What a caller may set for one reply. It is stored while the reply waits."""

    model: str = ""  # In place of the conversation's.
    instructions: str = ""  # In place of the assistant's or the default ones.
    parameters: dict[str, Any] = field(default_factory=dict)  # OpenAI request fields, such as `tools`.
    language: str = ""  # Of its error messages.
    by_key: bool = False  # If its ticket then has no key, that has been revoked.


@dataclass
class Ticket:
    """The right of this process to run a reply. One that did not wait brings what its turn has already read."""

    user: User
    key: ApiKey | None
    conversation: Conversation
    reply: Message
    options: ReplyOptions
    shown: dict[str, Any]  # The reply as watchers were told of it.
    model: ModelSpec | None = None
    window: Window | None = None
    needs_upkeep: bool = False


def finish_reply(ticket: Ticket, usage: Usage | None, go_on: bool) -> Ticket | None:
    """Stores `ticket.reply` as it ended, unless it was deleted meanwhile. Returns the next reply in line."""
    following = None
    with changing_if_there(ticket.conversation) as conversation:
        if conversation:
            if _release.run(ticket.reply.pk):
                _store_ending(conversation, ticket)
            following = _take_next(conversation) if go_on else None
        if usage and ticket.model:
            record_usage(ticket.user.pk, ticket.key.pk if ticket.key else None, "chat", ticket.model, usage)
    return following


def stop_reply(conversation: Conversation, seq_id: int | None = None) -> None:
    """Stops the reply that is running, or the one named, which may still be waiting."""
    with changing(conversation) as conversation:
        chosen = conversation.active_replies.select_related("message").order_by("message__seq_id")
        active = (chosen.filter(message__seq_id=seq_id) if seq_id else chosen).first()
        if active and active.owner:
            ActiveReply.objects.filter(pk=active.pk).update(stop_requested=True)
            events.announce_stop(active.pk)
        elif active:
            _end_as_it_stands(conversation, active, Status.STOPPED)


def recover(conversation: Conversation, dead_before: datetime, alive: Collection[int]) -> Ticket | None:
    """Marks a reply whose process has gone silent as interrupted, and takes the next in line."""
    with changing_if_there(conversation) as current:
        if current is None:
            return None
        orphans = current.active_replies.exclude(owner="").filter(heartbeat__lt=dead_before).select_related("message")
        # Locked, since an owner that was only slow may be saving more text than watchers would be told of.
        for orphan in orphans.select_for_update():
            if (reply := orphan.message).pk not in alive:
                # Its sources died with its process, so nothing would bar it when one of them is deleted.
                reply.recallable = False
                _end_as_it_stands(current, orphan, Status.INTERRUPTED)
                spent = Usage(completion_tokens=estimate_tokens(reply.content + reply.reasoning), error="interrupted")
                record_usage(orphan.account_id, orphan.key_id, "chat", reply.model, spent)
        return _take_next(current)


def checkpoint(texts: Sequence[tuple[str, str, int]], beating: Collection[int]) -> dict[int, bool]:
    """Saves each (content, reasoning, id), and returns the replies that this process owns, with whether to stop."""
    if texts:
        with writing(), connection.cursor() as cursor:
            statement = (
                f"UPDATE {Message._meta.db_table} SET content = %s, reasoning = %s WHERE id = %s AND status = %s"
            )
            cursor.executemany(statement, [(*row, Status.STREAMING.value) for row in texts])
    for batch in batches(beating):
        with writing():
            ActiveReply.objects.filter(pk__in=batch, owner=PROCESS).update(heartbeat=timezone.now())
    return dict(ActiveReply.objects.filter(owner=PROCESS).values_list("pk", "stop_requested"))


def _store_ending(conversation: Conversation, ticket: Ticket) -> None:
    reply, before = ticket.reply, ticket.window
    reply.clock = conversation.scope.clock
    _score(reply, before.entries if before else ())
    fields = list(ENDING_FIELDS)
    if given := reply.sources:
        # A source that was deleted while the reply ran had no citation yet by which to find it.
        left = {(each["kind"], each["id"]) for each in sources.resolve(ticket.user, conversation, given)}
        reply.sources = [each for each in given if (each["kind"], each["id"]) in left]
        # Access to a document can end at any time, and recall must not be a way round that.
        if len(reply.sources) < len(given) or any(each["kind"] == "document" for each in given):
            reply.recallable = False
            fields.append("recallable")
    save(reply, *fields)
    if given:
        # After the update: a citation takes a shared lock on its reply, and raising that deadlocks with a checkpoint.
        citations.cite(reply, is_continued=bool(ticket.shown["content"]))
    if before and before.revision == conversation.revision:
        after = before.extended([Entry.of(reply)])
    else:
        reply.refresh_from_db(fields=["parent_seq", "recallable"])
        after = window.wake(conversation, reply.seq_id)
    transaction.on_commit(lambda: window.keep(conversation, after), robust=True)
    _announce_ending(conversation, reply)
    wants_title = conversation.title_state == TitleState.EXCERPT and reply.status == Status.COMPLETE
    if wants_title or ticket.needs_upkeep or Policy.of(conversation).summary_is_due(after):
        past.request_upkeep(conversation)


def _end_as_it_stands(conversation: Conversation, active: ActiveReply, status: Status) -> None:
    reply = active.message
    active.delete()
    reply.status, reply.clock = status, conversation.scope.clock
    _score(reply, ())
    reply.save(update_fields=["status", "clock", "importance_score", "recallable"])
    _announce_ending(conversation, reply)


def _score(reply: Message, earlier: Sequence[Entry]) -> None:
    if not reply.pinned:  # One that is continued may be.
        reply.importance_score = importance.score(reply.role, reply.content, earlier)


def _announce_ending(conversation: Conversation, reply: Message) -> None:
    signals.messages_stored.send(Message, conversation=conversation, messages=[reply])
    events.announce_messages(conversation, [reply], "done")


def _take_next(conversation: Conversation) -> Ticket | None:
    first = _first_in_line.first(conversation.pk)
    if first is None or first[1]:
        return None
    active = ActiveReply.objects.select_related("message", "account", "key").get(pk=first[0])
    active.owner, active.heartbeat, active.message.status = PROCESS, timezone.now(), Status.STREAMING
    active.save(update_fields=["owner", "heartbeat"])
    active.message.save(update_fields=["status"])
    (shown,) = events.announce_messages(conversation, [active.message])
    return Ticket(active.account, active.key, conversation, active.message, ReplyOptions(**active.options), shown)


@Prepared
def _release(reply_id: int) -> Query:
    return deleting(ActiveReply.objects.filter(pk=reply_id, owner=PROCESS))


@Prepared
def _first_in_line(conversation_id: int) -> QuerySet[ActiveReply, tuple[int, str]]:
    return ActiveReply.objects.filter(conversation_id=conversation_id).order_by("pk").values_list("pk", "owner")[:1]
