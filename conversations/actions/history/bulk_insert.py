"""Storing the next step of several trees in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.utils import timezone
from django.utils.functional import SimpleLazyObject

from conversations import events, signals
from conversations.actions import branches, citations, deletion, staged_rows, summaries
from conversations.actions.conversations import update_conversation
from conversations.actions.history import rows
from conversations.actions.history.tree_merge import Merge, Step, step_size
from conversations.actions.history.trees import Tree
from conversations.actions.locks import changing_if_there, lock_scope
from conversations.models import Conversation, Message, Scope
from runtime.errors import not_found


@dataclass(frozen=True)
class Growth:
    is_new: bool
    messages: int


def store_step(scope: Scope, merges: Sequence[Merge], size: tuple[int, int] | None = None) -> list[Growth]:
    """Call in a transaction, with distinct ids, and again for each merge that is not yet done.

    Raises IntegrityError if an id belongs to another of the account's scopes.
    """
    if not (clock := lock_scope(scope.pk)):
        raise not_found()
    scope.clock, size = clock, size or step_size()
    conversations = _open(scope, [merge.tree for merge in merges])
    steps = [(merge, each, merge.take_step(each, size)) for merge, each in zip(merges, conversations, strict=True)]
    _create([each for each in conversations if each.is_new])
    rows.insert((conversation, step, merge.tree.recallable) for merge, conversation, step in steps)
    for merge, conversation, step in steps:
        _settle(merge, conversation, step)
    return [Growth(conversation.is_new, len(step.placed)) for _merge, conversation, step in steps]


def restore_sources(
    conversation: Conversation, seq_id: int, sources: list[dict[str, Any]], quoted: Mapping[int, list[dict[str, Any]]]
) -> None:
    """Gives a stored reply back the references to what it recalled, unless it has some. `quoted` is by step."""
    with changing_if_there(conversation):
        if reply := conversation.messages.filter(seq_id=seq_id, backlog=True, sources__isnull=True).first():
            reply.sources = sources
            reply.save(update_fields=["sources"])
            citations.cite(reply)
            for number, references in quoted.items():
                reply.steps.filter(number=number).update(quoted=references)


def _open(scope: Scope, trees: Sequence[Tree]) -> list[Conversation]:
    found = {}
    ids = [tree.public_id for tree in trees]
    for conversation in scope.conversations.filter(account_id=scope.account_id, public_id__in=ids):
        if conversation.has_expired:
            deletion.delete_conversation(conversation)
            scope.clock = lock_scope(scope.pk) or 0
        else:
            staged_rows.discard_others(conversation)
            found[conversation.public_id] = conversation
    for tree in trees:
        if tree.public_id not in found:
            new = Conversation(account_id=scope.account_id, scope=scope, public_id=tree.public_id, **tree.settings)
            new.is_new = True
            found[tree.public_id] = new
    return [found[public_id] for public_id in ids]


def _create(conversations: list[Conversation]) -> None:
    Conversation.objects.bulk_create(conversations)
    if conversations and conversations[0].pk is None:  # MySQL returns no ids from a bulk insert.
        made = Conversation.objects.filter(
            account_id=conversations[0].account_id, public_id__in=[each.public_id for each in conversations]
        )
        ids = dict(made.values_list("public_id", "pk"))
        for conversation in conversations:
            conversation.pk = ids[conversation.public_id]


def _settle(merge: Merge, conversation: Conversation, step: Step) -> None:
    tree = merge.tree
    if step.placed and not conversation.is_new:
        conversation.updated_at = max(conversation.updated_at, tree.settings.get("updated_at") or timezone.now())
        conversation.save(update_fields=["last_seq", "leaf_seq", "branched", "updated_at"])
        if step.switch_to and not conversation.active_replies.exists():
            branches.end_branch_at(conversation, step.switch_to)
        events.announce_reset(conversation)
        events.announce_conversation(conversation)
    if step.placed:
        # Loaded only for a receiver that looks at them.
        stored = SimpleLazyObject(partial(_load, conversation, step.placed[0][1]))
        signals.messages_stored.send(Message, conversation=conversation, messages=stored, backlog=True)
    merge.end_step(conversation)
    if conversation.remember and not tree.settings.get("remember", True):
        update_conversation(conversation, {"remember": False})
    if merge.is_done and step.placed and merge.summary_fits(conversation):
        summaries.store_summary(conversation, tree.summary, tree.summarized_until)


def _load(conversation: Conversation, first_seq: int) -> list[Message]:
    return list(conversation.messages.filter(seq_id__gte=first_seq).order_by("seq_id"))
