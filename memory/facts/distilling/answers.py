"""Reads a model's answer, and keeps only what the user's messages bear out."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from types import UnionType
from typing import Any

from conversations.context.text import json_objects, one_line
from conversations.models import Message
from memory.facts.claims import Claim
from memory.facts.graph import Graph, key_of
from memory.facts.models import MOST_CHARACTERS, USER, Kind
from memory.facts.rules import cues, statements
from retrieval.tokens import fold, terms

ENTITY_KINDS = ("person", "pet", "place", "organisation", "thing")
MOST_CLAIMS = 100
MOST_NAMES = 8
NAME_CHARACTERS = 100

_WORDS: dict[str, Any] = {"type": "string"}
_FLAG, _NUMBER = {"type": "boolean"}, {"type": "integer"}


def _record(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _array(of: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": of}


_ENTITY = _record(name=_WORDS, kind=_WORDS | {"enum": list(ENTITY_KINDS)}, aliases=_array(_WORDS), which=_WORDS)
_ITEM = _record(
    **{"message": _NUMBER, "quote": _WORDS, "text": _WORDS, "kind": _WORDS | {"enum": Kind.values}},
    **{"local": _FLAG, "essential": _FLAG, "entities": _array(_ENTITY), "relations": _array(_array(_WORDS))},
    **{"exclusive": _FLAG, "since": _WORDS, "same_as": _array(_NUMBER), "replaces": _array(_NUMBER)},
)
SCHEMA = _record(facts=_array(_ITEM))
# What models that are not held to it call the fields instead.
_SYNONYMS = {
    **dict.fromkeys(("fact", "statement", "claim", "memory", "content"), "text"),
    **dict.fromkeys(("evidence", "source", "excerpt"), "quote"),
    **dict.fromkeys(("message_id", "message_number", "msg"), "message"),
    **dict.fromkeys(("type", "category"), "kind"),
    "predicate": "relation",
}
_THE_USER = {"user", "the user", "i", "me", "用户", "我"}
_QUOTATION_MARKS = "'\"‘’“”"


class Unreadable(Exception):
    """The answer holds neither facts nor an empty list."""


def claims_in(answer: str, messages: Sequence[Message], known: Collection[int], graph: Graph) -> list[Claim]:
    """In the order in which they were said. The model numbered `messages` from 1, and was shown the `known` facts."""
    items = list(_items(list(json_objects(answer))))
    if not items and not re.search(r"\[\s*\]|\{\s*\}|:\s*null\s*\}", answer):
        raise Unreadable
    said = fold(" ".join(message.for_models for message in messages))
    claims = [claim for item in items[:MOST_CLAIMS] if (claim := _claim(item, messages, known, graph, said))]
    parts = [part for claim in claims for part in statements.parts_of(claim)]
    return sorted(parts, key=lambda claim: claim.message.pk if claim.message else 0)


def _items(value: Any, depth: int = 5) -> Iterator[dict[str, Any]]:
    """The objects that have a text, whatever holds them."""
    if isinstance(value, dict) and isinstance((item := _renamed(value)).get("text"), str):
        yield item
    elif depth and isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _items(each, depth - 1)


def _renamed(given: dict[str, Any]) -> dict[str, Any]:
    lower = {name.lower(): value for name, value in given.items()}
    return {_SYNONYMS.get(name, name): value for name, value in lower.items()} | lower


def _claim(
    item: dict[str, Any], messages: Sequence[Message], known: Collection[int], graph: Graph, said: str
) -> Claim | None:
    text, numbered = _text(item.get("text"), MOST_CHARACTERS), _ids(item.get("message"), range(1, len(messages) + 1))
    # A model that quotes truly may still miscount.
    found = _find(_text(item.get("quote", text), MOST_CHARACTERS), [*(messages[n - 1] for n in numbered), *messages])
    if not text or found is None:
        return None
    message, quote = found
    if cues.is_memory_quiz(around := cues.sentence_around(message.for_models, quote)):
        return None
    kind = item["kind"] if item.get("kind") in Kind.values else Kind.NOTE

    def name(given: Any) -> str | None:
        """The graph's name for it, if the user has used it."""
        if fold(given := _text(given, NAME_CHARACTERS)) in _THE_USER:
            return message.name or USER
        if given and (key := graph.find(given)):
            return graph.entities[key].name
        return given if key_of(given) and fold(given) in said else None

    entities = [
        {
            "name": named,
            "kind": each["kind"] if each.get("kind") in ENTITY_KINDS else "thing",
            "aliases": [
                alias
                for given in _list(each.get("aliases"), str, MOST_NAMES)
                if (alias := _text(given, NAME_CHARACTERS)) and fold(alias) in fold(message.for_models)
            ],
            **({"which": which} if (which := _text(each.get("which"), 40)) and fold(which) in fold(around) else {}),
        }
        for given in _list(item.get("entities"), dict | str, MOST_NAMES)
        for each in [_renamed(given) if isinstance(given, dict) else {"name": given}]
        if (named := name(each.get("name")))
    ]
    relations = []
    for triple in _list(item.get("relations"), list | dict, MOST_NAMES):
        each = (
            triple if isinstance(triple, list) else list(map(_renamed(triple).get, ("subject", "relation", "object")))
        )
        if len(each) == 3 and (subject := name(each[0])) is not None and (relation := _text(each[1], NAME_CHARACTERS)):
            value = name(each[2])
            if value == USER or (value := value or _text(each[2], NAME_CHARACTERS)):
                relations.append([subject, relation.lower().replace("_", " "), value])
                ends = (end for end in (subject, value) if end and (end == subject or graph.find(end)))
                listed = {entity["name"] for entity in entities}
                entities += [{"name": end, "kind": "thing", "aliases": []} for end in ends if end not in listed]
    return Claim(
        text,
        kind,
        essential=item.get("essential") is True or cues.is_essential(text, kind),
        entities=entities,
        relations=relations,
        exclusive=item.get("exclusive") is True,
        message=message,
        quote=quote,
        local=item.get("local") is True,
        since=_date(item.get("since")),
        same_as=next(iter(_ids(item.get("same_as"), known)), None),
        replaces=_ids(item.get("replaces"), known),
    )


