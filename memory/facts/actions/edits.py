"""What the user does to facts: through the page, REST, MCP or the admin."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from conversations.actions.locks import lock_scope
from conversations.context.text import one_line
from conversations.models import Conversation, Scope
from conversations.visibility import Visibility
from memory.facts.actions import forgetting, learning, ledger
from memory.facts.claims import Claim
from memory.facts.models import MOST_CHARACTERS, Fact, Origin, State, wording_of
from memory.facts.peers import Peers
from memory.facts.rules import cues, edited_text, statements
from memory.facts.signals import sides_changed
from runtime.database import writing
from runtime.errors import Refusal, not_found


def remember(
    scope: Scope,
    text: str,
    *,
    kind: str = "",
    pinned: bool = False,
    everywhere: bool = False,
    place: Visibility | None = None,
) -> Fact:
    """Adds a fact for each claim in the text, unless one already says it, and returns the first."""
    if not scope.shares_memory:
        raise Refusal("no_memory", _("This API key has no memory of its own. Name an end_user, or use a personal key."))
    claims = statements.claims_in(_checked(text))
    for claim in claims:
        claim.kind = kind or claim.kind
        claim.essential = cues.is_essential(claim.text, claim.kind)
    with locked(scope):
        if project := place and place.project:
            project.refresh_from_db()
        where = learning.Where(project.pk if project else None, bool(place and place.side))
        facts = learning.learn(scope.pk, claims, Origin.WRITTEN, where)
        for fact in facts if pinned or everywhere else ():
            fact.pinned, fact.everywhere = fact.pinned or pinned, fact.everywhere or everywhere
            fact.save(update_fields=["pinned", "everywhere"])
    return facts[0]


def correct(scope: Scope, fact_id: int, changes: Mapping[str, Any]) -> Fact:
    """Takes `text`, `kind`, `pinned`, `essential`, `everywhere`, `conversation`, and `status` "current"."""
    with locked(scope):
        fact = _find(scope, fact_id)
        if fact.status == State.CORRECTED:
            raise Refusal("corrected", _("This is an earlier wording. Change the fact that replaced it."), 409)
        text, kind = _checked(changes.get("text", fact.text)), changes.get("kind", fact.kind)
        is_reworded = wording_of(text) != fact.wording
        if is_reworded:
            _reword(fact, text)
        if text != fact.text:
            ledger.erased(scope.pk, [fact.pk])
        if is_reworded or kind != fact.kind:
            fact.essential = cues.is_essential(text, kind)
        fact.text, fact.kind = text, kind
        fact.pinned, fact.essential = changes.get("pinned", fact.pinned), changes.get("essential", fact.essential)
        was_everywhere, fact.everywhere = fact.everywhere, changes.get("everywhere", fact.everywhere)
        if changes.get("status") == State.CURRENT and fact.status != State.CURRENT:
            fact.superseded_by = None
            if fact.status == State.DORMANT:
                fact.origin = Origin.WRITTEN
        fact.save()
        if "conversation" in changes:
            _move(fact, changes["conversation"])
        if fact.status != State.CURRENT or "conversation" in changes:
            ledger.restate(scope.pk)
            fact.refresh_from_db()
        ledger.changed(scope.pk)
        if fact.everywhere != was_everywhere:
            sides_changed.send(Fact, scope=scope, conversation_ids=(), fact_ids=[fact.pk], origins=None)
    return fact


def forget(scope: Scope, *fact_ids: int, erases: bool = False) -> None:
    """The words that they came from stay in their conversations, withheld, unless it `erases` them."""
    with locked(scope):
        facts = [_find(scope, fact_id) for fact_id in fact_ids]
        forgetting.disown(scope.pk, facts, erases=erases)
        forgetting.erase(scope.pk, facts, are_disowned=True)
        ledger.restate(scope.pk)
        ledger.changed(scope.pk)


@contextmanager
def locked(scope: Scope) -> Iterator[None]:
    with writing():
        if lock_scope(scope.pk) is None:
            raise not_found()
        yield


def _find(scope: Scope, fact_id: int) -> Fact:
    if (fact := Fact.objects.filter(scope=scope, pk=fact_id).first()) is None:
        raise not_found()
    return fact


def _checked(text: str) -> str:
    if not (text := one_line(text)):
        raise Refusal("invalid", _("A fact needs some text."))
    if len(text) > MOST_CHARACTERS:
        raise Refusal("too_large", _("A fact can have at most %(most)d characters.") % {"most": MOST_CHARACTERS}, 413)
    return text


def _move(fact: Fact, public_id: str | None) -> None:
    """To one conversation or to all. It contradicts only what holds where it does."""
    near = Peers(fact.scope_id).of(fact.project_id)
    chats = Conversation.objects.filter(near, scope_id=fact.scope_id, public_id=public_id or "").unexpired()
    if public_id and not chats.exists():
        raise not_found()
    if (chat := chats.first()) == fact.conversation:
        return
    fact.earlier.exclude(status=State.CORRECTED).update(superseded_by=fact.superseded_by)
    fact.earlier.update(conversation=chat)
    fact.conversation, fact.superseded_by, fact.status, fact.valid_until = chat, None, State.CURRENT, None
    fact.essential = cues.is_essential(fact.text, fact.kind) or chat is not None
    fact.save()
    claim = Claim(fact.text, relations=fact.relations, exclusive=statements.understand(fact.text).exclusive)
    learning.settle(Fact.objects.filter(near, scope_id=fact.scope_id, conversation=chat), fact, claim)


def _reword(fact: Fact, text: str) -> None:
    """The old wording becomes history and takes the sources with it, so that it goes when they do."""
    forgetting.disown(fact.scope_id, [fact], kept=text)
    old = copy(fact)
    old.pk, old.status, old.superseded_by, old.valid_until = None, State.CORRECTED, fact, timezone.now()
    old.save(force_insert=True)
    fact.sources.update(fact=old)
    fact.entities, fact.relations = edited_text.follow(fact.text, text, fact.entities, fact.relations)
    fact.origin, fact.revision, fact.stated_at = Origin.WRITTEN, fact.revision + 1, timezone.now()
