"""PPTX: each slide's title, then its other shapes, then its notes."""

from collections import Counter
from collections.abc import Iterable, Iterator

from knowledge.parsing.blocks import Block, ParseContext, paragraph
from knowledge.parsing.drawings import graphic_blocks, line_of, text_of
from knowledge.parsing.numerals import numeral
from knowledge.parsing.package import Element, Link, Package, attribute, child, is_on, name_of
from knowledge.parsing.slides import slide_blocks
from knowledge.parsing.tables import Merge, spread, table_blocks

TITLES = ("title", "ctrTitle")
FIRST_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I", "circleN": "①"}


def read_pptx(data: bytes, reading: ParseContext) -> Iterator[Block]:
    package = Package(data)
    links = package.links(package.main)
    for number, entry in enumerate(package.xml(package.main).iterfind("{*}sldIdLst/{*}sldId"), 1):
        path = links[attribute(entry, "id")].path
        slide = package.xml(path)
        if not is_on(slide.get("show", "1")):
            reading.omit("hidden_slides", str(number))
            continue
        if slide.find(".//{*}pic") is not None:
            reading.omit("pictures")
        shapes = list(_shapes(child(slide, "cSld", "spTree")))
        title = " ".join(text_of(shape) for shape in shapes if _role(shape) in TITLES)
        body = _blocks((shape for shape in shapes if _role(shape) not in TITLES), package, package.links(path))
        pages = package.linked(path, "notesSlide")
        notes = [text_of(shape) for page in pages for shape in page.iter("{*}sp") if _role(shape) in ("body", "")]
        yield from slide_blocks(number, title, body, "\n".join(notes))


def _shapes(group: Element) -> Iterator[Element]:
    for shape in group:
        properties = shape.find("*/{*}cNvPr")
        if properties is not None and is_on(properties.get("hidden", "0")):
            continue
        if name_of(shape) in ("sp", "graphicFrame"):
            yield shape
        elif name_of(shape) in ("grpSp", "AlternateContent", "Choice"):
            yield from _shapes(shape)


def _role(shape: Element) -> str:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return "" if placeholder is None else str(placeholder.get("type", "body"))


def _blocks(shapes: Iterable[Element], package: Package, links: dict[str, Link]) -> Iterator[Block]:
    for shape in shapes:
        if (graphic := child(shape, "graphic", "graphicData")) is None:
            yield paragraph("\n".join(_lines(shape)))
        elif (table := child(graphic, "tbl")) is None:
            yield from graphic_blocks(graphic, package, links)
        else:
            yield from _table(table)


def _lines(shape: Element) -> Iterator[str]:
    counts: Counter[int] = Counter()
    for each in shape.iter("{*}p"):
        if not (line := line_of(each)).strip():
            continue
        properties, numbering = child(each, "pPr"), child(each, "pPr", "buAutoNum")
        depth = 0 if properties is None else min(int(properties.get("lvl", 0)), 8)
        counts = Counter({level: count for level, count in counts.items() if level < depth + (numbering is not None)})
        if numbering is not None:
            first = FIRST_NUMERALS.get(numbering.get("type", "")[:7], "1")
            line = f"{numeral(int(numbering.get('startAt', 1)) + counts[depth], first)}. {line}"
            counts[depth] += 1
        yield "  " * depth + line


def _table(table: Element) -> Iterator[Block]:
    rows = [row.findall("{*}tc") for row in table.iterfind("{*}tr")]
    merges = (
        Merge(number, column, int(cell.get("rowSpan", 1)), int(cell.get("gridSpan", 1)))
        for number, row in enumerate(rows)
        for column, cell in enumerate(row)
        if not is_on(cell.get("hMerge", "0")) and not is_on(cell.get("vMerge", "0"))
    )
    return table_blocks(spread({number: list(map(text_of, row)) for number, row in enumerate(rows)}, merges))
