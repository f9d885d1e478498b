"""EPUB: its chapters in reading order."""

import re
from collections.abc import Iterator

from knowledge.parsing.blocks import Block, ParseContext, Unreadable
from knowledge.parsing.decoding import decode
from knowledge.parsing.html import html_blocks
from knowledge.parsing.package import Package, beside

ENCRYPTION = "META-INF/encryption.xml"
# XHTML may close these in the tag that opens them, where HTML would take the rest of the chapter as their content.
SELF_CLOSED = re.compile(r"<(?:title|script|style)\b[^<>]*/>")


def read_epub(data: bytes, reading: ParseContext) -> Iterator[Block]:
    package = Package(data)
    index = package.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    book = package.xml(index)
    paths = {item.get("id"): beside(index, item.get("href")) for item in book.iter("{*}item")}
    chapters = dict.fromkeys(paths[entry.get("idref")] for entry in book.iter("{*}itemref"))
    locked = package.xml(ENCRYPTION).iter("{*}CipherReference") if ENCRYPTION in package.names else ()
    if any(beside("", each.get("URI")) in chapters for each in locked):  # Fonts alone often are.
        raise Unreadable("encrypted")
    for path in chapters:
        yield from html_blocks(SELF_CLOSED.sub("", decode(package.zip.read(path), ParseContext())))
