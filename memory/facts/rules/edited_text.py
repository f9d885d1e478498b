"""What becomes of a fact's entities and relations when its text is edited."""

import re
from difflib import SequenceMatcher
from typing import Any

from memory.facts.rules import statements
from retrieval.tokens import fold

_PIECE = re.compile(r"[A-Za-zÀ-ɏ\d]+|\S")
_DENIAL = re.compile(r"\b(?:not|no|never|used to|former\w*|ex)\b|n['’]t\b|[不没]|以前|曾经", re.IGNORECASE)
# Comparing takes cubic time at worst.
MOST_PIECES = 120
LONGEST_NAME = 100


def follow(
    old: str, new: str, entities: list[dict[str, Any]], relations: list[list[str]]
) -> tuple[list[dict[str, Any]], list[list[str]]]:
    """A name or a relation whose words were replaced takes the new words. What the rules can read has the last word."""
    edit, claims = _Edit(old, new), statements.claims_in(new)
    read = [relation for claim in claims for relation in claim.relations]
    named = {each["name"]: each for claim in claims for each in claim.entities}
    for each in entities:
        if (name := edit.now(each["name"])) and fold(name) in fold(new):
            aliases = [alias for alias in each["aliases"] if name == each["name"] or fold(alias) in fold(new)]
            named[name] = {**each, "name": name, "aliases": aliases}
        elif name and any(fold(alias) in fold(new) for alias in each["aliases"]):
            named[name] = each
    followed = [[edit.now(part) for part in relation] for relation in relations]
    ends = {frozenset(each[::2]) for each in read}
    holds = len(_DENIAL.findall(new)) == len(_DENIAL.findall(old))
    kept = [
        [subject, name.lower(), value]
        for subject, name, value in followed
        if holds and subject is not None and name and value is not None and frozenset((subject, value)) not in ends
        if all(end in named or fold(end) in fold(new) for end in (subject, value))
        if not any(each[:2] == [subject, name] or value == each[2] for each in read)
    ]
    return list(named.values()), [*kept, *read]


class _Edit:
    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new
        self._before, self._after = (list(_PIECE.finditer(text))[:MOST_PIECES] for text in (old, new))
        before, after = ([fold(piece[0]) for piece in pieces] for pieces in (self._before, self._after))
        self._changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()

    def now(self, words: str) -> str | None:
        """What stands in their place, or None if nothing clearly does. Words that were not in the text stay."""
        found = _find(words, self._old)
        if not found or _find(words, self._new):
            return words
        inside = {i for i, piece in enumerate(self._before) if found.start() <= piece.start() < found.end()}
        places: list[int] = []
        for change, start, end, new_start, new_end in self._changes:
            if not (touched := inside.intersection(range(start, end))):
                continue
            if change == "equal" or (end - start == new_end - new_start and len(touched) < end - start):
                places += [i - start + new_start for i in sorted(touched)]
            elif len(touched) == end - start:
                places += range(new_start, new_end)
            else:
                return None
        text = self._new[self._after[places[0]].start() : self._after[places[-1]].end()] if places else ""
        return text if 0 < len(text) <= LONGEST_NAME else None


def _find(words: str, text: str) -> re.Match[str] | None:
    return re.search(rf"(?<![A-Za-z]){re.escape(words)}(?![A-Za-z])", text, re.IGNORECASE) if words else None
