"""XLSX."""

import io
from collections.abc import Iterator
from typing import IO, Any

import openpyxl
from openpyxl.utils import range_boundaries

from knowledge.parsing.blocks import Block, ParseContext
from knowledge.parsing.number_formats import REGIONAL, shown
from knowledge.parsing.package import Package, attribute, is_on, name_of, streamed
from knowledge.parsing.sheets import Sheet, sheet_blocks
from knowledge.parsing.tables import Merge, spread

MOST_COLUMNS = 16_384


def read_xlsx(data: bytes, reading: ParseContext) -> Iterator[Block]:
    return sheet_blocks(xlsx_sheets(data), reading)


def xlsx_sheets(data: bytes) -> Iterator[Sheet]:
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    package = Package(data)
    links = package.links(package.main)
    parts = {each.get("name"): links.get(attribute(each, "id")) for each in package.xml(package.main).iter("{*}sheet")}
    for worksheet in workbook.worksheets:
        sheet = Sheet(worksheet.title, is_hidden=worksheet.sheet_state != "visible")
        if not sheet.is_hidden and (link := parts[sheet.name]):
            worksheet.reset_dimensions()  # Some programs record too small a size, which would cut rows off.
            for number, row in enumerate(worksheet.iter_rows(), 1):
                if any(cells := [_cell(cell, workbook.epoch.year == 1904) for cell in row]):
                    sheet.rows[number] = cells
            _lay_out(sheet, package.zip.open(link.path))
        yield sheet


def _cell(cell: Any, is_1904: bool) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    return shown(value, REGIONAL.get(cell.style_array.numFmtId) or cell.number_format, is_1904)


def _lay_out(sheet: Sheet, part: IO[bytes]) -> None:
    """openpyxl tells what is merged or hidden only if it holds every cell at once, at 400 bytes each."""
    merges, number = [], 0
    for element in streamed(part, "col", "row", "mergeCell"):
        kind, is_hidden = name_of(element), is_on(element.get("hidden", "0"))
        if kind == "row":
            number = int(element.get("r", number + 1))
            if is_hidden:
                sheet.hidden_rows.add(number)
        elif kind == "mergeCell":
            left, top, right, bottom = range_boundaries(element.get("ref"))
            merges.append(Merge(top, left - 1, bottom - top + 1, right - left + 1))
        elif is_hidden:
            sheet.hidden_columns.update(range(int(element.get("min")) - 1, min(int(element.get("max")), MOST_COLUMNS)))
    spread(sheet.rows, merges)
