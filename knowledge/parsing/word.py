"""DOCX, as it reads with all tracked changes accepted."""

from collections import Counter
from collections.abc import Iterator

from knowledge.parsing import marks
from knowledge.parsing.blocks import Block, ParseContext, heading, paragraph
from knowledge.parsing.drawings import graphic_blocks
from knowledge.parsing.headings import with_numbered_headings
from knowledge.parsing.numerals import numeral
from knowledge.parsing.package import Element, Package, attribute, child, name_of
from knowledge.parsing.tables import Merged, table_blocks
from knowledge.parsing.word_styles import Numbering, Styles, value

# A drawing is stored twice, the second time as a fallback.
UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"}
CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# The boxes of forms, in the Wingdings fonts.
SYMBOLS = {"F0FE": "☑", "F052": "☑", "F0FD": "☒", "F0A8": "☐", "F0A3": "☐", "F06F": "☐", "F0FC": "✓", "F0FB": "✗"}
EQUATIONS = {"num": "({})/", "den": "({})", "sup": "^({})", "sub": "_({})", "rad": "√({})", "d": "({})"}
NOTES = {"footnoteReference": "footnotes", "endnoteReference": "endnotes", "commentReference": "comments"}


def read_docx(data: bytes, reading: ParseContext) -> list[Block]:
    return with_numbered_headings(list(_Document(Package(data), reading).blocks()))


class _Document:
    def __init__(self, package: Package, reading: ParseContext) -> None:
        self._package, self._links = package, package.links(package.main)
        self._body = child(package.xml(package.main), "body")
        self._styles = Styles(package)
        self._numbering = Numbering(package, self._styles)
        self._notes = {
            (kind, attribute(note, "id")): note
            for kind in NOTES.values()
            for part in package.linked(package.main, kind)
            for note in part
        }
        self._note_counts: Counter[str] = Counter()
        # Notes, comments and text boxes follow the paragraph or table that they belong to.
        self._asides: list[Block] = []
        if self._body is not None and self._body.find(".//{*}pic") is not None:
            reading.omit("pictures")

    def blocks(self) -> Iterator[Block]:
        yield from self._margins("header")
        for block in self._blocks(self._body):
            yield block
            if block.text.endswith("\n\n") or block.text in ("", "\n"):
                yield from self._asides
                self._asides = []
        yield from self._margins("footer")

    def _margins(self, kind: str) -> Iterator[Block]:
        """Once each, and not if it is only a page's number."""
        for part in self._package.linked(self._package.main, kind):
            self._asides.append(paragraph(self._text(part)))
        texts, self._asides = dict.fromkeys(block.text for block in self._asides), []
        return (Block(text, title=text) for text in texts if not text.strip().isdigit())

    def _blocks(self, parent: Element) -> Iterator[Block]:
        carried = ""
        for element in _within(parent, "p", "tbl"):
            if name_of(element) == "tbl":
                yield from table_blocks(dict(enumerate(self._rows(element))))
                continue
            text, carried = carried + self._inline(element), ""
            mark = child(element, "pPr", "rPr")
            if element.getnext() is not None and any(child(mark, gone) is not None for gone in ("del", "moveFrom")):
                if name_of(element.getnext()) == "p":
                    carried = text
                    continue
                if not text:
                    continue
            label = self._numbering.label(element)
            yield heading(label + text if text.strip() else "", self._styles.heading_level(element))

    def _text(self, parent: Element) -> str:
        return "\n".join(block.text.rstrip() for block in self._blocks(parent) if block.text.strip())

    def _rows(self, table: Element) -> Iterator[list[str]]:
        above: list[str] = []
        for row in _within(table, "tr"):
            if child(row, "trPr", "del") is not None:
                continue
            cells = [""] * min(int(value(row, "trPr", "gridBefore") or 0), 63)
            for cell in _within(row, "tc"):
                text, merge = self._text(cell), child(cell, "tcPr", "vMerge")
                if merge is not None and attribute(merge, "val") != "restart" and len(cells) < len(above):
                    text = text or Merged(above[len(cells)])
                cells += [text] + [Merged(text)] * (min(int(value(cell, "tcPr", "gridSpan") or 1), 63) - 1)
            yield cells
            above = cells

    def _inline(self, parent: Element) -> str:
        return "".join([self._piece(element) for element in parent])

    def _piece(self, element: Element) -> str:
        name = name_of(element)
        if name == "t":
            return element.text or ""
        if name == "r":
            return self._run(element)
        if name in UNSEEN:
            return ""
        if name in CHARACTERS:
            return CHARACTERS[name]
        if name in NOTES:
            return self._note(NOTES[name], attribute(element, "id"))
        if name == "sym":
            return SYMBOLS.get(attribute(element, "char").upper(), "")
        if name == "txbxContent":
            text = self._text(element)
            self._asides.append(paragraph(text))
            return ""
        if name == "graphicData":
            self._asides += graphic_blocks(element, self._package, self._links)
        text = self._inline(element)
        return EQUATIONS[name].format(text) if text and name in EQUATIONS else text

    def _run(self, run: Element) -> str:
        looks = self._styles.looks(run) if len(run) > 1 else {}
        if "vanish" in looks:
            return ""
        text = self._inline(run)
        if "strike" in looks or "dstrike" in looks:
            text = marks.struck(text)
        return marks.raised(text) if looks.get("vertAlign") == "superscript" else text

    def _note(self, kind: str, note_id: str) -> str:
        if (note := self._notes.pop((kind, note_id), None)) is None:
            return ""
        text = self._text(note).strip()
        if kind == "comments":
            self._asides.append(paragraph(marks.comment(attribute(note, "author"), text)))
            return ""
        self._note_counts[kind] += 1
        mark = f"[^{numeral(self._note_counts[kind], '1' if kind == 'footnotes' else 'i')}]"
        self._asides.append(paragraph(f"{mark}: {text}"))
        return mark


def _within(parent: Element, *names: str) -> Iterator[Element]:
    """Its children of these kinds, also those that a content control or a tracked insertion wraps."""
    for element in parent:
        if (name := name_of(element)) in names:
            yield element
        elif name not in UNSEEN:
            yield from _within(element, *names)
