"""XLSX: each visible sheet is a section, and cells read as they are shown."""

import io
import re
from datetime import datetime, time
from typing import Any

import openpyxl

from knowledge.parsing.blocks import Block, Reading, heading
from knowledge.parsing.tables import table_blocks

# As in [$€-407] or "¥"#,##0. [$-409] names only a locale.
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<!\[)[$€£¥￥]")


def read_xlsx(data: bytes, reading: Reading) -> list[Block]:
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    blocks: list[Block] = []
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # Some programs record too small a size, which would cut rows off.
        if sheet.sheet_state == "visible" and (rows := list(table_blocks(_grid(sheet), numbered=True))):
            blocks += [heading(sheet.title, 1), *rows]
    return blocks


def _grid(sheet: Any) -> Any:
    return (map(_shown, row) for row in sheet.iter_rows())


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool):
        if cell.number_format.endswith("%"):
            return f"{value * 100:.12g}%"
        if set(cell.number_format) == {"0"} and value == int(value):  # Codes with leading zeros.
            return str(int(value)).zfill(len(cell.number_format))
        currency = _CURRENCY.search(cell.number_format)
        amount = f"{value:.15g}" if isinstance(value, float) else str(value)
        return f"{amount} {currency[1] or currency[0]}" if currency else amount
    return str(value)
