"""An OpenDocument file's styles, and the numbers that it gives to headings and list items."""

from dataclasses import dataclass, field

from knowledge.parsing.numerals import numeral
from knowledge.parsing.package import Element, attribute, name_of

LEVELS = 10
LONGEST_ANCESTRY = 20


@dataclass
class Counter:
    """One list, or the outline of headings. Depths count from 1."""

    levels: dict[int, Element]
    counts: dict[int, int] = field(default_factory=dict)

    def label(self, depth: int, start: str = "") -> str:
        """Counts an item, and returns what stands before its text."""
        self.counts = {above: count for above, count in self.counts.items() if above <= depth}
        for above in range(1, depth + 1):
            first = int(attribute(self.levels.get(above), "start-value", "1"))
            self.counts[above] = self.counts[above] + (above == depth) if above in self.counts else first
        if start:
            self.counts[depth] = int(start)
        level = self.levels.get(depth)
        if level is None or name_of(level) in ("list-level-style-bullet", "list-level-style-image"):
            return "- " if level is not None else ""
        shown = range(max(1, depth + 1 - int(attribute(level, "display-levels", "1"))), depth + 1)
        kinds = {each: attribute(self.levels.get(each), "num-format").partition(",")[0] for each in shown}
        number = ".".join(numeral(self.counts[each], kind) for each, kind in kinds.items() if kind)
        return f"{attribute(level, 'num-prefix')}{number}{attribute(level, 'num-suffix')} " if kinds[depth] else ""


class Styles:
    def __init__(self) -> None:
        self._styles: dict[tuple[str, str], Element] = {}
        self._lists: dict[str, dict[int, Element]] = {}
        self._looks: dict[tuple[str, str], dict[str, str]] = {}
        self.outline = Counter({})

    def add(self, root: Element) -> None:
        """A later part's automatic styles replace an earlier one's of the same name."""
        self._looks = {}
        for style in root.iterfind("*/{*}style"):
            self._styles[attribute(style, "family"), attribute(style, "name")] = style
        for style in root.iterfind("*/{*}list-style"):
            self._lists[attribute(style, "name")] = _levels(style)
        for style in root.iterfind("*/{*}outline-style"):
            self.outline = Counter(_levels(style))

    def counter(self, list_style: str) -> Counter:
        return Counter(self._lists.get(list_style, {}))

    def looks(self, element: Element, family: str) -> dict[str, str]:
        """The attributes and properties of its style, and of those that that style is based on."""
        key = family, attribute(element, "style-name")
        if key not in self._looks:
            looks, style = self._looks.setdefault(key, {}), self._styles.get(key)
            for _generation in range(LONGEST_ANCESTRY):
                for name, setting in (
                    item for each in ([] if style is None else [style, *style]) for item in each.items()
                ):
                    looks.setdefault(name.rpartition("}")[2], setting)
                style = self._styles.get((family, attribute(style, "parent-style-name")))
        return self._looks[key]


def _levels(style: Element) -> dict[int, Element]:
    return {int(attribute(level, "level", "1")): level for level in style}
