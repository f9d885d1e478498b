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
# Most of what users write asks for something. What they tell is rarer, so a word in common is less likely to be chance.
BONUS_FOR_STATEMENTS = 0.1
LEAST_FOR_BONUS = (0.15, 0.43)  # Of the question's words, and in strength.
# The bar for a preference, and how many are given. A taste bears on a choice that shares hardly anything
# with it: "I can't stand crowds" on "What shall I see in Tokyo?"
PREFERENCES_FOR_CHOICE = (0.05, 20)
PREFERENCES_FOR_ADVICE = (0.13, 10)
PREFERENCES_FOR_ASKER = (0.33, 5)
PREFERENCES_FOR_OTHERS = (0.44, 3)
HEAD_START_OF_WISHES = 0.1
# Rules miss many ways to put a preference, so whatever users say of themselves counts as one, with this handicap.
HANDICAP_OF_STATEMENTS = 0.13
# Once one message has cleared the bar, others need only come this near to it.
ALLOWANCE_FOR_COMPANY = 0.25
# But a poor best match brings only its equals: their strengths must add up to this.
STRENGTH_OF_A_PAIR = 0.55
# In a short history, everything is a candidate.
SHORT_HISTORY = 100
BAR_FOR_COMPANY_IN_SHORT_HISTORY = 0.3
SHARE_OF_BEST = 0.5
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
        items, slots = evidence.history.items, evidence.slots
        is_statement = items["by_user"][slots] & ~items["asks"][slots] & (items["row_count"][slots] == 1)
        strengths, coverage = _strength(evidence, evidence.rows), _coverage(evidence, evidence.rows)
        self.preferences = _preferences(evidence, strengths, is_statement & items["about_self"][slots])
        is_telling = is_statement & (coverage >= LEAST_FOR_BONUS[0]) & (strengths >= LEAST_FOR_BONUS[1])
        own = strengths + BONUS_FOR_STATEMENTS * is_telling
        own -= DISCOUNT_FOR_LONG_REPLIES * evidence.is_long_reply
        own = np.maximum.reduce([own, evidence.in_period, evidence.linked, evidence.is_exact])
        bar, best = _bar(evidence), own.max()
        self.is_relevant = own >= bar
        # Only these make it worth telling the model that there is more: a low bar lets much through by chance.
        self.clears_bar = own >= max(bar, SHARE_OF_BEST * min(best, strengths.max()))
        self.fills_room = evidence.question.intent.asks_for_all
        if best >= bar and _is_about_someone(evidence) and len(evidence.history.reading.slots) > SHORT_HISTORY:
            # What is known of a person is spread thin, in words that the question does not have.
            self.is_relevant, self.fills_room = np.ones_like(self.clears_bar), True
        elif best >= bar:
            floor = BAR_FOR_COMPANY_IN_SHORT_HISTORY * (1 - len(evidence.history.reading.slots) / SHORT_HISTORY)
            lower = max(bar - ALLOWANCE_FOR_COMPANY, STRENGTH_OF_A_PAIR - best, floor)
            before, is_there = evidence.neighbours(-1)
            asked = _strength(evidence, evidence.best_rows(before)) * is_there * items["asks"][before]
            self.is_relevant = np.maximum.reduce([own, asked, evidence.shared_terms]) >= min(lower, best)


def _bar(evidence: Evidence) -> float:
    history, question = evidence.history, evidence.question
    bar = min(BAR_FOR_ONE_MESSAGE + BAR_PER_TENFOLD * math.log10(len(history.reading.slots)), HIGHEST_BAR)
    intent = question.intent
    if intent.is_about_own_affairs or intent.asks_for_reply or _is_about_someone(evidence):
        bar -= ALLOWANCE_FOR_OWN_AFFAIRS
    elif intent.points_to_something or (question.may_name_a_person and _names_an_acquaintance(evidence)):
        bar -= ALLOWANCE_FOR_POINTING
    return max(bar, LOWEST_BAR)


def _is_about_someone(evidence: Evidence) -> bool:
    """About a speaker. Between people who carry no names, any name may be one's."""
    return bool(evidence.names) or (evidence.question.may_name_a_person and evidence.history.reading.is_between_people)


def _names_an_acquaintance(evidence: Evidence) -> bool:
    """Whether it has a proper name that the user has used too."""
    by_user = evidence.history.items["by_user"][evidence.slots]
    is_name = np.array([term in evidence.question.proper_names for term in evidence.matches.terms], float)
    return bool(share(evidence.held_rows[evidence.rows[by_user]], is_name).any())


def _preferences(evidence: Evidence, strengths: np.ndarray, is_about_self: np.ndarray) -> np.ndarray:
    intent = evidence.question.intent
    if not intent.asks_advice:
        bar, most = PREFERENCES_FOR_ASKER if intent.is_about_asker else PREFERENCES_FOR_OTHERS
        return top((strengths + HEAD_START_OF_WISHES * evidence.is_wish - bar) * (evidence.preference == 1), most)
    bar, most = PREFERENCES_FOR_CHOICE if intent.asks_for_choice else PREFERENCES_FOR_ADVICE
    # With no vector to go by, any preference may be the one.
    is_unknown = True if evidence.closeness_rows is None else np.isnan(evidence.closeness_rows[evidence.rows])
    margins = np.maximum(strengths - bar, 0.1 * is_unknown * intent.asks_for_choice) - HANDICAP_OF_STATEMENTS * (
        1 - evidence.preference
    )
    return top(margins * (is_about_self | (evidence.preference > 0)), most)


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
