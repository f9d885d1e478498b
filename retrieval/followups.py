"""Tells a question that leans on the turn before it from one that stands alone."""

import re
from collections.abc import Sequence

from retrieval.tokens import fold, is_unspaced, terms

_POINTS_BACK = re.compile(
    r"\b(?:he|him|his|she|hers?|it|its|they|them|their|theirs|these|those|the (?:same|former|latter)|instead|else)\b"
    r"|(?<!is )(?<!are )\bthere\b(?! (?:is|are|was|were)\b)"
    r"|\bthis\b(?! (?:morning|evening|week|weekend|month|year)\b)"
    r"|\bthat\b(?! (?:i|we|you|my|the)\b)|\b(?:which|other|first|second|last) ones?\b"
    r"|(?<![其吉])[他她它]|[这那](?:个|些|里|儿|样|种|边|本|部|首|款|家|位|件|项)|上述|刚才|前者|后者|其中|该(?!怎|如何)"
)
_CONTINUES = re.compile(r"^\W*(?:(?:and|but|so|then|also|what about|how about|what if)\b|那|还有|然后|另外)|呢\W*$")
_CHANGES_TOPIC = re.compile(
    r"\b(?:by the way|btw|unrelated|(?:new|another|different) (?:question|topic)|changing the subject)\b"
    r"|换个(?:话题|问题)|另一个问题|顺便问|对了"
)
# With this many words of its own, a question probably contains whatever its pronouns stand for.
_SELF_CONTAINED_WORDS = 8
_SELF_CONTAINED_CHARACTERS = 1000
_CONTEXT_CHARACTERS = 300


def clip(question: str, characters: int = 400) -> str:
    """That many from each end. Of a pasted page, what is asked stands at its start or its end."""
    return question if len(question) <= 2 * characters else f"{question[:characters]}\n{question[-characters:]}"


def is_follow_up(question: str) -> bool:
    if len(question) > _SELF_CONTAINED_CHARACTERS:
        return False
    # A Chinese word has about two characters.
    words = sum(0.5 * (len(term) == 1) if is_unspaced(term) else 1 for term in terms(question, stop_words=False))
    if words >= _SELF_CONTAINED_WORDS or _CHANGES_TOPIC.search(text := fold(question)):
        return False
    return not words or bool(_POINTS_BACK.search(text) or _CONTINUES.search(text))


def context_of(question: str, earlier: Sequence[str]) -> str:
    """What to search beside `question`: the earlier questions (oldest first) back to the one that set the topic."""
    context: list[str] = []
    for previous in reversed(earlier[-3:]):
        if not is_follow_up(question):
            break
        context.insert(0, previous[:_CONTEXT_CHARACTERS])
        question = previous
    return "\n".join(context)


def in_context(question: str, context: str) -> str:
    """The text to embed. All who search word it alike, so that they share one embedding."""
    return f"{context}\n{question}" if context else question
