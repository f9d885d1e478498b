"""Which facts bear on a question: by its words, by its meaning, and through the graph."""

import re

import numpy as np
from django.db.models import QuerySet

from conversations.embedding import query_vector
from conversations.visibility import Visibility
from memory.facts.index import FactIndex, Known, open_facts
from memory.facts.models import Fact
from memory.facts.queries import facts_in
from memory.facts.rules import cues
from retrieval.followups import clip, in_context
from retrieval.fusion import relative, top
from retrieval.tokens import fold, is_unspaced, terms
from runtime.fields import unset

# Each kind of evidence is scaled so that this much of it makes a fact relevant.
BAR = 0.35
# What users ask about themselves is more often answered by a fact, and in less similar words.
ALLOWANCE_FOR_OWN_AFFAIRS = 0.08
# Tastes bear on a request for advice even when it names none of them.
ALLOWANCE_FOR_TASTES = 0.15
TASTES_WITHOUT_EMBEDDER = 5
# Beside a good match, a poor one is noise.
SHARE_OF_BEST = 0.5

_ASKS_FOR_ALL = re.compile(
    r"\b(?:know|remember|learn\w*|tell me|told you) about (?:me|myself)\b|\bwho am i\b"
    r"|\bwhat (?:do|did) you remember\W*$|\b(?:ask|asked|tell|told) you to remember\b"
    r"|关于我的?(?:什么|哪些|事|信息)|了解我|我是谁|记[得住]了?我?的?(?:什么|哪些)"
)
_ASKS_ADVICE = re.compile(r"recommend|suggest|\bideas?\b|\bshould i\b|推荐|建议|什么好")


def relevant(index: FactIndex, question: str, allowed: np.ndarray, limit: int, context: str = "") -> list[Known]:
    """Best first. `allowed` has an entry for each of the index's items; `context` is what a follow-up leans on."""
    if not allowed.any():
        return []
    whole, asked = in_context(question, context), fold(clip(question))
    strength = by_words(index, clip(whole)) + _by_graph(index, clip(whole))
    tastes = index.items["taste"] & allowed & bool(_ASKS_ADVICE.search(asked))
    if comparison := query_vector.compare(index, [whole]):
        closeness = index.per_item(np.nan_to_num(comparison.closeness))
        closeness += ALLOWANCE_FOR_OWN_AFFAIRS * cues.speaks_of_self(asked) + ALLOWANCE_FOR_TASTES * tastes
        strength = np.maximum(strength, closeness) + np.minimum(strength, closeness) / 2
    else:
        strength[np.flatnonzero(tastes)[-TASTES_WITHOUT_EMBEDDER:]] += BAR
    strength *= allowed
    if _ASKS_FOR_ALL.search(asked):
        strength += allowed * np.linspace(0.01, 0.02, len(allowed))
    else:
        strength[strength < max(BAR, SHARE_OF_BEST * min(strength.max(), 1))] = 0
    return [index.facts[int(id_)] for id_ in index.items["id"][top(strength, limit)]]


def search(visibility: Visibility | None, query: str, limit: int, among: QuerySet[Fact] | None = None) -> list[Fact]:
    """Those that hold the query as typed come first. By default it looks among what holds in every conversation."""
    if visibility is None:
        return []
    among = facts_in(visibility).filter(unset("conversation")) if among is None else among
    chosen = set(among.values_list("pk", flat=True))
    with open_facts(visibility) as index:
        wanted = [each for each in index.facts.values() if each.id in chosen]
        allowed = np.zeros(len(index.items), bool)
        allowed[[index.slots[each.id] for each in wanted]] = True
        typed = fold(query)
        ranked = [each.id for each in relevant(index, query, allowed, limit)]
        literal = dict.fromkeys(each.id for each in reversed(wanted) if typed in fold(each.text))
    ids = list(dict.fromkeys([*(id_ for id_ in ranked if id_ in literal), *literal, *ranked]))[:limit]
    found = among.in_bulk(ids)
    return [found[id_] for id_ in ids if id_ in found]


def by_words(index: FactIndex, asked: str) -> np.ndarray:
    wanted = terms(asked, stop_words=False)
    if not wanted:
        return np.zeros(len(index.items))
    matches = index.keywords.match(wanted)
    if not len(matches.row):
        return np.zeros(len(index.items))
    is_word = np.array([not is_unspaced(term) or len(term) > 1 for term in matches.terms])
    # One word is enough, unless many facts have it.
    is_telling = (matches.row_counts <= max(5, len(index.rows) // 4)) & list(map(cues.is_telling, matches.terms))
    scores = np.where(matches.scores(is_telling) > 0, BAR, 0) + 0.15 * relative(matches.scores())
    coverage = matches.coverage() if is_word.all() else np.maximum(matches.coverage(), matches.coverage(~is_word))
    return index.per_item(scores + 0.4 * coverage)


def _by_graph(index: FactIndex, asked: str) -> np.ndarray:
    strength = np.zeros(len(index.items))
    if len((graph := index.links.graph).entities) > 1:
        walk = graph.walk(asked)
        about = [fact for key in (*walk.named, *walk.ends) for fact in index.about(graph.entities[key])]
        strength[[index.slots[fact] for fact in about]] = 0.55
        strength[[index.slots[edge.fact] for edge in walk.passed]] = 0.7
    return strength
