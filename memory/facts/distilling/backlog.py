"""Reading history that arrived in bulk, or was skipped. It costs money, so the user starts it after an estimate."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile
from math import ceil
from typing import Any

from django.db.models import Count, F, Max, Q, QuerySet, Sum
from django.db.models.functions import Least, Left, Length
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from accounts import quotas
from conversations.actions import forgetting
from conversations.actions.locks import lock_scope
from conversations.models import Message, Project, Scope
from conversations.models.conversation import unexpired
from conversations.upkeep.utility_model import utility_model
from conversations.visibility import Visibility
from memory.facts.actions import ledger
from memory.facts.distilling import batch, retries
from memory.facts.models import Ledger, Skipped
from providers import catalog
from providers.tokens import estimate_tokens
from providers.types import ModelSpec
from runtime.database import writing
from runtime.errors import Refusal

SAMPLE = 200
# No more of a message than this can be within its share of a prompt.
COUNTED_CHARACTERS = 4 * batch.MESSAGE_TOKENS
# Assumes a fact, at about 90 tokens of JSON, in one message of six.
ANSWER_TOKENS_PER_MESSAGE = 15


@dataclass
class _Batch:
    """Messages of one project for one model, and where the run stands once they are done with."""

    messages: list[Message]
    model: ModelSpec
    read_until: int
    is_divisible: bool = False

    @property
    def project(self) -> Project | None:
        return self.messages[0].conversation.project if self.messages else None


def describe(scope: Scope | None) -> dict[str, Any]:
    """What is left to read, what that should cost, and whether it is under way."""
    # First, so that a run which is said to be over is shown with its final counts and error.
    is_running = running().filter(scope=scope).exists()
    state = Ledger.objects.filter(scope=scope).first() or Ledger()
    shares = _unread_by_model(scope, state) if scope and scope.shares_memory else ()
    parts = [part for model, unread in shares if (part := _estimate(model, unread))["messages"]]
    parts = parts or [_estimate(catalog.utility_model(), Message.objects.none())]
    costs = [part["cost"] for part in parts]
    return {
        **{name: sum(part[name] for part in parts) for name in ("messages", "skipped", "calls", "tokens")},
        "cost": None if None in costs else sum(costs),
        "model": ", ".join(dict.fromkeys(part["model"] for part in parts)),
        "available": not catalog.utility_model().is_starter,
        "running": is_running,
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
    if state.backlog_retry_at and (left := (state.backlog_retry_at - timezone.now()).total_seconds()) > 0:
        return left
    scope, chosen = state.scope, _next_imported(state) or _next_skipped(state)
    if chosen.model.is_starter or not scope.account.memory_enabled:
        stop(scope)
        return None
    with translation.override(scope.account.language or None):
        try:
            reading = batch.read(Visibility.within(scope, chosen.project), chosen.model, chosen.messages)
        except retries.FAILURES as error:
            if _is_to_be_skipped(state, chosen, error):
                _finish(state, chosen, None)
        else:
            _finish(state, chosen, reading)
    return 0


def _next_imported(state: Ledger) -> _Batch | None:
    model = catalog.utility_model()
    first = list(_imported(state).select_related("conversation__project").order_by("pk")[: batch.capacity(model)])
    messages = list(takewhile(lambda each: each.conversation.project == first[0].conversation.project, first))
    return _Batch(messages, model, messages[-1].pk) if messages else None


def _next_skipped(state: Ledger) -> _Batch:
    """For the model that live learning would use, since a chat may be kept on one for privacy. May be empty."""
    read_until = max(state.backlog_read, state.backlog_until)
    waiting = _asked_for(state).select_related("conversation__project", "conversation__assistant")
    if not (first := list(waiting.order_by("fact_skip")[: batch.MOST_MESSAGES])):
        return _Batch([], catalog.utility_model(), read_until)
    project, model = first[0].conversation.project, utility_model(first[0].conversation)
    # Here `backlog_failures` is how often the size is halved.
    first = first[: max(1, batch.capacity(model) >> state.backlog_failures)]
    alike = takewhile(lambda m: m.conversation.project == project and utility_model(m.conversation) == model, first)
    return _Batch(list(alike), model, read_until, is_divisible=True)


def _finish(state: Ledger, chosen: _Batch, reading: batch.Distillation | None) -> None:
    """With no reading, the batch is given up."""
    scope = state.scope
    # Parts grow back a step at a time, so that many bad messages do not each cost a search from the full size.
    failures = max(0, state.backlog_failures - bool(reading)) if chosen.is_divisible else 0
    with writing():
        if not lock_scope(scope.pk) or (reading and not batch.store(scope, reading)):
            return
        batch.note_outcome(chosen.messages, is_given_up=reading is None)
        if not chosen.messages:  # Any that are still asked for can no longer be read.
            _ask_for_skipped(scope, False)
        ledger.save(
            scope.pk, backlog_read=chosen.read_until, backlog_failures=failures, backlog_retry_at=None, backlog_error=""
        )
        if reading and reading.messages:
            ledger.save(scope.pk, backlog_skipped=False)


def _is_to_be_skipped(state: Ledger, chosen: _Batch, error: Exception) -> bool:
    """Else the batch is put off or halved, or the run is stopped with its reason, so that the user can start it again.

    Only the next batch can show that the fault was this one's and not the model's, so the last is never skipped.
    """
    scope, size = state.scope, len(chosen.messages)
    is_last = _imported(state).count() + _asked_for(state).count() <= size
    retry_at = timezone.now() + timedelta(seconds=retries.DURING_AN_OUTAGE[bool(state.backlog_error)])
    if retries.is_an_outage(error):
        _update(scope, backlog_retry_at=retry_at, backlog_error=str(error)[:300])
    elif retries.is_about_the_batch(error) and chosen.is_divisible and size > 1:
        # The fewest halvings of a full batch that leave at most half of this one.
        _update(scope, backlog_failures=(batch.capacity(chosen.model) // (size // 2 + 1)).bit_length())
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


def _unread_by_model(scope: Scope, state: Ledger) -> Iterator[tuple[ModelSpec, QuerySet[Message]]]:
    skipped = _readable(scope).filter(fact_skip__isnull=False)
    chats = scope.conversations.filter(pk__in=skipped.values("conversation")).select_related("assistant", "project")
    models = {chat.pk: utility_model(chat) for chat in chats}
    yield catalog.utility_model(), _readable(scope).filter(backlog=True, pk__gt=state.backlog_read, fact_skip=None)
    for model in dict.fromkeys(models.values()):
        yield model, skipped.filter(conversation__in=[pk for pk, each in models.items() if each == model])


def _estimate(model: ModelSpec, unread: QuerySet[Message]) -> dict[str, Any]:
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
    }


def _imported(state: Ledger) -> QuerySet[Message]:
    return _readable(state.scope).filter(backlog=True, pk__gt=state.backlog_read, pk__lte=state.backlog_until)


def _asked_for(state: Ledger) -> QuerySet[Message]:
    return _readable(state.scope).filter(fact_skip__is_asked_for=True)


def _readable(scope: Scope) -> QuerySet[Message]:
    # Through the conversation: given the message's own scope, MariaDB walks every user's messages by their key.
    return Message.objects.filter(batch.READABLE, unexpired("conversation"), conversation__scope=scope)


def _ask_for_skipped(scope: Scope, is_asked_for: bool) -> None:
    Skipped.objects.filter(message__scope=scope).update(is_asked_for=is_asked_for)


def _update(scope: Scope, **changes: object) -> None:
    with writing():
        if lock_scope(scope.pk):
            ledger.save(scope.pk, **changes)
