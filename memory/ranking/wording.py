"""What the way that a message is put says of it."""

import re
import string
from collections.abc import Sequence

import numpy as np

from memory.ranking.dates import MONTHS, WEEKDAYS
from retrieval.words import alphabet, words_in

FIRST_PERSON = frozenset({"i", "my", "me", "we", "our", "mine"})
_SECOND_PERSON = frozenset({"you", "your"})
_TIME_WORDS = frozenset(
    {"yesterday", "today", "tomorrow", "tonight", "ago", "last", "next", "recently", "since", "weekend"}
    | {unit + plural for unit in ("week", "month", "year") for plural in ("", "s")}
    | {*MONTHS, *WEEKDAYS}
)
_NUMBER_WORDS = frozenset({"two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twice"})
_KINDS = (FIRST_PERSON, _SECOND_PERSON, _TIME_WORDS, _NUMBER_WORDS)
_KIND_OF = {word.encode(): kind for kind, words in enumerate(_KINDS, 1) for word in words}
_LETTERS = alphabet(string.ascii_lowercase.encode())
_ALL_BUT_DIGITS = bytes(set(range(256)) - set(string.digits.encode()))
_CHINESE_TIME = re.compile(r"[昨今明前去][天年晚]|[上下]个?[周月]|\d[月日号点年]")
_QUANTITY = re.compile(r"[\d二两三四五六七八九十百千]")
_SENTENCE = re.compile(r"[^.!?。！？\n]+[?？]?")
_OPENING_CHARACTERS = 640


def wording(contents: Sequence[str]) -> dict[str, np.ndarray]:
    """Traits of each message, from its opening."""
    texts = [content[:_OPENING_CHARACTERS] for content in contents]
    encoded = [text.encode("utf-8", "replace") for text in texts]
    words = words_in(encoded, _LETTERS)
    kinds = np.array([_KIND_OF.get(word, 0) for word in words.distinct], np.intp).repeat(words.counts)
    counts = np.bincount(kinds * len(texts) + words.texts, minlength=(len(_KINDS) + 1) * len(texts))
    counts = counts.reshape(-1, len(texts))[1:]
    if wide := [number for number, text in enumerate(texts) if not text.isascii()]:
        counts[:, wide] += np.transpose([_chinese_cues(texts[number]) for number in wide])
    mine, yours, times, numbers = counts
    return {
        "asking": np.array([_share_asked(text) if "?" in text or "？" in text else 0 for text in texts]),
        "about_listener": yours / (mine + yours + 1),
        "tells_time": times > 0,
        "tells_quantity": (numbers > 0) | [bool(text.translate(None, _ALL_BUT_DIGITS)) for text in encoded],
    }


def _chinese_cues(text: str) -> tuple[int, int, bool, bool]:
    """In the order of `_KINDS`."""
    yours = text.count("你") + text.count("您")
    return text.count("我"), yours, bool(_CHINESE_TIME.search(text)), bool(_QUANTITY.search(text))


def _share_asked(text: str) -> float:
    return sum(len(sentence) for sentence in _SENTENCE.findall(text) if sentence[-1] in "?？") / len(text)
