"""The user's word on who is who. It is written on the facts, since the graph is made from them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.utils.translation import gettext as _

from conversations.models import side_of
from conversations.visibility import Visibility
from memory.facts.actions import ledger
from memory.facts.actions.edits import locked
from memory.facts.graph import Entity, Graph, key_of
from memory.facts.index import open_facts
from memory.facts.models import Fact
from retrieval.tokens import fold
from runtime.database import batches
from runtime.errors import Refusal, not_found


def merge(visibility: Visibility, label: str, into: str) -> None:
    """Its name becomes an alias of the other's."""
    with _changing(visibility) as graph:
        entity, other = _find(graph, label), _find(graph, into)
        if entity is other:
            raise Refusal("invalid", _("Choose two different names."))
        _require_one_side([*entity.facts, *other.facts])
        for each in (entity, other):
            _rewrite(each, each.facts, other.name, other.which or entity.which)


def split(visibility: Visibility, label: str, fact_ids: Collection[int], which: str) -> None:
    """Those facts are about someone else of that name, whom `which` tells from the first."""
    with _changing(visibility) as graph:
        entity = _find(graph, label)
        if not set() < set(fact_ids) < set(entity.facts):
            raise Refusal("invalid", _("Choose some of the facts about this name, but not all."))
        _require_one_side(entity.facts)
        staying = set(entity.facts).difference(fact_ids)
        remains = Graph(Fact.objects.filter(pk__in=sorted(staying)[-500:]).order_by("pk"))
        stays = _find(remains, entity.name)
        # After a merge, both bear the tie of one, which may be the one that leaves.
        own = min(stays.ties, default="1") if stays.which in {"", *entity.ties - stays.ties} else stays.which
        if fold(own) == fold(which):
            raise Refusal("invalid", _("That describes the one who stays. Choose other words."))
        _rewrite(entity, staying, entity.name, own)
        _rewrite(entity, fact_ids, "", which)


@contextmanager
def _changing(visibility: Visibility) -> Iterator[Graph]:
    with open_facts(visibility) as index:
        graph = index.links.graph
    with locked(visibility.scope):
        yield graph
        ledger.changed(visibility.scope.pk)


def _require_one_side(fact_ids: Collection[int]) -> None:
    """Else a name would be written into the facts across a boundary."""
    facts = Fact.objects.select_related("project").in_bulk(list(fact_ids)).values()
    if len({side_of(fact.project) for fact in facts}) > 1:
        raise Refusal(
            "invalid", _("These facts are not all in the same memory. Choose one in the project filter first.")
        )


def _find(graph: Graph, label: str) -> Entity:
    if not (key := graph.find(label)):
        raise not_found()
    return graph.entities[key]


def _rewrite(entity: Entity, fact_ids: Collection[int], name: str, which: str) -> None:
    """Without a `name`, each fact goes back to the one in its own text, which undoes a merge."""
    spellings = set(map(key_of, (entity.name, *entity.aliases)))
    for batch in batches(fact_ids):
        for fact in Fact.objects.filter(pk__in=batch):
            for each in (each for each in fact.entities if key_of(each["name"]) in spellings):
                old, names = each["name"], [each["name"], *each["aliases"]]
                new = name or next((one for one in names if fold(one) in fold(fact.text)), old)
                aliases = [one for one in names if one != new and (name or fold(one) in fold(fact.text))]
                each.update(name=new, aliases=aliases, which=which)
                fact.relations = [[new if end == old else end for end in relation] for relation in fact.relations]
            fact.save()
            ledger.reworded(fact.scope_id, [fact.pk])
