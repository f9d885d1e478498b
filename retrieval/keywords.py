"""An in-memory BM25 index that grows and shrinks without being rebuilt."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from retrieval.columns import Columns
from retrieval.fusion import top
from retrieval.tokens import Vocabulary, occurrences, term_id
from retrieval.words import runs

SATURATION = 1.2
LENGTH_NORMALISATION = 0.6
# A pasted page is searched by its rarest terms, so that no query costs more than a long question.
MOST_TERMS = 64
MOST_COMPLETIONS = 20
_MOST_SHARED_TERMS = 48
_MERGE_RATIO = 8
_BYTES_PER_WORD = 120
_BLOCK = 32_768
_NO_POSTINGS = np.zeros(0, np.uint64)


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
    """Rows are numbered in the order added, and keep their numbers when others are removed.

    A posting is one integer: 32 bits of term, 24 of row and 8 of count. A segment is a sorted array of them, so a
    term's rows are one slice of it, and merging two segments is a sort.
    """

    def __init__(self) -> None:
        self._segments: list[np.ndarray] = []
        self._unsettled = bytearray()  # Grows in place, unlike an array.
        self._settled_rows = 0
        self._rows = Columns({"length": np.float32, "new_terms": np.int32, "start": np.int64, "end": np.int64})
        # The postings again, by row: from each row's `start` to its `end`.
        self._terms = Columns({"id": np.uint32})
        self._vocabulary = Vocabulary()
        self._filled_rows = self._total_length = 0

    @property
    def nbytes(self) -> int:
        words = len(self._vocabulary) + len(self._vocabulary.stems)
        postings = sum(segment.nbytes for segment in self._segments) + self._terms.nbytes
        return postings + self._rows.nbytes + _BYTES_PER_WORD * words

    @property
    def new_terms(self) -> np.ndarray:
        """For each row, how many of its terms no earlier row had."""
        self.settle()
        return self._rows["new_terms"]

    def add(self, texts: Sequence[str]) -> None:
        ids, owners = occurrences(texts, self._vocabulary)
        keys = ids.astype(np.uint64) << 32 | owners.astype(np.uint64) << 8
        keys.sort()
        firsts, counts = runs(keys)
        segment = keys[firsts] | np.minimum(counts, 255).astype(np.uint64)
        own_rows = _rows(segment)
        by_row = own_rows.astype(np.uint64) << 32 | segment >> 32
        by_row.sort()
        lengths, distinct = (np.bincount(rows, minlength=len(texts)) for rows in (owners, own_rows))
        ends = len(self._terms) + distinct.cumsum()
        self._unsettled += (segment + (len(self._rows) << 8)).data
        self._terms.append(len(segment), id=by_row)
        self._rows.append(len(texts), length=lengths, start=ends - distinct, end=ends)
        self._filled_rows += int(np.count_nonzero(lengths))
        self._total_length += len(ids)

    def settle(self) -> None:
        """Merges in what was added. It waits until it is needed, so that many batches cost one merge."""
        if not self._unsettled:
            return
        segment, self._unsettled = np.frombuffer(self._unsettled, np.uint64), bytearray()
        segment.sort()
        firsts = segment[runs(segment >> 32)[0]]
        new_rows = _rows(firsts[self._counts(firsts >> 32) == 0]) - self._settled_rows
        self._rows["new_terms"][self._settled_rows :] = np.bincount(
            new_rows, minlength=len(self._rows) - self._settled_rows
        )
        self._settled_rows = len(self._rows)
        while self._segments and len(self._segments[-1]) <= _MERGE_RATIO * len(segment):
            segment = np.concatenate([self._segments.pop(), segment])
            segment.sort(kind="stable")
        if len(segment):
            self._segments.append(segment)

    def remove(self, rows: np.ndarray) -> None:
        """Erases the rows' postings, and the words that only they had."""
        self.settle()
        lengths = self._rows["length"]
        self._filled_rows -= int(np.count_nonzero(lengths[rows]))
        self._total_length -= int(lengths[rows].sum(dtype=np.int64))
        lengths[rows] = self.new_terms[rows] = 0
        erased = [self._terms_of(row) for row in rows]
        touched = np.unique(np.concatenate([_NO_POSTINGS, *erased]))
        for terms in erased:
            terms[:] = 0
        self._segments = [_of_rows(segment, lengths > 0) for segment in self._segments]
        self._vocabulary.forget(touched[self._counts(touched) == 0].tolist())

    def completions(self, prefix: str) -> list[str]:
        """The shortest indexed words that begin with `prefix`."""
        words = [stem for stem in self._vocabulary.stems.values() if stem.startswith(prefix)]
        return sorted(words, key=lambda word: (len(word), word))[:MOST_COMPLETIONS]

    def row_counts(self, terms: Sequence[str]) -> np.ndarray:
        return self._counts(_ids(terms))

    def match(self, terms: Sequence[str]) -> Matches:
        if len(terms) > MOST_TERMS:
            counts = self.row_counts(terms)
            rarest = np.argsort(np.where(counts, counts, len(self._rows) + 1), kind="stable")[:MOST_TERMS]
            terms = [terms[number] for number in np.sort(rarest)]
        return self._match(_ids(terms), list(terms))

    def resemblance(self, examples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each row, how much it has of the rare terms of the example rows, its own terms aside."""
        own = [self._terms_of(row) for row in examples]
        ids, term = np.unique(np.concatenate([_NO_POSTINGS, *own]), return_inverse=True)
        counts = self._counts(ids)
        rarities = self._rarity(counts)
        worth = np.zeros((len(examples), len(ids)))
        worth[np.arange(len(own)).repeat([len(terms) for terms in own]), term] = rarities[term]
        worth *= (weights / np.maximum(np.linalg.norm(worth, axis=1), 1e-9))[:, None]
        chosen = top(worth.sum(axis=0) * rarities * (counts > 1), _MOST_SHARED_TERMS)
        found, worth = self._match(ids[chosen], []), worth[:, chosen]
        scores = found.scores(worth.sum(axis=0))
        term_ends = found.row_counts.cumsum()
        for row, from_others in zip(examples, (worth.sum(axis=0) - worth) * found.rarity, strict=True):
            entries = (found.row == row).nonzero()[0]
            scores[row] = from_others[term_ends.searchsorted(entries, "right")] @ found.strength[entries]
        return scores

    def _match(self, ids: np.ndarray, terms: list[str]) -> Matches:
        counts, found = np.zeros(len(ids), np.int64), []
        for segment, starts, ends in self._slices(ids):
            counts += ends - starts
            found.append([segment[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)])
        postings = np.concatenate([_NO_POSTINGS, *chain.from_iterable(zip(*found, strict=True))])
        rows, frequency = _rows(postings), postings.astype(np.uint8).astype(np.float32)
        per_term = SATURATION * LENGTH_NORMALISATION * self._filled_rows / (self._total_length or 1)
        damping = self._rows["length"].take(rows) * per_term + SATURATION * (1 - LENGTH_NORMALISATION)
        strength = frequency * (SATURATION + 1) / (frequency + damping)
        return Matches(terms, self._rarity(counts), counts, rows, strength, len(self._rows))

    def _terms_of(self, row: int) -> np.ndarray:
        return self._terms["id"][self._rows["start"][row] : self._rows["end"][row]]

    def _rarity(self, counts: np.ndarray) -> np.ndarray:
        return rarity(counts, self._filled_rows or 1)

    def _counts(self, ids: np.ndarray) -> np.ndarray:
        return sum((ends - starts for _, starts, ends in self._slices(ids)), np.zeros(len(ids), np.int64))

    def _slices(self, ids: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        self.settle()
        first = ids << 32
        last = first | 0xFFFFFFFF
        return [(part, part.searchsorted(first), part.searchsorted(last, "right")) for part in self._segments]


def _ids(terms: Sequence[str]) -> np.ndarray:
    return np.array([term_id(term) for term in terms], np.uint64)


def _of_rows(segment: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The postings of the rows that are `wanted`. A block at a time stays in the processor's cache."""
    blocks = np.split(segment, range(_BLOCK, len(segment), _BLOCK))
    return np.concatenate([block[wanted.take(_rows(block))] for block in blocks])


def _rows(postings: np.ndarray) -> np.ndarray:
    return (postings.astype(np.uint32) >> 8).astype(np.intp)
