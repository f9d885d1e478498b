"""A Word file's styles, and the numbers that it gives to paragraphs."""

import re
from collections import defaultdict
from collections.abc import Iterator

from knowledge.parsing.numerals import numeral
from knowledge.parsing.package import Element, Package, attribute, child, is_on, name_of

LEVELS = 9
LONGEST_ANCESTRY = 20
FIRST_NUMERALS = {
    **{"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"},
    **{"ideographTraditional": "甲", "ideographZodiac": "子", "chineseLegalSimplified": "壹"},
    **dict.fromkeys(["decimalEnclosedCircle", "decimalEnclosedCircleChinese"], "①"),
    **dict.fromkeys(["chineseCounting", "chineseCountingThousand", "japaneseCounting", "ideographDigital"], "一"),
    **dict.fromkeys(["taiwaneseCounting", "taiwaneseCountingThousand"], "一"),
}


def value(element: Element | None, *names: str) -> str:
    return attribute(child(element, *names), "val")


class Styles:
    def __init__(self, package: Package) -> None:
        parts = package.linked(package.main, "styles")
        self._by_id = {attribute(each, "styleId"): each for part in parts for each in part.iterfind("{*}style")}
        self._ancestries: dict[str, list[Element]] = {}

    def ancestry(self, style_id: str) -> list[Element]:
        if style_id not in self._ancestries:
            found = self._ancestries[style_id] = []
            key = style_id
            while key in self._by_id and len(found) < LONGEST_ANCESTRY:
                found.append(self._by_id[key])
                key = value(found[-1], "basedOn")
        return self._ancestries[style_id]

    def of_paragraph(self, paragraph: Element) -> list[Element]:
        """Whatever may hold its properties, nearest first."""
        return [paragraph, *self.ancestry(value(paragraph, "pPr", "pStyle"))]

    def heading_level(self, paragraph: Element) -> int:
        """From its outline level, whatever its style is called."""
        for holder in self.of_paragraph(paragraph):
            if level := value(holder, "pPr", "outlineLvl"):
                return int(level) + 1 if int(level) < LEVELS else 0
            if named := re.fullmatch(r"heading (\d)", value(holder, "name"), re.IGNORECASE):
                return int(named[1])
        return 0

    def looks(self, run: Element) -> dict[str, str]:
        """Its properties, its own over those of its character style."""
        holders = [run, *self.ancestry(value(run, "rPr", "rStyle"))]
        settings = (each for holder in reversed(holders) for own in holder.iterchildren("{*}rPr") for each in own)
        looks = {name_of(each): attribute(each, "val", "on") for each in settings}
        return {name: setting for name, setting in looks.items() if is_on(setting)}


class Numbering:
    """Lists that share a definition count on together, unless one overrides where it starts."""

    def __init__(self, package: Package, styles: Styles) -> None:
        parts = package.linked(package.main, "numbering")
        self._styles = styles
        self._lists = {attribute(each, "numId"): each for part in parts for each in part.iterfind("{*}num")}
        self._definitions = {
            attribute(each, "abstractNumId"): each for part in parts for each in part.iterfind("{*}abstractNum")
        }
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._restarted: set[tuple[str, int]] = set()
        self._known: dict[str, tuple[str, dict[int, Element], dict[int, int]]] = {}

    def label(self, paragraph: Element) -> str:
        """What stands before its text. Call it once for each paragraph, in order."""
        holders = self._styles.of_paragraph(paragraph)
        list_id = next(_settings(holders, "numId"), "")
        if list_id not in self._lists:
            return ""
        definition, levels, restarts = self._known.get(list_id) or self._known.setdefault(list_id, self._read(list_id))
        style = value(paragraph, "pPr", "pStyle")
        by_style = (depth for depth, level in levels.items() if style and value(level, "pStyle") == style)
        depth = int(next(_settings(holders, "ilvl"), None) or next(by_style, 0))
        if depth not in levels:
            return ""
        counts = self._counts[definition]
        if depth in restarts and (list_id, depth) not in self._restarted:
            self._restarted.add((list_id, depth))
            counts.pop(depth, None)
        for above in range(depth + 1):
            start = restarts.get(above, int(value(levels.get(above), "start") or 0))
            counts[above] = counts[above] + (above == depth) if above in counts else start
        for below in range(depth + 1, LEVELS):
            if int(value(levels.get(below), "lvlRestart") or below) > depth:
                counts.pop(below, None)
        label = _written(levels, depth, counts)
        return f"{'  ' * depth}{label} " if label else ""

    def _read(self, list_id: str) -> tuple[str, dict[int, Element], dict[int, int]]:
        entry = self._lists[list_id]
        key = value(entry, "abstractNumId")
        for style in self._styles.ancestry(value(self._definitions.get(key), "numStyleLink"))[:1]:
            key = value(self._lists.get(value(style, "pPr", "numPr", "numId")), "abstractNumId")
        defined = self._definitions[key].findall("{*}lvl") if key in self._definitions else []
        levels = {int(attribute(each, "ilvl")): each for each in (*defined, *entry.iterfind("{*}lvlOverride/{*}lvl"))}
        restarts = {
            int(attribute(each.getparent(), "ilvl")): int(attribute(each, "val"))
            for each in entry.iterfind("{*}lvlOverride/{*}startOverride")
        }
        return key, {depth: level for depth, level in levels.items() if 0 <= depth < LEVELS}, restarts


def _settings(holders: list[Element], name: str) -> Iterator[str]:
    return filter(None, (value(holder, "pPr", "numPr", name) for holder in holders))


def _written(levels: dict[int, Element], depth: int, counts: dict[int, int]) -> str:
    if value(levels[depth], "numFmt") == "bullet":
        return "-"
    is_legal = child(levels[depth], "isLgl") is not None

    def number(placeholder: re.Match[str]) -> str:
        level = int(placeholder[1]) - 1
        kind = value(levels.get(level), "numFmt")
        return (
            "" if kind == "none" else numeral(counts.get(level, 1), "1" if is_legal else FIRST_NUMERALS.get(kind, "1"))
        )

    return re.sub(r"%(\d)", number, value(levels[depth], "lvlText")).strip()
