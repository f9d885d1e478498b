"""A spreadsheet's cells, whatever its format, and its text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from knowledge.parsing.blocks import Block, ParseContext, heading, ranges
from knowledge.parsing.numerals import letters
from knowledge.parsing.tables import NUMBER, Merged, Rows, table_blocks


class Typed(str):
    """A cell as it is shown, which also holds the number, date or truth value behind that."""

    value: Any

    def __new__(cls, shown: str, value: Any) -> "Typed":
        cell = super().__new__(cls, shown)
        cell.value = value
        return cell


@dataclass
class Sheet:
    """Rows count from 1 and columns from 0. Merged cells have been spread."""

    name: str
    rows: Rows = field(default_factory=dict)
    is_hidden: bool = False
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)


def sheet_blocks(sheets: Iterable[Sheet], reading: ParseContext) -> Iterator[Block]:
    for sheet in sheets:
        if sheet.is_hidden:
            reading.omit("hidden_sheets", sheet.name)
            continue
        if hidden := sorted(number for number in sheet.hidden_rows if any(sheet.rows.get(number, ()))):
            reading.omit("hidden_rows", f"{sheet.name}!{ranges(hidden)}")
        rows = _without_hidden_columns(sheet, reading)
        reading.report_sheet(reading.path, sheet.name, rows, sheet.hidden_rows)
        blocks = table_blocks(rows, "row", sheet.hidden_rows)
        if first := next(blocks, None):
            yield from (heading(sheet.name, 1), first)
            yield from blocks


def _without_hidden_columns(sheet: Sheet, reading: ParseContext) -> Rows:
    if not (hidden := sheet.hidden_columns):
        return sheet.rows
    own = ([cell if not isinstance(cell, Merged) else "" for cell in row] for row in sheet.rows.values())
    header = next((row for row in own if sum(map(bool, row)) > 1), [])
    names = {column: f" ({cell})" for column, cell in enumerate(header) if cell and not NUMBER.fullmatch(cell)}
    used = {column for row in sheet.rows.values() for column, cell in enumerate(row) if cell}
    for column in sorted(hidden & used):
        reading.omit("hidden_columns", f"{sheet.name}!{letters(column + 1)}{names.get(column, '')}")
    return {n: [cell for column, cell in enumerate(row) if column not in hidden] for n, row in sheet.rows.items()}
