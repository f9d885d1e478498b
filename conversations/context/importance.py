"""How much a message will matter later, from 0 to 1, by rules that know Chinese and English."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import add
from typing import Protocol

from django.conf import settings
from django.utils.module_loading import import_string

from retrieval.followups import clip
from retrieval.tokens import STOP_WORDS, UNSPACED_RUN, WORD, fold, is_unspaced, stem

FILLER = 0.05
ASSISTANT = 0.3
ORDINARY = 0.4
ANSWER = 0.5
IMPORTANT = 0.6  # From here a turn stays in the window longer.
KEY = 0.85  # From here a message stays in the prompt for good.
PINNED = 1.0
RECURRING_BONUS = 0.2

LOOK_BACK = 12
# What matters is said at the start or the end of a long message; the middle is what was pasted.
EDGE_CHARACTERS = 400
TOPIC_CHARACTERS = 120


class Scorable(Protocol):
    @property
    def role(self) -> str: ...
    @property
    def content(self) -> str: ...


Scorer = Callable[[str, str, Sequence[Scorable]], float]


def _words(*patterns: str) -> re.Pattern[str]:
    """Each starts at a word's start. Said once, that spares trying them all at every letter."""
    return re.compile(rf"\b(?:{'|'.join(patterns)})")


_CLAUSE = re.compile(r"(?:^|[,，:：;；]\s*|\b(?:please|and|but|also) )\Z")
# Tried on each sentence that is not a question, in lower case. The first rule that fits gives the score.
# Each has English words, Chinese ones, and English words that count only at the start of a clause.
_RULES = (
    (
        0.95,
        _words(r"(?:you to|should|must) remember\b"),
        re.compile(r"记住(?<![没能不]..)(?<!^我..)(?!了)|记一下|记下来|牢记|请记得|别忘了|不要忘记|記住"),
        re.compile(r"(?:remember|don't forget|do not forget|keep in mind|bear in mind|note that)\b(?! when)"),
    ),
    (
        KEY,
        _words(
            r"(?:from now on|going forward|in future|from here on|call me|my name is)\b",
            r"(?:i'm|i am|is) (?:\w+ )?(?:allergic|diabetic|pregnant|coeliac|celiac)\b|(?:have|my) .{0,20}allerg",
        ),
        re.compile(
            r"从现在[起开]|从今[以往]后|(?:以后|今后|接下来).{0,6}(?:都|请|要|别|用|只)|永远不要|(?:始终|一律|总是)用"
            r"|我叫|我的名字[是叫]|叫我|我.{0,12}过敏"
        ),
        re.compile(r"(?:always|never) (?!mind)\w"),
    ),
    (
        0.7,
        _words(
            r"i(?:'m| am) (?:an? |from |\d+ |vegan|vegetarian|married)",
            r"i (?:really |also |don't |do not )?(?:live|work|study|moved|prefer|like|love|hate|dislike|use|own)\b",
            r"my (?:\w+(?:'s)? ){1,3}(?:is|are|was)\b",
            r"(?:i|we)(?:'ve| have)? (?:decided|chose|chosen|agreed|settled on)\b|deadline is\b",
            r"(?:let's|we'll|i'll|we will|i will) (?:go with|use|stick with|switch to)\b",
        ),
        re.compile(
            r"我(?:是|住在|在.{1,12}(?:工作|上班|上学)|来自|今年|搬到|不?喜欢|讨厌|不吃|养了|有[一两个])|我的.{1,8}[是叫在]"
            r"|决定|就用|就选|确定用|定下来|截止"
        ),
        None,
    ),
)
_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？]*")
_QUESTION = re.compile(r"[?？]$|[吗呢么]\W*$|^(?:do|did|what|how|why|where|who)\b(?! not)")
_FILLER = re.compile(
    r"(?:ok(?:ay)?|k|yes|yeah|yep|no|nope|sure|thanks?|thank you|thx|ty|cool|nice|great|good|fine|right|alright"
    r"|got it|i see|hm+|oh|ah|wow|lol|(?:ha)+h?|hi|hello|hey|bye|you're welcome|a lot|so much"
    r"|好的?|嗯|哦|噢|啊|哈|呵|嘿|行|对的?|是的?|可以|收到|明白|知道|了解|懂|谢谢你?|多谢|不客气|你好|再见|了|吧|\W){1,12}+"
)
_SHORT = 40


