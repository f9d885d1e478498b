"""Scores one query against the passages of several collections, as if they were one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from conversations.embedding.query_vector import QueryVector
from knowledge.index import CollectionIndex
from retrieval import fusion, tokens
from retrieval.keywords import rarity

MEANING = 0.4
# A two-character Chinese word yields three terms.
UNSPACED_WEIGHT = 0.35
# What an unrelated passage at best scores; it stands in where there is no vector.
ORDINARY_SIMILARITY = 0.36
ENOUGH_EVIDENCE = 0.47
# Across scripts no word can add to the evidence, and a word or two compare poorly with a passage.
ENOUGH_ACROSS_SCRIPTS = 0.2
# The commonest word, by whether a language is written without spaces.
COMMONEST = {True: "的", False: "the"}
# An answer without its documents is worse than a late one.
PATIENCE_SECONDS = 5


class Query:
    def __init__(self, text: str) -> None:
        self.text, self.meaning = text, QueryVector([text], PATIENCE_SECONDS)
        self.terms = tokens.terms(text, stop_words=False)

    def similarities(self, index: CollectionIndex) -> np.ndarray:
        compared = self.meaning.compare(index)
        return compared.closeness if compared else np.full(len(index.rows), np.nan, np.float32)


class Fit:
    """Each array has one entry for each passage of the indexes, in order."""

    def __init__(self, query: Query, indexes: Sequence[CollectionIndex]) -> None:
        self._query, self._indexes = query, indexes
        matches = [index.keywords.match(query.terms) for index in indexes]
        # A word is as rare as it is in all the collections together. Else a short file's words would all be common.
        counts: Counter[str] = Counter()
        for found in matches:
            counts.update(dict(zip(found.terms, found.row_counts.tolist(), strict=True)))
        total = sum(len(index.slots) for index in indexes)
        rarities = rarity(np.array([max(count, 1) for count in counts.values()]), total)
        worth = {term: r * _weight(term) for term, r in zip(counts, rarities, strict=True)}
        self._weighted = [(found, np.array([worth[term] for term in found.terms]) / found.rarity) for found in matches]
        self.keyword_scores = np.concatenate([found.scores(weights) for found, weights in self._weighted])
        # How much the best passage matches, counted in words that occur only once.
        self.specificity = float(self.keyword_scores.max(initial=0) / rarity(np.ones(1), total)[0])
        self.similarities = np.concatenate([query.similarities(index) for index in indexes])
        self.scores = fusion.relative(fusion.fuse(self.keyword_scores, self.similarities, MEANING))

    @property
    def is_relevant(self) -> bool:
        """Whether any of the best passages fits, on a scale that does not depend on the others."""
        rows = fusion.top(self.scores, 5)
        evidence = np.nan_to_num(self.similarities[rows], nan=ORDINARY_SIMILARITY)
        if not (evidence >= ENOUGH_EVIDENCE).any():  # Coverage takes another pass over every match.
            evidence += np.concatenate([found.coverage(weights) for found, weights in self._weighted])[rows] / 2
        is_near = (self.similarities[rows] >= ENOUGH_ACROSS_SCRIPTS).any()
        return bool((evidence >= ENOUGH_EVIDENCE).any() or (is_near and self._is_in_another_script()))

    def _is_in_another_script(self) -> bool:
        """Than most of the passages."""
        is_unspaced = any(map(tokens.is_unspaced, self._query.terms))
        own, other = (
            sum(int(index.keywords.match([COMMONEST[each]]).row_counts.sum()) for index in self._indexes)
            for each in (is_unspaced, not is_unspaced)
        )
        return other > 10 * own


def _weight(term: str) -> float:
    return UNSPACED_WEIGHT if tokens.is_unspaced(term) else 1.0
