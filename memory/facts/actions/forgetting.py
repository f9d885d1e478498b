"""Removing facts with all that could bring them back. Call these with the scope locked."""

from collections.abc import Collection, Iterable, Sequence

from django.db.models import Count, F, Min
from django.db.models.functions import Coalesce

from conversations.actions import citations
from conversations.models import Citation, Message, Role
from memory.facts.actions import ledger, naming
from memory.facts.models import Fact, Origin, Source, State, wording_of
from memory.facts.rules import repeating
from retrieval.tokens import fold, terms
from runtime.database import batches

FACT = "fact"
MOST_UNREAD = 200


def erase(scope_id: int, facts: Sequence[Fact]) -> None:
    """What they had superseded passes to their own successors, or holds again."""
    doomed = {fact.pk: fact for fact in facts}
    earlier = [each for batch in batches(doomed) for each in Fact.objects.filter(superseded_by__in=batch)]
    doomed |= {each.pk: each for each in earlier if each.status == State.CORRECTED}
    for fact in earlier:
        successor = fact.superseded_by_id
        while successor in doomed:
            successor = doomed[successor].superseded_by_id
        Fact.objects.filter(pk=fact.pk).update(superseded_by=successor)
    for fact in facts:
        withdraw(fact)
    for batch in batches(doomed):
        Fact.objects.filter(pk__in=batch).delete()
    ledger.erased(scope_id, doomed)


def bar_sources(fact: Fact) -> None:
    """Neither recall nor a model will read the fact's messages again, or the replies that echoed them."""
    supporting = Source.supporting.filter(fact=fact).select_related("message__conversation")
    sources = [(each.message, each.quote) for each in supporting]
    wordings = {fact.text, *(quote for _message, quote in sources)}
    for message, words in (*sources, *((each, fact.text) for each in _unread_repeats(fact.scope_id, wordings))):
        citations.bar_from_recall([message.pk, *_echoes(message, (words, fact.text))])


def withdraw(fact: Fact) -> None:
    """A reply that was given the fact may have repeated it, and later ones in its conversation may have too."""
    citing = Citation.objects.filter(kind=FACT, target=fact.pk)
    per_chat = citing.values("reply__conversation").annotate(first=Min("reply"), count=Count("reply", distinct=True))
    counts = {each["first"]: each["count"] for each in per_chat}
    for batch in batches(counts):
        for reply in Message.objects.filter(pk__in=batch).select_related("conversation"):
            # Without branches, the numbers show whether every later reply was given it too.
            later = (reply.conversation.last_seq - reply.seq_id + 1) // 2
            if reply.conversation.branched or counts[reply.pk] <= later:
                citations.bar_from_recall(_echoes(reply, [fact.text]))
    citations.withdraw(FACT, [fact.pk], _spared(fact))


def drop_sources(scope_id: int, message_ids: Collection[int]) -> None:
    """For messages that are going or have been rewritten. A fact stays only as far as other messages support it."""
    touched: set[int] = set()
    unnamed: set[int] = set()
    for batch in batches(message_ids):
        sources = Source.objects.filter(message__in=batch)
        if rows := list(sources.values_list("fact_id", "statement")):
            touched.update(fact_id for fact_id, _statement in rows)
            unnamed.update(fact_id for fact_id, statement in rows if not statement)
            sources.delete()
    if not touched:
        return
    orphans = []
    for batch in batches(touched):
        for fact in Fact.objects.filter(pk__in=batch).exclude(origin=Origin.WRITTEN):
            if fact.pk in unnamed or naming.names_a_stranger(fact):
                naming.untie(fact)
            if left := list(Source.supporting.filter(fact=fact).select_related("message").order_by("pk")):
                _narrow(fact, left)
            else:
                orphans.append(fact)
    erase(scope_id, orphans)
    ledger.restate(scope_id)
    ledger.changed(scope_id)


def _narrow(fact: Fact, sources: Sequence[Source]) -> None:
    """Its wording, names and dates may have come from the message that is gone."""
    said = fold(" ".join(f"{each.statement} {each.message.content}" for each in sources))
    if all(wording_of(each.statement) != fact.wording for each in sources):
        withdraw(fact)
        fact.text, fact.revision = sources[0].statement, fact.revision + 1
    fact.entities = [
        {**each, "aliases": [alias for alias in each["aliases"] if fold(alias) in said]}
        for each in fact.entities
        if fold(each["name"]) in said
    ]
    fact.relations = [each for each in fact.relations if fold(each[0]) in said and fold(each[2]) in said]
    dates = [each.message.created_at for each in sources]
    fact.valid_from, fact.stated_at = min(dates), max(dates)
    fact.save()
    ledger.erased(fact.scope_id, [fact.pk])


def _unread_repeats(scope_id: int, wordings: Iterable[str]) -> list[Message]:
    """Messages that would have become sources, had a model got to them yet."""
    wanted = [found for text in wordings if (found := set(terms(text, stop_words=False)))]
    said = Message.objects.filter(scope_id=scope_id, role=Role.USER, backlog=False, recallable=True)
    unread = said.alias(read=Coalesce("conversation__fact_progress__read_until", 0)).filter(seq_id__gt=F("read"))
    latest = unread.select_related("conversation").order_by("-clock")[:MOST_UNREAD]
    return [each for each in latest if any(map(set(terms(each.content)).issuperset, wanted))]


def _spared(fact: Fact) -> list[int]:
    """Every reply is given a pinned or essential fact, whatever it is about, and few of them say it."""
    if not (fact.pinned or fact.essential):
        return []
    replies = Citation.objects.filter(kind=FACT, target=fact.pk).values_list("reply", "reply__content")
    return repeating.silent_about(fact.text, fact.kind, replies.iterator())


def _echoes(message: Message, texts: Iterable[str]) -> set[int]:
    return {pk for text in set(texts) for pk in citations.echoes_of(message.conversation, message, text)}