def _find(quote: str, messages: Sequence[Message]) -> tuple[Message, str] | None:
    """The words as the user wrote them. Only letter case, spacing and the shape of quotation marks may differ."""
    if terms(quote, stop_words=False):
        marks = f"[{_QUOTATION_MARKS}]"
        words = re.sub(marks, marks, r"\s+".join(map(re.escape, quote.rstrip(".。").split())))
        pattern = re.compile(rf"(?<![a-z0-9]){words}(?![a-z0-9])" if quote.isascii() else words, re.IGNORECASE)
        for message in messages:
            if found := pattern.search(message.for_models):
                return message, found[0]
    return None


def _text(value: Any, most: int) -> str:
    text = one_line(value.replace("\0", "")).encode(errors="ignore").decode() if isinstance(value, str) else ""
    return text if len(text) <= most else ""


def _list(value: Any, of: type | UnionType, most: int) -> list[Any]:
    return [each for each in value if isinstance(each, of)][:most] if isinstance(value, list) else []


def _ids(value: Any, allowed: Collection[int]) -> list[int]:
    given = (str(each) for each in (value if isinstance(value, list) else [value]))
    return [int(each) for each in given if each.isdecimal() and len(each) < 20 and int(each) in allowed]


def _date(value: Any) -> datetime | None:
    with suppress(TypeError, ValueError):
        # At noon, it is the same day in nearly every time zone.
        date = datetime.fromisoformat(value).replace(hour=12, tzinfo=UTC)
        return date if date.year >= 1900 else None
    return None
