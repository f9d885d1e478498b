"""Which of a text's words could give it away."""

import re
from collections.abc import Iterable
from pathlib import Path

from retrieval.tokens import UNSPACED_RUN, is_unspaced, terms

# A pair of characters with one of these in it lies across two words.
_PARTICLES = frozenset("的了是我你您他她它们吗呢吧啊在有和与也都就很这那个请")
_THOUSANDS = re.compile(r"(?<=\d)[,，'](?=\d{3}(?!\d))")
_NAME = re.compile(r"(?<=[^\s.!?:*#>|-] )[A-Z][^\W_]+|(?<=[\u3400-\u9fff])[A-Za-z]+")
_OTHER_LETTER = re.compile(r"[^\W\d_a-zA-Z]")
_LISTED = (Path(__file__).parent / "everyday_words.txt").read_text("utf-8")


def words_of(text: str) -> frozenset[str]:
    """Its terms, such that "92,000" is "92000", and "allergy" is "allergic"."""
    found = terms(_THOUSANDS.sub("", text), stop_words=False)
    return frozenset(term.removesuffix("i") if len(term) > 5 else term for term in found if _PARTICLES.isdisjoint(term))


def in_the_index(word: str) -> list[str]:
    """The terms that the word may be indexed under. A number may have been written in groups."""
    return [word, f"{word}i"] if word.isalpha() else [word, word[:-3] or word] if word.isdecimal() else [word]


EVERYDAY = words_of(_LISTED)


def telling(words: Iterable[str]) -> frozenset[str]:
    """One Chinese character is only part of a word, unless the text has nothing more telling."""
    rare = [word for word in words if word not in EVERYDAY and not _is_of_everyday_characters(word)]
    whole = [word for word in rare if len(word) > (2 if word.isdecimal() else 1)]
    covered = {character for word in whole if _WORDS_ALONE.isdisjoint(word) for character in word}
    single = [word for word in rare if len(word) == 1 and is_unspaced(word) and word not in covered]
    return frozenset(whole + single if len(single) <= 2 and len(whole) <= 2 else whole)


def weight(words: Iterable[str]) -> float:
    return sum(0.25 if word in EVERYDAY else 0.5 if is_unspaced(word) else 1 for word in words)


def codes_among(words: Iterable[str]) -> frozenset[str]:
    """Long numbers, and words with a digit in them."""
    return frozenset(word for word in words if len(word) > 3 and any(map(str.isdecimal, word)))


def names_in(text: str) -> frozenset[str]:
    return words_of(" ".join(_NAME.findall(text)))


def alphabet_of(text: str) -> tuple[bool, bool]:
    """Whether it has a script without spaces, and whether it has any other letter that English lacks."""
    spaced, runs = UNSPACED_RUN.subn("", text)
    return runs > 0, _OTHER_LETTER.search(spaced) is not None


def _is_of_everyday_characters(word: str) -> bool:
    """As in 天需, which is the end of 今天 and the start of 需要. 工资 has a character of its own."""
    return len(word) == 2 and is_unspaced(word) and word[0] in _ENDINGS and word[1] in _BEGINNINGS


_WORDS_ALONE = frozenset(word for word in _LISTED.split() if len(word) == 1)
_ENDINGS, _BEGINNINGS = ({word[place] for word in _LISTED.split() if is_unspaced(word)} for place in (-1, 0))
