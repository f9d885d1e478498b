"""Finds the words of many texts at once, so that Python meets each distinct word once and not each occurrence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_SPACE = 32
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Words(NamedTuple):
    """`texts` has the number of each occurrence's text: `counts[0]` entries for the first word, and so on."""

    distinct: list[bytes]
    counts: np.ndarray
    texts: np.ndarray


def alphabet(letters: bytes) -> bytes:
    """A table for `words_in`, which lowers ASCII letters and makes a space of every byte that is not among these."""
    return bytes(byte if byte in letters else _SPACE for byte in bytes(range(256)).lower())


def words_in(texts: Sequence[bytes], table: bytes) -> Words:
    data = b" ".join([b"", *texts, b" " * 8]).translate(table)
    in_word = np.frombuffer(data, np.uint8) != _SPACE
    edges = (in_word[1:] != in_word[:-1]).nonzero()[0]
    starts, ends = edges[::2] + 1, edges[1::2] + 1
    bounds = starts.searchsorted(np.add.accumulate([0, *(len(text) + 1 for text in texts)]))
    text_of = np.arange(len(texts)).repeat(bounds[1:] - bounds[:-1])
    # With its position in place of a hash's lowest bits, a plain sort groups the occurrences. What is left of the hash
    # is still far wider than a term's id.
    low_bits = len(starts).bit_length()
    keys = _hashes(data, starts, ends) >> low_bits << low_bits | np.arange(len(starts), dtype=np.uint64)
    keys.sort()
    order = keys.view(np.int64) & (1 << low_bits) - 1
    firsts, counts = runs(keys >> low_bits)
    spans = zip(starts[order[firsts]].tolist(), ends[order[firsts]].tolist(), strict=True)
    return Words([data[start:end] for start, end in spans], counts, text_of[order])


def runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts, and its length."""
    changes = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    bounds = changes.nonzero()[0]
    return bounds[:-1], bounds[1:] - bounds[:-1]


def _hashes(data: bytes, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Reads each word eight bytes at a time."""
    eights: np.ndarray = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    lengths = ends - starts
    hashes = (eights[starts] & _FIRST_BYTES.take(lengths, mode="clip")) * _GOLDEN_RATIO
    longer, done = (lengths > 8).nonzero()[0], 8
    while len(longer):
        so_far, left = hashes[longer], lengths[longer] - done
        piece = eights[starts[longer] + done] & _FIRST_BYTES.take(left, mode="clip")
        hashes[longer] = (so_far ^ so_far >> 32 ^ piece) * _GOLDEN_RATIO
        longer, done = longer[left > 8], done + 8
    return hashes
