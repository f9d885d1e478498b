"""The reasons to recall a message, each a number of about 0 to 1. docs/recall.md lists them."""

from collections.abc import Callable, Iterator
from datetime import datetime, time, timedelta

import numpy as np

from memory.ranking.dates import periods
from memory.ranking.history import History, speaker_id
from memory.ranking.question import Question
from retrieval.fusion import BACKGROUND_RANK, relative, top
from retrieval.vectors.matrix import Similarities

CANDIDATES = 250
# Below this, being shorter is no merit: "ok" is cheap, but says nothing.
SHORT_TOKENS = 25
_EXAMPLES = 5
_SHARED_TERMS_SCALE = 6  # About what a rare name in common with the best match gives.
_DAY = 86_400
_NOTHING = np.zeros(1, np.float32)

Named = Iterator[tuple[str, np.ndarray]]


class Evidence:
    """Scores every message cheaply, and describes the most promising in full.

    `allowed` says by slot which messages may be recalled. The others lend nothing to their neighbours either.
    """

    def __init__(
        self, history: History, question: Question, compare: Callable[[], Similarities | None], allowed: np.ndarray
    ) -> None:
        self.history, self.question, self.reading = history, question, history.reading
        self._allowed, self._allowed_rows = allowed, allowed[history.rows["slot"]]
        self._names = question.named(history.speakers)
        weights = question.weighted_terms(self._names)
        self.matches = history.keywords.match(list(weights))
        self.weights = np.array([weights[term] for term in self.matches.terms])

        keyword_rows = relative(self.matches.scores(self.weights) * self._allowed_rows)
        self.keywords = self.by_place(keyword_rows)
        self.in_period, self.after_period = self._dates()
        self.speaker = self._speaker()
        self.linked = self._linked()
        by_people = ~self.trait("by_model")
        is_wanted = by_people | question.asks_what_the_model_said
        directness = np.where(is_wanted, np.float32(1), np.float32(0.6))
        head_start = 0.3 * self.in_period + self.linked
        odds = (1 + 0.25 * self.speaker) * np.where(is_wanted, np.float32(1), np.float32(0.5))
        odds *= allowed[self.reading.slots]
        self._held = (history.terms_held(self.matches) * allowed)[self.reading.slots]
        self._new_terms = history.per_item(history.keywords.new_terms)

        # As late as can be, since it waits for the question's vector.
        meaning_rows = self._meaning(compare(), keyword_rows)
        self.row_scores = (keyword_rows + relative(np.maximum(meaning_rows, 0))) / 2
        self.meaning = self.by_place(meaning_rows)
        self.match = (self.keywords + relative(np.maximum(self.meaning, 0))) / 2
        self._direct, self._of_people = self.match * directness, self.match * by_people
        self.shared_terms = self._shared_terms()
        self.resemblance = self.shared_terms / max(self.shared_terms.max(), 1)

        padded = np.concatenate([_NOTHING, self.match, _NOTHING])
        promise = (self.match + 0.4 * np.maximum(padded[:-2], padded[2:]) + 0.3 * self.resemblance + head_start) * odds
        self.places = top(promise, CANDIDATES)
        self.slots = self.reading.slots[self.places]

    def features(self) -> dict[str, np.ndarray]:
        return dict([*self._own_match(), *self._surroundings(), *self._kind_of_message(), *self._circumstances()])

    def _own_match(self) -> Named:
        yield "keywords", self.keywords[self.places]
        yield "meaning", self.meaning[self.places]
        yield "place_by_match", _standing(self._direct[self.places])
        yield "resembles_best_matches", self.resemblance[self.places] * (1 - self.match[self.places])
        yield "graph", self.linked[self.places]

    def _surroundings(self) -> Named:
        reading, places = self.reading, self.places
        before, two_before = (reading.beside(self._of_people, places, step) for step in (-1, -2))
        after = reading.beside(self.match, places, 1)
        together = self._direct[places] + 0.5 * before + 0.3 * (two_before + after) + 0.2 * self.speaker[places]
        asking = self.trait("asking", np.maximum(places - 1, 0))
        yield "place_with_neighbours", _standing(together)
        yield "match_two_before", two_before
        yield "match_with_next", np.maximum(self.match[places], after)
        yield "answers_a_match", before * ((asking > 0) + asking) / 2
        conversation = reading.conversation[places]
        yield "best_in_conversation", np.maximum.reduceat(self.match, reading.starts)[conversation]
        yield "opens_conversation", places - reading.starts[conversation] < 2

        near = {step: reading.beside(self._held, places, step) for step in (-3, -2, -1, 1, 2)}
        own, earlier = self._held[places], near[-1] | near[-2]
        yield "terms_it_brings_up", self._share(own & ~(earlier | near[-3]))
        yield "terms_with_previous", relative(self._share(own | near[-1]))
        yield "terms_nearby", relative(self._share(own | earlier | near[1] | near[2]))

    def _kind_of_message(self) -> Named:
        items, slots, question = self.history.items, self.slots, self.question
        by_model, wanted = items["by_model"][slots], question.asks_what_the_model_said
        yield "by_model", by_model & (not wanted)
        yield "by_model_when_about_user", by_model & (question.is_about_the_asker and not wanted)
        yield "by_model_when_asked_for", by_model & wanted
        yield "by_named_speaker", self.speaker[self.places]
        yield "length", np.log(np.maximum(items["tokens"][slots] / SHORT_TOKENS, 1)) / 3
        yield "asks", items["asking"][slots] > 0
        yield "about_listener", items["about_listener"][slots]
        yield "tells_time_asked_for", items["tells_time"][slots] & question.asks_time
        yield "tells_quantity_asked_for", items["tells_quantity"][slots] & question.asks_quantity
        yield "first_mentions", np.log1p(self._new_terms[slots]) / 3

    def _circumstances(self) -> Named:
        items, slots = self.history.items, self.slots
        yield "in_named_period", self.in_period[self.places]
        yield "just_after_named_period", self.after_period[self.places]
        yield "recency", np.exp((items["moment"][slots] - items["moment"][slots].max(initial=0)) / (180 * _DAY))
        yield "importance", items["importance"][slots]

    def _meaning(self, similarities: Similarities | None, keyword_rows: np.ndarray) -> np.ndarray:
        """From about -1 to 1, with 0 for an ordinary passage. Keywords stand in for one that has no vector yet."""
        if similarities is None:
            return keyword_rows
        values = np.where(self._allowed_rows, similarities.distinctive, np.nan)
        known = values[~np.isnan(values)]
        if not len(known):
            return keyword_rows
        rank = max(len(known) - BACKGROUND_RANK, len(known) // 2)
        background = np.partition(known, rank)[rank]
        scaled = (values - background) / max(known.max() - background, 0.25)
        return np.where(np.isnan(values), keyword_rows / 2, np.maximum(scaled, -1))

    def _shared_terms(self) -> np.ndarray:
        """From a hit such as "my cousin is 30" to "my cousin likes jazz", which has no word of the question."""
        best = top(self._direct, _EXAMPLES)
        rows = np.array([self.best_row(slot) for slot in self.reading.slots[best]], np.intp)
        weights = relative(np.exp(6 * self._direct[best]))
        return self.by_place(self.history.keywords.resemblance(rows, weights)) / _SHARED_TERMS_SCALE

    def best_row(self, slot: int) -> int:
        first = self.history.items["first_row"][slot]
        return int(first + self.row_scores[first : first + self.history.items["row_count"][slot]].argmax())

    def _dates(self) -> tuple[np.ndarray, np.ndarray]:
        """People tell of a day on that day or soon after it."""
        moments, now = self.trait("moment"), self.question.now
        inside, after = np.zeros((2, len(moments)), np.float32)
        latest = datetime.fromtimestamp(min(moments.max(), now.timestamp()), now.tzinfo)
        for first, last in periods(self.question.folded, now.date(), latest.date()):
            start, end = (datetime.combine(day, time(), now.tzinfo).timestamp() for day in (first, last + timedelta(1)))
            inside[(moments >= start) & (moments < end)] = 1
            after = np.maximum(after, (moments >= end) * np.exp(-np.abs(moments - end) / (10 * _DAY)))
        return inside, after

    def _speaker(self) -> np.ndarray:
        if len(self._names) != 1:
            return np.zeros(len(self.keywords), np.float32)
        return np.where(self.trait("speaker") == speaker_id(self._names[0]), np.float32(1), np.float32(-1))

    def _linked(self) -> np.ndarray:
        linked = np.zeros(len(self.keywords), np.float32)
        for message, strength in self.question.linked.items():
            if (slot := self.history.slots.get(message)) is not None and self._allowed[slot]:
                linked[self.reading.place_of_slot[slot]] = strength
        return linked

    def _share(self, held: np.ndarray) -> np.ndarray:
        worth = self.matches.rarity * self.weights * (self.matches.row_counts > 0)
        return (held[:, None] >> np.arange(len(worth), dtype=np.uint64) & 1) @ worth / (worth.sum() or 1)

    def by_place(self, row_scores: np.ndarray) -> np.ndarray:
        return self.history.per_item(row_scores * self._allowed_rows)[self.reading.slots]

    def trait(self, name: str, places: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.history.items[name][self.reading.slots[places]]


def _standing(scores: np.ndarray) -> np.ndarray:
    """0 for the best, falling to about -1 for the last. Equal scores stand equal."""
    return -np.log1p(np.searchsorted(np.sort(-scores), -scores)) / 5
