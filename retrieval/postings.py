"""Which of a few thousand rows have each term, at three bytes an entry."""

import re
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from retrieval.tokens import occurrences
from retrieval.words import runs


class Postings(NamedTuple):
    """Never changed, and all arrays, so that it can be saved as it is.

    While it is made, an entry is one integer: 32 bits of term, 24 of row and 8 of count. So merging two is a sort.
    """

    terms: np.ndarray  # Ids, in order.
    bounds: np.ndarray  # Term n has the entries from bounds[n] to bounds[n + 1].
    rows: np.ndarray
    counts: np.ndarray
    lengths: np.ndarray  # For each row, its number of words.
    words: np.ndarray  # The terms as text, each after a space, to complete a half-typed one.

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        ids, owners, words = occurrences(texts)
        keys = ids.astype(np.uint64) << 32 | owners.astype(np.uint64) << 8
        keys.sort()
        firsts, counts = runs(keys)
        entries = keys[firsts] | np.minimum(counts, 255).astype(np.uint64)
        return cls._from(entries, np.bincount(owners, minlength=len(texts)), words)

    @classmethod
    def _from(cls, entries: np.ndarray, lengths: np.ndarray, words: Iterable[bytes]) -> Self:
        terms = (entries >> 32).astype(np.uint32)
        firsts = runs(terms)[0]
        rows = (entries.astype(np.uint32) >> 8).astype(np.uint16 if len(lengths) <= 2**16 else np.uint32)
        bounds = np.append(firsts, len(entries)).astype(np.uint32)
        text = np.frombuffer(b" ".join([b"", *sorted(words)]), np.uint8)
        return cls(terms[firsts], bounds, rows, entries.astype(np.uint8), lengths.astype(np.uint16), text)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    @property
    def row_counts(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    def followed_by(self, later: Self) -> Self:
        entries = np.concatenate([self._entries(self.rows), later._entries(later.rows + np.int64(len(self.lengths)))])
        entries.sort(kind="stable")
        words = dict.fromkeys([*self._words(), *later._words()])  # Two sorted runs, which are quick to sort.
        return self._from(entries, np.concatenate([self.lengths, later.lengths]), words)

    def only(self, kept: np.ndarray, renumber: bool = False) -> Self:
        """With no trace of the other rows, which stay as empty ones unless the kept ones are to be renumbered."""
        if kept.all():
            return self
        entries = self._entries((kept.cumsum() - 1)[self.rows] if renumber else self.rows)[kept[self.rows]]
        terms = entries >> 32
        left = set(terms[runs(terms)[0]].tolist())
        lengths = self.lengths[kept] if renumber else self.lengths * kept
        return self._from(entries, lengths, (word for word in self._words() if zlib.crc32(word) in left))

    def spans(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each term's entries start and end."""
        return self.bounds[self.terms.searchsorted(ids)], self.bounds[self.terms.searchsorted(ids, "right")]

    def terms_of(self, row: int) -> np.ndarray:
        return self.terms[self.bounds.searchsorted((self.rows == row).nonzero()[0].astype(np.uint32), "right") - 1]

    def completions(self, prefix: str) -> list[bytes]:
        return re.findall(b" (%b[^ ]*)" % re.escape(prefix.encode(errors="replace")), self.words.data)

    def _entries(self, rows: np.ndarray) -> np.ndarray:
        return (self.terms.astype(np.uint64) << 32).repeat(self.row_counts) | rows.astype(np.uint64) << 8 | self.counts

    def _words(self) -> list[bytes]:
        return self.words.tobytes().split()
