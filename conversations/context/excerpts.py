"""The outline and the best parts of a message that is too long for the prompt."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, count
from math import log

from conversations.context.budget import Budget
from conversations.context.sources import Found
from conversations.context.text import shorten
from conversations.context.window import Entry
from retrieval.followups import clip
from retrieval.passages import split
from retrieval.tokens import terms
from runtime.turn_priority import giving_way

MOST_TERMS = 40
# A passage that scores less than this share of the best only distracts.
WEAKEST_SHARE = 0.3

_ABOUT_THE_WHOLE = re.compile(
    r"\b(?:summar\w+|overview|outline|tl;?dr|(?:key|main) (?:points|ideas|findings)|proofread|translate|review)\b"
    r"|\bwhat(?:'s| is| are) (?:in )?(?:this|these|the|my|our) (?:file|doc|document|pdf|collection)s?\b"
    r"|\b(?:what|which|list(?: all)?(?: the)?) (?:files|documents)\b"
    r"|总结|概括|概述|摘要|归纳|要点|翻译|校对|主要内容|[讲说写]了?(?:些|的是)?什么|(?:哪些|什么)(?:文件|文档|资料|内容)"
    r"|(?:文件|文档|资料|知识库)[里中]?都?(?:有|包含)些?(?:什么|哪些|啥)\W*$",
    re.IGNORECASE,
)
_HEADING = re.compile(
    r"^ {0,4}(?:#{1,6} |(?:async |export |pub |public )?(?:def|class|function|func|fn|interface) "
    r"|\d{1,3}(?:\.\d{1,3})*[.)] |(?i:chapter|part|section) \w|第.{1,6}[章节条])[^\n]{0,80}",
    re.MULTILINE,
)


def asks_about_the_whole(question: str) -> bool:
    """No search can answer such a question."""
    return bool(_ABOUT_THE_WHOLE.search(clip(question)))


def spread(length: int) -> Iterator[int]:
    """Every position once: both ends first, and evenly spaced wherever the caller stops."""
    given: set[int] = set()
    for parts in (1 << power for power in count()):
        for position in (step * (length - 1) // parts for step in range(parts + 1)):
            if len(given) == length:
                return
            if position not in given:
                given.add(position)
                yield position


def of_messages(entries: Sequence[Entry], question: str, room: int, budget: Budget) -> list[Found]:
    """`entries` are newest first. Each gets half of the room that is left, and the last gets all of it."""
    found: list[Found] = []
    for number, entry in enumerate(entries, 1):
        if excerpt := _excerpt(entry, question, room if number == len(entries) else room // 2, budget):
            found.append(excerpt)
            room -= budget.cost(excerpt.text)
    return found


def _excerpt(entry: Entry, question: str, room: int, budget: Budget) -> Found | None:
    if room < 100:
        return None
    passages = _passages(entry.content)
    lines = list(accumulate((text.count("\n") for text in passages), initial=1))
    head = f"Message {entry.seq_id} has {lines[-1]} lines."
    if headings := _HEADING.findall(entry.content):
        head += " Its outline:\n" + shorten("\n".join(headings), room // 5, budget.count)
    room -= budget.cost(head)
    matching = _matching(passages, question)
    spare = room if asks_about_the_whole(question) else 0 if matching else room // 2
    chosen: dict[int, str] = {}
    for position in giving_way(dict.fromkeys([*matching, *spread(len(passages))])):
        text = f"(from line {lines[position]})\n{passages[position].rstrip()}"
        cost, is_sample = budget.cost(text), len(chosen) >= len(matching)
        if cost > (min(room, spare) if is_sample else room):
            break
        chosen[position], room, spare = text, room - cost, spare - is_sample * cost
    share = sum(len(passages[position]) for position in chosen) / len(entry.content)
    return Found("excerpts", "\n".join([head, *map(chosen.__getitem__, sorted(chosen))]), covers=(entry.id, share))


def _passages(text: str) -> list[str]:
    """Joined, they are the text: each keeps the indentation of its first line."""
    starts = [0]
    for start, _end in split(text)[1:]:
        line = text.rfind("\n", starts[-1], start) + 1
        starts.append(line if line and not text[line:start].strip() else start)
    return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]


def _matching(passages: list[str], question: str) -> list[int]:
    """Best first, each followed by the next passage, in which what it begins often goes on."""
    folded, scores = [text.casefold() for text in passages], [0.0] * len(passages)
    asked = clip(question).casefold()
    for term in list(dict.fromkeys([*re.findall(r"\b[a-z\d]+_\w+", asked), *terms(asked, stop_words=False)]))[
        :MOST_TERMS
    ]:
        holders = [position for position, text in enumerate(folded) if term in text]
        for position in holders:
            scores[position] += log((len(passages) + 1) / len(holders))
    floor = max(WEAKEST_SHARE * max(scores), log(2))
    best = sorted((position for position, score in enumerate(scores) if score >= floor), key=lambda at: -scores[at])
    return list(dict.fromkeys(min(position + step, len(passages) - 1) for position in best for step in (0, 1)))
