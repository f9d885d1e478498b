"""What the reader of a share link sees, and their own copy of it."""

import secrets
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from accounts.principal import Principal
from conversations import access, events
from conversations.actions.history import bulk_insert
from conversations.actions.history.tree_merge import Merge
from conversations.actions.history.trees import PastMessage, Tree
from conversations.models import OMISSION, Conversation, Role, Share, TitleState, for_models
from runtime.database import writing
from runtime.errors import not_found


class Snapshot(NamedTuple):
    title: str
    messages: list[dict[str, Any]]


def live_share(token: str) -> Share | None:
    visible = Conversation.objects.unexpired().filter(pk=OuterRef("conversation"), account__is_active=True)
    unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    return Share.objects.filter(unexpired, Exists(visible), token=token).first()


def snapshot_of(share: Share) -> Snapshot:
    """Without withheld words. It ends before a question that has been edited and sent again."""
    conversation, messages, last_seq, is_current = share.conversation, [], 0, True
    columns = (f"message__{name}" for name in ("seq_id", "role", "withheld", "on_branch"))
    for content, seq_id, role, withheld, on_branch in share.messages.order_by("pk").values_list("content", *columns):
        if is_current and not on_branch and role == Role.USER:
            break
        is_current, last_seq = on_branch, seq_id
        messages.append(
            {"role": role, "content": OMISSION if conversation.holds(seq_id) else for_models(content, withheld)}
        )
    # A title may have been made from a later message than the link shows.
    is_shared = conversation.title_state == TitleState.GIVEN or conversation.title_seq <= last_seq
    return Snapshot(conversation.title if is_shared and messages and conversation.held_from is None else "", messages)


def continue_shared(principal: Principal, token: str) -> Conversation:
    """Neither the copied messages nor later replies, which will retell them, are ever recalled. Memory starts off."""
    if (share := live_share(token)) is None:
        raise not_found()
    title, said = snapshot_of(share)
    now, scope = timezone.now(), access.ensure_scope(principal)
    messages = [
        PastMessage(**each, created_at=now, key=f"shared-{at}", parent=f"shared-{at - 1}" if at else None)
        for at, each in enumerate(said)
    ]
    # As if made from the copied messages, so that recall leaves it out with them.
    titled = {"title": title, "title_state": TitleState.MADE, "title_seq": len(messages)} if title else {}
    settings = {**titled, "remember": False, "replies_recallable": False}
    merge = Merge(Tree(secrets.token_hex(12), settings, messages, {each.key for each in messages}, recallable=False))
    while not merge.is_done:
        with writing():
            bulk_insert.store_step(scope, [merge])
    conversation = access.get_conversation(principal, merge.tree.public_id)
    events.announce_conversation(conversation)
    return conversation
