"""Rows of any table, and CSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from knowledge.parsing.blocks import Block, Reading, Unit
from knowledge.parsing.plain import decode

SAMPLE_ROWS = 50


def table_blocks(rows: Iterable[Iterable[str]], *, numbered: bool = False) -> Iterator[Block]:
    """One block a row. Rows above the header, such as a title, are paragraphs."""
    cleaned = ((number, _cells(row)) for number, row in enumerate(rows, 1))
    filled = [(number if numbered else None, cells) for number, cells in cleaned if cells]
    if not filled:
        return
    indent = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in filled)
    filled = [(number, cells[indent:]) for number, cells in filled]
    counts = [sum(map(bool, cells)) for _, cells in filled[:SAMPLE_ROWS]]
    start = next(i for i, count in enumerate(counts) if count > max(counts) / 2)
    header = " | ".join(filled[start][1]) if len(filled[start][1]) > 1 else ""
    unit: Unit = "row" if numbered else ""
    for index, (number, cells) in enumerate(filled):
        yield Block(" | ".join(cells) + "\n", columns=header if index > start else "", unit=unit, number=number)
    yield Block("\n")


def _cells(row: Iterable[str]) -> list[str]:
    cells = [" ".join(cell.split()) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def read_csv(data: bytes, reading: Reading) -> Iterator[Block]:
    text = re.sub(r"\Asep=.\n", "", decode(data))  # Excel's hint, which it does not show as a row.
    csv.field_size_limit(len(text) + 1)
    separator = max("\t;,|", key=lambda candidate: _regularity(text, candidate))
    return table_blocks(_rows(text, separator), numbered=True)


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows agree on a number of columns, and that number. csv.Sniffer gives up at a title row."""
    widths = Counter(len(row) for row in islice(_rows(text, separator), SAMPLE_ROWS) if len(row) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))
