"""A column's cells as the numbers, dates or text that they stand for."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from knowledge.parsing.sheets import Typed

Value = int | float | str | None

# A column of amounts may have a few cells such as "n/a".
MOST_STRAY_SHARE = 0.2
SAMPLE_CELLS = 200
LARGEST_INTEGER = 2**63 - 1


def _amounts(groups: str, point: str) -> re.Pattern[str]:
    """A leading zero marks a code, such as a post code."""
    whole = rf"0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:[{groups}' \xa0\u202f]\d{{2,3}}){{0,4}}[{groups}' \xa0\u202f]\d{{3}}"
    return re.compile(
        r"(?P<sign>[-−+(])?(?:(?P<before>[$€£¥￥]) ?(?P<late_sign>-)?)?"
        rf"(?=[{point}]?\d)(?P<whole>{whole})?(?:[{point}](?P<fraction>\d{{1,20}}))?(?P<power>[eE][-+]\d\d?)?"
        r"[ \xa0]?(?P<after>[%€元])?\)?",
        re.ASCII,
    )


# As in 1,234.5 and 1.234,5. One column keeps to one.
_CONVENTIONS = (_amounts(",", "."), _amounts(".", ","))
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d{1,20})?", re.ASCII)
_NOT_A_DIGIT = re.compile(r"\D")


class Column(NamedTuple):
    type: str
    values: list[Value]
    strays: int = 0  # Cells of a column of numbers that hold none, and are null.


def typed_column(cells: Sequence[str]) -> Column:
    filled = [cell for cell in cells if cell and not cell.isspace()]
    if filled and set(map(type, filled)) == {str} and all(map(_PLAIN.fullmatch, filled)):  # At a tenth of the cost.
        kind = float if any("." in cell for cell in filled) else int
        return Column("REAL" if kind is float else "INTEGER", [kind(cell) if cell.strip() else None for cell in cells])
    sample = filled[:: len(filled) // SAMPLE_CELLS + 1]
    if any(_strays(sample, _numbers(sample, each)) <= len(sample) / 2 for each in _CONVENTIONS):
        readings = [_numbers(cells, _CONVENTIONS[0])]
        if _strays(cells, readings[0]):
            readings.append(_numbers(cells, _CONVENTIONS[1]))
        numbers = min(readings, key=lambda each: each.count(None))
        strays = [cell for cell, number in zip(cells, numbers, strict=True) if number is None and cell.strip()]
        # Digits in a stray cell would be lost, so then the column is text.
        if filled and len(strays) <= MOST_STRAY_SHARE * len(filled) and not any(map(_has_digits, strays)):
            is_whole = not any(type(number) is float for number in numbers)
            return Column("INTEGER" if is_whole else "REAL", numbers, len(strays))
    return Column("TEXT", [_text(cell) if type(cell) is Typed else cell.strip() or None for cell in cells])


def _strays(cells: Sequence[str], numbers: list[Value]) -> int:
    return sum(1 for cell, number in zip(cells, numbers, strict=True) if number is None and cell.strip())


def _has_digits(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and not cell.startswith("#")  # As in Excel's #DIV/0!


def _numbers(cells: Sequence[str], convention: re.Pattern[str]) -> list[Value]:
    written = {cell for cell in cells if type(cell) is not Typed}
    found = {cell: match for cell in written if (match := convention.fullmatch(cell.strip()))}
    if len({match["before"] or match["after"] for match in found.values()} - {None}) > 1:
        found = {}  # Dollars and euros cannot be added up.
    known = {cell: _number(match) for cell, match in found.items()}
    return [_held_number(cell.value) if type(cell) is Typed else known.get(cell) for cell in cells]


def _number(match: re.Match[str]) -> int | float:
    sign = "" if (match["sign"] or match["late_sign"]) in (None, "+") else "-"
    whole = sign + _NOT_A_DIGIT.sub("", match["whole"] or "0")
    power = int((match["power"] or "e0")[1:]) - 2 * (match["after"] == "%")
    return float(f"{whole}.{match['fraction'] or 0}e{power}") if match["fraction"] or power else int(whole)


def _held_number(value: object) -> Value:
    if isinstance(value, timedelta) or not isinstance(value, int | float):
        return None
    return int(value) if abs(value) < LARGEST_INTEGER and value == int(value) else float(value)


def _text(cell: Typed) -> str:
    """Dates are in the one form that SQL can compare."""
    if isinstance(cell.value, datetime):
        return str(cell.value.date() if cell.value.time() == time() else cell.value)
    return str(cell.value) if isinstance(cell.value, date | time) else str(cell)
