"""A list item's number, in the ways that word processors write it."""

ROMAN = dict(
    zip((1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1), "M CM D CD C XC L XL X IX V IV I".split(), strict=True)  # noqa: SIM905
)
SERIES = {"甲": "甲乙丙丁戊己庚辛壬癸", "子": "子丑寅卯辰巳午未申酉戌亥", "①": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"}
COUNTING = {"一": ("零一二三四五六七八九", "千百十"), "壹": ("零壹贰叁肆伍陆柒捌玖", "仟佰拾")}


def numeral(number: int, first: str) -> str:
    """`first` is how the kind of numeral writes 1, such as "a", "I", "01" or "一"."""
    if not 0 < number < 4000:
        return str(number)
    if first in ("a", "A"):
        # Word goes on from z with aa, bb and cc.
        return chr(ord(first) + (number - 1) % 26) * ((number - 1) // 26 + 1)
    if first in ("i", "I"):
        return _roman(number) if first == "I" else _roman(number).lower()
    if first in COUNTING:
        return _counted(number, *COUNTING[first])
    if number <= len(SERIES.get(first, "")):
        return SERIES[first][number - 1]
    return f"{number:02}" if first == "01" else str(number)


def letters(number: int) -> str:
    """As a spreadsheet names its columns."""
    return letters((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""


def _roman(number: int) -> str:
    written = ""
    for worth, sign in ROMAN.items():
        times, number = divmod(number, worth)
        written += sign * times
    return written


def _counted(number: int, digits: str, units: str) -> str:
    places = zip(map(int, f"{number:04}"), [*units, ""], strict=True)
    written = "".join(digits[digit] + unit if digit else "零" for digit, unit in places)
    written = written.strip("零").replace("零零", "零")
    return written[1:] if written.startswith("一十") else written
