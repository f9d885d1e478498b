"""Deleting for good: a message, a conversation, an end user or an account, with all that came from it."""

from django.dispatch import receiver

from accounts import closing
from accounts.models import User
from conversations import events, signals
from conversations.actions import attachments, branches, forgetting, past, tombstones
from conversations.actions.locking import changing, changing_if_there, lock_scope
from conversations.models import RUNNING, ActiveReply, Conversation, Message, Scope, Status
from runtime.database import batches, scrub_after_commit, writing

CONVERSATIONS_AT_ONCE = 100
MESSAGES_AT_ONCE = 1800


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
    with changing_if_there(conversation) as current:
        if current:
            loss = forgetting.of_conversation(current)
            tombstones.bury_chat(current)
            _erase([current])
            forgetting.begin(current.scope_id, loss)
            scrub_after_commit()


def discard_conversation(conversation: Conversation) -> None:
    """For one that was never remembered: no other reply can have read it, so there is nothing to withhold."""
    with changing_if_there(conversation) as current:
        if current:
            _erase([current])
            scrub_after_commit()


def delete_expired(conversation: Conversation) -> None:
    with changing_if_there(conversation) as current:
        if current and current.has_expired:
            delete_conversation(current)


def delete_scope(scope: Scope) -> None:
    """A part at a time, so that others' writes get their turn during a large deletion."""
    while True:
        with writing():
            if not lock_scope(scope.pk):
                return
            if part := _next_part(scope):
                _erase(part, scope_goes=True)
            else:
                signals.scope_deleting.send(Scope, scope=scope)
                Scope.objects.filter(pk=scope.pk).delete()
                scrub_after_commit()


@receiver(closing.emptying)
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
    past.unmake(conversation, [message])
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


def _erase(conversations: list[Conversation], scope_goes: bool = False) -> None:
    """They are of one scope, which is locked."""
    by_pk = {each.pk: each for each in conversations}
    for active in ActiveReply.objects.filter(conversation__in=by_pk).select_related("message"):
        _cancel(by_pk[active.conversation_id], active.message)
    ids = list(Message.objects.filter(conversation__in=by_pk).values_list("pk", flat=True))
    signals.messages_deleting.send(Message, conversation=conversations[0], ids=ids, scope_goes=scope_goes)
    signals.conversations_deleting.send(Conversation, conversations=conversations)
    for batch in batches(ids):
        Message.objects.filter(pk__in=batch).only("pk").delete()
    Conversation.objects.filter(pk__in=by_pk).delete()
    for conversation in conversations:
        past.discard_window(conversation)
        events.announce_deleted(conversation)


def _cancel(conversation: Conversation, reply: Message) -> None:
    reply.status, reply.content, reply.reasoning = Status.STOPPED, "", ""
    events.announce_stop(reply.pk)
    events.announce_messages(conversation, [reply], "done")
