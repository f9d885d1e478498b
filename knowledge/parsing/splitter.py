"""Cuts a document's text into passages. Joined, they are that text again."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from knowledge.parsing.blocks import Block, Unit

# In UTF-8 bytes, which follow a model's tokens across languages far better than characters do.
PASSAGE_BYTES = 900
LONGEST_HEADING = 300
LONGEST_PATH = 300
LONGEST_COLUMNS = 2000
LONGEST_RUNNING_HEAD = 100
SEPARATOR = " › "
# A terminal's colours, control characters other than tab and line feed, and what no database stores.
INVISIBLE = re.compile("\x1b\\[[\\d;]{0,40}m|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
# Where to cut, from best to worst.
BREAKS = (("\n\n",), ("\n",), (". ", "! ", "? ", "。", "！", "？"), (", ", "; ", "，", "；", "、"), (" ",))


@dataclass(frozen=True)
class Excerpt:
    """The fields of a `knowledge.models.Passage`."""

    text: str
    heading: str
    columns: str
    path: str
    page: int | None
    unit: Unit
    first: int | None
    last: int | None


def split(blocks: Iterable[Block]) -> Iterator[Excerpt]:
    for section in _sections(filter(lambda block: block.text, map(_visible, blocks))):
        yield from _excerpts(section)


def _visible(block: Block) -> Block:
    if not INVISIBLE.search(block.text + block.columns):
        return block
    text, title, columns = (INVISIBLE.sub("", each) for each in (block.text, block.title, block.columns))
    return replace(block, text=text, title=title, columns=columns)


Placed = tuple[str, Block]  # With the path of headings above it.


def _sections(blocks: Iterable[Block]) -> Iterator[list[Placed]]:
    """What no passage crosses: a file, a page, a slide, or the text under a heading together with that heading."""
    section: list[Placed] = []
    trail: list[Block] = []
    headings, place, has_body = "", None, False
    for block in blocks:
        is_blank = block.text.isspace()
        its_place = (block.path, block.page, block.number if block.unit == "slide" else None)
        if not is_blank and (its_place != place or (block.level and has_body)):
            if place:
                yield section
                section = []
            if place and block.path != place[0]:
                trail, headings = [], ""
            place, has_body = its_place, False
        if block.level:
            trail = [*(above for above in trail if above.level < block.level), block]
            headings = SEPARATOR.join(above.title[: LONGEST_HEADING // 2] for above in trail)[-LONGEST_HEADING:]
        elif not (is_blank or block.title or (not section and _may_be_running_head(block))):
            has_body = True
        section.append((headings, block))
    if place:
        yield section


def _may_be_running_head(block: Block) -> bool:
    """Alone above a heading, it would make a passage that says nothing."""
    return bool(block.page) and len(block.text) < LONGEST_RUNNING_HEAD and block.text.rstrip()[-1] not in ".。"


def _excerpts(section: list[Placed]) -> Iterator[Excerpt]:
    text = "".join(block.text for _headings, block in section)
    offsets = list(accumulate((len(block.text) for _headings, block in section), initial=0))
    place = next(block for _headings, block in section if not block.text.isspace())
    line: int | None = None
    for start, end in _ranges(text):
        piece = text[start:end]
        held = section[bisect_right(offsets, start) - 1 : bisect_right(offsets, end - 1)]
        opening = held[0][1]
        numbered = [block for _headings, block in held if block.number]
        unit, first, last = (
            (numbered[0].unit, numbered[0].number, numbered[-1].number) if numbered else ("", None, None)
        )
        if unit == "line" and (first := line or first):
            lines = piece[len(opening.text) :] if opening.number is None else piece  # A label is no line.
            last, line = first + lines.rstrip().count("\n"), first + lines.count("\n")
        columns = (
            opening.columns if len(opening.columns) <= LONGEST_COLUMNS else f"{opening.columns[:LONGEST_COLUMNS]}…"
        )
        yield Excerpt(piece, held[-1][0], columns, place.path[-LONGEST_PATH:], place.page, unit, first, last)


def _ranges(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        ahead = text[start : start + 2 * PASSAGE_BYTES].encode()
        if len(ahead.rstrip()) <= PASSAGE_BYTES and start + 2 * PASSAGE_BYTES >= len(text):
            end = len(text)
        else:
            # The last two share what is left, so that a section does not end in a scrap.
            room = min(PASSAGE_BYTES, len(ahead) * 2 // 3)
            end = start + _last_break(ahead[:room].decode(errors="ignore"))
        yield start, end
        start = end


def _last_break(text: str) -> int:
    for marks in BREAKS:
        if ends := [found + len(mark) for mark in marks if (found := text.rfind(mark, len(text) // 2)) >= 0]:
            return max(ends)
    return len(text)
