"""Reading history that arrived in bulk, or was skipped. It costs money, so the user starts it after an estimate."""

from datetime import timedelta
from itertools import groupby
from math import ceil
from typing import Any

from django.db.models import Count, F, Max, Q, QuerySet, Sum
from django.db.models.functions import Least, Left, Length
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from accounts import quotas
from conversations.actions import forgetting
from conversations.actions.locks import lock_scope
from conversations.models import Message, Scope
from conversations.visibility import Visibility
from memory.facts.actions import ledger
from memory.facts.distilling import batch, retries
from memory.facts.models import Ledger, Skipped
from providers import catalog
from providers.tokens import estimate_tokens
from runtime.database import writing
from runtime.errors import Refusal

SAMPLE = 200
# No more of a message than this can be within its share of a prompt.
COUNTED_CHARACTERS = 4 * batch.MESSAGE_TOKENS
# Assumes a fact, at about 90 tokens of JSON, in one message of six.
ANSWER_TOKENS_PER_MESSAGE = 15


def describe(scope: Scope | None) -> dict[str, Any]:
    """What is left to read, what that should cost, and whether it is under way."""
    model = catalog.utility_model()
    state = Ledger.objects.filter(scope=scope).first() or Ledger()
    unread = _unread(scope, state) if scope and scope.shares_memory else Message.objects.none()
    size = Sum(Least(Length("content"), COUNTED_CHARACTERS))
    total = unread.aggregate(count=Count("pk"), skipped=Count("fact_skip"), size=size)
    sample = list(unread.values_list(Left("content", COUNTED_CHARACTERS), flat=True)[:SAMPLE])
    per_character = sum(estimate_tokens(batch.line_of(each)) for each in sample) / (sum(map(len, sample)) or 1)
    calls = ceil(total["count"] / batch.capacity(model))
    known = batch.MOST_KNOWN_TOKENS * max(0, calls - 1)
    prompts = round((total["size"] or 0) * per_character) + total["count"] * batch.LINE_TOKENS + known
    prompts += calls * estimate_tokens(batch.instructions())
    answers = total["count"] * ANSWER_TOKENS_PER_MESSAGE
    return {
        "messages": total["count"],
        "skipped": total["skipped"],
        "calls": calls,
        "tokens": prompts + answers,
        "cost": model.cost(prompts, answers),
        "model": model.label or model.name,
        "available": not model.is_starter,
        "running": running().filter(scope=scope).exists(),
        "error": state.backlog_error,
    }


def start(scope: Scope) -> None:
    """Covers what is there now. History that is imported later needs asking again."""
    if catalog.utility_model().is_starter:
        raise Refusal("no_provider", _("Learning from history needs a connected model provider."), 409)
    if not scope.account.memory_enabled:
        raise Refusal("memory_off", _("Memory is switched off for this account."), 409)
    quotas.check_tokens(scope.account)
    last = _readable(scope).filter(backlog=True).aggregate(last=Max("pk"))["last"] if scope.shares_memory else 0
    with writing():
        _update(scope, backlog_until=last or 0, backlog_error="", backlog_failures=0, backlog_retry_at=None)
        _ask_for_skipped(scope, scope.shares_memory)


def stop(scope: Scope, reason: str = "") -> None:
    with writing():
        _update(scope, backlog_until=0, backlog_error=reason[:300])
        _ask_for_skipped(scope, False)


def running() -> QuerySet[Ledger]:
    asking = Skipped.objects.filter(is_asked_for=True).values("message__scope")
    has_work = Q(backlog_until__gt=F("backlog_read")) | Q(scope__in=asking)
    return Ledger.objects.filter(has_work, scope__account__is_active=True)


def advance(scope_id: int) -> float | None:
    """Reads one batch. Returns the seconds after which to come back, if anything is left."""
    if (state := running().select_related("scope__account").filter(scope_id=scope_id).first()) is None:
        return None
    if forgetting.is_under_way(scope_id):
        return forgetting.PATIENCE_SECONDS
    scope, model = state.scope, catalog.utility_model()
    if state.backlog_retry_at and (left := (state.backlog_retry_at - timezone.now()).total_seconds()) > 0:
        return left
    if model.is_starter or not scope.account.memory_enabled:
        stop(scope)
        return None
    imported = _readable(scope).filter(backlog=True, pk__gt=state.backlog_read, pk__lte=state.backlog_until)
    skipped = _readable(scope).filter(fact_skip__is_asked_for=True)
    waiting = imported.order_by("pk") if (is_import := imported.exists()) else skipped.order_by("fact_skip")
    first = waiting.select_related("conversation__project")[: batch.capacity(model)]
    # One call reads one project's.
    runs = groupby(first, lambda each: each.conversation.project)
    project, messages = next(((project, list(run)) for project, run in runs), (None, []))
    is_given_up = False
    with translation.override(scope.account.language or None):
        try:
            reading = batch.read(Visibility.within(scope, project), model, messages)
        except retries.FAILURES as error:
            is_last = imported.count() + skipped.count() <= len(messages)
            if not _is_to_be_skipped(state, error, is_last):
                return 0
            reading, is_given_up = batch.Distillation([]), True
    with writing():
        if lock_scope(scope_id) and batch.store(scope, reading):
            batch.note_outcome(messages, is_given_up)
            if not messages:  # Any that are still asked for can no longer be read.
                _ask_for_skipped(scope, False)
            read_until = messages[-1].pk if is_import and messages else max(state.backlog_read, state.backlog_until)
            ledger.save(scope_id, backlog_read=read_until, backlog_failures=0, backlog_retry_at=None, backlog_error="")
            if reading.messages:
                ledger.save(scope_id, backlog_skipped=False)
    return 0


def _is_to_be_skipped(state: Ledger, error: Exception, is_last: bool) -> bool:
    """Else the batch is put off, or the run is stopped with its reason, so that the user can start it again.

    Only the next batch can show that the fault was this one's and not the model's, so the last is never skipped.
    """
    scope = state.scope
    retry_at = timezone.now() + timedelta(seconds=retries.DURING_AN_OUTAGE[bool(state.backlog_error)])
    if retries.is_an_outage(error):
        _update(scope, backlog_retry_at=retry_at, backlog_error=str(error)[:300])
    elif not isinstance(error, Refusal) and not state.backlog_failures:
        _update(scope, backlog_failures=1, backlog_retry_at=retry_at)
    elif retries.is_about_the_batch(error) and not state.backlog_skipped and not is_last:
        _update(scope, backlog_skipped=True)
        return True
    else:
        nonsense = _("The model's answers could not be read. Choose another utility model.")
        _update(scope, backlog_skipped=False)
        stop(scope, getattr(error, "message", nonsense))
    return False


def _unread(scope: Scope, state: Ledger) -> QuerySet[Message]:
    return _readable(scope).filter(Q(backlog=True, pk__gt=state.backlog_read) | Q(fact_skip__isnull=False))


def _readable(scope: Scope) -> QuerySet[Message]:
    # Through the conversation: given the message's own scope, MariaDB walks every user's messages by their key.
    return Message.objects.filter(batch.READABLE, conversation__scope=scope)


def _ask_for_skipped(scope: Scope, is_asked_for: bool) -> None:
    Skipped.objects.filter(message__scope=scope).update(is_asked_for=is_asked_for)


def _update(scope: Scope, **changes: object) -> None:
    with writing():
        if lock_scope(scope.pk):
            ledger.save(scope.pk, **changes)
