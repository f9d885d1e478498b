"""Finds the messages of a scope that bear on a question."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from conversations.models import Scope
from memory import meaning
from memory.facts.hop import hop
from memory.hits import Hit, read_hits
from memory.index import ScopeIndex, open_index
from memory.ranking import relevance
from memory.ranking.features import Evidence
from memory.ranking.question import Question
from memory.ranking.ranker import Ranking
from retrieval.followups import in_context


@dataclass(frozen=True)
class Place:
    """Where a question is asked. What the prompt already shows, and what comes after it, is not recalled."""

    conversation_id: int
    seq_id: int
    shown: Collection[int] = ()


class Recalled(NamedTuple):
    message: Hit
    passage_number: int
    score: float
    reasons: dict[str, float]


def recall(
    scope: Scope,
    text: str,
    *,
    zone: tzinfo,
    limit: int,
    context: str = "",
    place: Place | None = None,
    only_relevant: bool = False,
    explain: bool = False,
    wait: float = -1,
) -> list[Recalled]:
    """Best first. `context` is what a follow-up leans on, and `zone` says when the question's dates begin and end."""
    question = Question(text, datetime.now(zone), context)
    if not text.strip() or (only_relevant and relevance.is_pleasantry(question.folded)):
        return []
    if scope.shares_memory:
        related, linked = hop(scope, in_context(text, context))
        question = replace(question, related=related, linked=linked)
    with open_index(scope.pk, wait, (place.conversation_id, place.seq_id) if place else None) as index:
        allowed = _allowed(index, scope, place)
        if not allowed.any():
            return []
        compare = cache(partial(meaning.compare, index, question.wordings(question.named(index.speakers))))
        evidence = Evidence(index, question, lambda: found.similarities if (found := compare()) else None, allowed)
        if not len(evidence.places):
            return []
        ranking = Ranking(evidence)
        order = ranking.order
        if only_relevant:
            order = relevance.relevant(ranking, found.closeness if (found := compare()) else None)
        order = order[:limit]
        slots = evidence.slots[order]
        passage_numbers = [evidence.best_row(slot) - index.items["first_row"][slot] for slot in slots]
        hits = read_hits(index, slots, for_recall=True)
    return [
        Recalled(hit, int(number), float(ranking.scores[candidate]), ranking.reasons(candidate) if explain else {})
        for hit, number, candidate in zip(hits, passage_numbers, order, strict=True)
        if hit
    ]


def _allowed(index: ScopeIndex, scope: Scope, place: Place | None) -> np.ndarray:
    items = index.items
    allowed = items["alive"] & items["recallable"]
    here = items["conversation"] == (place.conversation_id if place else 0)
    if not scope.shares_memory:
        allowed &= here
    if place:
        allowed &= ~(here & (items["seq"] >= place.seq_id))
        allowed[[index.slots[pk] for pk in place.shown if pk in index.slots]] = False
    return allowed
