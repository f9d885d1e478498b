"""Chooses the passages that a prompt should hold, from the index alone. No text is read until they are known."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from memory.ranking.features import CANDIDATES, Evidence
from memory.ranking.history import History
from memory.ranking.ranker import Ranking
from memory.ranking.relevance import Relevance

# A score is a logarithm of odds: what is this far below the best is a few thousand times less likely.
SCORE_RANGE = 9.0
# The few that are about as good as the best come in full, and with the other half of their exchange.
LEADING_RANGE = 1.5
MOST_LEADING = 2
# This many matches come before preferences and the last chats, and the rest after them.
MATCHES_FIRST = 12
SHORT_ANSWER_BYTES = 60
LAST_CHATS = 5
QUESTIONS_OF_LATEST_CHAT = 6
# More than most text has, so that enough is read to fill the room.
_BYTES_PER_TOKEN = 4.5


class Pick(NamedTuple):
    slot: int
    row: int
    is_leading: bool = False
    clears_bar: bool = False  # If it is left out, the model should know that there is more.
    lateness: int = 0  # 1 if it is given as part of the latest chat, 2 for the chat before, and so on.


def relevant(evidence: Evidence, weights: Mapping[str, float]) -> Iterator[Pick]:
    """Best first, each followed by what it needs to make sense. A message may come twice."""
    if not len(evidence.slots):
        return
    relevance = Relevance(evidence)
    preferences = map(
        Pick, evidence.slots[relevance.preferences].tolist(), evidence.rows[relevance.preferences].tolist()
    )
    matches = _matches(Ranking(evidence, weights), relevance) if relevance.is_relevant.any() else iter(())
    yield from chain(islice(matches, MATCHES_FIRST), preferences, matches)


def _matches(ranking: Ranking, relevance: Relevance) -> Iterator[Pick]:
    evidence, order = ranking.evidence, ranking.order[relevance.is_relevant[ranking.order]]
    behind = ranking.scores[order[0]] - ranking.scores
    if not relevance.fills_room:
        order = order[behind[order] <= SCORE_RANGE]
    is_leading = evidence.is_exact.copy()
    is_leading[order[:MOST_LEADING]] |= behind[order[:MOST_LEADING]] <= LEADING_RANGE

    items, slots = evidence.history.items, evidence.slots
    (before, has_before), (after, has_after) = evidence.neighbours(-1), evidence.neighbours(1)
    is_reply, is_long = evidence.history.reading.is_reply[slots], items["row_count"][slots] > 1
    is_short = evidence.history.rows["bytes"][evidence.rows] <= SHORT_ANSWER_BYTES
    needs_before = (is_reply & (is_long | is_leading)) | (items["asks"][before] & (is_short | is_leading))
    needs_before &= has_before & (items["by_user"][before] != items["by_user"][slots])
    needs_after = has_after & is_leading & items["asks"][slots] & ~is_reply
    # Users ask at the start of a long message, and models at the end.
    asking = items["first_row"][before] + (items["row_count"][before] - 1) * ~items["by_user"][before]
    columns = (slots, evidence.rows, is_leading, relevance.clears_bar, needs_before, before, asking, needs_after, after)
    for slot, row, leads, clears, *companions in zip(*(column[order].tolist() for column in columns), strict=True):
        yield Pick(slot, row, leads, clears)
        is_answer, question, question_row, is_question, answer = companions
        if is_answer:
            yield Pick(question, question_row)
        if is_question:
            yield Pick(answer, int(evidence.best_rows(np.array([answer]))[0]))


def of_last_chats(history: History, allowed: np.ndarray) -> list[Pick]:
    """The gist of the latest conversations: what the user first and last asked, and more of the very latest."""
    items, picks = history.items, []
    slots = history.reading.slots[allowed[history.reading.slots]]
    for lateness in range(1, LAST_CHATS + 1):
        if not len(slots):
            break
        moments = items["moment"][slots]
        is_own = items["conversation"][slots] == items["conversation"][slots[moments == moments.max()].max()]
        own, slots = slots[is_own], slots[~is_own]
        asked = own[items["by_user"][own]] if items["by_user"][own].any() else own
        spread = np.linspace(len(asked) - 1, 0, QUESTIONS_OF_LATEST_CHAT if lateness == 1 else 2).round().astype(int)
        chosen = [*asked[spread], *own[-1:][: lateness == 1]]
        picks += [Pick(int(slot), int(items["first_row"][slot]), lateness=lateness) for slot in chosen]
    return picks


def within(picks: Iterable[Pick], history: History, tokens: int) -> tuple[list[Pick], bool]:
    """The first distinct ones, somewhat more than that many tokens hold, and whether any good one is left."""
    taken: dict[int, Pick] = {}
    room, sizes = tokens * _BYTES_PER_TOKEN, history.rows["bytes"]
    for pick in picks:
        if earlier := taken.get(pick.slot):
            taken[pick.slot] = earlier._replace(
                is_leading=earlier.is_leading or pick.is_leading, lateness=earlier.lateness or pick.lateness
            )
        elif room > 0:
            taken[pick.slot] = pick
            room -= int(sizes[pick.row]) + 3 * _BYTES_PER_TOKEN
        elif pick.clears_bar:
            return list(taken.values()), True
    return list(taken.values()), sum(pick.clears_bar for pick in taken.values()) >= CANDIDATES
