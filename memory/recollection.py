"""What recall has for one turn, before it is laid out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from memory.hits import Hit
from memory.ranking import picks
from memory.ranking.features import Compare, Evidence
from memory.ranking.history import History
from memory.ranking.question import Question
from memory.ranking.ranker import WEIGHTS

# Recall changes with each turn, so no provider's cache holds it, and a chat would pay for it again and again.
SHARE_IN_PASSING = 1 / 3


class Passage(NamedTuple):
    """`picks.Pick` explains the last three."""

    message: Hit
    number: int
    is_leading: bool = False
    clears_bar: bool = False
    lateness: int = 0


class Recollection(NamedTuple):
    question: str
    passages: Sequence[Passage] = ()  # Best first.
    has_more: bool = False
    names: Sequence[str] = ()  # Names in code that the question asks about.
    wants_text: bool = False  # It asks for what was written, not for something that was said in it.
    tokens: int = 0  # The room that they may take.


def rank(
    history: History, question: Question, compare: Compare, allowed: np.ndarray, weights: Mapping[str, float] = WEIGHTS
) -> Iterable[picks.Pick]:
    if allowed.any() and question.intent.has_subject:
        return picks.relevant(Evidence(history, question, compare, allowed), weights)
    return ()


def recollect(
    history: History,
    question: Question,
    compare: Compare,
    allowed: np.ndarray,
    conversation_id: int,
    tokens: int,
    read: Callable[[np.ndarray], Sequence[Hit | None]],
    weights: Mapping[str, float] = WEIGHTS,
    *,
    opens_chat: bool,
    ranked: Iterable[picks.Pick] | None = None,
) -> Recollection:
    """The question is asked in `conversation_id`. `read` gives the messages in these slots."""
    if not (opens_chat or question.turns_on_memory or question.named(history.reading.speakers)):
        tokens = int(SHARE_IN_PASSING * tokens)
    wanted = iter(rank(history, question, compare, allowed, weights) if ranked is None else ranked)
    if question.intent.asks_for_last_chats:
        last = picks.of_last_chats(history, allowed & (history.items["conversation"] != conversation_id))
        wanted = chain(islice(wanted, picks.MATCHES_FIRST), last, wanted)
    chosen, has_more = picks.within(wanted, history, tokens)
    slots = np.array([pick.slot for pick in chosen], np.intp)
    passages = [
        Passage(message, pick.row - first_row, pick.is_leading, pick.clears_bar, pick.lateness)
        for pick, message, first_row in zip(
            chosen, read(slots), history.items["first_row"][slots].tolist(), strict=True
        )
        if message
    ]
    names = question.exact_names
    wants_text = bool(names) or question.intent.asks_for_reply
    return Recollection(question.text, passages, has_more, names, wants_text, tokens)
