"""This process's copy of the facts on one side of a scope. One small query shows whether it is still true."""

from collections import defaultdict
from collections.abc import Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from django.db.models import QuerySet

from conversations.models import GENERAL, Scope
from conversations.visibility import Visibility
from memory.facts.graph import Entity, Graph
from memory.facts.models import Fact, Kind, Source, State, partition_of
from memory.facts.queries import seen_by
from retrieval.cache import indexes
from retrieval.index import Index, Item
from retrieval.tokens import terms
from retrieval.vectors.matrix import Matrix
from runtime.prepared import Prepared

_BYTES_PER_FACT = 2500


@Prepared
def _version(scope_id: int) -> "QuerySet[Scope, str]":
    return Scope.objects.filter(pk=scope_id).values_list("facts_version", flat=True)


class Known(NamedTuple):
    id: int
    text: str
    relations: list[list[str]]
    entities: list[dict[str, Any]]
    kind: str
    status: str
    pinned: bool
    essential: bool
    conversation_id: int | None
    valid_from: datetime
    revision: int


@dataclass(frozen=True)
class Links:
    """Made anew for each version of the facts and never changed, so reading it needs no lock."""

    graph: Graph  # Of what holds now, in every conversation.
    messages: dict[int, list[int]]  # Each fact's sources.


# By scope, side and version. An entry goes with the index that holds it.
_links = WeakValueDictionary[tuple[str, str], Links]()


class FactIndex(Index):
    """Holds history too, which can be searched and may become current again."""

    TRAITS = {"current": bool, "conversation": "int64", "taste": bool}

    def __init__(self, visibility: Visibility) -> None:
        super().__init__(partition_of(visibility.scope.pk))
        self.scope_id, self._key = visibility.scope.pk, _key_of(visibility)
        self._is_seen, self._is_partial = seen_by(_shared(visibility)), _shared(visibility).side is not None
        self.facts: dict[int, Known] = {}
        self.current: list[Known] = []
        self.standing: list[Known] = []
        self.links = Links(Graph(()), {})
        self.lines: dict[Hashable, tuple[str, int]] = {}  # As they have stood in prompts, with their tokens.
        self._about: dict[str, list[int]] = {}
        self._version = ""

    @property
    def nbytes(self) -> int:
        return super().nbytes + _BYTES_PER_FACT * len(self.facts)

    def about(self, entity: Entity) -> list[int]:
        """Oldest first. A fact that no model has read may name an entity without listing it."""
        if entity.label not in self._about:
            found = set(entity.facts)
            for name in (entity.name, *entity.aliases):
                if wanted := terms(name, stop_words=False):
                    has_all = self.per_item(self.keywords.match(wanted).coverage()) > 0.999
                    found.update(self.items["id"][has_all & self.items["alive"]].tolist())
            others = {fact for each in self.links.graph.namesakes(entity.name) for fact in each.facts}
            self._about[entity.label] = sorted(found - others.difference(entity.facts))
        return self._about[entity.label]

    def catch_up(self) -> None:
        # The version is read first, so whatever commits meanwhile is read again next time rather than missed.
        version = _version.first(self.scope_id) or ""
        if version != self._version:
            self._load()
            self._version, _links[self._key, version] = version, self.links

    def _load(self) -> None:
        rows = Fact.objects.filter(self._is_seen, scope_id=self.scope_id).order_by("pk").values_list(*Known._fields)
        before, self.facts = self.facts, {row[0]: Known(*row) for row in rows}
        current = self.current = [each for each in self.facts.values() if each.status == State.CURRENT]
        self.standing = sorted((each for each in current if each.pinned or each.essential), key=_precedence)
        messages, self.lines, self._about = defaultdict(list), {}, {}
        sources = Source.supporting.filter(fact__scope_id=self.scope_id)
        for fact_id, message_id in sources.values_list("fact", "message"):
            messages[fact_id].append(message_id)
        self.links = Links(Graph(each for each in current if not each.conversation_id), dict(messages))
        self.keep_only(self.facts)
        if self._is_partial and self.facts.keys() - before.keys():
            self.matrix = Matrix()  # A fact that has moved here has a vector that was passed over.
        self.put(_item(each) for each in self.facts.values() if each != before.get(each.id))


def open_facts(visibility: Visibility, wait: float = -1) -> AbstractContextManager[FactIndex]:
    return indexes.open(_key_of(visibility), lambda: FactIndex(visibility), wait)


def discard_indexes(scope_id: int) -> None:
    for key in indexes.partitions():
        if key.partition("/")[0] == partition_of(scope_id):
            indexes.discard(key)


def links_of(visibility: Visibility, wait: float) -> Links:
    """As of when its scope was read, or newer. A turn holds the index while its question is embedded."""
    if held := _links.get((_key_of(visibility), visibility.scope.facts_version)):
        return held
    with open_facts(visibility, wait) as index:
        return index.links


def _shared(visibility: Visibility) -> Visibility:
    """Without projects, one index serves turns and the user's own search."""
    return visibility if visibility.scope.has_projects else replace(visibility, side=GENERAL)


def _key_of(visibility: Visibility) -> str:
    side = _shared(visibility).side
    return partition_of(visibility.scope.pk) + ("" if side == GENERAL else f"/{side}")


def passages_of(text: str, relations: list[list[str]]) -> list[str]:
    """The relations let "Where do I live?" find "I moved to Ghent"."""
    return [text, "; ".join(" ".join(each).strip() for each in relations)] if relations else [text]


def _precedence(fact: Known) -> tuple[bool, bool, int]:
    """For when they do not all fit: pinned ones, then such as allergies, then instructions; the newest of each."""
    return not fact.pinned, fact.kind == Kind.INSTRUCTION or bool(fact.conversation_id), -fact.id


def _item(fact: Known) -> Item:
    traits = (fact.status == State.CURRENT, fact.conversation_id or 0, fact.kind in (Kind.PREFERENCE, Kind.INTEREST))
    return Item(fact.id, passages_of(fact.text, fact.relations), traits)
