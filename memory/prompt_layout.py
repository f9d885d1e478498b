"""Lays recalled messages out for a prompt: as many as fit, in the order of time, under their chats' titles.

docs/developers/recall.md has an example.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date, tzinfo
from typing import NamedTuple

from conversations.context.text import one_line, prompt_text
from memory import excerpts
from memory.excerpts import Span
from memory.hits import Hit
from memory.recollection import Passage, Recollection

# With the instructions and a question, a new chat's prompt then stays under 4,000 tokens.
MOST_TOKENS = 3750
# One of the best messages may take these shares of the room that is left, and any other the last of the whole room.
SHARE_FOR_WANTED_TEXT = 1 / 2
SHARE_FOR_WANTED_CODE = 9 / 10
SHARE_FOR_LEADING = 1 / 8
SHARE_FOR_LEADING_CODE = 1 / 4
SHARE_FOR_OTHERS = 1 / 20
# A title that is only the start of the first message says little, at the cost of a passage.
OPENING_CHARACTERS = 24
UNTITLED = "Chat"
CUT = "[…]"

_BACKTICKS = re.compile("`+")
_LATENESS = ("", " (the latest chat before this one)", " (a recent chat)")

Count = Callable[[str], int]


class Note(NamedTuple):
    text: str  # With any heading that stands before it.
    message: Hit | None = None
    passage_number: int = 0
    span: Span = (0, 0)


class _Quote(NamedTuple):
    message: Hit
    passage_number: int
    span: Span
    day: date
    text: str
    line: str
    tokens: int


def lay_out(recalled: Recollection, count: Count, zone: tzinfo) -> list[Note]:
    """`count` gives a text's tokens. Each note is taken to end with a line break."""
    more = prompt_text(__file__, "more")
    left, has_more = recalled.tokens - count(f"{more}\n"), recalled.has_more
    lateness = {each.message.conversation: each.lateness for each in recalled.passages if each.lateness}
    chats: dict[str, list[_Quote]] = {}
    days: set[tuple[str, date]] = set()
    said = {recalled.question.strip()}
    for passage in recalled.passages:
        chat, day = passage.message.conversation, passage.message.created_at.astimezone(zone).date()
        headings = 0 if (chat, day) in days else count(f"{day}\n")
        if chat not in chats:
            headings += count(f"{_heading(passage.message.title, lateness.get(chat, 0))}\n")
        quote = _quote(passage, day, recalled, count, left - headings)
        if quote is None or quote.text in said:
            continue
        if headings + quote.tokens > left:
            has_more |= passage.clears_bar
            continue
        chats.setdefault(chat, []).append(quote)
        days.add((chat, day))
        said.add(quote.text)
        left -= headings + quote.tokens
    by_time = sorted(chats, key=lambda chat: max((each.message.created_at, each.message.id) for each in chats[chat]))
    notes = [note for chat in by_time for note in _of_chat(chats[chat], lateness.get(chat, 0))]
    return [*notes, Note(more)] if notes and has_more else notes


def _quote(passage: Passage, day: date, recalled: Recollection, count: Count, left: int) -> _Quote | None:
    """The widest excerpt within the message's share of the room, or else the narrowest."""
    message, quote = passage.message, None
    shares = (
        (SHARE_FOR_WANTED_TEXT, SHARE_FOR_WANTED_CODE)
        if recalled.wants_text
        else (SHARE_FOR_LEADING, SHARE_FOR_LEADING_CODE)
    )
    for number, span in enumerate(excerpts.spans(message.content, passage.number, passage.is_leading, recalled.names)):
        most = shares[number > 0] * left if passage.is_leading else SHARE_FOR_OTHERS * recalled.tokens
        if text := message.content[slice(*span)].strip("\n").rstrip():
            line = _line(message, text, span)
            quote = _Quote(message, passage.number, span, day, text, line, count(f"{line}\n"))
            if quote.tokens <= most:
                break
    return quote


def _line(message: Hit, text: str, span: Span) -> str:
    """Several lines stay as they are, inside a fence that they cannot close, so that none passes for another note."""
    opening = f"{one_line(message.name).lstrip('# ') or message.role}:{f' {CUT}' if span[0] else ''}"
    ending = f" {CUT}" if message.content[span[1] : span[1] + 20].strip() else ""
    if len(text.splitlines()) == 1:
        return f"{opening} {text}{ending}"
    fence = "`" * max([3, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
    return "\n".join([opening, fence, text, fence, *ending.split()])


def _of_chat(quotes: list[_Quote], lateness: int) -> Iterator[Note]:
    quotes.sort(key=lambda quote: (quote.day, quote.message.seq_id))
    title, day = quotes[0].message.title, None
    is_quoted = len(title) > len(UNTITLED) and one_line(quotes[0].text).startswith(title.rstrip("…"))
    headings = f"{_heading('' if is_quoted else title, lateness)}\n"
    for quote in quotes:
        if quote.day != day:
            day, headings = quote.day, f"{headings}{quote.day}\n"
        yield Note(headings + quote.line, quote.message, quote.passage_number, quote.span)
        headings = ""


def _heading(title: str, lateness: int) -> str:
    title = one_line(title)
    if title.endswith("…") and len(title) > OPENING_CHARACTERS:
        title = f"{title[:OPENING_CHARACTERS].rstrip()}…"
    return f"## {title or UNTITLED}{_LATENESS[min(lateness, 2)]}"
