"""Reading a conversation as it happens: every ten turns, and when it goes quiet."""

import logging
from collections.abc import Collection, Sequence
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from conversations.actions import forgetting
from conversations.actions.locks import changing_if_there
from conversations.models import Conversation, Message, Role, ScopeKind
from conversations.upkeep.utility_model import utility_model
from conversations.visibility import Visibility
from memory.facts.distilling import batch, retries
from memory.facts.models import Progress

logger = logging.getLogger(__name__)

TURNS_PER_CALL = 10
# The quiet after which fewer turns are read, by how often that has happened in the conversation. A person pauses after
# every turn, so only ever longer pauses count as its end. Coming back after the longest costs what a new chat would.
QUIET_SECONDS = (10, 10, 120, 600, 3600)
# A sweep looks this far back for conversations whose job was lost.
RECENT = timedelta(days=7)


def advance(conversation_id: int) -> float | None:
    """Reads one batch if it is time to. Returns the seconds after which to come back, if anything is left."""
    conversation = (
        _learning().select_related("scope__account", "assistant", "project").filter(pk=conversation_id).first()
    )
    if conversation is None:
        return None
    if conversation.held_from is not None:
        return forgetting.PATIENCE_SECONDS
    progress = Progress.objects.filter(conversation=conversation).first() or Progress(conversation=conversation)
    now, model = timezone.now(), utility_model(conversation)
    if progress.retry_at and progress.retry_at > now:
        return (progress.retry_at - now).total_seconds()
    unread = Q(seq_id__gt=progress.read_until) | Q(seq_id__in=progress.rewritten)
    waiting = conversation.messages.filter(batch.READABLE, unread, backlog=False).order_by("seq_id")
    if not (messages := list(waiting[: batch.capacity(model)])):
        return None
    is_early, is_given_up = len(messages) < TURNS_PER_CALL, False
    if model.is_starter or not any(batch.is_worth_reading(each.for_models) for each in messages):
        reading, is_early = batch.Distillation([]), False
    else:
        quiet = QUIET_SECONDS[min(progress.early_calls, len(QUIET_SECONDS) - 1)]
        if is_early and (left := quiet - (now - conversation.updated_at).total_seconds()) > 0:
            return left
        try:
            reading = batch.read(Visibility.of(conversation), model, messages)
        except retries.FAILURES as error:
            logger.warning("No facts from conversation %s: %s", conversation.pk, getattr(error, "code", "unreadable"))
            if delay := _put_off(conversation, progress, error, now - messages[-1].created_at):
                return delay
            reading, is_given_up = batch.Distillation([]), True
    with changing_if_there(conversation) as current:
        if current:
            progress = Progress.objects.get_or_create(conversation=current)[0]
            progress.early_calls += is_early
            if batch.store(conversation.scope, reading):
                _mark_read(current, progress, messages)
                batch.note_outcome(messages, is_given_up)
            progress.save()
    return 0


def read_again(conversation: Conversation, seq_ids: Collection[int]) -> None:
    """For messages that were rewritten. Call it with the scope locked."""
    if progress := Progress.objects.filter(conversation=conversation).first():
        progress.rewritten = sorted({*progress.rewritten, *seq_ids})[-batch.MOST_MESSAGES :]
        progress.save()


def behind() -> QuerySet[Conversation]:
    recent = _learning().filter(Q(updated_at__gt=timezone.now() - RECENT) | Q(fact_progress__retry_at__isnull=False))
    recent = recent.annotate(read_until=Coalesce("fact_progress__read_until", 0))
    unread = Message.objects.filter(conversation=OuterRef("pk"), seq_id__gt=OuterRef("read_until"), backlog=False)
    return recent.filter(Exists(unread.filter(batch.READABLE)))


def overdue() -> QuerySet[Conversation]:
    """Without those that may still be waiting for their quiet, which would crowd the others out of a sweep."""
    *shorter, longest = (Q(updated_at__lte=timezone.now() - timedelta(seconds=each)) for each in QUIET_SECONDS)
    for calls, has_been_quiet in enumerate(shorter):
        longest |= has_been_quiet & Q(early_calls=calls)
    return behind().alias(early_calls=Coalesce("fact_progress__early_calls", 0)).filter(longest)


def _mark_read(conversation: Conversation, progress: Progress, messages: Sequence[Message]) -> None:
    """Keeps for later what was rewritten during the call, or passed over on another branch."""
    as_read = {each.seq_id: each.for_models for each in messages}
    passed = conversation.messages.filter(seq_id__gt=progress.read_until, seq_id__lt=max(as_read))
    elsewhere = passed.filter(role=Role.USER, on_branch=False, backlog=False).values_list("seq_id", flat=True)
    as_now = conversation.messages.filter(seq_id__in=as_read)
    changed = (each.seq_id for each in as_now if each.for_models != as_read[each.seq_id])
    left = {*(set(progress.rewritten) - as_read.keys()), *elsewhere, *changed}
    progress.rewritten, progress.read_until = sorted(left)[-batch.MOST_MESSAGES :], max(progress.read_until, *as_read)
    progress.failures, progress.retry_at = 0, None


def _learning() -> QuerySet[Conversation]:
    wanted = Conversation.objects.unexpired().filter(account__is_active=True, account__memory_enabled=True)
    return wanted.filter(remember=True).exclude(scope__kind=ScopeKind.UNNAMED)


def _put_off(conversation: Conversation, progress: Progress, error: Exception, waited: timedelta) -> float | None:
    """Returns None once the batch is given up."""
    delays = retries.delays_for(error)
    if delays and progress.failures >= len(delays):
        return None
    delay = delays[progress.failures] if delays else retries.patience(error, waited.total_seconds())
    with changing_if_there(conversation) as current:
        if current:
            retry_at = timezone.now() + timedelta(seconds=delay)
            changes = {"failures": progress.failures + bool(delays), "retry_at": retry_at}
            Progress.objects.update_or_create(conversation=current, defaults=changes)
    return delay
