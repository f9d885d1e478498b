"""Words for the people and pets in someone's life. Each line of kinship.txt is one tie, named by its first word."""

import re
from collections import Counter
from pathlib import Path

from retrieval.tokens import fold, is_unspaced

PETS = ("dog", "cat")
_OVERLAPPING = ({"child", "son"}, {"child", "daughter"}, {"sweetheart", "spouse"}, {"boss", "colleague"})

_LINES = [line.split() for line in (Path(__file__).parent / "kinship.txt").read_text("utf-8").splitlines()]
_TIES = {word: words[0] for words in _LINES for word in words}
_LONGEST_FIRST = sorted(_TIES, key=len, reverse=True)
ENGLISH = "|".join(word for word in _LONGEST_FIRST if not is_unspaced(word))
# "我妈" is a tie only as a whole, but in "我妈妈" the tie begins after "我".
CHINESE = "|".join(f"{word}(?!{word[1]})" if word[0] == "我" else word for word in _LONGEST_FIRST if is_unspaced(word))
_WORD = re.compile(rf"(?<![a-z])({ENGLISH})s?(?![a-z])|({CHINESE})")


def split(text: str) -> tuple[Counter[str], str]:
    """The ties that a text names, and the rest of it."""
    text = fold(text)
    return Counter(_TIES[english or chinese] for english, chinese in _WORD.findall(text)), _WORD.sub(" ", text)


def is_tie(relation: str) -> bool:
    """Whether it is a noun for one, as "big sister" is and "married to" is not."""
    return bool(split(relation)[0]) and not relation.endswith(" to")


def may_be_one_person(one: str, other: str) -> bool:
    ties = {_TIES.get(fold(each), fold(each)) for each in (one, other)}
    return len(ties) == 1 or ties in _OVERLAPPING


def sole(relation: str) -> str:
    """Its word for a tie, if it has just one: a sister's husband may well be a colleague too."""
    found = _WORD.findall(fold(relation))
    return "".join(found[0]) if len(found) == 1 else ""
