"""DOCX, with headings from their outline level, whatever their style is called."""

import io
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import docx

from knowledge.parsing.blocks import Block, Reading, heading
from knowledge.parsing.plain import heading_levels
from knowledge.parsing.tables import table_blocks

BODY_TEXT = 9  # The outline level of a paragraph that is no heading.
# Unlike python-docx's own `text`, this takes in tracked insertions, fields and text boxes (each is stored twice).
RUNS = (
    ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name()='Fallback']"
    " or w:rPr/w:vanish[not(@w:val='0' or @w:val='false' or @w:val='off')])]"
)


def read_docx(data: bytes, reading: Reading) -> list[Block]:
    document = docx.Document(io.BytesIO(data))

    @cache
    def style_level(style_id: str | None) -> int:
        style = document.styles.element.get_by_id(style_id) if style_id else None
        if style is None:
            return 0
        named = re.fullmatch(r"heading (\d)", style.name_val or "", re.IGNORECASE)
        return int(named[1]) if named else _outline_level(style) or style_level(style.basedOn_val)

    blocks: list[Block] = []
    for element in document.element.body.xpath(".//w:p[not(ancestor::w:tbl or ancestor::w:p)]|.//w:tbl"):
        if element.tag.endswith("}p"):
            blocks.append(heading(_text(element), _outline_level(element) or style_level(element.style)))
        elif not element.xpath("ancestor::w:tbl|ancestor::w:p"):
            blocks += table_blocks(_grid(element))
    if not any(block.level for block in blocks):  # Many people number their headings and never use styles.
        for block, level in zip(blocks, heading_levels([block.text for block in blocks]), strict=True):
            if level and not block.columns:
                block.level, block.title = level, " ".join(block.text.split())
    return blocks


def _outline_level(element: Any) -> int:
    levels = [int(value) for value in element.xpath("w:pPr/w:outlineLvl/@w:val")]
    return levels[0] + 1 if levels and levels[0] != BODY_TEXT else 0


def _text(paragraph: Any) -> str:
    return "".join(run.text for run in paragraph.xpath(RUNS))


def _grid(table: Any) -> Iterator[list[str]]:
    above: list[str] = []
    for row in table.xpath("w:tr|w:sdt/w:sdtContent/w:tr"):
        cells = [""] * row.grid_before
        for cell in row.xpath("w:tc|w:sdt/w:sdtContent/w:tc"):
            merged = cell.vMerge == "continue" and len(cells) < len(above)
            own = " ".join(map(_text, cell.xpath(".//w:p[not(ancestor::w:p)]")))
            cells += [above[len(cells)] if merged else own] + [""] * (cell.grid_span - 1)
        yield cells
        above = cells
