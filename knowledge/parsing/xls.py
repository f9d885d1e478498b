"""XLS, the format of Excel before 2007."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import xlrd

from knowledge.parsing.blocks import Block, ParseContext, Unreadable
from knowledge.parsing.number_formats import REGIONAL, shown
from knowledge.parsing.sheets import Sheet, Typed, sheet_blocks
from knowledge.parsing.tables import Merge, spread

LAST_DAY = 2_957_003  # The end of the year 9999.


def read_xls(data: bytes, reading: ParseContext) -> Iterator[Block]:
    return sheet_blocks(xls_sheets(data), reading)


def xls_sheets(data: bytes) -> Iterator[Sheet]:
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True)
    except xlrd.XLRDError as error:
        raise Unreadable("encrypted" if "encrypted" in str(error) else "damaged") from error
    for each in book.sheets():
        rows = {number: [_cell(book, cell) for cell in row] for number, row in enumerate(each.get_rows(), 1)}
        merges = (Merge(top + 1, left, bottom - top, right - left) for top, bottom, left, right in each.merged_cells)
        hidden_rows = {row + 1 for row, info in each.rowinfo_map.items() if info.hidden}
        hidden_columns = {column for column, info in each.colinfo_map.items() if info.hidden}
        yield Sheet(each.name, spread(rows, merges), bool(each.visibility), hidden_rows, hidden_columns)


def _cell(book: Any, cell: Any) -> str:
    value = cell.value
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(value, ""))
    if isinstance(value, str):
        return value
    key = book.xf_list[cell.xf_index].format_key
    code = REGIONAL.get(key) or book.format_map[key].format_str or ""
    text = shown(bool(value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else value, code, bool(book.datemode))
    is_duration = re.search(r"\[(h+|m+|s+)\]", code, re.IGNORECASE)
    if not ((is_duration or cell.ctype == xlrd.XL_CELL_DATE) and 0 <= value < LAST_DAY):
        return text
    return Typed(text, timedelta(value) if is_duration or value < 1 else xlrd.xldate_as_datetime(value, book.datemode))
