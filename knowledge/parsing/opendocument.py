"""ODT, ODS and ODP."""

from collections.abc import Iterator
from itertools import chain, groupby

from knowledge.parsing.blocks import Block, ParseContext, Unreadable, paragraph
from knowledge.parsing.headings import with_numbered_headings
from knowledge.parsing.opendocument_styles import Styles
from knowledge.parsing.opendocument_text import Text
from knowledge.parsing.package import Element, Package, attribute, child, streamed
from knowledge.parsing.sheets import Sheet, sheet_blocks
from knowledge.parsing.slides import slide_blocks

CONTENT = "content.xml"


def read_odt(data: bytes, reading: ParseContext) -> list[Block]:
    package, styles = _opened(data)
    headers, footers = _margins(package, styles)
    body = _body(package, styles, reading)
    return with_numbered_headings([*headers, *Text(styles).blocks(body), *footers])


def read_odp(data: bytes, reading: ParseContext) -> Iterator[Block]:
    package, styles = _opened(data)
    text = Text(styles)
    for number, page in enumerate(_body(package, styles, reading).iterfind("{*}page"), 1):
        if styles.looks(page, "drawing-page").get("visibility") == "hidden":
            reading.omit("hidden_slides", str(number))
            continue
        titles = [shape for shape in page if attribute(shape, "class") == "title"]
        body = (block for shape in page if shape not in titles for block in _shape(shape, text))
        yield from slide_blocks(number, text.plain(titles), body, text.plain(child(page, "notes")))


def _shape(shape: Element, text: Text) -> Iterator[Block]:
    return text.blocks([shape]) if child(shape, "table") is not None else iter([paragraph(text.plain([shape]))])


def read_ods(data: bytes, reading: ParseContext) -> Iterator[Block]:
    return sheet_blocks(ods_sheets(data), reading)


def ods_sheets(data: bytes) -> Iterator[Sheet]:
    package, styles = _opened(data)
    parts = streamed(package.zip.open(CONTENT), "table-column", "table-row")
    for number, (table, own) in enumerate(groupby(parts, lambda part: next(part.iterancestors("{*}table")))):
        if not number:
            styles.add(table.getroottree().getroot())
        yield Text(styles).sheet(table, own)


def _opened(data: bytes) -> tuple[Package, Styles]:
    package, styles = Package(data), Styles()
    if package.xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
        raise Unreadable("encrypted")
    if "styles.xml" in package.names:
        styles.add(package.xml("styles.xml"))
    return package, styles


def _margins(package: Package, styles: Styles) -> Iterator[list[Block]]:
    """Its headers, then its footers: once each, and not if it is only a page's number."""
    pages = package.xml("styles.xml").findall("*/{*}master-page") if "styles.xml" in package.names else []
    for kind in ("header", "footer"):
        parts = chain.from_iterable(page.iterchildren(f"{{*}}{kind}", f"{{*}}{kind}-first") for page in pages)
        texts = dict.fromkeys(paragraph(Text(styles).plain(part)).text for part in parts)
        yield [Block(text, title=text) for text in texts if not text.strip().isdigit()]


def _body(package: Package, styles: Styles, reading: ParseContext) -> Element:
    content = package.xml(CONTENT)
    styles.add(content)
    # A table on a slide comes with a picture of itself.
    if any(child(image.getparent(), "table") is None for image in content.iter("{*}image")):
        reading.omit("pictures")
    return content.find("{*}body/*")
