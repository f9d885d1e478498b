"""The part of a text that shows why it was found."""

import re
from bisect import bisect_right
from collections.abc import Collection
from functools import cache
from itertools import islice
from typing import NamedTuple

from retrieval.tokens import WORD, fold, is_unspaced, stem

WIDTH = 160
_LEAD_IN = 30
_MOST_MATCHES = 200


class Snippet(NamedTuple):
    """Plain text, and the [start, end) code-point offsets of the matches in it."""

    text: str
    highlights: list[tuple[int, int]]


def snippet(text: str, terms: Collection[str], width: int = WIDTH) -> Snippet:
    text = " ".join(text.split())
    spans = _matches(text, terms)[:_MOST_MATCHES]
    start = 0
    if spans and len(text) > width:
        start = max(0, min(_richest(text, spans, width - _LEAD_IN) - _LEAD_IN, len(text) - width))
        if start and (space := text.find(" ", start, start + _LEAD_IN // 2)) >= 0:
            start = space + 1
    end = start + width
    before, after = "…" * (start > 0), "…" * (end < len(text))
    shift = len(before) - start
    shown = [(max(a, start) + shift, min(b, end) + shift) for a, b in spans if a < end and b > start]
    return Snippet(before + text[start:end] + after, shown)


def _matches(text: str, terms: Collection[str]) -> list[tuple[int, int]]:
    wanted = set(terms)
    is_wanted = cache(lambda word: stem(fold(word)) in wanted)
    spans = list(islice((match.span() for match in WORD.finditer(text) if is_wanted(match[0])), _MOST_MATCHES))
    pieces = [term for term in wanted if is_unspaced(term) and term in text]
    # A character on its own is marked only where the text has no pair that contains it.
    paired = "".join(piece for piece in pieces if len(piece) == 2)
    for piece in pieces:
        if len(piece) == 2 or piece not in paired:
            spans += (match.span() for match in islice(re.finditer(piece, text), _MOST_MATCHES))
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _richest(text: str, spans: list[tuple[int, int]], reach: int) -> int:
    """The start of the match that has the most different matches within reach after it."""

    def richness(number: int) -> int:
        last = bisect_right(spans, spans[number][0] + reach, key=lambda span: span[1])
        return sum(map(len, {text[start:end].lower() for start, end in spans[number:last]}))

    return spans[max(range(len(spans)), key=richness)][0]
