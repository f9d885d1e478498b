"""Markdown stays as it was typed. It is parsed only to find its headings and its tables' headers."""

from itertools import pairwise

from markdown_it import MarkdownIt

from knowledge.parsing.blocks import Block, ParseContext
from knowledge.parsing.decoding import decode
from knowledge.parsing.plain import line_blocks

# No rule that nests, so the time is linear.
_parser = MarkdownIt("zero").enable(["code", "fence", "heading", "hr", "lheading", "table"]).disable("inline")


def read_markdown(data: bytes, reading: ParseContext) -> list[Block]:
    return markdown_blocks(decode(data, reading))


def markdown_blocks(text: str) -> list[Block]:
    blocks = line_blocks(text)
    for token, inner in pairwise(_parser.parse(text)):
        if token.type == "heading_open" and token.map:
            blocks[token.map[0]].level, blocks[token.map[0]].title = int(token.tag[1]), " ".join(inner.content.split())
        elif token.type == "table_open" and token.map:
            header, *rows = blocks[slice(*token.map)]
            columns = header.text.strip()
            for row in rows:
                row.columns = columns
    return blocks