def score(role: str, text: str, earlier: Sequence[Scorable]) -> float:
    """`earlier` holds the messages before it, oldest first. LONGTHREAD_IMPORTANCE_SCORER replaces the rules."""
    if role == "system":
        return PINNED
    return min(1.0, max(0.0, _scorer(settings.LONGTHREAD_IMPORTANCE_SCORER)(role, text, earlier[-LOOK_BACK:])))


def by_rules(role: str, text: str, earlier: Sequence[Scorable]) -> float:
    text = text.strip()
    is_filler = len(text) <= _SHORT and (not text or _FILLER.fullmatch(text.lower()) is not None)
    if role != "user":
        return FILLER if is_filler else ASSISTANT
    base = ORDINARY
    if text and len(text) <= _SHORT and _asks_something(earlier):
        base = ORDINARY if is_filler else ANSWER
    elif is_filler:
        return FILLER
    statements = _statements(text)
    for value, english, chinese, command in _RULES:
        for each in statements:
            if english.search(each) or (not each.isascii() and chinese.search(each)):
                return value
            if command and any(_CLAUSE.search(each, 0, found.start()) for found in command.finditer(each)):
                return value
    return round(base + RECURRING_BONUS, 2) if _keeps_returning(text, earlier) else base


@cache
def _scorer(path: str) -> Scorer:
    return import_string(path) if path else by_rules


def _statements(text: str) -> list[str]:
    statements = []
    for sentence in _SENTENCE.findall(clip(text, EDGE_CHARACTERS).lower().replace("’", "'")):
        sentence = sentence.strip()
        if _QUESTION.search(sentence):
            # "I'm allergic to nuts, what can I eat?" still states something.
            sentence = sentence[: max(0, sentence.rfind(","), sentence.rfind("，"))]
        statements.append(sentence)
    return statements


def _asks_something(earlier: Sequence[Scorable]) -> bool:
    if not earlier or earlier[-1].role != "assistant":
        return False
    ending = earlier[-1].content[-EDGE_CHARACTERS:]
    return "?" in ending or "？" in ending or re.search(r"(?im)^[ \t]*+2[.)、]|请选择|\bchoose\b", ending) is not None


def _keeps_returning(text: str, earlier: Sequence[Scorable]) -> bool:
    """Whether the user has raised one of its subjects twice before."""
    openings = [said.content[:TOPIC_CHARACTERS].lower() for said in earlier if said.role == "user"]
    if len(openings) < 2:
        return False
    together = "\n".join(openings)
    for term in _subjects(text[:TOPIC_CHARACTERS], together):
        if len(term) >= (2 if is_unspaced(term) else 4) and together.count(term) >= 2:
            times = len([opening for opening in openings if term in opening])
            # A word in every message of a long run is a habit of speech, not a subject.
            if times >= 2 and (times < len(openings) or times <= 3):
                return True
    return False


def _subjects(text: str, together: str) -> Iterator[str]:
    """The terms of `text` that occur in `together`. Made one at a time, since an early one often settles it."""
    text = fold(text)
    for word in WORD.findall(text):
        if word not in STOP_WORDS and (term := stem(word)) in together:
            yield term
    for run in () if text.isascii() else UNSPACED_RUN.findall(text):
        for pair in map(add, run, run[1:]):
            if pair in together and pair not in STOP_WORDS and not STOP_WORDS.issuperset(pair):
                yield pair
