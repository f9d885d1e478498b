"""Lines that a page's margin broke, joined into paragraphs again."""

import re
from collections.abc import Iterable, Iterator

HAN = re.compile(r"[\u3000-\u303f\u3400-\u9fff\uff00-\uffef]")
NEW_ITEM = re.compile(r"[|•]|[-*+–$#] |\+-|\d+(?:\.\d+)*+[.)] ")
NARROWEST_WRAP = 50


def wrap_margin(lines: Iterable[str]) -> float:
    """A line at least this wide was broken by the margin, not by its author."""
    widths = sorted(width_of(line) for line in lines if line.strip())
    return max(NARROWEST_WRAP, 0.8 * widths[len(widths) * 3 // 4]) if widths else 0


def paragraphs(lines: Iterable[tuple[str, int]], margin: float) -> Iterator[tuple[str, int]]:
    """Joins wrapped lines. Takes and yields text with its heading level."""
    parts: list[str] = []
    for line, level in lines:
        text = line.strip()
        if parts and (level or not text or NEW_ITEM.match(text)):
            yield "".join(parts), 0
            parts = []
        if not text:
            continue
        # Chinese has no spaces, so a line may break in the middle of a word.
        if parts and not (HAN.match(parts[-1][-1]) and HAN.match(text)):
            parts.append(" ")
        parts.append(text)
        if level or width_of(line) < margin:
            yield "".join(parts), level
            parts = []
    if parts:
        yield "".join(parts), 0


def width_of(line: str) -> int:
    """A Chinese character takes two columns, and two more bytes."""
    line = line.rstrip()
    return (len(line) + len(line.encode(errors="replace"))) // 2
