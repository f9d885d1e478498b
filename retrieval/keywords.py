"""An in-memory BM25 index that grows and shrinks without being rebuilt."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retrieval.columns import Columns
from retrieval.fusion import top
from retrieval.lookup import Lookup
from retrieval.postings import Postings
from retrieval.tokens import term_id

SATURATION = 1.2
LENGTH_NORMALISATION = 0.6
# A pasted page is searched by its rarest terms, so that no query costs more than a long question.
MOST_TERMS = 64
MOST_COMPLETIONS = 20
_MOST_SHARED_TERMS = 48
_MOST_ROWS_OF_RARE_TERM = 1000
_MERGE_RATIO = 8
# A deletion makes one segment anew, and a search looks into each.
_SEGMENT_ROWS = 6000
_NOTHING = np.zeros(0, np.uint8)


def rarity(counts: np.ndarray, total: int) -> np.ndarray:
    """BM25's weight for terms that occur in `counts` of `total` rows."""
    return np.log1p((total - counts + 0.5) / (counts + 0.5))


@dataclass(frozen=True)
class Matches:
    """Where the terms of a query occur. `row` and `strength` have `row_counts` entries for each term in turn."""

    terms: list[str]
    rarity: np.ndarray
    row_counts: np.ndarray
    row: np.ndarray
    strength: np.ndarray
    size: int

    def scores(self, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """BM25 for each row; `weights` scales each term."""
        return self.total((self.rarity * weights).astype(np.float32).repeat(self.row_counts) * self.strength)

    def coverage(self, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """For each row, the share of the query that it contains, from 0 to 1, rare terms counting for more."""
        worth = self.rarity * weights
        return self.total((worth / (worth.sum() or 1)).astype(np.float32).repeat(self.row_counts))

    def held(self) -> np.ndarray:
        """For each row, one bit for each of the terms that it has."""
        return self.total((1 << np.arange(len(self.row_counts), dtype=np.uint64)).repeat(self.row_counts))

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of its entries' values."""
        totals = np.zeros(self.size, values.dtype)
        np.add.at(totals, self.row, values)
        return totals


class KeywordIndex:
    """Rows are numbered in the order added, and keep their numbers when others are removed."""

    def __init__(self) -> None:
        self._segments: list[Postings] = []
        self._first_rows: list[int] = []
        self._rows = Columns({"length": np.uint16, "new_terms": np.uint16})
        self._row_counts = Lookup(np.uint32)
        self._filled_rows = self._total_length = self._segment_bytes = 0

    @property
    def nbytes(self) -> int:
        return self._segment_bytes + self._rows.nbytes + self._row_counts.nbytes

    @property
    def new_terms(self) -> np.ndarray:
        """For each row, how many of its terms no earlier row had."""
        return self._rows["new_terms"]

    def add(self, added: Postings) -> None:
        if not (size := len(added.lengths)):
            return
        first_row, is_new = len(self._rows), self._count(added, 1)
        new_terms = np.bincount(added.rows[added.bounds[:-1][is_new]], minlength=size)
        self._rows.append(size, length=added.lengths, new_terms=new_terms)
        while self._segments and len(self._segments[-1].lengths) <= min(_MERGE_RATIO * size, _SEGMENT_ROWS - size):
            self._segment_bytes -= self._segments[-1].nbytes
            first_row, added = self._first_rows.pop(), self._segments.pop().followed_by(added)
            size = len(added.lengths)
        self._segments.append(added)
        self._first_rows.append(first_row)
        self._segment_bytes += added.nbytes

    def remove(self, rows: np.ndarray) -> None:
        """Erases the rows' postings, and the words that only they had."""
        lengths = self._rows["length"]
        lengths[rows] = self.new_terms[rows] = 0
        for number in np.unique(np.searchsorted(self._first_rows, rows, "right") - 1):
            old, first = self._segments[number], self._first_rows[number]
            new = self._segments[number] = old.only(lengths[first : first + len(old.lengths)] > 0)
            self._count(old, -1)
            self._count(new, 1)
            self._row_counts.remove(old.terms[self._counts(old.terms) == 0])
            self._segment_bytes += new.nbytes - old.nbytes

    def completions(self, prefix: str) -> list[str]:
        """The shortest indexed words that begin with `prefix`."""
        words = map(bytes.decode, {word for segment in self._segments for word in segment.completions(prefix)})
        return sorted(words, key=lambda word: (len(word), word))[:MOST_COMPLETIONS]

    def row_counts(self, terms: Sequence[str]) -> np.ndarray:
        return self._counts(_ids(terms))

    def match(self, terms: Sequence[str], most_entries: float = np.inf) -> Matches:
        """Leaves out the commonest terms, if there are too many or they occur more than `most_entries` times in all."""
        counts = self.row_counts(terms)
        rarest = np.argsort(np.where(counts, counts, len(self._rows) + 1), kind="stable")[:MOST_TERMS]
        before = counts[rarest].cumsum() - counts[rarest]
        terms = [terms[number] for number in np.sort(rarest[(before < most_entries) | (counts[rarest] == 0)])]
        return self._match(_ids(terms), terms)

    def resemblance(self, examples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each row, how much it has of the rare terms of the example rows, its own terms aside."""
        own = [self._terms_of(row) for row in examples.tolist()]
        ids, term = np.unique(np.concatenate([_ids([]), *own]), return_inverse=True)
        counts = self._counts(ids)
        rarities = self._rarity(counts)
        worth = np.zeros((len(examples), len(ids)))
        worth[np.arange(len(own)).repeat([len(terms) for terms in own]), term] = rarities[term]
        worth *= (weights / np.maximum(np.linalg.norm(worth, axis=1), 1e-9))[:, None]
        chosen = top(
            worth.sum(axis=0) * rarities * ((counts > 1) & (counts <= _MOST_ROWS_OF_RARE_TERM)), _MOST_SHARED_TERMS
        )
        found, worth = self._match(ids[chosen], []), worth[:, chosen]
        scores = found.scores(worth.sum(axis=0))
        term_ends = found.row_counts.cumsum()
        for row, from_others in zip(examples, (worth.sum(axis=0) - worth) * found.rarity, strict=True):
            entries = (found.row == row).nonzero()[0]
            scores[row] = from_others[term_ends.searchsorted(entries, "right")] @ found.strength[entries]
        return scores

    def _match(self, ids: np.ndarray, terms: list[str]) -> Matches:
        spans = np.array([segment.spans(ids) for segment in self._segments], np.intp)
        starts, ends = spans.reshape(len(self._segments), 2, len(ids)).transpose(1, 2, 0)  # By term, then by segment.
        sizes = ends - starts
        filled = sizes.nonzero()
        slices = list(map(slice, starts[filled].tolist(), ends[filled].tolist()))
        pieces = list(zip(map(self._segments.__getitem__, filled[1].tolist()), slices, strict=True))
        rows = np.array(self._first_rows, np.intp)[filled[1]].repeat(sizes[filled])
        rows += np.concatenate([_NOTHING, *(segment.rows[span] for segment, span in pieces)])
        frequency = np.concatenate([_NOTHING, *(segment.counts[span] for segment, span in pieces)]).astype(np.float32)
        per_term = np.float32(SATURATION * LENGTH_NORMALISATION * self._filled_rows / (self._total_length or 1))
        damping = self._rows["length"].take(rows) * per_term + SATURATION * (1 - LENGTH_NORMALISATION)
        strength = frequency * (SATURATION + 1) / (frequency + damping)
        counts = sizes.sum(axis=1)
        return Matches(terms, self._rarity(counts), counts, rows, strength, len(self._rows))

    def _count(self, postings: Postings, sign: int) -> np.ndarray:
        """Counts their rows in or out. Returns which of their terms are new."""
        self._filled_rows += sign * int(np.count_nonzero(postings.lengths))
        self._total_length += sign * int(postings.lengths.sum())
        return self._row_counts.add(postings.terms, sign * postings.row_counts.astype(np.int32))

    def _terms_of(self, row: int) -> np.ndarray:
        number = bisect(self._first_rows, row) - 1
        return self._segments[number].terms_of(row - self._first_rows[number])

    def _rarity(self, counts: np.ndarray) -> np.ndarray:
        return rarity(counts, self._filled_rows or 1)

    def _counts(self, ids: np.ndarray) -> np.ndarray:
        return self._row_counts.find(ids, missing=0)


def _ids(terms: Sequence[str]) -> np.ndarray:
    return np.array([term_id(term) for term in terms], np.uint32)
