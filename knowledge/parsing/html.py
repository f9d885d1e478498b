"""HTML, as a browser shows it."""

import re
from collections.abc import Iterator

import lxml.html
from lxml.html import HtmlElement

from knowledge.parsing import marks
from knowledge.parsing.blocks import Block, ParseContext, heading, paragraph
from knowledge.parsing.decoding import decode
from knowledge.parsing.numerals import numeral
from knowledge.parsing.tables import Merged, table_blocks

UNSEEN = {"head", "title", "script", "style", "template", "noscript", "rt", "rp"}
HIDING = re.compile(r"display\s*+:\s*+none", re.IGNORECASE)
HEADINGS = {f"h{level}": level for level in range(1, 7)}
BREAKS = lxml.html.defs.block_tags - {"del", "ins"} | {
    *("section", "article", "main", "aside", "header", "footer", "nav", "figure", "figcaption", "details", "summary"),
    *("option", "text"),
}
STRUCK = ("del", "s", "strike")
SPACES = re.compile(r"[ \t\n\r\f]+")
# Stands for <br> while the white space around it is collapsed.
LINE_BREAK = "\x00"
DEEPEST_INDENT = 8


def read_html(data: bytes, reading: ParseContext) -> list[Block]:
    """A page that shows nothing without its scripts is read as code."""
    markup = decode(data, reading)
    blocks = html_blocks(markup)
    return blocks if any(block.text.strip() for block in blocks) else [Block(markup, unit="line", number=1)]


def html_blocks(markup: str) -> list[Block]:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = lxml.etree.fromstring(markup.encode(errors="replace"), parser)
    return [] if root is None else list(_blocks(root, is_cell=False))


def _blocks(root: HtmlElement, is_cell: bool) -> Iterator[Block]:
    label, run = "", list[str]()  # An item's label waits for its first words.
    for piece in _walk(root, is_cell):
        if isinstance(piece, _Label):
            label = piece
        elif isinstance(piece, str):
            run.append(piece)
        else:
            lines = [SPACES.sub(" ", line).strip(" ") for line in "".join(run).split(LINE_BREAK)]
            if (text := "\n".join(lines).replace("\xa0", " ").lstrip("\n")).strip():
                yield paragraph(label + text)
                label = ""
            run = []
            if piece:
                yield piece
                label = ""


class _Label(str):
    __slots__ = ()


def _walk(root: HtmlElement, is_cell: bool) -> Iterator[str | Block | None]:
    """Running text, finished blocks, and None where a paragraph ends. Unclosed tags nest too deep for recursion."""
    walker = lxml.etree.iterwalk(root, events=("start", "end"))
    counts: list[int] = []  # Of the items in each open list.
    for event, element in walker:
        tag = element.tag
        if tag in BREAKS:
            yield None
        if tag in STRUCK and (element.text or len(element)) and not _is_hidden(element):
            yield marks.STRIKE
        if event == "end":
            if tag in ("ol", "ul"):
                counts.pop()
            yield "" if element is root else element.tail or ""
            continue
        if tag in ("ol", "ul"):
            counts.append(_number(element, "start", 1) - 1)
        if tag in UNSEEN or (tag not in ("html", "body") and _is_hidden(element)):
            walker.skip_subtree()
        elif not is_cell and (whole := _whole(element)) is not None:
            yield from whole
            walker.skip_subtree()
        else:
            if tag == "li" and counts:
                counts[-1] = _number(element, "value", counts[-1] + 1)
                yield _label(element.getparent(), counts)
            text = LINE_BREAK if tag == "br" else element.text or ""
            yield marks.raised(text) if tag == "sup" else text
    yield None


def _is_hidden(element: HtmlElement) -> bool:
    return element.get("hidden") is not None or bool(HIDING.search(element.get("style", "")))


def _label(parent: HtmlElement, counts: list[int]) -> _Label:
    sign = f"{numeral(counts[-1], parent.get('type', '1'))}." if parent.tag == "ol" else "-"
    return _Label(f"{'  ' * min(len(counts) - 1, DEEPEST_INDENT)}{sign} ")


def _whole(element: HtmlElement) -> list[Block] | None:
    if element.tag in HEADINGS:
        return [heading(_text(element), HEADINGS[element.tag])]
    if element.tag == "pre":
        for line_break in element.iter("br"):
            line_break.text = "\n"
        return [paragraph(element.text_content().lstrip("\n"))]
    if element.tag == "table" and _holds_data(element):
        captions = [paragraph(_text(caption)) for caption in element.iter("caption")]
        return [*captions, *table_blocks(dict(enumerate(_grid(element))))]
    return None


def _holds_data(table: HtmlElement) -> bool:
    """Else it lays the page out, or has text outside its cells."""
    if next(table.iterdescendants("table", "h1", "h2", "h3", "pre"), None) is not None:
        return False
    cells = table.xpath("caption|.//tr//td|.//tr//th")
    return sum(len("".join(cell.text_content().split())) for cell in cells) == len(
        "".join(table.text_content().split())
    )


def _text(element: HtmlElement) -> str:
    if len(element) == 0:
        return " ".join((element.text or "").split())
    return "\n".join(block.text.strip() for block in _blocks(element, is_cell=True))


def _grid(table: HtmlElement) -> Iterator[list[str]]:
    carried: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(row for row in table.iter("tr") if not _is_hidden(row)):
        carried = {column: entry for column, entry in carried.items() if number < entry[1]}
        cells = {column: text for column, (text, _until) in carried.items()}
        column = 0
        for cell in (cell for cell in row.iter("td", "th") if not _is_hidden(cell)):
            while column in cells:
                column += 1
            text, until = _text(cell), number + _number(cell, "rowspan", 1)
            for covered in range(column, column + max(1, _number(cell, "colspan", 1))):
                carried[covered] = Merged(text), until
                cells[covered] = carried[covered][0]
            cells[column] = text
        yield [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]


def _number(element: HtmlElement, name: str, default: int) -> int:
    digits = re.match(r"\d{1,3}", element.get(name, ""))
    return int(digits[0]) if digits else default
