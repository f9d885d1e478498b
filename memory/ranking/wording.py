"""What the way that a message is put says of it."""

import re
import string
from collections.abc import Sequence

import numpy as np

from memory.ranking.dates import MONTHS, WEEKDAYS
from retrieval.followups import clip
from retrieval.words import alphabet, words_in
from runtime.turn_priority import giving_way

_FIRST_PERSON = frozenset({"i", "my", "me", "we", "our", "mine"})
_SECOND_PERSON = frozenset({"you", "your"})
_TIME_WORDS = frozenset(
    {"yesterday", "today", "tomorrow", "tonight", "ago", "last", "next", "recently", "since", "weekend"}
    | {unit + plural for unit in ("week", "month", "year") for plural in ("", "s")}
    | {*MONTHS, *WEEKDAYS}
)
_KINDS = (_FIRST_PERSON, _SECOND_PERSON, _TIME_WORDS)
_KIND_OF = {word.encode(): kind for kind, words in enumerate(_KINDS, 1) for word in words}
_LETTERS = alphabet(string.ascii_lowercase.encode())
_CHINESE_TIME = re.compile(r"[昨今明前去][天年晚]|[上下]个?[周月]|\d[月日号点年]")
_GREETING = r"(?:hey|hi|hello|thanks|thank you|good (?:morning|afternoon|evening|night))(?: there)?"
_NAME_TOLD = re.compile(
    rf"(?i:(?P<own>{_GREETING}[,!.]* i(?:['’]| a)m|.{{0,60}}?\b(?:my name is|call me))|{_GREETING},?)"
    r" (?!World)(?P<name>[A-ZÀ-Þ][a-zà-ÿ]+)\b(?!['’])"
)
_REQUEST = re.compile(
    r"(?:please )?(?:tell|show|give|write|generate|create|make|list|explain|describe|compare|translate|summari[sz]e"
    r"|(?:what|how|why|where|who|which) (?:is|are|was|were|do|does|did|can|to|would|should)|(?:can|could) you)\b"
    r"|请问|请?帮我",
    re.IGNORECASE,
)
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
    mine, yours, times = counts
    return {
        "asks": np.array([_asks(content) for content in giving_way(contents)]),
        "about_self": mine > 0,
        "about_listener": yours / (mine + yours + 1),
        "tells_time": times > 0,
    }


def name_told(content: str) -> tuple[str, bool]:
    """The name in an opening such as "Hi Ana" or "My name is Ana", if any, and whether it is the writer's own."""
    found = _NAME_TOLD.match(content)
    return (found["name"], bool(found["own"])) if found else ("", False)


def _chinese_cues(text: str) -> tuple[int, int, bool]:
    """In the order of `_KINDS`."""
    return text.count("我"), text.count("你") + text.count("您"), bool(_CHINESE_TIME.search(text))


def _asks(content: str) -> bool:
    edges = clip(content, _OPENING_CHARACTERS // 2)
    return "?" in edges or "？" in edges or _REQUEST.match(content) is not None
