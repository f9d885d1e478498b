"""HTML."""

import re
from collections.abc import Iterator

import lxml.html
from lxml.html import HtmlElement

from knowledge.parsing.blocks import Block, Reading, heading, paragraph
from knowledge.parsing.plain import decode
from knowledge.parsing.tables import table_blocks

UNSEEN = "//head|//script|//style|//template|//noscript|//nav|//svg|//body//*[@hidden]"
HEADINGS = {f"h{level}": level for level in range(1, 7)}
BREAKS = lxml.html.defs.block_tags - {"del", "ins"} | {
    *("br", "section", "article", "main", "aside", "header", "footer", "figure", "figcaption", "details", "summary")
}


def read_html(data: bytes, reading: Reading) -> list[Block]:
    markup = decode(data)
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = lxml.etree.fromstring(markup.encode(), parser)
    if root is None:
        return []
    for element in root.xpath(UNSEEN):
        element.drop_tree()
    return list(_blocks(root))


def _blocks(root: HtmlElement) -> Iterator[Block]:
    run: list[str] = []
    for piece in _walk(root):
        if isinstance(piece, str):
            run.append(piece)
            continue
        if text := " ".join("".join(run).split()):
            yield paragraph(text)
        run = []
        if piece:
            yield piece


def _walk(root: HtmlElement) -> Iterator[str | Block | None]:
    """Running text, finished blocks, and None where a paragraph ends. Unclosed tags nest too deep for recursion."""
    walker = lxml.etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        if element.tag in BREAKS:
            yield None
        if event == "end":
            yield element.tail or ""
        elif (whole := _whole(element)) is None:
            yield element.text or ""
        else:
            yield from whole
            walker.skip_subtree()
    yield None


def _whole(element: HtmlElement) -> list[Block] | None:
    if element.tag in HEADINGS:
        return [heading(_text(element), HEADINGS[element.tag])]
    if element.tag == "pre":
        return [paragraph(element.text_content())]
    if element.tag == "table" and not element.xpath(".//table|.//h1|.//h2|.//h3|.//pre"):  # Else it is layout.
        return [*(paragraph(_text(caption)) for caption in element.iter("caption")), *table_blocks(_grid(element))]
    return None


def _text(element: HtmlElement) -> str:
    for inner in element.iterdescendants(*BREAKS):
        inner.text, inner.tail = f" {inner.text or ''}", f" {inner.tail or ''}"
    return " ".join(element.text_content().split())


def _grid(table: HtmlElement) -> Iterator[list[str]]:
    """A cell that spans rows is repeated in each, so that every row stands alone."""
    carried: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(table.iter("tr")):
        cells = {column: text for column, (text, until) in carried.items() if number < until}
        column = 0
        for cell in row.iterchildren("td", "th"):
            while column in cells:
                column += 1
            cells[column] = _text(cell)
            carried[column] = cells[column], number + _span(cell, "rowspan")
            column += _span(cell, "colspan")
        yield [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]


def _span(cell: HtmlElement, name: str) -> int:
    digits = re.match(r"[1-9]\d{0,2}", cell.get(name, ""))
    return int(digits[0]) if digits else 1
