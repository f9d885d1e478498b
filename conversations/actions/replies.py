"""A reply's life in SQL after it is stored: taking its turn, checkpoints, its end, and recovery after a crash."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.sql import Query
from django.utils import timezone

from accounts.metering import Usage, record_usage
from accounts.principal import Principal
from conversations import events, signals
from conversations.actions import forgetting, invalidation, steps
from conversations.actions.locks import changing
from conversations.context import importance, window
from conversations.context.material import is_material
from conversations.context.window import Entry, Window
from conversations.models import ActiveReply, Conversation, Message, Status
from jobs import registry
from providers.tokens import estimate_tokens
from runtime.bus import PROCESS
from runtime.database import batches, writing
from runtime.prepared import Prepared, deleting, insert, save

ENDING_FIELDS = [
    *("content", "reasoning", "status", "finish_reason", "error", "tool_calls", "usage", "model"),
    *("sources", "seen", "importance_score", "is_material", "clock"),
]


def reopen(conversation: Conversation, reply: Message) -> None:
    """Lets the last reply run again. Like the next four, call it with the scope locked."""
    invalidation.rewind(conversation, reply.seq_id)
    reply.status, reply.finish_reason, reply.error, reply.digest = Status.STREAMING, "", None, ""
    reply.edited_at = timezone.now()
    reply.save()
    conversation.touch()
    save(conversation, "updated_at", "expires_at")


def line_up(reply: Message, principal: Principal, options: dict[str, Any] | None) -> None:
    """With `options` the reply waits for its turn. Without, this process owns it."""
    waiting = {"options": options} if options else {"owner": PROCESS}
    caller = {"account": principal.user, "key": principal.key}
    insert(ActiveReply(message=reply, conversation_id=reply.conversation_id, **caller, **waiting))


def take_next(conversation: Conversation) -> ActiveReply | None:
    first = _first_in_line.first(conversation.pk)
    if first is None or first[1]:
        return None
    active = ActiveReply.objects.select_related("message", "account", "key").get(pk=first[0])
    active.owner, active.heartbeat, active.message.status = PROCESS, timezone.now(), Status.STREAMING
    active.save(update_fields=["owner", "heartbeat"])
    active.message.save(update_fields=["status"])
    return active


def owns(reply: Message) -> bool:
    return _owned.first(reply.pk) is not None


def release(reply: Message) -> bool:
    """Returns whether this process still owned it."""
    return _release.run(reply.pk) > 0


def store_ending(conversation: Conversation, reply: Message, before: Window | None, may_be_recalled: bool) -> Window:
    """Takes the window that the reply was made from, and returns the one that ends with it."""
    if is_stale := before is None or before.revision != conversation.revision:
        reply.refresh_from_db(fields=["parent_seq", "recallable", "withheld"])
    reply.clock, reply.recallable = conversation.scope.clock, reply.recallable and may_be_recalled
    if not reply.pinned:  # One that is continued may be.
        reply.importance_score = importance.score(reply.role, reply.content, before.entries if before else ())
    reply.is_material = is_material(reply.role, reply.content)
    save(reply, *ENDING_FIELDS, *(() if may_be_recalled else ("recallable",)))
    if conversation.has_steps and reply.status != Status.COMPLETE:
        steps.end_unfinished(reply)
    reach = before.reach if before else window.Reach.of(conversation)
    after = (
        window.wake(conversation, reply.seq_id, reach) if is_stale or not before else before.extended([Entry.of(reply)])
    )
    if reply.on_branch:  # Of versions that run side by side, only one is.
        transaction.on_commit(lambda: window.keep(conversation, after), robust=True)
    signals.messages_stored.send(Message, conversation=conversation, messages=[reply])
    if conversation.holds(reply.seq_id):
        registry.declared[forgetting.NARROWING_JOB].enqueue(conversation.scope_id)
    events.announce_messages(conversation, [reply], "done")
    return after


def stop_reply(conversation: Conversation, seq_id: int | None = None) -> None:
    """Stops what is running, or the one named, which may still be waiting."""
    with changing(conversation) as conversation:
        chosen = conversation.active_replies.select_related("message").order_by("message__seq_id")
        for active in chosen.filter(message__seq_id=seq_id) if seq_id else chosen.exclude(owner="") or chosen[:1]:
            if active.owner:
                ActiveReply.objects.filter(pk=active.pk).update(stop_requested=True)
                events.announce_stop(active.pk)
            else:
                _end_as_it_stands(conversation, active, Status.STOPPED)


def interrupt_orphans(conversation: Conversation, dead_before: datetime, alive: Collection[int]) -> None:
    """Ends the replies whose process has gone silent. Call it with the scope locked."""
    orphans = conversation.active_replies.exclude(owner="").filter(heartbeat__lt=dead_before).select_related("message")
    # Locked, since an owner that was only slow may be saving more text than watchers would be told of.
    for orphan in orphans.select_for_update():
        if (reply := orphan.message).pk not in alive:
            _end_as_it_stands(conversation, orphan, Status.INTERRUPTED)
            spent = Usage(completion_tokens=estimate_tokens(reply.content + reply.reasoning), error="interrupted")
            record_usage(orphan.account_id, orphan.key_id, "chat", reply.model, spent)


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


def _end_as_it_stands(conversation: Conversation, active: ActiveReply, status: Status) -> None:
    active.message.status, reply = status, active.message
    active.delete()
    # An orphan's sources died with its process, so forgetting one of them would not find it.
    store_ending(conversation, reply, None, may_be_recalled=status != Status.INTERRUPTED)


@Prepared
def _release(reply_id: int) -> Query:
    return deleting(ActiveReply.objects.filter(pk=reply_id, owner=PROCESS))


@Prepared
def _owned(reply_id: int) -> QuerySet[ActiveReply, int]:
    return ActiveReply.objects.filter(pk=reply_id, owner=PROCESS).values_list("pk", flat=True)


@Prepared
def _first_in_line(conversation_id: int) -> QuerySet[ActiveReply, tuple[int, str]]:
    return ActiveReply.objects.filter(conversation_id=conversation_id).order_by("pk").values_list("pk", "owner")[:1]
