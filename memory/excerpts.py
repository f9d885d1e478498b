"""Which part of a recalled message to give: a passage, but never half of a piece of code that would fit whole."""

import re
from collections.abc import Iterator, Sequence

from retrieval.passages import PASSAGE_BYTES, split

Span = tuple[int, int]

_LEAST_PROSE = 60
_FENCE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)(.*)", re.MULTILINE)
_INDENTED = re.compile(r"\n(?:  |\t)[ \t]*+[^\s*+•-]")
# In code, a line at the margin after an empty one begins a definition.
_MARGIN = re.compile(r"\n\n(?=[^\s})\]])")
_DEFINES = r"\b(?:def|class|function|func|fn|fun|const|let|var|type|struct|interface|table|procedure) +"


def spans(content: str, passage_number: int, whole: bool = False, names: Sequence[str] = ()) -> Iterator[Span]:
    """From the most to the least that is worth giving. Where the message defines one of `names`, that is the place."""
    is_short = len(content) <= PASSAGE_BYTES and len(content.encode(errors="replace")) <= PASSAGE_BYTES
    if whole or is_short:
        yield 0, len(content)
    if is_short or not (passages := split(content)[passage_number : passage_number + 1]):
        return
    start, end = passages[0]
    if names and (defined := re.search(rf"{_DEFINES}(?:{'|'.join(map(re.escape, names))})\b", content, re.IGNORECASE)):
        start, end = defined.span()
    blocks = [(first, last) for first, last in _code_blocks(content) if first < end and start < last]
    if blocks:
        yield min(start, blocks[0][0]), max(end, blocks[-1][1])
        first, last = max((start, blocks[0][0]), (blocks[-1][1], end), key=lambda prose: prose[1] - prose[0])
        if last - first >= _LEAST_PROSE:
            yield first, last
            return
    if blocks or _INDENTED.search(content, max(0, start - 20), end + 200):
        margins = [0, *(found.end() for found in _MARGIN.finditer(content)), len(content)]
        yield max(at for at in margins if at <= start), min(at for at in margins if at >= end)
    yield passages[0]


def _code_blocks(content: str) -> Iterator[Span]:
    opening = None
    for fence in _FENCE.finditer(content) if "```" in content or "~~~" in content else ():
        if opening is None:
            opening = fence if "`" not in fence[2] else None
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            yield opening.start(), fence.end()
            opening = None
    if opening:
        yield opening.start(), len(content)
