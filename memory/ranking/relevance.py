"""Tells which of the ranked messages are worth a place in the prompt. Something always ranks first, however poor."""

import math
import re

import numpy as np

from memory.ranking.features import Evidence, share
from retrieval.fusion import top
from retrieval.tokens import is_unspaced, terms

# A passage's strength is about its cosine to the question. The best chance match gets stronger as a history grows, so
# the bar that one passage must clear rises with it.
BAR_FOR_ONE_MESSAGE = 0.3
BAR_PER_TENFOLD = 0.1
HIGHEST_BAR = 0.62
LOWEST_BAR = 0.19
# A question about the user's affairs or a speaker's is mostly answered by the past, and in less similar words.
ALLOWANCE_FOR_OWN_AFFAIRS = 0.3
ALLOWANCE_FOR_POINTING = 0.18
# Long replies touch on everything, so one of their passages is often close by chance.
DISCOUNT_FOR_LONG_REPLIES = 0.15
# A taste bears on a request for advice that shares hardly anything with it, and on others that share a little.
BAR_FOR_PREFERENCES = 0.12
HEAD_START_OF_PREFERENCES = 0.15
MOST_PREFERENCES = 20
BAR_FOR_PREFERENCES_UNASKED = 0.35
MOST_PREFERENCES_UNASKED = 3
# Once one message has cleared the bar, others need only come this near to it.
ALLOWANCE_FOR_COMPANY = 0.2
# But a poor best match brings only its equals: their strengths must add up to this.
STRENGTH_OF_A_PAIR = 0.55
# In a short history, everything is a candidate.
SHORT_HISTORY = 100
BAR_FOR_COMPANY_IN_SHORT_HISTORY = 0.3
SHARE_OF_LEANED_ON = 0.8
_MOST_NAMES = 4

_PLEASANTRY = re.compile(
    r"(?:h(?:i|ello|ey)(?: there)?|good (?:morning|afternoon|evening|night)|how are you|thanks?(?: you)?|so much|a lot"
    r"|ok(?:ay)?|yes|no|sure|great|cool|nice|got it|go on|continue|please|bye|lol"
    r"|[你您]好|早上好|晚上好|晚安|谢谢你?|多谢|好的?|嗯|哈|哦|收到|明白了?|继续|再见|[啊呀吧]|\W){0,12}+"
)


def is_pleasantry(folded: str) -> bool:
    return _PLEASANTRY.fullmatch(folded) is not None


class Relevance:
    """`clears_bar` and `is_relevant` have an entry for each candidate. `preferences` lists some, the nearest first."""

    def __init__(self, evidence: Evidence) -> None:
        own = _strength(evidence, evidence.rows) - DISCOUNT_FOR_LONG_REPLIES * evidence.is_long_reply
        own = np.maximum.reduce([own, evidence.in_period, evidence.linked, evidence.is_exact])
        bar, best = _bar(evidence), own.max()
        self.is_relevant = self.clears_bar = own >= bar
        self.preferences = _preferences(evidence, own, best >= bar)
        if best >= bar:
            shortness = 1 - len(evidence.history.reading.slots) / SHORT_HISTORY
            lower = max(
                bar - ALLOWANCE_FOR_COMPANY, STRENGTH_OF_A_PAIR - best, shortness * BAR_FOR_COMPANY_IN_SHORT_HISTORY
            )
            before, is_there = evidence.neighbours(-1)
            asked = _strength(evidence, evidence.best_rows(before)) * is_there * evidence.history.items["asks"][before]
            self.is_relevant = np.maximum.reduce([own, asked, evidence.shared_terms]) >= min(lower, best)


def _bar(evidence: Evidence) -> float:
    history, question = evidence.history, evidence.question
    bar = min(BAR_FOR_ONE_MESSAGE + BAR_PER_TENFOLD * math.log10(len(history.reading.slots)), HIGHEST_BAR)
    intent, is_about_someone = (
        question.intent,
        evidence.names or (question.proper_names and history.reading.is_between_people),
    )
    if intent.is_about_own_affairs or intent.asks_for_reply or is_about_someone:
        bar -= ALLOWANCE_FOR_OWN_AFFAIRS
    elif intent.points_to_something or _names_an_acquaintance(evidence):
        bar -= ALLOWANCE_FOR_POINTING
    return max(bar, LOWEST_BAR)


def _names_an_acquaintance(evidence: Evidence) -> bool:
    """Whether it has a proper name that the user has used too."""
    bits = sum(
        1 << number for number, term in enumerate(evidence.matches.terms) if term in evidence.question.proper_names
    )
    return bool(
        (evidence.held_rows[evidence.rows[evidence.history.items["by_user"][evidence.slots]]] & np.uint64(bits)).any()
    )


def _preferences(evidence: Evidence, strengths: np.ndarray, is_any_relevant: bool) -> np.ndarray:
    if not evidence.question.intent.asks_advice:
        is_near = is_any_relevant & (strengths >= BAR_FOR_PREFERENCES_UNASKED)
        return top(strengths * (evidence.preference == 1) * is_near, MOST_PREFERENCES_UNASKED)
    # With no vector to go by, any preference may be the one.
    is_unknown = True if evidence.closeness_rows is None else np.isnan(evidence.closeness_rows[evidence.rows])
    strengths = np.maximum(strengths, BAR_FOR_PREFERENCES * is_unknown * (evidence.preference > 0))
    # Rules miss many ways to put a preference, so whatever users say of themselves is next in line.
    items, slots = evidence.history.items, evidence.slots
    is_statement = items["by_user"][slots] & items["about_self"][slots] & ~items["asks"][slots]
    is_statement &= items["row_count"][slots] == 1
    chances = (strengths + HEAD_START_OF_PREFERENCES * evidence.preference) * (is_statement | (evidence.preference > 0))
    bar = BAR_FOR_PREFERENCES + HEAD_START_OF_PREFERENCES / 2
    return top(chances * (chances >= bar) * (chances.max() >= bar + 0.07), MOST_PREFERENCES)


def _strength(evidence: Evidence, rows: np.ndarray) -> np.ndarray:
    coverage, closeness = _coverage(evidence, rows), evidence.closeness_rows
    by_words = np.where(coverage > 0, 0.15 + coverage / 2, 0)
    if closeness is None:
        return by_words
    return np.fmax(closeness[rows] + coverage / 4, by_words - 0.1 * ~np.isnan(closeness[rows]))


def _coverage(evidence: Evidence, rows: np.ndarray) -> np.ndarray:
    """Each passage's share of the question, of what a follow-up leans on, or of the names that the graph gave."""
    matches = evidence.matches
    # A pair of characters that occurs nowhere is more likely to straddle two words than to be a rare one.
    is_pair = np.array([len(term) == 2 and is_unspaced(term) for term in matches.terms], bool)
    worth = matches.rarity * evidence.weights * np.where(is_pair & (matches.row_counts == 0), 0.2, 1)
    held = evidence.held_rows[rows]
    coverage = share(held, worth)
    for text in filter(None, (evidence.question.context, *evidence.question.related[:_MOST_NAMES])):
        coverage = np.maximum(coverage, SHARE_OF_LEANED_ON * share(held, worth * np.isin(matches.terms, terms(text))))
    return coverage
