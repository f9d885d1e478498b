"""Markdown stays as it was typed. It is parsed only to find its headings and its tables' headers."""

from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from knowledge.parsing.blocks import Block, Reading
from knowledge.parsing.plain import decode, lines_of


def read_markdown(data: bytes, reading: Reading) -> Iterator[Block]:
    text = decode(data)
    blocks = [Block(line, unit="line", number=number) for number, line in enumerate(lines_of(text), 1)]
    # No rule that nests, so the time is linear.
    parser = MarkdownIt("zero").enable(["code", "fence", "heading", "hr", "lheading", "table"]).disable("inline")
    for token, inner in pairwise(parser.parse(text)):
        if token.type == "heading_open" and token.map:
            blocks[token.map[0]].level, blocks[token.map[0]].title = int(token.tag[1]), " ".join(inner.content.split())
        elif token.type == "table_open" and token.map:
            header, *rows = blocks[slice(*token.map)]
            columns = header.text.strip()
            for row in rows:
                row.columns = columns
    return iter(blocks)
