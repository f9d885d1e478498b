"""Deleting for good: a message, a conversation, an end user or an account, with all that came from it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate, chain

from django.db.models import Max, Q, QuerySet
from django.db.models.functions import Length
from django.dispatch import receiver
from django.utils import timezone

from accounts import deletion
from accounts.models import User
from conversations import events, signals
from conversations.actions import attachments, branches, forgetting, invalidation, staged_rows, tombstones
from conversations.actions.erasure import erase_messages
from conversations.actions.locks import changing, changing_if_there, lock_scope
from conversations.models import RUNNING, ActiveReply, Conversation, Forgetting, Message, Project, Scope, Status
from conversations.models.conversation import DELETED
from runtime.database import after_writing, scrub_after_commit, writing
from runtime.turn_priority import give_way

# Each part holds the lock for a few hundredths of a second.
CONVERSATIONS_AT_ONCE = 50
MESSAGES_AT_ONCE = 50
CHARACTERS_AT_ONCE = 500_000
# In the past by every server's clock.
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def delete_message(conversation: Conversation, seq_id: int) -> None:
    """Its children go to its parent. A reply to it that has not ended goes with it."""
    with changing(conversation) as conversation:
        message = conversation.messages.get(seq_id=seq_id)
        for unfinished in conversation.messages.filter(parent_seq=seq_id, status__in=RUNNING):
            if message.status not in RUNNING:
                _remove(conversation, unfinished)
        _remove(conversation, message)
        events.announce_reset(conversation)
        events.announce_conversation(conversation)
        scrub_after_commit()


def delete_conversation(conversation: Conversation) -> None:
    """It is out of reach, and its id free, from the commit on. Its rows then go, before the caller goes on."""
    with changing_if_there(conversation) as current:
        if current:
            tombstones.bury_chat(current)
            _hide(current)
            after_writing(current.public_id, partial(finish_deleting, current))


def discard_conversation(conversation: Conversation) -> None:
    """For one that was never remembered: no other reply can have read it, so there is nothing to withhold."""
    with changing_if_there(conversation) as current:
        if current:
            _announce_end(current)
            _erase([current])
            scrub_after_commit()


def delete_expired(conversation: Conversation) -> None:
    with changing_if_there(conversation) as current:
        if current and current.has_expired:
            delete_conversation(current)


def finish_deleting(conversation: Conversation) -> None:
    """Of a hidden conversation, a part at a time, so that others' writes get their turn. It can be repeated."""
    scope_id, loss = conversation.scope_id, forgetting.of_conversation(conversation)
    newest = Forgetting.objects.aggregate(pk=Max("pk"))["pk"] or 0
    for number, ids in enumerate(_parts(conversation.messages.order_by("seq_id"))):
        said = list(Message.objects.filter(pk__in=ids).values_list("role", "content"))
        with writing():
            if not _lock_hidden(conversation):
                return
            if number == 0:
                forgetting.begin(scope_id, loss)
            if not conversation.temporary:
                tombstones.bury_texts(conversation, said)
            erase_messages(conversation, ids)
    if conversation.has_documents:
        signals.files_deleting.send(Conversation, conversation=conversation)
    with writing():
        if _lock_hidden(conversation):
            _erase([conversation])
            if forgetting.is_under_way(scope_id):
                forgetting.narrow_soon(scope_id, newest + 1)
            scrub_after_commit()


def discard_staged(conversation: Conversation) -> None:
    """The start of a list that did not end, a part at a time. So too a conversation that was made for it."""
    for ids in chain(_parts(staged_rows.of(conversation).order_by("-seq_id")), [[]]):
        with changing_if_there(conversation) as current:
            if not current or current.staged_at != conversation.staged_at:
                return
            if ids:
                erase_messages(current, ids)
            elif current.staged_at == current.created_at and not current.has_documents:
                discard_conversation(current)
            else:
                staged_rows.discard(current)


def finish_interrupted(user: User) -> None:
    for conversation in Conversation.objects.being_deleted().filter(account=user):
        finish_deleting(conversation)


