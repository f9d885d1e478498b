"""Vectors in memory, at one byte per dimension."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from retrieval.columns import Columns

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


def quantise(vectors: np.ndarray) -> np.ndarray:
    peaks = np.abs(vectors).max(axis=1, keepdims=True)
    return np.rint(vectors * (127 / np.maximum(peaks, 1e-12))).astype(np.int8)


class Matrix:
    """The vectors of one embedder for an index's rows. A row without one has the similarity NaN."""

    def __init__(self, space: str = "", dimensions: int = 0) -> None:
        self.space = space
        self.dimensions = dimensions
        self.last_read = 0
        self.unmatched: list[tuple[int, int, bytes]] = []
        self._columns = Columns({"vector": (np.int8, (dimensions,)), "norm": np.float32})
        self._sum = np.zeros(dimensions)
        self.filled_rows = 0

    @property
    def nbytes(self) -> int:
        return self._columns.nbytes

    def grow(self, size: int) -> None:
        self._columns.grow(size)

    def fill(self, rows: Sequence[int] | np.ndarray, data: bytes) -> None:
        rows, vectors = np.asarray(rows), np.frombuffer(data, np.int8).reshape(len(rows), self.dimensions)
        self.erase(rows)
        exact = vectors.astype(np.float32)
        norms = np.sqrt(np.vecdot(exact, exact))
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
        vectors, norms = self._columns["vector"], self._columns["norm"]
        query = query / (np.linalg.norm(query) or 1)
        centre = self._sum / (self.filled_rows + _CENTRE_DAMPING)
        both = np.array([query, centre], np.float32)
        products = np.empty((2, len(vectors)), np.float32)
        for start in range(0, len(vectors), _BLOCK_ROWS):
            block = vectors[start : start + _BLOCK_ROWS].astype(np.float32)
            for number in (0, 1):
                np.dot(block, both[number], out=products[number, start : start + _BLOCK_ROWS])
        to_query, to_centre = products / np.where(norms > 0, norms, np.nan)
        square = float(centre @ centre)
        lengths = np.sqrt(np.maximum(1 - 2 * to_centre + square, 1e-6)) * float(np.linalg.norm(query - centre))
        return Similarities(to_query, (to_query - to_centre - float(query @ centre) + square) / lengths)
