"""The child process that turns a page into text, as `knowledge.parsing.child` does a file."""

import codecs
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urljoin

import lxml.html
from lxml.html import HtmlElement

from knowledge.parsing.blocks import ParseContext
from knowledge.parsing.child import Answer, serve
from knowledge.parsing.decoding import decode
from knowledge.parsing.formats import read
from knowledge.parsing.html import html_blocks

HTML = ("text/html", "application/xhtml+xml")
CHROME = ".//nav|.//aside|.//footer|.//dialog|.//svg|.//button|.//select|.//*[@role='navigation' or @role='banner']"
LONGEST_LINK = 500


def convert(data: bytes, order: dict[str, Any], answer: Answer) -> None:
    reading, title = ParseContext(), ""
    with suppress(LookupError):
        # Pages that call themselves the first of these are written in the second.
        name = codecs.lookup(order["charset"]).name
        reading.encoding = {"gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252"}.get(name, name)
    if order["type"] in HTML and not data.startswith(b"%PDF-"):
        title, text = _article(decode(data, reading), order["url"])
    else:
        pieces, page = [], None
        for block in read(data, "page.txt", reading):
            pieces += [f"(page {block.page})\n" if block.page and block.page != page else "", block.text]
            page = block.page or page
        text = "".join(pieces)
    answer("page", [title, text.strip()])


def _article(markup: str, url: str) -> tuple[str, str]:
    """The part that the page marks as its content, or all but its menus. A link is followed by its address."""
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    if (root := lxml.etree.fromstring(markup.encode(errors="replace"), parser)) is None:
        return "", ""
    title = " ".join((root.findtext(".//title") or "").split())[:200]
    base = "".join(root.xpath("(//base/@href)[1]"))
    for element in root.xpath(f".//script|.//style|{CHROME}"):
        if not element.xpath(".//main|.//article"):
            element.drop_tree()
    marked = root.xpath("//main|//*[@role='main']|//article")
    content = max(marked, key=_length, default=root)
    content = content if 2 * _length(content) > _length(root) else root
    for link in content.xpath(".//a[@href]"):
        with suppress(ValueError):
            address = quote(urljoin(urljoin(url, base), link.get("href").strip()), safe="%/:?#[]@!$&'()*+,;=~")
            is_elsewhere = re.match("https?://", address) and not link.get("href").startswith("#")
            if is_elsewhere and len(address) <= LONGEST_LINK and link.text_content().strip() not in ("", address):
                link.tail = f" <{address}>{link.tail or ''}"
    blocks = html_blocks(lxml.html.tostring(content, encoding="unicode", with_tail=False))
    return title, "".join(block.text for block in blocks)


def _length(element: HtmlElement) -> int:
    return len("".join(element.text_content().split()))


if __name__ == "__main__":
    serve(convert)
