"""Vectors in memory, at one byte per dimension, or at one bit where there are too many for that."""

from typing import NamedTuple

import numpy as np

from retrieval.columns import Columns
from retrieval.fusion import top

# Converted to floats a block at a time, which stays in the processor's cache.
_BLOCK_ROWS = 512
# The average of a few vectors says little, so it is taken as if there were this many more, all zero.
_CENTRE_DAMPING = 30


class Similarities(NamedTuple):
    """Cosines with each row, NaN where unknown.

    `distinctive` is measured from the partition's average vector, so what all its passages share counts for nothing.
    """

    plain: np.ndarray
    distinctive: np.ndarray


class Comparison(NamedTuple):
    similarities: Similarities
    closeness: np.ndarray  # For each passage, from 0 for an unrelated text to 1, whatever the embedder.


def quantise(vectors: np.ndarray) -> np.ndarray:
    peaks = np.abs(vectors).max(axis=1, keepdims=True)
    return np.rint(vectors * (127 / np.maximum(peaks, 1e-12))).astype(np.int8)


class Matrix:
    """The vectors of one embedder for an index's rows. A row without one has the similarity NaN."""

    def __init__(self, space: str = "", dimensions: int = 0) -> None:
        self.space = space
        self.dimensions = dimensions
        self.last_read = 0
        self.unmatched: list[dict[str, np.ndarray]] = []
        self._columns = Columns({"vector": (np.int8, (dimensions,)), "norm": np.float32})
        self._sum = np.zeros(dimensions)
        self.filled_rows = 0

    @property
    def nbytes(self) -> int:
        return self._columns.nbytes

    def grow(self, size: int) -> None:
        self._columns.grow(size)

    @property
    def centre(self) -> np.ndarray:
        return self._sum / (self.filled_rows + _CENTRE_DAMPING)

    def fill(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        self.erase(rows)
        exact = vectors.astype(np.float32)
        norms = lengths(exact)
        self._columns["vector"][rows] = vectors
        self._columns["norm"][rows] = norms
        self._sum += (1 / np.maximum(norms, 1)) @ exact
        self.filled_rows += int(np.count_nonzero(norms))

    def erase(self, rows: np.ndarray) -> None:
        rows = rows[rows < len(self._columns)]
        rows = rows[self._columns["norm"][rows] > 0]
        if not len(rows):
            return
        self._sum -= (1 / self._columns["norm"][rows]) @ self._columns["vector"][rows]
        self.filled_rows -= len(rows)
        self._columns["vector"][rows] = 0
        self._columns["norm"][rows] = 0

    def compare(self, query: np.ndarray) -> Similarities:
        return similarities(self._columns["vector"], self._columns["norm"], query, self.centre)


class Signs(Matrix):
    """Keeps only the side of the centre that each number is on. That tells which vectors are worth reading whole."""

    def __init__(self, space: str, dimensions: int) -> None:
        super().__init__(space, dimensions)
        self._words = [f"bits {start}" for start in range(0, dimensions, 64)]
        self._columns = Columns({"filled": bool, **dict.fromkeys(self._words, np.uint64)})
        self._centre: np.ndarray | None = None

    @property
    def centre(self) -> np.ndarray:
        """That of the first vectors met, since bits cannot follow it as it moves."""
        return np.zeros(self.dimensions, np.float32) if self._centre is None else self._centre

    def fill(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        self.erase(rows)
        exact = vectors.astype(np.float32)
        exact /= np.maximum(lengths(exact), 1)[:, None]
        if self._centre is None and len(rows):
            self._centre = exact.sum(axis=0) / (len(rows) + _CENTRE_DAMPING)
        for name, bits in zip(self._words, self._bits(exact).T, strict=True):
            self._columns[name][rows] = bits
        self._columns["filled"][rows] = True
        self.filled_rows += len(rows)

    def erase(self, rows: np.ndarray) -> None:
        rows = rows[rows < len(self._columns)]
        self.filled_rows -= int(self._columns["filled"][rows].sum())
        for name in ("filled", *self._words):
            self._columns[name][rows] = 0

    def nearest(self, query: np.ndarray, count: int) -> np.ndarray:
        """The rows that are on the query's side most often."""
        [asked] = self._bits(query[None] / (np.linalg.norm(query) or 1))
        agreeing = np.full(len(self._columns), self.dimensions + 1, np.int16)
        for name, bits in zip(self._words, asked, strict=True):
            agreeing -= np.bitwise_count(self._columns[name] ^ bits)
        return top(agreeing * self._columns["filled"], count)

    def _bits(self, vectors: np.ndarray) -> np.ndarray:
        sides = np.zeros((len(vectors), 64 * len(self._words)), bool)
        sides[:, : self.dimensions] = vectors > self.centre
        return np.packbits(sides, axis=1).view(np.uint64)


def lengths(vectors: np.ndarray) -> np.ndarray:
    exact = vectors.astype(np.float32, copy=False)
    return np.sqrt(np.vecdot(exact, exact))


def similarities(vectors: np.ndarray, norms: np.ndarray, query: np.ndarray, centre: np.ndarray) -> Similarities:
    query = query / (np.linalg.norm(query) or 1)
    both = np.array([query, centre], np.float32)
    products = np.empty((2, len(vectors)), np.float32)
    for start in range(0, len(vectors), _BLOCK_ROWS):
        block = vectors[start : start + _BLOCK_ROWS].astype(np.float32)
        for number in (0, 1):
            np.dot(block, both[number], out=products[number, start : start + _BLOCK_ROWS])
    to_query, to_centre = products / np.where(norms > 0, norms, np.nan)
    square = float(centre @ centre)
    spread = np.sqrt(np.maximum(1 - 2 * to_centre + square, 1e-6)) * float(np.linalg.norm(query - centre))
    return Similarities(to_query, (to_query - to_centre - float(query @ centre) + square) / spread)
