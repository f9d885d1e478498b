"""The paragraphs, lists and tables that every kind of OpenDocument file is made of."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from knowledge.parsing import marks
from knowledge.parsing.blocks import Block, heading, paragraph
from knowledge.parsing.opendocument_styles import LEVELS, Counter, Styles
from knowledge.parsing.package import Element, attribute, child, name_of
from knowledge.parsing.sheets import Sheet, Typed
from knowledge.parsing.tables import Merge, spread, table_blocks

# What was deleted is kept in `tracked-changes`, and `number` repeats a label that is counted here.
UNSEEN = {"tracked-changes", "number", "ruby-text", "desc", "binary-data", "notes", "forms", "hidden-text", "script"}
CHARACTERS = {"tab": "\t", "line-break": "\n"}
SPACES = re.compile(r"[ \t\r\n]+")
MOST_ROWS, MOST_COLUMNS, MOST_SPACES = 1_048_576, 16_384, 1000


class Text:
    def __init__(self, styles: Styles) -> None:
        self._styles = styles
        # By a list's id, and by its style for the last list that had it.
        self._counters: dict[str, Counter] = {}
        # Notes, comments and text boxes follow the paragraph or table that they belong to.
        self._asides: list[Block] = []

    def blocks(self, parent: Element) -> Iterator[Block]:
        for element in parent:
            yield from self._blocks(element)
            asides, self._asides = self._asides, []
            yield from asides

    def plain(self, parent: Element | None) -> str:
        blocks = (block for element in (() if parent is None else parent) for block in self._blocks(element))
        return "\n".join(block.text.rstrip() for block in blocks if block.text.strip())

    def _blocks(self, element: Element, label: str = "") -> Iterator[Block]:
        name = name_of(element)
        if name in ("p", "h"):
            yield self._paragraph(element, label)
        elif name == "list":
            yield from self._list(element, self._counter_of(element), 1)
        elif name == "table":
            yield from table_blocks(self.sheet(element).rows)
        elif name not in UNSEEN and name != "annotation" and attribute(element, "display") != "none":
            for inner in element:
                yield from self._blocks(inner)

    def _paragraph(self, element: Element, label: str) -> Block:
        level = min(int(attribute(element, "outline-level", "1")), LEVELS) if name_of(element) == "h" else 0
        looks = self._styles.looks(element, "paragraph")
        if (
            level
            and not label
            and looks.get("list-style-name") != ""
            and attribute(element, "is-list-header") != "true"
        ):
            label = self._styles.outline.label(level, attribute(element, "start-value"))
        text = self._inline(element, looks)
        return heading(label + text if text.strip() else "", level)

    def _counter_of(self, element: Element) -> Counter:
        style = attribute(element, "style-name")
        earlier = style if attribute(element, "continue-numbering") == "true" else None
        counter = self._counters.get(attribute(element, "continue-list") or earlier or " ")
        counter = self._counters[style] = self._counters[attribute(element, "id")] = counter or self._styles.counter(
            style
        )
        return counter

    def _list(self, element: Element, counter: Counter, depth: int) -> Iterator[Block]:
        for item in element:
            is_counted = name_of(item) == "list-item"
            for inner in item:
                if name_of(inner) == "list":
                    yield from self._list(inner, counter, min(depth + 1, LEVELS))
                elif name_of(inner) in ("p", "h"):
                    label = counter.label(depth, attribute(item, "start-value")) if is_counted else ""
                    yield self._paragraph(inner, "  " * (depth - 1) + label)
                else:
                    continue
                is_counted = False

    def _inline(self, parent: Element, looks: dict[str, str]) -> str:
        if looks.get("display") == "none":
            return ""
        text = parent.text or ""
        pieces = [SPACES.sub(" ", text)]
        for element in parent:
            pieces += [self._piece(element), SPACES.sub(" ", element.tail or "")]
        text = "".join(pieces)
        if looks.get("text-line-through-style", "none") != "none":
            text = marks.struck(text)
        return marks.raised(text) if re.match(r"super|[1-9]", looks.get("text-position", "")) else text

    def _piece(self, element: Element) -> str:
        name = name_of(element)
        if name == "s":
            return " " * min(int(attribute(element, "c", "1")), MOST_SPACES)
        if name in CHARACTERS or name in UNSEEN:
            return CHARACTERS.get(name, "")
        if name == "note":
            mark = f"[^{element.findtext('{*}note-citation')}]"
            aside = f"{mark}: {self.plain(child(element, 'note-body')).strip()}"
        elif name == "annotation":
            mark, aside = "", marks.comment(element.findtext("{*}creator") or "", self.plain(element))
        elif ":drawing:" in element.tag:
            mark, aside = "", self.plain(element)
        else:
            return self._inline(element, self._styles.looks(element, "text"))
        self._asides.append(paragraph(aside))
        return mark

    def sheet(self, table: Element, parts: Iterable[Element] | None = None) -> Sheet:
        """`parts` are its columns and rows, if they are being streamed."""
        sheet = Sheet(attribute(table, "name"), is_hidden=self._styles.looks(table, "table").get("display") == "false")
        merges: list[Merge] = []
        column, number = 0, 1
        for part in _parts(table) if parts is None else parts:
            is_hidden = attribute(part, "visibility", "visible") != "visible"
            if name_of(part) == "table-column":
                start, column = column, min(column + _times(part, "columns-repeated"), MOST_COLUMNS)
                sheet.hidden_columns.update(range(start, column) if is_hidden else ())
                continue
            start, number = number, min(number + _times(part, "rows-repeated"), MOST_ROWS + 1)
            if cells := self._cells(part, start, merges):
                sheet.rows.update((each, cells.copy()) for each in range(start, number))
            sheet.hidden_rows.update(range(start, number) if is_hidden else ())
        spread(sheet.rows, merges)
        return sheet

    def _cells(self, row: Element, number: int, merges: list[Merge]) -> list[str]:
        cells: list[str] = []
        column = 0
        for cell in row:
            settings = {key.rpartition("}")[2]: setting for key, setting in cell.items()}
            end = min(column + int(settings.get("number-columns-repeated", 1)), MOST_COLUMNS)
            if name_of(cell) == "table-cell" and (text := self._cell(cell, settings)):
                cells += [""] * (column - len(cells)) + [text] * (end - column)
                height, width = (int(settings.get(f"number-{axis}-spanned", 1)) for axis in ("rows", "columns"))
                if height > 1 or width > 1:
                    merges.append(Merge(number, column, height, min(width, MOST_COLUMNS)))
            column = end
        return cells

    def _cell(self, cell: Element, settings: dict[str, str]) -> str:
        """The file holds each cell as it is shown."""
        is_bare = len(cell) == 1 and len(cell[0]) == 0 and not cell[0].attrib  # Most are, and this is far quicker.
        text = (cell[0].text or "") if is_bare else self.plain(cell)
        if number := settings.get("value"):
            return Typed(text or number, float(number))
        if day := settings.get("date-value"):
            return Typed(text or day, datetime.fromisoformat(day)) if day[:4].isdigit() else text
        return text


def _parts(parent: Element) -> Iterator[Element]:
    """A table's columns and rows, however they are grouped."""
    for element in parent:
        if name_of(element) in ("table-column", "table-row"):
            yield element
        elif name_of(element).startswith("table-"):
            yield from _parts(element)


def _times(element: Element, name: str) -> int:
    return int(attribute(element, f"number-{name}", "1"))
