"""Finds "remember…" and "记住…" in a user's message."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory.facts.models import MOST_CHARACTERS
from memory.facts.rules.cues import SENTENCE

# In a longer message only the first and last sentences count as the user's own; the middle is what was pasted.
SHORT_MESSAGE = 600

_HINTS = ("remember", "forget", "in mind")
_CHINESE_HINT = re.compile(r"[记記][住得下一着]|牢记|别忘|不要忘")
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
# Few repeats, since a match is tried after every comma.
_OPENING = (
    r"(?:(?:please|pls|ok(?:ay)?|oh|hey|hi|also|and|but|so|now|just|btw|by the way|one more thing|always"
    r"|from now on|for the future|for future reference|(?:in|for) this (?:chat|conversation))[,，:! ]{1,4}){0,5}"
)
_POLITE = r"(?:can|could|would|will) you (?:please )?"
_ENGLISH = (
    rf"{_OPENING}(?:(?P<polite>{_POLITE})|i(?: want| need|['’]d like| would like) you to |you (?:must|should) )?"
    r"(?:remember|(?:don['’]?t|do not|never) forget|(?:keep|bear) in mind)\b(?:,? please\b)?"
    r"(?: for (?:later|next time|the future|me)\b)?"
)
_CHINESE = (
    r"(?:(?:请|請|麻烦|你|您|帮我|给我|替我|一定|务必|要|另外|还有|对了|顺便|好的?|以后)[，, ]{0,4}){0,6}"
    r"(?:[记記]住|牢记|记一下|记下来?|(?<=[请要])记得|别忘[了记]|不要忘[了记]了?)(?:一下)?"
)
_REQUEST = re.compile(rf"\s*+(?:{_ENGLISH}|{_CHINESE})", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,，;；]")
_POINTER = re.compile(
    r"(?:this|that|it|these|the following)(?: (?:\w+ )?(?:facts?|settings?|rules?|details?|things?|setup|about me))?"
    r"(?:,? please| for (?:later|next time|the future|me))?\s*(?=[:：,.!?\n]|$)"
    r"|(?:这|以下|下面|上面|以上|上述)[个些点条件一的]{0,2}(?:[设設]定|规则|信息|事情?|内容)?[吧哦啊]?(?=[:：，,。！\s]|$)"
    r"|[了吧哦啊](?=[:：，,。！]|$)",
    re.IGNORECASE,
)
_REMINISCING = re.compile(
    r"(?:when|how|what|where|who|why|whether|if|me|us|(?:the|that) (?:time|day|night)|last \w+|anything|everything)\b"
    r"(?! i (?:ask|say|write)\b)"
    r"|了|的|密码(?:功能|选项)|.*(?:[吗么呢]|没有?|的(?:方法|技巧|诀窍))\W*$",
    re.IGNORECASE,
)
_QUESTION_FOLLOWS = re.compile(r"[,，;；][^,，;；]*[?？]$")
_EDGES = " \t\r\n:：,，-–—"


class Request(NamedTuple):
    text: str  # Empty if it points at the message before.
    quote: str


def count_hints(content: str) -> int:
    """No message holds more requests than this, which costs little to know."""
    start = content[: 2 * MOST_CHARACTERS].lower()
    return sum(map(start.count, _HINTS)) + (0 if start.isascii() else len(_CHINESE_HINT.findall(start)))


def requests_in(content: str) -> Iterator[Request]:
    if len(content) > 2 * MOST_CHARACTERS:
        yield from _requests(content[:MOST_CHARACTERS], slice(0, 1))
    else:
        yield from _requests(content, slice(None))


def _requests(content: str, considered: slice) -> Iterator[Request]:
    prose = _CODE.sub(lambda code: "\n" * len(code[0]), content)
    sentences = [each for each in SENTENCE.finditer(prose) if each[0].strip()]
    taken = 0
    for number, sentence in list(enumerate(sentences))[considered]:
        before = prose[: sentence.start()].rstrip()
        is_pasted = before.endswith((":", "：")) or (len(content) > SHORT_MESSAGE and 0 < number < len(sentences) - 1)
        if sentence.start() < taken or is_pasted:
            continue
        for start in (sentence.start(), *(each.end() for each in _CLAUSE_END.finditer(prose, *sentence.span()))):
            if cue := _REQUEST.match(prose, start, sentence.end()):
                is_first = start == sentence.start()
                earlier = sentences[number - 1].start() if is_first and number else sentence.start()
                if found := _request(prose, cue, max(earlier, taken), sentence.end(), is_first):
                    text, begin, taken = found
                    yield Request(text, content[begin:taken].strip())
                break


def _request(prose: str, cue: re.Match[str], earlier: int, end: int, is_first: bool) -> tuple[str, int, int] | None:
    """What is to be remembered, and where the words that ask for it begin and end."""
    rest = prose[cue.end() : end].strip(_EDGES)
    if rest.endswith(("?", "？")) and not cue["polite"]:
        if not (question := _QUESTION_FOLLOWS.search(rest)):
            return None
        rest = rest[: question.start()]
    pointer = _POINTER.match(rest)
    # "Can you remember my name?" asks a question, and "Can you remember that I…?" a favour.
    if cue["polite"] and not re.match(r"(?:that|this|to)\b(?! (?:time|day)\b)", rest):
        return None
    if pointer:
        rest = rest[pointer.end() :].strip(_EDGES)
    elif _REMINISCING.match(rest) and prose[cue.end() : cue.end() + 1] not in ":：":
        return None
    if text := re.sub(r"^that\b,? ?", "", rest, flags=re.IGNORECASE).rstrip(".!?。！？ "):
        is_aside = not is_first and re.match(r"[a-z]", cue[0].strip()) and not _asks_plainly(prose, cue)
        return None if is_aside else (text, cue.start(), end)
    if not prose[:end].rstrip().endswith((":", "：")) and (said := prose[earlier : cue.start()].strip(_EDGES)):
        return None if said.endswith(("?", "？")) else (said.rstrip(".!。！"), earlier, end)
    following = prose[end:].strip(_EDGES).partition("\n\n")[0]
    if following.endswith(("?", "？")):
        following = ""
    return following, cue.start(), prose.index(following, end) + len(following)


def _asks_plainly(prose: str, cue: re.Match[str]) -> bool:
    """In "to read, remember and apply", the word is only part of a list."""
    return not re.match(r"\s*(?:,|and\b|or\b)", prose[cue.end() :])