def delete_scope(scope: Scope) -> None:
    """A part at a time, so that others' writes get their turn during a large deletion."""
    for conversation in scope.conversations.filter(Q(last_seq__gt=MESSAGES_AT_ONCE) | Q(has_documents=True)):
        with changing_if_there(conversation) as current:
            if current:
                _hide(current)
        for ids in _parts(conversation.messages.order_by("seq_id")):
            with writing():
                if _lock_hidden(conversation):
                    erase_messages(conversation, ids, scope_goes=True)
        signals.files_deleting.send(Conversation, conversation=conversation)
    for project in scope.projects.all():
        signals.files_deleting.send(Project, project=project)
    while True:
        give_way()
        with writing():
            if not lock_scope(scope.pk):
                return
            if part := _next_part(scope):
                for conversation in part:
                    _announce_end(conversation)
                _erase(part, scope_goes=True)
            else:
                signals.scope_deleting.send(Scope, scope=scope)
                Scope.objects.filter(pk=scope.pk).delete()
                scrub_after_commit()


@receiver(deletion.emptying)
def _delete_scopes(user: User, **_signal: object) -> None:
    for scope in user.scopes.all():
        delete_scope(scope)


def _remove(conversation: Conversation, message: Message) -> None:
    if message.status in RUNNING:
        _cancel(conversation, message)
    loss = forgetting.of_message(conversation, message, message.content)
    tombstones.bury_message(conversation, message)
    signals.messages_deleting.send(Message, conversation=conversation, ids=[message.pk])
    Message.objects.filter(pk=message.pk).delete()
    children = conversation.messages.filter(parent_seq=message.seq_id)
    children.update(parent_seq=message.parent_seq, clock=conversation.scope.clock)
    attachments.release(conversation, message.attachment_ids)
    invalidation.unmake(conversation, [message])
    if conversation.leaf_seq == message.seq_id:
        conversation.leaf_seq = message.parent_seq
        conversation.save(update_fields=["leaf_seq"])
        # Another version of the message takes its place, which nothing else would lead back to.
        if not conversation.active_replies.exists():
            branches.end_branch_at(conversation, branches.newest_below(conversation, message.parent_seq))
    forgetting.begin(conversation.scope_id, loss)


def _next_part(scope: Scope) -> list[Conversation]:
    part, room = [], MESSAGES_AT_ONCE
    for conversation in Conversation.objects.filter(scope=scope).select_related("scope")[:CONVERSATIONS_AT_ONCE]:
        part.append(conversation)
        if (room := room - conversation.last_seq) <= 0:
            break
    return part


def _hide(conversation: Conversation) -> None:
    """As one that has expired, which every reader passes over, and which the sweep finds after a crash."""
    erase_messages(conversation, _stop_replies([conversation]))
    _announce_end(conversation)
    conversation.public_id, conversation.ttl_seconds = f"{DELETED}{conversation.pk}", None
    conversation.expires_at, conversation.updated_at = LONG_AGO, timezone.now()
    conversation.save(update_fields=["public_id", "ttl_seconds", "expires_at", "updated_at"])


def _lock_hidden(conversation: Conversation) -> bool:
    """Returns whether it is still there. Its time tells the sweep that someone is at it."""
    lock_scope(conversation.scope_id)
    return bool(Conversation.objects.filter(pk=conversation.pk).update(updated_at=timezone.now()))


def _parts(messages: QuerySet[Message]) -> Iterator[list[int]]:
    """The ids of the messages that are to go next, until none is left."""
    while rows := list(messages.values_list("pk", Length("content"))[:MESSAGES_AT_ONCE]):
        before = accumulate((length for _pk, length in rows), initial=0)
        give_way()
        yield [pk for (pk, _length), size in zip(rows, before, strict=False) if size < CHARACTERS_AT_ONCE]


def _erase(conversations: list[Conversation], scope_goes: bool = False) -> None:
    """They are of one scope, which is locked."""
    _stop_replies(conversations)
    ids = list(Message.objects.filter(conversation__in=conversations).values_list("pk", flat=True))
    erase_messages(conversations[0], ids, scope_goes)
    signals.conversations_deleting.send(Conversation, conversations=conversations)
    Conversation.objects.filter(pk__in=[each.pk for each in conversations]).delete()


def _stop_replies(conversations: list[Conversation]) -> list[int]:
    by_pk = {each.pk: each for each in conversations}
    running = list(ActiveReply.objects.filter(conversation__in=by_pk).select_related("message"))
    for active in running:
        _cancel(by_pk[active.conversation_id], active.message)
    return [active.pk for active in running]


def _announce_end(conversation: Conversation) -> None:
    invalidation.discard_window(conversation)
    if not conversation.is_being_deleted:
        events.announce_deleted(conversation)


def _cancel(conversation: Conversation, reply: Message) -> None:
    reply.status, reply.content, reply.reasoning = Status.STOPPED, "", ""
    events.announce_stop(reply.pk)
    events.announce_messages(conversation, [reply], "done")
