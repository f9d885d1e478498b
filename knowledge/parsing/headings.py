"""Headings that only their numbering marks, as typists write them."""

import re
from collections.abc import Sequence
from itertools import pairwise

from knowledge.parsing.blocks import Block
from knowledge.parsing.line_wrap import width_of

NUMERAL = "[一二三四五六七八九十百零\\d]{1,6}"
NUMBERING = re.compile(
    rf"(?P<chapter>(?:chapter|part|appendix)\s+\w{{1,4}}\b|第\s*{NUMERAL}\s*[章篇部])"
    rf"|(?P<decimal>\d{{1,2}}(?:\.\d{{1,2}})+\.?\s|\d{{1,2}}\.\s)|第\s*{NUMERAL}\s*节|[一二三四五六七八九十]+、",
    re.IGNORECASE,
)
WIDEST_HEADING = 90


def with_numbered_headings(blocks: list[Block]) -> list[Block]:
    """For a document that marks none in any other way."""
    if not any(block.level for block in blocks):
        for block, level in zip(blocks, heading_levels([block.text for block in blocks]), strict=True):
            if level and not block.columns:
                block.level, block.title = level, " ".join(block.text.split())
    return blocks


def heading_levels(lines: Sequence[str]) -> list[int]:
    """Numbered lines that follow each other at one depth are a list, not headings."""
    levels = [_level(line) for line in lines]
    for one, next_one in pairwise([(index, level) for index, level in enumerate(levels) if lines[index].strip()]):
        if one[1] == next_one[1]:
            levels[one[0]] = levels[next_one[0]] = 0
    return levels


def _level(line: str) -> int:
    """The depth of a line such as "2.1 Leave" or "第三章 考勤", and 0 for any other."""
    match = NUMBERING.match(line)
    if not match or width_of(line) > WIDEST_HEADING or line.rstrip().endswith(tuple(".,;:。，；：")):
        return 0
    if match["decimal"]:
        return len(re.findall(r"\d+", match["decimal"]))
    return 1 if match["chapter"] else 2
