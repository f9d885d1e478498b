"""A cell's value as its number format shows it (ECMA-376, part 1, 18.8.31)."""

import operator
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from functools import cache
from typing import Any

from knowledge.parsing.date_formats import DATE_CODE, date_text, serial_of
from knowledge.parsing.sheets import Typed

LONGEST_FORMAT = 255  # As in Excel.
# Excel shows these built-in formats in the order of its reader's country, so a file does not say which comes first.
DATE = "yyyy-mm-dd"
REGIONAL = {14: DATE, 22: f"{DATE} hh:mm"} | dict.fromkeys([*range(27, 32), 36, *range(50, 55), 57, 58], DATE)
REGIONAL |= dict.fromkeys([32, 34, 55], "hh:mm") | dict.fromkeys([33, 35, 56], "hh:mm:ss")

_TOKEN = re.compile(rf'"[^"]*"|[\\_*].|\[[^\[\]]*\]|general|e[+-]|{DATE_CODE.pattern}|(?<=/)[1-9]\d*|.', re.IGNORECASE)
_CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)\]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}
# Each stands for a digit, and shows this where the number has none.
_PLACES = {"0": "0", "#": "", "?": " "}


def shown(value: Any, code: str, is_1904: bool = False) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return Typed(str(value).upper(), value)
    if code.lower() not in ("", "general", "@"):
        with suppress(ArithmeticError, LookupError, ValueError):  # Where Excel shows ####.
            number = serial_of(value, is_1904) if isinstance(value, date | time | timedelta) else value
            return Typed(" ".join(_formatted(number, _sections(code[:LONGEST_FORMAT]), is_1904).split()), value)
    if isinstance(value, datetime) and value.time() == time():
        return Typed(value.date().isoformat(), value)
    # With all of its digits, where Excel shows as many as the column has room for.
    return Typed(f"{value:.15g}" if isinstance(value, float) else str(value), value)


@cache
def _sections(code: str) -> list[tuple[re.Match[str] | None, bool, list[str]]]:
    """Each with its condition, whether it is a date's, and its tokens."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        sections.append([]) if token == ";" else sections[-1].append(token)
    return [
        (next(filter(None, map(_CONDITION.fullmatch, tokens)), None), any(map(DATE_CODE.fullmatch, tokens)), tokens)
        for tokens in sections[:3]
        if "@" not in tokens
    ]


def _formatted(number: float, sections: list[tuple[re.Match[str] | None, bool, list[str]]], is_1904: bool) -> str:
    by_sign = [number > 0 or (number == 0 and len(sections) < 3), number < 0, True]
    fits = [_TESTS[test[1]](number, float(test[2])) if test else by_sign[i] for i, (test, *_) in enumerate(sections)]
    chosen = fits.index(True) if any(fits) else len(sections) - 1
    test, is_date, tokens = sections[chosen]
    if is_date:
        return "".join(text or _literal(token) for token, text in date_text(number, tokens, is_1904))
    text = _number_text(abs(Decimal(f"{number:.15g}")), tokens)
    has_own_sign = test[0] == "[<0]" if test else chosen == 1 and not sections[0][0]
    return f"-{text.lstrip()}" if number < 0 and not has_own_sign and re.search("[1-9]", text) else text


def _literal(token: str) -> str:
    if token[0] == "[":  # Of colours, conditions and locales, only a currency's sign shows.
        return token[2:-1].partition("-")[0] if token[1:2] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": ""}.get(token[0], token)


def _number_text(number: Decimal, tokens: list[str]) -> str:
    number *= 100 ** tokens.count("%")
    lower = [token.lower() for token in tokens]
    if "general" in lower:
        return "".join(f"{number:f}" if token.lower() == "general" else _literal(token) for token in tokens)
    if mark := next((i for i, token in enumerate(lower) if token in ("e+", "e-")), 0):
        step = max(1, sum(token in _PLACES for token in _parted(tokens[:mark], ".")[0]))
        rounded = Decimal(f"{number:.{max(0, sum(token in _PLACES for token in tokens[:mark]) - 1)}e}")
        power = rounded.adjusted() // step * step if number else 0
        sign = "-" if power < 0 else tokens[mark][1].strip("-")
        exponent = _whole(abs(power), tokens[mark + 1 :])
        return f"{_decimal(number.scaleb(-power), tokens[:mark])}{tokens[mark][0]}{sign}{exponent}"
    above, below = _parted(tokens, "/")
    if above and below and above[-1] in _PLACES and (below[0] in _PLACES or below[0].isdigit()):
        return _fraction(number, above, below)
    return _decimal(number, tokens)


def _parted(tokens: list[str], mark: str) -> tuple[list[str], list[str]]:
    at = tokens.index(mark) if mark in tokens else len(tokens)
    return tokens[:at], tokens[at + 1 :]


def _decimal(number: Decimal, tokens: list[str]) -> str:
    """A comma between digits groups them, and each one after the last divides by a thousand."""
    shape = "".join("0" if token in _PLACES else token if token in ".," else " " for token in tokens)
    number /= 1000 ** sum(map(len, re.findall(r"(?<=0),+(?![,0])", shape)))
    before, after = _parted([token for token in tokens if token != ","], ".")
    step = Decimal(1).scaleb(-sum(token in _PLACES for token in after))
    whole, _point, part = f"{number.quantize(step, ROUND_HALF_UP):f}".partition(".")
    digits = iter(part.rstrip("0"))
    decimals = "".join(next(digits, _PLACES[token]) if token in _PLACES else _literal(token) for token in after)
    places = before if any(token in _PLACES for token in before) or not after else [*before, "#"]
    return _whole(int(whole), places, "0,0" in shape) + "." * ("." in tokens) + decimals


def _whole(number: int, tokens: list[str], is_grouped: bool = False) -> str:
    """Fills the places from the right. The first takes all that is left."""
    places = [i for i, token in enumerate(tokens) if token in _PLACES]
    digits = list(f"{number:,}" if is_grouped else str(number)) if number else []
    texts = list(map(_literal, tokens))
    for i in reversed(places):
        texts[i] = digits.pop() if digits else _PLACES[tokens[i]]
        if i == places[0]:
            texts[i] = "".join(digits) + texts[i]
    return "".join(texts)


def _fraction(number: Decimal, above: list[str], below: list[str]) -> str:
    start = max((i + 1 for i, token in enumerate(above) if token not in _PLACES), default=0)
    is_fixed = below[0] not in _PLACES
    width = 1 if is_fixed else sum(token in _PLACES for token in below)
    nearest = Fraction(number).limit_denominator(10**width - 1)
    parts, size = (round(number * int(below[0])), int(below[0])) if is_fixed else nearest.as_integer_ratio()
    is_mixed = any(token in _PLACES for token in above[:start])
    whole, parts = divmod(parts, size) if is_mixed else (0, parts)
    text = f"{parts}/{size}" if parts or not is_mixed else "" if whole else "0"
    return _whole(whole, above[:start]) + text + "".join(map(_literal, below[width:]))
