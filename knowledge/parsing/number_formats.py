"""A cell's value as its number format shows it."""

import re
from datetime import datetime, time, timedelta
from functools import cache
from typing import Any

from xlfmt import format_value

from knowledge.parsing.sheets import Typed

LONGEST_FORMAT = 255  # As in Excel.
# Excel shows these built-in formats in the order of its reader's country, so a file does not say which comes first.
DATE = "yyyy-mm-dd"
REGIONAL = {14: DATE, 22: f"{DATE} hh:mm"} | dict.fromkeys([*range(27, 32), 36, *range(50, 55), 57, 58], DATE)
REGIONAL |= dict.fromkeys([32, 34, 55], "hh:mm") | dict.fromkeys([33, 35, 56], "hh:mm:ss")


def shown(value: Any, code: str, is_1904: bool = False) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return Typed(str(value).upper(), value)
    if pattern := _pattern(code):
        serial = value / timedelta(days=1) if isinstance(value, timedelta) else value
        try:
            text = format_value(serial, pattern, date1904=is_1904).strip()
        except (ArithmeticError, ValueError, TypeError):
            text = "##"
        if not text.startswith("##"):  # Excel's sign that a value does not fit its format.
            return Typed(text, value)
    if isinstance(value, datetime) and value.time() == time():
        return Typed(value.date().isoformat(), value)
    # With all of its digits, where Excel shows as many as the column has room for.
    return Typed(f"{value:.15g}" if isinstance(value, float) else str(value), value)


@cache
def _pattern(code: str) -> str:
    """Without the tags that only name a locale, and with the Chinese codes for weekday and half-day translated."""
    code = re.sub(r"\[\$-[^\]]*\]|\[DBNum\d\]", "", code[:LONGEST_FORMAT])
    code = code.replace("上午/下午", "AM/PM").replace("aaaa", "dddd").replace("aaa", "ddd")
    return "" if code.lower() in ("general", "@") else code
