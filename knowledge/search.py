"""Finds the passages that answer a question, which may lean on the one before it."""

from collections.abc import Iterable
from contextlib import ExitStack

import numpy as np

from knowledge.index import CollectionIndex, opened
from knowledge.models import SEARCHABLE, Passage
from knowledge.scoring import Fit, Query
from retrieval import followups, fusion

LONGEST_QUERY = 2000
# Passages that score less than this share of the best only distract.
WEAKEST_SHARE = 0.35
# The specificity from which a question stands alone, by whether it is worded like a follow-up.
STANDS_ALONE = {True: 3.0, False: 2.0}
FADE = 1.2
MOST_LEAN = 0.85
# Places kept for what the question finds alone, in case it is a change of topic after all.
OWN_PLACES = {True: 1, False: 2}


def search(
    collection_ids: Iterable[int],
    question: str,
    context: str = "",
    limit: int = 5,
    wait: float = -1,
    documents: Iterable[int] | None = None,
) -> list[Passage]:
    """Best first, and none if none is relevant. The caller has checked access to the collections.

    `context` is the topic so far. The less the question pins down by itself, the more the topic counts.
    """
    ids = sorted(set(collection_ids))  # One order of locking for every thread.
    alone = Query(followups.clip(question, LONGEST_QUERY // 2))
    joined = Query(f"{context} {alone.text}") if context else None
    for query in filter(None, (alone, joined)):
        query.meaning.wait()
    with ExitStack() as stack:
        indexes = [index for pk in ids if (index := stack.enter_context(opened(pk, wait))).slots]
        if not indexes:
            return []
        held = np.concatenate([index.items["document"] for index in indexes])
        rows = _rank(alone, joined, indexes, limit, True if documents is None else np.isin(held, list(documents)))
        found = np.concatenate([index.items["id"] for index in indexes])[rows].tolist()
    current = Passage.objects.filter(document__collection_id__in=ids, document__status__in=SEARCHABLE)
    passages = current.select_related("document").in_bulk(found)
    return [passages[pk] for pk in found if pk in passages]


def _rank(
    alone: Query, joined: Query | None, indexes: list[CollectionIndex], limit: int, allowed: np.ndarray | bool
) -> list[int]:
    fit = Fit(alone, indexes)
    fit.scores *= allowed
    own = _best(fit.scores, limit) if fit.is_relevant else []
    points_back = followups.is_follow_up(alone.text)
    lean = MOST_LEAN * np.clip((STANDS_ALONE[points_back] - fit.specificity) / FADE, 0, 1)
    if not (joined and lean):
        return own
    with_topic = Fit(joined, indexes)
    with_topic.scores *= allowed
    # A new question that no document answers matches little too, and the old topic must not vouch for it.
    if not (own or (points_back and with_topic.is_relevant)):
        return []
    scores = lean * with_topic.scores + (1 - lean) * fit.scores
    reserved = own[: min(OWN_PLACES[points_back], limit // 2)]
    rows = list(dict.fromkeys([*reserved, *_best(scores, limit)]))[:limit]
    return sorted(rows, key=lambda row: -scores[row])


def _best(scores: np.ndarray, limit: int) -> list[int]:
    rows = fusion.top(scores, limit)
    return rows[scores[rows] >= WEAKEST_SHARE * scores.max()].tolist()
