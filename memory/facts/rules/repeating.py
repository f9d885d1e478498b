"""Whether a reply that was given a fact shows any sign of repeating it."""

import re
from collections import Counter
from collections.abc import Iterable

from memory.facts.rules import cues, kinship
from retrieval.tokens import UNSPACED_RUN, terms

# "Allergic" and "allergy" have different stems, which begin alike.
BEGINNING = 5
# A word that says little by itself is still a sign, unless more replies than both of these have it.
FEW, SHARE = 2, 0.25

_OTHER_LETTER = re.compile(r"[^\W\d_a-zA-Z]")


def silent_about(text: str, kind: str, replies: Iterable[tuple[int, str]]) -> list[int]:
    """The ids of those replies, each an id and its content, that have none of the fact's telling words."""
    said = terms(text, stop_words=False)
    weak = {term[:BEGINNING] for term in said if not (cues.is_telling(term) or kinship.split(term)[0])}
    words = {term[:BEGINNING] for term in said}
    # To answer in French obeys "Answer in French". Any other fact may have been translated.
    alphabets = None if cues.is_about_replies(text, kind) else _alphabets(text)
    shared = {
        pk: words.intersection(term[:BEGINNING] for term in terms(content))
        for pk, content in replies
        if alphabets is None or alphabets == _alphabets(content)
    }
    counts = Counter(word for found in shared.values() for word in found)
    common = {word for word in weak if weak != words and counts[word] > max(FEW, SHARE * len(shared))}
    return [pk for pk, found in shared.items() if words and found <= common]


def _alphabets(text: str) -> tuple[bool, bool]:
    """Whether it has a script without spaces, and whether it has any other letter that English lacks."""
    spaced, runs = UNSPACED_RUN.subn("", text)
    return runs > 0, _OTHER_LETTER.search(spaced) is not None
