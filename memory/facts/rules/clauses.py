"""Parts a statement into its claims, so that one can be superseded or deleted while the others stay."""

import re
from typing import NamedTuple

MOST_CLAUSES = 20

_VERB = (
    r"(?:(?:also|still|now|currently|recently|just) )?(?:am|is|are|has|have|do(?:es)?n't|never|moved|studies|teaches"
    r"|(?:live|work|like|love|hate|prefer|enjoy|use|drive|speak|own|study|teach|play|keep|take)s?) "
)
_JOINT = re.compile(r"(,? (?:and|but) |[,;.] |[，；。]|,(?=[一-鿿]))")
_OWN_SUBJECT = re.compile(
    rf"(?:i|we)(?:'\w+ | [a-z])|(?:my|our) (?:[\w']+ ){{1,4}}?{_VERB}|(?-i:[A-Z]\w+) {_VERB}|我", re.IGNORECASE
)
# A model leaves the subject out if it is the user.
_SUBJECT = re.compile(
    rf"(?:i|we)(?=[ ']) ?|(?-i:[A-Z]\w+) (?={_VERB})|(?={_VERB})|我们?(?=[住在有是对喜叫养今现目也不爱])", re.IGNORECASE
)
_PREDICATE = re.compile(
    rf"{_VERB}|(?:[也还]|现在|目前)?(?:住在|在.{{1,20}}(?:工作|上班)|喜欢|讨厌|有|养|对.{{1,20}}过敏|今年)",
    re.IGNORECASE,
)
# After these, a second verb may belong to the first: "I like to swim and play".
_GOVERNS = re.compile(r"\b(?:to \w+$|not|never|can|will|would|should|must|might)\b|n't\b|[想要会不没]", re.IGNORECASE)
# One clause would not mean the same without the other.
_DEPENDS = re.compile(
    r"\b(?:if|when\w*|unless|because|so|that|who|which|while|said|says|thinks?|used to|between|either)\b"
    r"|如果|要是|因为|所以|虽然|除非|的时候|的话|以前|说|觉得|认为",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b(?:it|its|he|she|they|him|his|her|them|their|there|too|both)\b|[他她它那这]", re.IGNORECASE
)


class Clause(NamedTuple):
    text: str  # With the subject that it shared.
    words: str  # As they stand in the statement.


def clauses_of(text: str) -> list[Clause]:
    """In doubt it stays whole."""
    first, *rest = _JOINT.split(text)
    clauses = [Clause(first, first)]
    if _DEPENDS.search(text):
        return [Clause(text, text)]
    for joint, words in zip(rest[::2], rest[1::2], strict=True):
        last = clauses[-1]
        subject = _subject_for(words.replace("’", "'"), last.text.replace("’", "'")[:200])
        if subject is None:
            clauses[-1] = Clause(last.text + joint + words, last.words + joint + words)
        else:
            clauses.append(Clause(subject + words, words))
    return clauses if len(clauses) <= MOST_CLAUSES else [Clause(text, text)]


def _subject_for(words: str, before: str) -> str | None:
    """What to put before these words to make them a sentence, if they can be one."""
    shared = _SUBJECT.match(before)
    is_whole = (shared or _OWN_SUBJECT.match(before)) and (" " in before or not before.isascii())
    if not is_whole or _POINTS_BACK.search(words):
        return None
    if _OWN_SUBJECT.match(words) and not _PREDICATE.match(words):
        return ""
    if shared and _PREDICATE.match(words) and not _GOVERNS.search(before):
        return f"{shared[0].strip()} ".lstrip() if shared[0].isascii() else shared[0]
    return None
