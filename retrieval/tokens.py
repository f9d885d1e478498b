"""Turns text into terms: stemmed words, and single characters and pairs for scripts written without spaces."""

import re
import string
import unicodedata
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from Stemmer import Stemmer

from retrieval.words import alphabet, words_in
from runtime.turn_priority import give_way_if_long

# Thai, kana, Han, Hangul, compatibility Han, and the Han extensions.
_UNSPACED_RANGES = [
    (0x0E01, 0x0E4E),
    (0x3041, 0x30FA),
    (0x30FC, 0x30FF),
    (0x3400, 0x9FFF),
    (0xAC00, 0xD7A3),
    (0xF900, 0xFAFF),
    (0x20000, 0x323AF),
]
_UNSPACED = "".join(f"{chr(first)}-{chr(last)}" for first, last in _UNSPACED_RANGES)
_IS_UNSPACED = np.zeros(_UNSPACED_RANGES[-1][1] + 2, bool)
for _first, _last in _UNSPACED_RANGES:
    _IS_UNSPACED[_first : _last + 1] = True
UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
WORD = re.compile(f"[^\\W_{_UNSPACED}]+")
_SNAKE_CASE = re.compile(r"(?<![a-z0-9])[a-z0-9]++(?:_++[a-z0-9]++)++")
_ACCENTS = re.compile("[\u0300-\u036f]")
_PIECE_CHARACTERS = 200
# It takes along what may combine with its last letter: marks, Hangul's vowels and finals, and kana's voicing.
_PIECE = re.compile(rf"(?s).{{1,{_PIECE_CHARACTERS}}}[\W\u1160-\u11ff\u3131-\u318e\uff9e-\uffdc]{{0,30}}")
_ORDINAL = re.compile(r"(\d+)(?:st|nd|rd|th)")
_WORD_BYTES = alphabet((string.ascii_lowercase + string.digits).encode() + bytes(range(128, 256)))
_WIDE_MARKS = [(mark, unicodedata.normalize("NFKC", mark)) for mark in "，：；？！（）…"]

_HERE = Path(__file__).parent
STOP_WORDS = frozenset((_HERE / "stop_words.txt").read_text("utf-8").split())
_BASE_FORMS = {
    form: forms[0]
    for forms in map(str.split, (_HERE / "irregular_forms.txt").read_text("utf-8").splitlines())
    for form in forms[1:]
}
# Without its cache, which would keep deleted words and is not safe between threads.
_stemmer = Stemmer("english", 0)


def fold(text: str) -> str:
    """Evens out letter case and full-width forms."""
    give_way_if_long()
    if not text.isascii():
        # Without these, most Chinese is normal already, and seeing that is twenty times faster than making it so.
        for wide, plain in _WIDE_MARKS:
            text = text.replace(wide, plain)
    return _normalised("NFKC", text).casefold()


def _normalised(form: Literal["NFKC", "NFD"], text: str) -> str:
    """In pieces, since sorting a run of combining marks takes quadratic time, in which no other thread runs."""
    if len(text) <= _PIECE_CHARACTERS or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join([_normalised_piece(form, piece[0]) for piece in _PIECE.finditer(text)])


def _normalised_piece(form: Literal["NFKC", "NFD"], piece: str) -> str:
    give_way_if_long()
    return unicodedata.normalize(form, piece)


def stem(word: str) -> str:
    """The term for one folded word."""
    give_way_if_long()
    if not word.isascii():
        word = _ACCENTS.sub("", _normalised("NFD", word))
    elif ordinal := _ORDINAL.fullmatch(word):
        return ordinal[1]
    return _stemmer.stemWord(_BASE_FORMS.get(word, word))


def terms(text: str, *, stop_words: bool = True) -> list[str]:
    """The distinct terms of a text, with or without those that say nothing of its subject."""
    text = _with_whole_names(fold(text))
    ignored = frozenset() if stop_words else STOP_WORDS
    found = [stem(word) for word in dict.fromkeys(WORD.findall(text)) if word not in ignored]
    for run in UNSPACED_RUN.findall(text):
        pairs = (run[at : at + 2] for at in range(len(run) - 1))
        found += (piece for piece in (*run, *pairs) if piece not in ignored and not ignored.issuperset(piece))
    return list(dict.fromkeys(found))


def is_unspaced(term: str) -> bool:
    return UNSPACED_RUN.match(term) is not None


def term_id(term: str) -> int:
    if not is_unspaced(term):
        return zlib.crc32(term.encode())
    return ord(term) if len(term) == 1 else (ord(term[0]) << 16 ^ ord(term[1])) & 0xFFFFFFFF


def occurrences(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, set[bytes]]:
    """Each term of many texts at once: its id, and the number of its text. Also the stems that they have."""
    folded = [_with_whole_names(fold(text)) for text in texts]
    ids, owners = [], []
    if wide := [number for number, text in enumerate(folded) if not text.isascii()]:
        joined = "".join(folded[number] + " " for number in wide)
        points = np.frombuffer(joined.encode("utf-32-le", "replace"), "<u4")
        lengths = [len(folded[number]) + 1 for number in wide]
        owner = np.repeat(wide, lengths)
        single = _IS_UNSPACED.take(points, mode="clip")
        pair = np.flatnonzero(single[:-1] & single[1:])
        ids += [points[single], points[pair] << 16 ^ points[pair + 1]]
        owners += [owner[single], owner[pair]]
        spaced, start = _spaced_words_only(points, single), 0
        for number, length in zip(wide, lengths, strict=True):
            folded[number] = spaced[start : start + length]
            start += length
    words = words_in([text.encode() for text in folded], _WORD_BYTES)
    stems = [stem(word.decode()).encode() for word in words.distinct]
    ids.append(np.array(list(map(zlib.crc32, stems)), np.uint32).repeat(words.counts))
    return np.concatenate(ids), np.concatenate([*owners, words.texts]), set(stems)


def _with_whole_names(folded: str) -> str:
    """A name such as parse_row is a term of its own beside its parts, the same one as parseRow."""
    if "_" not in folded:
        return folded
    return " ".join([folded, *(name.replace("_", "") for name in _SNAKE_CASE.findall(folded))])


def _spaced_words_only(points: np.ndarray, unspaced: np.ndarray) -> str:
    """Blanks out what is beyond ASCII and no part of a `WORD`."""
    others = np.flatnonzero((points > 127) & ~unspaced)
    kept = points.copy()
    kept[unspaced] = ord(" ")
    kept[others[~np.strings.isalnum(points[others].view("<U1"))]] = ord(" ")
    return kept.tobytes().decode("utf-32-le")
