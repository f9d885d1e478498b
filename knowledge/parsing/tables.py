"""The rows of any table as text, and the guess at which of them is a header."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from knowledge.parsing.blocks import Block, Unit

SAMPLE_ROWS = 50
MOST_HEADER_ROWS = 3
NUMBER = re.compile(r"[-+(]?[$€£¥￥]? ?\d[\d,.' ]*+[%)€]?")
YEAR = re.compile(r"(?:19|20)\d\d")

# The cells as they are shown, by row number.
Rows = dict[int, list[str]]


class Merged(str):
    """A merged cell's text, in the places that the cell covers besides its first."""

    __slots__ = ()


class Merge(NamedTuple):
    row: int
    column: int  # From 0.
    height: int
    width: int


@dataclass
class Table:
    """Row numbers: of what stands above the header, such as a title, of the header, and of the rest."""

    above: list[int]
    header: list[int]
    body: list[int]


def spread(rows: Rows, merges: Iterable[Merge]) -> Rows:
    """Gives every place that a merged cell covers its text, so that each row and column stands alone."""
    numbers = sorted(rows)
    for top, left, height, width in merges:
        if text := "".join(rows.get(top, [])[left : left + 1]):
            copies = [Merged(text)] * width
            for number in numbers[bisect_left(numbers, top) : bisect_left(numbers, top + height)]:
                cells, skipped = rows[number], int(number == top)
                cells += [""] * (left - len(cells))
                cells[left + skipped : left + width] = copies[skipped:]
    return rows


def tidied(rows: Rows) -> Rows:
    """Without empty rows, and without the empty columns at either side."""
    filled = {number: cells for number, row in rows.items() if (cells := _without_empty_end(row))}
    margin = min((next(i for i, cell in enumerate(cells) if cell.strip()) for cells in filled.values()), default=0)
    return {number: cells[margin:] for number, cells in filled.items()} if margin else filled


def _without_empty_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end] if end < len(cells) else cells


def table_blocks(rows: Rows, unit: Unit = "", skipped: Iterable[int] = ()) -> Iterator[Block]:
    """One block a row. `skipped` rows are hidden, and so leave no gap."""
    rows, hidden = tidied(rows), set(skipped)
    for table in tables_in(rows, hidden):
        columns = "\n".join(_line(rows[number]) for number in table.header)
        for numbers, header in ((table.above + table.header, ""), (table.body, columns)):
            for number in numbers:
                yield Block(f"{_line(rows[number])}\n", columns=header, unit=unit, number=number if unit else None)
        yield Block("\n")


def _line(cells: list[str]) -> str:
    if _is_banner(cells):
        cells = cells[:1]
    if len(cells) == 1:
        return cells[0].strip()
    return " | ".join([" ".join(cell.split()).replace("|", "\\|") for cell in cells])


def _is_banner(cells: list[str]) -> bool:
    return all(isinstance(cell, Merged) and cell == cells[0] for cell in cells[1:])


def tables_in(rows: Rows, hidden: set[int]) -> list[Table]:
    """Takes tidied rows. An empty row ends a table, unless figures go on below it as before."""
    tables: list[Table] = []
    for group in _groups(rows, hidden):
        table, last = _table(rows, group), tables[-1] if tables else None
        if not last or not (last.header and len(rows[group[0]]) <= max(len(rows[n]) for n in last.header)):
            tables.append(table)
        elif (not (table.above or table.header) and _count(rows[group[0]]) > 1) or not last.body:
            last.body += group
        else:
            tables.append(table)
    return tables


def _groups(rows: Rows, hidden: set[int]) -> list[list[int]]:
    groups: list[list[int]] = []
    previous = None
    for number in sorted(rows.keys() | hidden):
        if number - 1 != previous:
            groups.append([])
        if number not in hidden:
            groups[-1].append(number)
        previous = number
    return [group for group in groups if group]


def _table(rows: Rows, numbers: list[int]) -> Table:
    sample = [rows[number] for number in numbers[:SAMPLE_ROWS]]
    counts = list(map(_count, sample))
    start = end = next(i for i, count in enumerate(counts) if count > max(counts) / 2 or _has_groups(sample[i]))
    if counts[start] > 1 and _names_columns(sample[start], sample[start + 1 :]):
        end += 1
        while (
            end < min(start + MOST_HEADER_ROWS, len(sample) - 1)
            and _has_groups(sample[end - 1])
            and _names_columns(sample[end], sample[end + 1 :])
        ):
            end += 1
    return Table(numbers[:start], numbers[start:end], numbers[end:])


def _count(cells: list[str]) -> int:
    return 1 if _is_banner(cells) else sum(1 for cell in cells if cell.strip())


def _has_groups(cells: list[str]) -> bool:
    """As years have over their quarters: merged or, once saved as CSV, followed by gaps."""
    return _count(cells) > 2 - any(isinstance(cell, Merged) for cell in cells) and any(
        isinstance(cell, Merged) or not cell.strip() for cell in cells[1:]
    )


def _names_columns(cells: list[str], below: list[list[str]]) -> bool:
    """Not if it holds an amount, or figures of the same shape as those under them."""
    for cell, under in zip_longest(cells, below[0] if below else [], fillvalue=""):
        shape = _shape(cell)
        if shape == "0" or ("0" in shape and shape == _shape(under) and not isinstance(under, Merged)):
            return False
    return True


def _shape(cell: str) -> str:
    cell = cell.strip()
    if YEAR.fullmatch(cell):
        return "0000"
    return "0" if NUMBER.fullmatch(cell) else re.sub(r"\d+", "0", cell)
