"""Plain text, and what PDF shares with it: numbered headings and hard-wrapped lines."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from charset_normalizer import from_bytes

from knowledge.parsing.blocks import Block, Reading, Unreadable

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "gb18030", "cp1252"]
CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a]")
HAN = re.compile(r"[\u3000-\u303f\u3400-\u9fff\uff00-\uffef]")
NUMERAL = "[一二三四五六七八九十百零\\d]+"
NUMBERING = re.compile(
    rf"(?P<chapter>(?:chapter|part|appendix)\s+\w{{1,4}}\b|第\s*{NUMERAL}\s*[章篇部])"
    rf"|(?P<decimal>\d{{1,2}}(?:\.\d{{1,2}})+\.?\s|\d{{1,2}}\.\s)|第\s*{NUMERAL}\s*节|[一二三四五六七八九十]+、",
    re.IGNORECASE,
)
NEW_ITEM = re.compile(r"[|•]|[-*+–$#] |\+-|\d+(?:\.\d+)*[.)] ")
LONGEST_HEADING = 90
NARROWEST_WRAP = 50


def decode(data: bytes) -> str:
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=2, preemptive_behaviour=False)
    # Valid UTF-8 is no accident, however much better a few words score as something else.
    match = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset or "\0" in str(m), default=None)
    text = "" if match is None else str(match)
    if match is None or len(CONTROLS.findall(text)) > 2 + len(text) / 100:
        raise Unreadable("not_text")
    return re.sub(r"\r\n?", "\n", CONTROLS.sub("", text)).lstrip("\ufeff")


def read_text(data: bytes, reading: Reading) -> Iterator[Block]:
    lines = lines_of(decode(data))
    for number, (line, level) in enumerate(zip(lines, heading_levels(lines), strict=True), 1):
        yield Block(line, level, " ".join(line.split()) if level else "", unit="line", number=number)


def lines_of(text: str) -> list[str]:
    """As an editor counts them. `splitlines` also breaks at a form feed and at U+2028."""
    return io.StringIO(text).readlines()


def heading_levels(lines: Sequence[str]) -> list[int]:
    """Numbered lines that follow each other at one depth are a list, not headings."""
    levels = [_heading_level(line) for line in lines]
    for one, next_one in pairwise([(index, level) for index, level in enumerate(levels) if lines[index].strip()]):
        if one[1] == next_one[1]:
            levels[one[0]] = levels[next_one[0]] = 0
    return levels


def _heading_level(line: str) -> int:
    """The depth of a line such as "2.1 Leave" or "第三章 考勤", and 0 for any other."""
    match = NUMBERING.match(line)
    if not match or _width(line) > LONGEST_HEADING or line.rstrip().endswith(tuple(".,;:。，；：")):
        return 0
    if match["decimal"]:
        return len(re.findall(r"\d+", match["decimal"]))
    return 1 if match["chapter"] else 2


def wrap_margin(lines: Iterable[str]) -> float:
    """A line at least this wide was broken by the margin, not by its author."""
    widths = sorted(_width(line) for line in lines if line.strip())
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
        if level or _width(line) < margin:
            yield "".join(parts), level
            parts = []
    if parts:
        yield "".join(parts), 0


def _width(line: str) -> int:
    return len(line.rstrip()) + len(HAN.findall(line))
