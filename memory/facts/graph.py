"""The entities and relations that facts state, and the walk from a question to those that it means."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from memory.facts.models import USER
from memory.facts.rules import cues, kinship
from retrieval.tokens import STOP_WORDS, UNSPACED_RUN, WORD, fold, is_unspaced, terms

MOST_STEPS = 3
# A relation that leads to more entities than this says little about which one is meant.
MOST_BRANCHES = 8
# How many of one name a fact is compared with.
MOST_NAMESAKES = 20

_PIECE = re.compile(f"{WORD.pattern}[+#]*|{UNSPACED_RUN.pattern.removesuffix('+')}")

Key = tuple[str, ...]
THE_USER: Key = ()


class Statement(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def entities(self) -> list[dict[str, Any]]:
        """Each has a `name`, a `kind` and `aliases`, and may have a `which` that tells it from its namesakes."""

    @property
    def relations(self) -> list[list[str]]: ...


@dataclass
class Entity:
    name: str
    kind: str
    aliases: list[str] = field(default_factory=list)
    facts: list[int] = field(default_factory=list)
    which: str = ""
    ties: set[str] = field(default_factory=set)  # What it is to the user.
    has_namesakes: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} ({self.which})" if self.has_namesakes else self.name


class Edge(NamedTuple):
    subject: Key
    relation: str
    object: Key
    fact: int


class Sense(NamedTuple):
    """What a relation or a question says, with "mum", "mother" and "妈妈" made the same."""

    ties: Counter[str]
    words: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "Sense":
        ties, rest = kinship.split(text)
        return cls(ties, frozenset(terms(rest, stop_words=False)))

    def share_in(self, question: "Sense") -> float:
        """From 0, if the question does not ask for this relation."""
        if self.ties:
            fits = question.ties and self.ties <= question.ties
            return self.ties.total() + bool(self.words & question.words) if fits else 0
        if not (shared := self.words & question.words):
            return 0
        is_chance = len(self.words) > 3 and all(is_unspaced(term) and len(term) == 1 for term in shared)
        return 0 if is_chance else len(shared) / len(self.words)


class Walk(NamedTuple):
    named: list[Key]  # The entities that the question spells.
    ends: list[Key]  # Those that it reaches without spelling them.
    passed: list[Edge]


def key_of(name: str) -> Key:
    return tuple(_PIECE.findall(fold(name)))


def ties_to(fact: Statement, name: str) -> set[str]:
    """The words by which the fact says what someone is to the user, such as "sister"."""
    return {word for each in fact.relations if each[0] == USER and each[2] == name if (word := kinship.sole(each[1]))}


class Graph:
    def __init__(self, facts: Iterable[Statement]) -> None:
        self.entities: dict[Key, Entity] = {THE_USER: Entity(USER, "user")}
        self.edges: list[Edge] = []
        self._known_as: dict[Key, Key] = {}
        # By the key of the first of them. The one that was named last comes last.
        self._namesakes: dict[Key, list[Key]] = {}
        self._in_fact: dict[tuple[int, Key], Key] = {}
        self._longest: dict[str, int] = {}
        self._around: defaultdict[Key, defaultdict[str, list[Edge]]] = defaultdict(lambda: defaultdict(list))
        self._senses: dict[str, Sense] = {}
        self._last: tuple[int, Walk] | None = None
        linked = [fact for fact in facts if fact.entities]
        for fact in linked:
            for entity in fact.entities:
                self._add_entity(entity, fact)
        for fact in linked:
            for subject, relation, value in fact.relations:
                self._add_edge(subject, relation, value, fact.id)
        self._labelled = {each.label: key for key, each in self.entities.items() if each.has_namesakes}

    def find(self, name: str) -> Key | None:
        """By its label, or else by a name, which gives the first of that name."""
        return THE_USER if name == USER else self._labelled.get(name) or self._known_as.get(key_of(name))

    def meant(self, name: str, fact_id: int) -> Key | None:
        """Which of that name a fact speaks of."""
        first = THE_USER if name == USER else self._known_as.get(key_of(name))
        return first and self._in_fact.get((fact_id, first), first)

    def namesakes(self, name: str) -> list[Entity]:
        return [self.entities[key] for key in self._namesakes.get(self._known_as.get(key_of(name), THE_USER), ())]

    def walk(self, question: str) -> Walk:
        """Starts at whoever the question names, or at its asker, and follows the relations that it mentions."""
        # Facts and recall each ask in every turn. Only the question's hash is kept, so that no text stays behind.
        if (last := self._last) is None or last[0] != hash(question):
            self._last = last = hash(question), self._walk(question)
        return last[1]

    def _walk(self, question: str) -> Walk:
        named = list(dict.fromkeys(self._named_in(question)))
        starts = [*named, *([THE_USER] if cues.speaks_of_self(question) else [])]
        if not starts:
            return Walk([], [], [])
        sense, seen = Sense.of(question), {THE_USER, *named}
        paths: dict[Key, list[Edge]] = {start: [] for start in starts}
        ends: dict[Key, list[Edge]] = {}
        for _step in range(MOST_STEPS):
            further: dict[Key, list[Edge]] = {}
            for here, path in paths.items():
                for there, edge in self._steps(here, path, sense, seen):
                    further.setdefault(there, [*path, edge])
                    ends.pop(here, None)
            paths = dict(list(further.items())[:MOST_BRANCHES])
            seen |= paths.keys()
            ends |= paths
        return Walk(named, list(ends), list(dict.fromkeys(edge for path in ends.values() for edge in path)))

    def _steps(self, here: Key, path: list[Edge], question: Sense, seen: set[Key]) -> list[tuple[Key, Edge]]:
        """Along the relation that fits best; against its direction only if none leads the right way."""
        for used in (self._senses[edge.relation] for edge in path):
            question = Sense(question.ties - used.ties, question.words - used.words)
        options = []
        for relation, edges in self._around.get(here, {}).items():
            if share := self._senses[relation].share_in(question):
                for edge in edges:
                    is_forward = edge.subject == here
                    there = edge.object if is_forward else edge.subject
                    if there not in seen:
                        options.append(((is_forward, share), there, edge))
        best = max((rank for rank, _there, _edge in options), default=None)
        steps = [(there, edge) for rank, there, edge in options if rank == best]
        return steps if len({there for there, _edge in steps}) <= MOST_BRANCHES else []

    def _named_in(self, question: str) -> Iterator[Key]:
        pieces = key_of(question)
        for start, first in enumerate(pieces):
            for length in range(self._longest.get(first, 0), 0, -1):
                is_everyday_word = length == 1 and first in STOP_WORDS
                if not is_everyday_word and (key := self._known_as.get(pieces[start : start + length])):
                    keys = self._namesakes[key]
                    yield from [each for each in keys if self._is_described(each, question)] or keys
                    break

    def _is_described(self, key: Key, question: str) -> bool:
        if not (entity := self.entities[key]).has_namesakes:
            return True
        asked, described = Sense.of(question), Sense.of(" ".join([entity.which, *entity.ties]))
        return bool(asked.ties & described.ties or asked.words & described.words)

    def _add_entity(self, given: dict[str, Any], fact: Statement) -> None:
        names = {key_of(name): name for name in (given["name"], *given["aliases"]) if key_of(name)}
        if not names:
            return
        own = next(iter(names))
        # An alias joins it to an entity of that name, but two that only share a nickname stay apart.
        key = self._known_as.get(own) or next((each for each in names if each in self.entities), own)
        which, ties = given.get("which", ""), ties_to(fact, given["name"])
        chosen = self._in_fact[fact.id, key] = self._among_namesakes(key, which, ties)
        name = self.entities[key].name if key in self.entities else names[own]
        entity = self.entities.setdefault(chosen, Entity(name, given["kind"]))
        entity.facts.append(fact.id)
        entity.which, entity.ties = entity.which or which or min(ties, default=""), entity.ties | ties
        self._namesakes[key] = [*(each for each in self._namesakes.get(key, ()) if each != chosen), chosen]
        entity.has_namesakes = self.entities[key].has_namesakes = len(self._namesakes[key]) > 1
        for spelling, name in names.items():
            if spelling not in self._known_as:
                self._known_as[spelling] = key
                self._longest[spelling[0]] = max(len(spelling), self._longest.get(spelling[0], 0))
                entity.aliases += [name] * (spelling != key)

    def _among_namesakes(self, first: Key, which: str, ties: set[str]) -> Key:
        """A sister and a colleague are two people. Where a fact does not say, it is the one that was named last."""
        for key in reversed(self._namesakes.get(first, [])[-MOST_NAMESAKES:]):
            entity = self.entities[key]
            if which:
                fits = not entity.which or kinship.may_be_one_person(which, entity.which)
            else:
                known = entity.ties
                fits = not (ties and known) or any(kinship.may_be_one_person(a, b) for a in ties for b in known)
            if fits:
                return key
        return (*first, f"({len(self._namesakes[first])})") if first in self._namesakes else first

    def _add_edge(self, subject: str, relation: str, value: str, fact_id: int) -> None:
        start, end = self.meant(subject, fact_id), self.meant(value, fact_id)
        if start is not None and end is not None and start != end:
            self.edges.append(edge := Edge(start, relation, end, fact_id))
            self._around[start][relation].append(edge)
            self._around[end][relation].append(edge)
            if relation not in self._senses:
                self._senses[relation] = Sense.of(relation)
