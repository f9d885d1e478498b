"""Finds the messages of a scope that bear on a question."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from functools import partial
from typing import NamedTuple

import numpy as np

from conversations.embedding import query_vector
from conversations.visibility import Visibility
from memory.facts.graph_hop import hop
from memory.hits import Hit
from memory.index import ScopeIndex, open_index
from memory.ranking.features import Evidence
from memory.ranking.question import Question
from memory.ranking.ranker import Ranking
from memory.ranking.relevance import is_pleasantry
from memory.recollection import Recollection, rank, recollect
from retrieval.cache import StillLoading
from retrieval.followups import clip, in_context
from retrieval.tokens import fold

# How long a draft waits for an index that is in use.
DRAFT_SECONDS = 0.2


@dataclass(frozen=True)
class Place:
    """Where a question is asked. What the prompt already shows, and what comes after it, is not recalled."""

    conversation_id: int
    seq_id: int
    shown: Collection[int] = ()
    opens_chat: bool = True


class Recalled(NamedTuple):
    message: Hit
    score: float
    reasons: dict[str, float]
    passage_number: int


def recall(
    visibility: Visibility,
    text: str,
    *,
    zone: tzinfo,
    limit: int,
    context: str = "",
    explain: bool = False,
    place: Place | None = None,
    period: tuple[float, float] | None = None,
) -> list[Recalled]:
    """Best first. `context` is what a follow-up leans on, and `zone` says when the question's dates begin and end.

    `period` is two timestamps.
    """
    if not text.strip():
        return []
    query_vector.anticipate(text, context)
    question = _question(visibility, text, context, zone)
    with open_index(visibility.scope.pk) as index:
        allowed = _allowed(index, visibility, place)
        if period:
            allowed &= (period[0] <= index.items["moment"]) & (index.items["moment"] < period[1])
        if not allowed.any():
            return []
        evidence = Evidence(index, question, partial(query_vector.compare, index), allowed)
        if not len(evidence.slots):
            return []
        ranking = Ranking(evidence)
        order = ranking.order[:limit]
        hits = index.read(visibility, evidence.slots[order])
        passages = (evidence.rows - index.items["first_row"][evidence.slots]).tolist()
    return [
        Recalled(
            hit, float(ranking.scores[candidate]), ranking.reasons(candidate) if explain else {}, passages[candidate]
        )
        for hit, candidate in zip(hits, order, strict=True)
        if hit
    ]


def recall_for_turn(
    visibility: Visibility, text: str, place: Place, *, zone: tzinfo, tokens: int, context: str = "", wait: float = -1
) -> Recollection:
    """Only what bears on the question, and little more of it than `tokens` hold."""
    if is_pleasantry(fold(clip(text))):
        return Recollection(text)
    question = _question(visibility, text, context, zone)
    with open_index(visibility.scope.pk, wait, (place.conversation_id, place.seq_id)) as index:
        allowed, compare = _allowed(index, visibility, place), partial(query_vector.compare, index)
        chat, read = place.conversation_id, partial(index.read, visibility)
        ranked = index.ranked_ahead.pop(_fingerprint(index, question, allowed), None) if index.ranked_ahead else None
        return recollect(
            index, question, compare, allowed, chat, tokens, read, opens_chat=place.opens_chat, ranked=ranked
        )


def rank_ahead(visibility: Visibility, text: str, place: Place, zone: tzinfo, context: str) -> None:
    """For a draft. Its turn takes the ranking only if nothing that went into it has changed."""
    question = _question(visibility, text, context, zone)
    with (
        suppress(StillLoading),
        open_index(visibility.scope.pk, DRAFT_SECONDS, (place.conversation_id, place.seq_id)) as index,
    ):
        allowed = _allowed(index, visibility, place)
        fingerprint = _fingerprint(index, question, allowed)
        if index.matrix.filled_rows:  # Of vectors that are in Milvus, nothing here tells when there are more.
            ranked = rank(index, question, partial(query_vector.compare, index), allowed)
            index.ranked_ahead = {fingerprint: list(ranked)}


def recallable_in(visibility: Visibility, conversation_id: int, place: Place | None, first_seq: int) -> list[int]:
    """The ids of the messages of one conversation that recall could give, in order."""
    with open_index(visibility.scope.pk) as index:
        wanted = (index.items["conversation"] == conversation_id) & (index.items["seq"] >= first_seq)
        slots = np.flatnonzero(_allowed(index, visibility, place) & wanted)
        return index.items["id"][slots[index.items["seq"][slots].argsort()]].tolist()


def _question(visibility: Visibility, text: str, context: str, zone: tzinfo) -> Question:
    question = Question(text, datetime.now(zone), context, favoured=visibility.favoured_chats())
    if not visibility.scope.shares_memory:
        return question
    related, linked = hop(visibility, in_context(text, context))
    return replace(question, related=related, linked=linked)


def _fingerprint(index: ScopeIndex, question: Question, allowed: np.ndarray) -> bytes:
    query_vector.load_vectors(index)
    asked = replace(question, now=question.now.replace(minute=0, second=0, microsecond=0))
    return hashlib.sha256(f"{asked!a} {index.matrix.filled_rows}".encode() + np.packbits(allowed).tobytes()).digest()


def _allowed(index: ScopeIndex, visibility: Visibility, place: Place | None) -> np.ndarray:
    """By slot. Nothing else decides which messages a question may see."""
    items = index.items
    allowed = index.seen(visibility) & items["recallable"]
    here = items["conversation"] == (place.conversation_id if place else 0)
    if not visibility.scope.shares_memory:
        allowed &= here
    if place:
        allowed &= ~(here & (items["seq"] >= place.seq_id))
        shown = index.slots.find(list(place.shown))
        allowed[shown[shown >= 0]] = False
    return allowed
