"""Makes, from a pattern's own parts, the texts on which it is likeliest to backtrack."""

import re
import warnings
from collections.abc import Iterator
from itertools import product
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from benchmarks.patterns.finding import Pattern

# A class of characters is tried with each of these that it takes.
SAMPLES = 'a1 \n\t.,!?:-_#*`"<[(\\中。'
CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
ENDINGS = ("\0", "x", "")
# A repeat that stops before this cannot be made long.
FEW = 300


class Shape(NamedTuple):
    start: str
    repeated: str
    end: str
    is_twice: bool = False  # The second time a little shorter, so that a reference to the first nearly matches.

    def text(self, length: int) -> str:
        run = self.repeated * (length // len(self.repeated))
        return self.start + run + self.end + (run[1:] + self.end * len(run) if self.is_twice else "")

    def __str__(self) -> str:
        return " + ".join(filter(None, (self.start and repr(self.start), f"{self.repeated!r} * n", repr(self.end))))


# For any function: runs of one kind, marks that normalisation must sort, and a character that it makes 18 of.
COMMON = [
    Shape("a", each, "x")
    for each in (*"a1 \n.中`<[{\ufdfa", "a ", "ab, ", "a. ", "a\n", "中。", "\u0301\u0316", "\u0f73", "\uff9e\u0301")
]


def shapes_for(pattern: Pattern) -> list[Shape]:
    """Each repeat is made long, and also begun again and again, in a text that then fails to match."""
    with warnings.catch_warnings(action="ignore"):  # Of what is only JavaScript's way to write it.
        parsed = _parser.parse(*_in_python(pattern))
    pairs = [pair for before, body in _repeats(parsed, "") for pair in ((before, body), ("", before + body))]
    times = (False, True) if re.search(r"\\[1-9k]|\(\?P=", pattern.source) else (False,)
    return list(
        dict.fromkeys(Shape(*pair, end, twice) for pair, end, twice in product(pairs, ENDINGS, times) if pair[1])
    )


def matches_of(pattern: re.Pattern[str]) -> list[str]:
    """Texts that it matches, or nearly: one for each choice that it offers."""
    return _examples(_parser.parse(pattern.pattern, pattern.flags))


def _in_python(pattern: Pattern) -> tuple[str, int]:
    if isinstance(pattern.flags, int):
        return pattern.source, pattern.flags
    source = re.sub(r"\\[pP]\{[^}]*\}", r"\\w", pattern.source).replace("[^]", r"[\s\S]")
    source = re.sub(r"\\u\{(\w+)\}", lambda found: chr(int(found[1], 16)), source)
    return re.sub(r"\\k<(\w+)>", r"(?P=\1)", re.sub(r"\(\?<(?=\w)", "(?P<", source)), 0


def _repeats(sequence: Any, before: str) -> Iterator[tuple[str, str]]:
    """A text that leads up to each long repeat, with each kind of text that it repeats."""
    for operation, argument in sequence:
        if operation.name.endswith("REPEAT") and argument[1] >= FEW:
            yield from ((before, body) for body in _examples(argument[2]))
        for inner in _parts(operation.name, argument):
            yield from _repeats(inner, before)
        before += _choices(operation.name, argument)[0]


def _parts(name: str, argument: Any) -> list[Any]:
    if name == "BRANCH":
        return argument[1]
    if name == "ATOMIC_GROUP":
        return [argument]
    return [argument[-1]] if name.endswith("REPEAT") or name in ("SUBPATTERN", "ASSERT", "ASSERT_NOT") else []


def _examples(sequence: Any) -> list[str]:
    """The plainest match, and then each that differs from it in one place."""
    choices = [_choices(operation.name, argument) for operation, argument in sequence]
    plain = [each[0] for each in choices]
    varied = ("".join([*plain[:at], other, *plain[at + 1 :]]) for at, each in enumerate(choices) for other in each[1:])
    return list(dict.fromkeys(["".join(plain), *varied]))


def _choices(name: str, argument: Any) -> list[str]:
    if name == "LITERAL":
        return [chr(argument)]
    if name in ("ANY", "NOT_LITERAL"):
        return list(SAMPLES.replace("\n" if name == "ANY" else chr(argument), ""))
    if name == "IN":
        return _members(argument)
    if name.endswith("REPEAT"):
        return [*(each * argument[0] for each in _examples(argument[2])), *_examples(argument[2])[:2]]
    if name.startswith("ASSERT"):
        return [""]
    return [each for part in _parts(name, argument) for each in _examples(part)] or [""]


def _members(items: Any) -> list[str]:
    def holds(character: str, name: str, value: Any) -> bool:
        if name == "CATEGORY":
            kind = CATEGORIES[value.name.rpartition("_")[2]]
            return bool(re.match(kind.upper() if "NOT" in value.name else kind, character))
        return value[0] <= ord(character) <= value[1] if name == "RANGE" else value == ord(character)

    named = "".join(
        chr(value[0] if kind.name == "RANGE" else value) for kind, value in items if kind.name in ("RANGE", "LITERAL")
    )
    is_negated = items[0][0].name == "NEGATE"
    candidates = dict.fromkeys(SAMPLES + named[:3] + "\x01")
    return [
        each for each in candidates if any(holds(each, kind.name, value) for kind, value in items) != is_negated
    ] or [""]
