"""Removing facts with all that could bring them back. Call these with the scope locked."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from copy import copy

from django.db.models import Max

from conversations.actions import citations, forgetting, tombstones, withheld_spans
from conversations.models import Conversation, Message, Span, side_of
from memory.facts.actions import ledger, pronouns
from memory.facts.models import Fact, Origin, Source, State, wording_of
from retrieval.tokens import fold
from runtime.database import batches

FACT = "fact"


def erase(scope_id: int, facts: Sequence[Fact], are_disowned: bool = False) -> None:
    """What they had superseded passes to their own successors, or holds again."""
    doomed = {fact.pk: fact for fact in facts}
    earlier = [each for batch in batches(doomed) for each in Fact.objects.filter(superseded_by__in=batch)]
    doomed |= {each.pk: each for each in earlier if each.status == State.CORRECTED}
    for fact in earlier:
        successor = fact.superseded_by_id
        while successor in doomed:
            successor = doomed[successor].superseded_by_id
        Fact.objects.filter(pk=fact.pk).update(superseded_by=successor)
    if facts and not are_disowned:
        forgetting.begin(scope_id, _loss_of(facts))
    for batch in batches(doomed):
        Fact.objects.filter(pk__in=batch).delete()
    ledger.erased(scope_id, doomed)


def disown(scope_id: int, facts: Sequence[Fact], kept: str = "", erases: bool = False) -> None:
    """The user no longer stands by them, so the user's own words for them are withheld too."""
    loss, quoted = _loss_of(facts, kept), defaultdict[Conversation, dict[Message, list[Span]]](dict)
    for source in Source.supporting.filter(fact__in=facts).select_related("message__conversation__scope"):
        message = source.message
        if (start := message.content.find(source.quote)) >= 0:
            quoted[message.conversation].setdefault(message, []).append((start, start + len(source.quote)))
            loss.onward.append((message.conversation_id, message.seq_id))
            loss.replies += citations.citing(citations.MESSAGE, [message.pk])
        # A quote can state other facts too.
        if not Source.supporting.filter(message=message, quote=source.quote).exclude(fact__in=facts).exists():
            loss.texts.append(("private", source.quote))
    bury(scope_id, facts)
    for conversation, spans in quoted.items():
        withheld_spans.withhold(conversation, spans, erases)
    loss.erases, loss.statements_through = erases, Message.objects.aggregate(last=Max("pk"))["last"] or 0
    loss.sides = sorted({side_of(fact.project) for fact in facts})
    forgetting.begin(scope_id, loss)


def bury(scope_id: int, facts: Sequence[Fact]) -> None:
    """So that an older export does not bring them back."""
    tombstones.bury(scope_id, [tombstones.of_fact(scope_id, fact.wording) for fact in facts])


def drop_sources(scope_id: int, message_ids: Collection[int], of_facts: Collection[int] | None = None) -> None:
    """For messages that are going or have been rewritten. A fact stays only as far as other messages support it."""
    touched: set[int] = set()
    unnamed: set[int] = set()
    for batch in batches(message_ids):
        sources = Source.objects.filter(message__in=batch)
        sources = sources if of_facts is None else sources.filter(fact__in=of_facts)
        if rows := list(sources.values_list("fact_id", "statement")):
            touched.update(fact_id for fact_id, _statement in rows)
            unnamed.update(fact_id for fact_id, statement in rows if not statement)
            sources.delete()
    if not touched:
        return
    orphans = []
    for batch in batches(touched):
        supported = set(Source.supporting.filter(fact__in=batch).values_list("fact_id", flat=True))
        for fact in Fact.objects.filter(pk__in=batch).exclude(origin=Origin.WRITTEN):
            if fact.pk not in supported:
                orphans.append(fact)
                continue
            if fact.pk in unnamed or pronouns.names_a_stranger(fact):
                pronouns.untie(fact)
            given, left = copy(fact), list(Source.supporting.filter(fact=fact).select_related("message").order_by("pk"))
            if narrow(fact, left):
                forgetting.begin(scope_id, _loss_of([given], fact.text))
    if of_facts is not None:  # Their messages are still there.
        bury(scope_id, orphans)
    erase(scope_id, orphans)
    ledger.restate(scope_id)
    ledger.changed(scope_id)


def narrow(fact: Fact, sources: Sequence[Source]) -> bool:
    """Its wording, names and dates may have come from a message that it has lost. Returns whether it was reworded."""
    said = fold(" ".join(f"{each.statement} {each.message.for_models}" for each in sources))
    if is_reworded := all(wording_of(each.statement) != fact.wording for each in sources):
        fact.text, fact.revision = sources[0].statement, fact.revision + 1
    fact.entities = [
        {name: value for name, value in each.items() if name != "which" or fold(value) in said}
        | {"aliases": [alias for alias in each["aliases"] if fold(alias) in said]}
        for each in fact.entities
        if fold(each["name"]) in said
    ]
    fact.relations = [each for each in fact.relations if fold(each[0]) in said and fold(each[2]) in said]
    dates = [each.message.created_at for each in sources]
    fact.valid_from, fact.stated_at = min(dates), max(dates)
    fact.save()
    ledger.erased(fact.scope_id, [fact.pk])
    return is_reworded


def _loss_of(facts: Sequence[Fact], kept: str = "") -> forgetting.Loss:
    """Any reply since a fact was learned may have been given it."""
    since = min(fact.valid_from for fact in facts).timestamp()
    return forgetting.Loss(
        [("private", fact.text) for fact in facts], kept, FACT, [fact.pk for fact in facts], since=since
    )
