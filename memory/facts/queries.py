"""Facts as callers see them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet

from conversations.models import Conversation
from conversations.visibility import Visibility
from memory.facts.models import Fact, Source, State
from runtime.database import batches

Json = dict[str, Any]

MOST_SOURCES = 20
_SHOWN = ("id", "text", "kind", "origin", "status", "pinned", "essential", "everywhere", "entities")
_DATES = ("valid_from", "valid_until", "stated_at")


def seen_by(visibility: Visibility) -> Q:
    return Q() if visibility.side is None else visibility.where() | Q(everywhere=True)


def facts_in(visibility: Visibility | None, status: str = State.CURRENT) -> QuerySet[Fact]:
    """Newest first. An empty `status` gives all."""
    facts = Fact.objects.filter(seen_by(visibility), scope=visibility.scope) if visibility else Fact.objects.none()
    return (facts.filter(status=status) if status else facts).select_related("conversation").order_by("-pk")


def history_of(fact: Fact, visibility: Visibility) -> list[Fact]:
    """The fact, those that it replaced and those that replaced it, newest first."""
    line, latest = {fact.pk: fact}, [fact]
    while latest:
        neighbours = Q(superseded_by__in=latest) | Q(pk__in=[each.superseded_by_id for each in latest])
        latest = [each for each in facts_in(visibility, "").filter(neighbours) if each.pk not in line]
        line |= {each.pk: each for each in latest}
    return sorted(line.values(), key=lambda each: (each.valid_until is None, each.valid_until, each.pk), reverse=True)


def present(facts: Iterable[Fact], chats: QuerySet[Conversation] | None = None) -> list[Json]:
    """With `chats`, only the sources in those are shown."""
    shown = {fact.pk: fact for fact in facts}
    sources = sources_of(shown, chats)
    return [
        {
            **{name: getattr(fact, name) for name in (*_SHOWN, *_DATES)},
            "relations": [dict(zip(("subject", "relation", "object"), each, strict=True)) for each in fact.relations],
            "conversation": fact.conversation.public_id if fact.conversation else None,
            "project": fact.project_id,
            "superseded_by": fact.superseded_by_id,
            "sources": sources[pk][-MOST_SOURCES:],
        }
        for pk, fact in shown.items()
    ]


def sources_of(fact_ids: Iterable[int], chats: QuerySet[Conversation] | None = None) -> defaultdict[int, list[Json]]:
    """Oldest first."""
    columns = {
        "conversation": "message__conversation__public_id",
        "title": "message__conversation__title",
        "seq_id": "message__seq_id",
        "quote": "quote",
        "created_at": "message__created_at",
    }
    found = defaultdict(list)
    among = Q() if chats is None else Q(message__conversation__in=chats)
    for batch in batches(fact_ids):
        sources = Source.supporting.filter(among, fact__in=batch).order_by("pk")
        for fact_id, *row in sources.values_list("fact", *columns.values()):
            found[fact_id].append(dict(zip(columns, row, strict=True)))
    return found
