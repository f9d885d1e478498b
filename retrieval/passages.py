"""Cuts a long text into passages that the embedder can read whole."""

import re

from runtime.turn_priority import give_way_if_long

# In UTF-8 bytes, which track a model's tokens about equally in English and Chinese.
PASSAGE_BYTES = 640

_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"\n|[.!?]\s|[。！？]", r"[,;:]\s|[，；、：]", r"\s")]
_VISIBLE = re.compile(r"\S")


def split(text: str, limit: int = PASSAGE_BYTES) -> list[tuple[int, int]]:
    """(start, end) offsets of the passages, cut at a paragraph if possible, else at a sentence, clause or word."""
    spans = []
    start = 0
    while visible := _VISIBLE.search(text, start):
        give_way_if_long()
        start = visible.start()
        fitting = text[start : start + limit].encode("utf-8", "replace")[:limit].decode("utf-8", "ignore")
        length = len(fitting) if start + len(fitting) == len(text) else _last_break(fitting)
        spans.append((start, start + len(fitting[:length].rstrip())))
        start += length
    return spans


def _last_break(text: str) -> int:
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, len(text) // 2)]:
            return ends[-1]
    return len(text)
