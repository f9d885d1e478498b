"""A slide as text, whatever its format."""

from collections.abc import Iterable, Iterator

from knowledge.parsing.blocks import Block, paragraph


def slide_blocks(number: int, title: str, body: Iterable[Block], notes: str) -> Iterator[Block]:
    title = " ".join(title.split())
    top = Block(f"# Slide {number}{': ' if title else ''}{title}\n\n", 1, title or f"Slide {number}")
    for block in (top, *body, paragraph(f"Notes: {notes.strip()}" if notes.strip() else "")):
        block.unit, block.number = "slide", number
        yield block
