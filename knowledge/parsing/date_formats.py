"""The codes for dates, times and durations in a spreadsheet's number formats."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

DATE_CODE = re.compile(r"\[(?:h+|m+|s+)\]|am/pm|a/p|上午/下午|y+|m+|d+|h+|s+(?:\.0+)?|a{3,4}", re.IGNORECASE)
HALF_DAYS = ("am/pm", "a/p", "上午/下午")
SECONDS = {"h": 3600, "m": 60, "s": 1}
EPOCHS = {False: datetime(1899, 12, 30), True: datetime(1904, 1, 1)}


def serial_of(value: date | time | timedelta, is_1904: bool) -> float:
    """In days, as a spreadsheet keeps it."""
    epoch = EPOCHS[is_1904]
    if isinstance(value, time):
        value = datetime.combine(epoch, value)
    elif type(value) is date:
        value = datetime.combine(value, time())
    return (value if isinstance(value, timedelta) else value - epoch) / timedelta(days=1)


def date_text(days: float, tokens: list[str], is_1904: bool) -> Iterator[tuple[str, str]]:
    """Each token with what it shows, which is empty if it is no code."""
    codes = {i: token.lower() for i, token in enumerate(tokens) if DATE_CODE.fullmatch(token)}
    units = ["", *(code.strip("[")[0] for code in codes.values()), ""]
    decimals = max(len(code.partition(".")[2]) for code in codes.values())
    seconds = round(abs(days) * 86400, decimals)
    moment = EPOCHS[is_1904] + timedelta(seconds=seconds)
    has_halves = any(code in HALF_DAYS for code in codes.values())
    texts = {}
    for before, (i, code), after in zip(units, codes.items(), units[2:], strict=False):
        size = len(code.strip("[]").partition(".")[0])
        if code in HALF_DAYS:
            texts[i] = tokens[i].split("/")[moment.hour >= 12]
        elif code[0] == "[":
            texts[i] = f"{'-' * (days < 0)}{int(seconds // SECONDS[code[1]]):0{size}}"
        elif code[0] == "h":
            texts[i] = f"{(moment.hour % 12 or 12) if has_halves else moment.hour:0{min(size, 2)}}"
        elif code[0] == "s":
            texts[i] = f"{moment.second:0{min(size, 2)}}{f'.{moment:%f}'[: decimals + 1] if '.' in code else ''}"
        elif code in ("m", "mm") and (before == "h" or after == "s"):
            texts[i] = f"{moment.minute:0{size}}"
        else:
            texts[i] = _calendar_text(moment if days >= 0 else EPOCHS[is_1904] + timedelta(days), code[0], size)
    return ((token, texts.get(i, "")) for i, token in enumerate(tokens))


def _calendar_text(moment: datetime, unit: str, size: int) -> str:
    if unit == "y":
        return f"{moment:%Y}" if size > 2 else f"{moment:%y}"
    if unit == "a":
        return "星期" * (size - 3) + "一二三四五六日"[moment.weekday()]
    number, name = (moment.month, f"{moment:%B}") if unit == "m" else (moment.day, f"{moment:%A}")
    return f"{number:0{size}}" if size < 3 else name[:3] if size == 3 else name[0] if unit * size == "mmmmm" else name
