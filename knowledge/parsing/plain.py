"""Text and code, which stay as they were typed and are cited by line."""

from knowledge.parsing.blocks import Block, ParseContext
from knowledge.parsing.decoding import decode, lines_of
from knowledge.parsing.headings import with_numbered_headings


def read_code(data: bytes, reading: ParseContext) -> list[Block]:
    return [Block(decode(data, reading), unit="line", number=1)]


def read_text(data: bytes, reading: ParseContext) -> list[Block]:
    return with_numbered_headings(line_blocks(decode(data, reading)))


def line_blocks(text: str) -> list[Block]:
    return [Block(line, unit="line", number=number) for number, line in enumerate(lines_of(text), 1)]
