"""The reasons to recall a message, each a number of about 0 to 1. docs/developers/recall.md lists them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time, timedelta

import numpy as np

from memory.ranking.dates import periods
from memory.ranking.history import History, speaker_id
from memory.ranking.preferences import LIMIT, WISH
from memory.ranking.question import Question
from retrieval.fusion import BACKGROUND_RANK, relative, top
from retrieval.tokens import terms
from retrieval.vectors.matrix import Comparison, Similarities

CANDIDATES = 250
CANDIDATES_BETWEEN_PEOPLE = 400  # Their messages are short, so more fit.
# Below this, being shorter is no merit: "ok" is cheap, but says nothing.
SHORT_BYTES = 100
_OVERHEAD_BYTES = 32
_MOST_ENTRIES = 200_000  # Bounds the work of one question in a vast history.
_REACH = 4
_EXAMPLES = 5
_SHARED_TERMS_SCALE = 6  # About what a rare name in common with the best match gives.
_DAY = 86_400
_TELLING_DAYS = 14
# Two people stay on a subject for many short turns, where a user tells a model all in one.
_DIFFERENT_BETWEEN_PEOPLE = ("meaning", "terms_in_reach")

Compare = Callable[[Sequence[str]], Comparison | None]  # Takes the wordings of a question.
Named = Iterator[tuple[str, np.ndarray]]


class Evidence:
    """Scores every message cheaply, and describes the most promising in full.

    `allowed` says by slot which messages may be recalled. The others lend nothing to their neighbours either.
    `slots` are the candidates and `rows` their best passages. Arrays named `…_rows` have an entry for every passage.
    """

    def __init__(self, history: History, question: Question, compare: Compare, allowed: np.ndarray) -> None:
        self.history, self.question, self._allowed = history, question, allowed
        self._allowed_rows = allowed.take(history.rows["slot"])
        self.names = question.named(history.reading.speakers)
        weights = question.weighted_terms(self.names)
        self.matches = history.keywords.match(list(weights), _MOST_ENTRIES)
        self.weights = np.array([weights[term] for term in self.matches.terms])
        self._keyword_rows = relative(self.matches.scores(self.weights) * self._allowed_rows)
        self.held_rows = self.matches.held()
        exact_rows, speaker, timeliness, linked = self._exact_rows(), self._speaker(), self._dated(), self._linked()
        is_aside = self._is_aside()
        directness = 1 - np.float32(0.4) * is_aside
        odds = (1 + np.float32(0.25) * speaker) * (1 - np.float32(0.5) * is_aside) * allowed

        # As late as can be, since it waits for the question's vector.
        compared = compare(question.wordings(self.names))
        self.closeness_rows = compared.closeness if compared else None
        self._meaning_rows = self._meaning(compared.similarities if compared else None)
        row_scores = (self._keyword_rows + relative(np.maximum(self._meaning_rows, 0))) / 2
        self._match = history.per_item(row_scores)
        if question.intent.asks_advice:
            row_scores += np.minimum(history.rows["preference"], LIMIT) * (1 + self._meaning_rows) * np.float32(0.12)
        row_scores[exact_rows] += 1
        self._row_scores, self._direct = row_scores, self._match * directness
        shared_terms = self._shared_terms()
        scale = max(float(shared_terms.max()), 1)
        promise = history.per_item(row_scores) + shared_terms * (0.3 / scale) + timeliness * np.float32(0.3) + linked
        self.slots = slots = self._candidates(promise, odds)

        self.rows = self.best_rows(slots)
        self.shared_terms, self._resemblance = shared_terms[slots], shared_terms[slots] / scale
        self._timeliness, self.linked, self.speaker = timeliness[slots], linked[slots], speaker[slots]
        self.in_period = self._timeliness == 1
        self.is_exact = np.isin(self.rows, exact_rows) if len(exact_rows) else np.zeros(len(slots), bool)
        self.preference = np.minimum(history.rows["preference"][self.rows] / LIMIT, 1)
        self.is_wish = history.rows["preference"][self.rows] == WISH
        self.is_long_reply = is_aside[slots] & (history.items["row_count"][slots] > 1)
        self._is_aside_by_slot = is_aside
        self._near, is_there = history.reading.around(slots, np.arange(-_REACH, _REACH + 1))
        self._is_there, self._is_near = is_there, is_there & allowed[self._near]

    def features(self) -> dict[str, np.ndarray]:
        own = dict([*self._own_match(), *self._surroundings(), *self._kind_of_message(), *self._circumstances()])
        between_people = self.history.reading.is_between_people
        return own | {f"{name}_between_people": own[name] * between_people for name in _DIFFERENT_BETWEEN_PEOPLE}

    def neighbours(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The slot `step` messages on from each candidate, and whether one that may be recalled is there."""
        return self._near[_REACH + step], self._is_near[_REACH + step]

    def _beside(self, by_slot: np.ndarray, step: int) -> np.ndarray:
        slots, is_there = self.neighbours(step)
        return by_slot[slots] * is_there

    def _own_match(self) -> Named:
        meaning = self._meaning_rows[self.rows]
        yield "keywords", self._keyword_rows[self.rows]
        yield "meaning", meaning
        yield "exact_name", self.is_exact
        yield "resembles_best_matches", self._resemblance * (1 - self._match[self.slots])
        yield "graph", self.linked
        for_advice = self.preference * self.question.intent.asks_advice
        yield "preference", self.preference
        yield "preference_for_advice", for_advice * (1 + np.maximum(meaning, 0)) / 2

    def _surroundings(self) -> Named:
        items, match, aside = self.history.items, self._match, self._is_aside_by_slot
        before, two_before = (self._beside(match, step) * ~self._beside(aside, step) for step in (-1, -2))
        together = self._direct[self.slots] + 0.5 * before + 0.3 * (two_before + self._beside(match, 1))
        yield "place_with_neighbours", _standing(together + 0.2 * self.speaker)
        yield "answers_a_match", before * self._beside(items["asks"], -1)
        conversations = np.unique(items["conversation"][self.slots], return_inverse=True)[1]
        best = np.zeros(len(self.slots), match.dtype)
        np.maximum.at(best, conversations, match[self.slots])
        yield "best_in_conversation", best[conversations]
        yield "opens_conversation", ~self._is_there[_REACH - 2]

        near = self._near.ravel()
        counts = items["row_count"][near]
        held = np.bitwise_or.reduceat(self.held_rows[self.history.rows_in(near)], counts.cumsum() - counts)
        held = held.reshape(self._near.shape) * self._is_near
        worth = self.matches.rarity * self.weights * (self.matches.row_counts > 0)
        brought_up = share(held[_REACH] & ~np.bitwise_or.reduce(held[1:_REACH]), worth)
        yield "terms_it_brings_up", brought_up
        yield "brings_up_what_is_to_be_dated", brought_up * self.question.intent.asks_time
        yield "terms_nearby", relative(share(np.bitwise_or.reduce(held[_REACH - 2 : _REACH + 2]), worth))
        yield "terms_in_reach", relative(share(np.bitwise_or.reduce(held), worth))

    def _kind_of_message(self) -> Named:
        items, slots, question = self.history.items, self.slots, self.question
        is_reply, is_aside = self.history.reading.is_reply[slots], self._is_aside_by_slot[slots] & ~self.is_exact
        yield "long_reply", is_aside * np.log(items["row_count"][slots]) / 2
        yield "reply_when_about_user", is_aside & question.intent.is_about_asker
        yield "reply_when_asked_for", is_reply & question.intent.asks_for_reply
        yield "by_named_speaker", self.speaker
        size = self.history.rows["bytes"][self.rows] + np.float32(_OVERHEAD_BYTES)
        yield "length", np.log(np.maximum(size / SHORT_BYTES, 1)) / 3 * ~self.is_exact
        yield "asks", items["asks"][slots]
        yield "about_self", items["about_self"][slots]
        yield "about_listener", items["about_listener"][slots].astype(np.float32)
        yield "tells_time_asked_for", items["tells_time"][slots] & question.intent.asks_time
        yield "first_mentions", np.log1p(self.history.keywords.new_terms[self.rows]) / 3

    def _circumstances(self) -> Named:
        moments = self.history.items["moment"][self.slots]
        yield "in_named_period", self.in_period
        yield "soon_after_named_period", self._timeliness * ~self.in_period
        yield "recency", np.exp((moments - moments.max(initial=0)) / (180 * _DAY))
        yield "importance", self.history.items["importance"][self.slots].astype(np.float32)

    def _candidates(self, promise: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """The most promising messages, where one next to a match has some promise too."""
        reading = self.history.reading
        most = CANDIDATES_BETWEEN_PEOPLE if reading.is_between_people else CANDIDATES
        near, is_there = reading.around(top(promise * odds, most), (-1, 0, 1))
        slots = np.unique(near[is_there])
        near, is_there = reading.around(slots, (-1, 1))
        borrowed = 0.4 * (self._match[near] * is_there).max(axis=0, initial=0)
        return slots[top((promise[slots] + borrowed) * odds[slots], most)]

    def best_rows(self, slots: np.ndarray) -> np.ndarray:
        rows, counts = self.history.rows_in(slots), self.history.items["row_count"][slots]
        best_first = np.lexsort((-self._row_scores[rows], np.arange(len(slots)).repeat(counts)))
        return rows[best_first[counts.cumsum() - counts]]

    def _meaning(self, similarities: Similarities | None) -> np.ndarray:
        """From about -1 to 1, with 0 for an ordinary passage. Keywords stand in for one that has no vector yet."""
        if similarities is None:
            return self._keyword_rows
        is_known = self._allowed_rows & ~np.isnan(similarities.distinctive)
        if not len(known := similarities.distinctive[is_known]):
            return self._keyword_rows
        rank = max(len(known) - BACKGROUND_RANK, len(known) // 2)
        background = np.partition(known, rank)[rank]
        meaning = self._keyword_rows / 2
        meaning[is_known] = np.maximum((known - background) / max(known.max() - background, 0.25), -1)
        return meaning

    def _shared_terms(self) -> np.ndarray:
        """From a hit such as "my cousin is 30" to "my cousin likes jazz", which has no word of the question."""
        best = top(self._direct, _EXAMPLES)
        by_row = self.history.keywords.resemblance(self.best_rows(best), relative(np.exp(6 * self._direct[best])))
        return self.history.per_item(by_row) * self._allowed / _SHARED_TERMS_SCALE

    def _is_aside(self) -> np.ndarray:
        """Replies that seldom hold the answer: long ones, and all when users ask about themselves."""
        question, is_reply = self.question, self.history.reading.is_reply
        if question.intent.asks_for_reply:
            return np.zeros_like(is_reply)
        return is_reply if question.intent.is_about_asker else is_reply & (self.history.items["row_count"] > 1)

    def _exact_rows(self) -> np.ndarray:
        rows = [np.zeros(0, np.intp)]
        for name in self.question.exact_names:
            wanted = set(terms(name.replace("_", "")))
            bits = [1 << number for number, term in enumerate(self.matches.terms) if term in wanted]
            if wanted and len(bits) == len(wanted):
                rows.append(np.flatnonzero(self.held_rows & np.uint64(sum(bits)) == sum(bits)))
        return np.concatenate(rows)

    def _dated(self) -> np.ndarray:
        """1 within a period that the question names, and fading after it, since people tell of things later."""
        moments, now = self.history.items["moment"], self.question.now
        timeliness = np.zeros(len(moments), np.float32)
        latest = datetime.fromtimestamp(min(moments.max(), now.timestamp()), now.tzinfo)
        for first, last in periods(self.question.folded, now.date(), latest.date()):
            start, end = (datetime.combine(day, time(), now.tzinfo).timestamp() for day in (first, last + timedelta(1)))
            late = np.maximum(moments - end, 0) / (_TELLING_DAYS * _DAY)
            np.maximum(timeliness, np.where(moments < end, 1, 0.9 - late) * (moments >= start), out=timeliness)
        return timeliness

    def _speaker(self) -> np.ndarray:
        """1 for the messages of the first person whom the question names, who is mostly its subject, and else -1."""
        if not self.names:
            return np.zeros(len(self._allowed), np.float32)
        is_theirs = self.history.reading.said_by(speaker_id(self.names[0]))
        return (is_theirs * np.float32(2) - 1) * (1 if len(self.names) == 1 else 0.75)

    def _linked(self) -> np.ndarray:
        linked, slots = np.zeros(len(self._allowed), np.float32), self.history.slots.find(list(self.question.linked))
        linked[slots[slots >= 0]] = np.array(list(self.question.linked.values()))[slots >= 0]
        return linked


def share(held: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """How much of the question each entry has, given a bit for each term that it holds and each term's worth."""
    bits = np.unpackbits(held.view(np.uint8).reshape(-1, 8), axis=1, count=len(worth), bitorder="little")
    return bits @ worth / (worth.sum() or 1)


def _standing(scores: np.ndarray) -> np.ndarray:
    """0 for the best, falling to about -1 for the last. Equal scores stand equal."""
    return -np.log1p(np.searchsorted(np.sort(-scores), -scores)) / 5
