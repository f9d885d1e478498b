"""Facts follow their conversations from one project to another. Call these with the scope locked."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import copy

from django.db.models import Q

from conversations.actions import citations
from conversations.models import Citation, Project
from memory.facts.actions import forgetting, ledger, pronouns
from memory.facts.actions.forgetting import FACT
from memory.facts.models import Fact, Origin, Source, State
from memory.facts.peers import Peers
from runtime.database import batches
from runtime.prepared import insert_rows


def follow(scope_id: int, conversation_ids: Collection[int], project: Project | None = None) -> set[int]:
    """Returns the facts that may be on another side now. `project` is one whose isolation has changed."""
    facts = Fact.objects.filter(scope_id=scope_id).values_list("pk", flat=True)
    ids = set(facts.filter(project=project)) if project else set()
    for batch in batches(conversation_ids):
        ids.update(Source.objects.filter(message__conversation__in=batch).values_list("fact", flat=True))
        ids.update(facts.filter(conversation__in=batch))
    peers, twins = Peers(scope_id), {}
    for batch in batches(sorted(ids)):
        rest = set(batch) - _move_undivided(batch)
        for fact in Fact.objects.filter(pk__in=rest).select_related("conversation").order_by("pk"):
            twins[fact.pk] = _settle(fact, peers)
            if fact.status == State.CORRECTED:
                ids.update(_bring_correction(fact))
    for pk, made in twins.items():
        ids.update(twin.pk for twin in made)
        for twin in made:  # What it had superseded has a successor wherever that is.
            Fact.objects.filter(superseded_by=pk, project=twin.project_id).update(superseded_by=twin)
    return _join(scope_id, ids, peers)


def release(project: Project) -> set[int]:
    """Into the general memory."""
    ids = set(project.facts.values_list("pk", flat=True))
    project.facts.update(project=None)
    return _join(project.scope_id, ids, Peers(project.scope_id))


def _move_undivided(ids: list[int]) -> set[int]:
    """Most facts were said in one project only, and just follow. Returns those."""
    plain = Source.objects.filter(fact__in=ids, fact__conversation=None).exclude(fact__origin=Origin.WRITTEN)
    places, by_project = defaultdict[int, set[int | None]](set), defaultdict[int | None, list[int]](list)
    for pk, there in plain.exclude(fact__status=State.CORRECTED).values_list("fact", "message__conversation__project"):
        places[pk].add(there)
    for pk, projects in places.items():
        if len(projects) == 1:
            by_project[projects.pop()].append(pk)
    for project_id, moved in by_project.items():
        Fact.objects.filter(pk__in=moved).update(project=project_id)
    return {pk for moved in by_project.values() for pk in moved}


def _settle(fact: Fact, peers: Peers) -> list[Fact]:
    """A fact that was said on both sides of a boundary becomes one on each. Returns the new ones."""
    said, naming_it = defaultdict[int | None, list[Source]](list), list[Source]()
    for source in fact.sources.select_related("message__conversation").order_by("pk"):
        (said[source.message.conversation.project_id] if source.statement else naming_it).append(source)
    if fact.conversation:
        fact.project_id = fact.conversation.project_id
    elif said and fact.project_id not in said and not _stands_alone(fact):
        fact.project_id = next(iter(said))
    twins = [
        _split_off(fact, there, sources) for there, sources in said.items() if not peers.are(fact.project_id, there)
    ]
    strangers = [each for each in naming_it if not peers.are(fact.project_id, each.message.conversation.project_id)]
    for source in strangers:
        _cite_too(fact.pk, citations.MESSAGE, source.message_id)
    if (twins or strangers) and not _stands_alone(fact):
        _keep_to_own_words(fact, has_lost_a_name=bool(strangers))
    fact.save()
    return twins


def _stands_alone(fact: Fact) -> bool:
    return fact.origin == Origin.WRITTEN and fact.status != State.CORRECTED


def _split_off(fact: Fact, project_id: int | None, sources: list[Source]) -> Fact:
    twin = copy(fact)
    twin.pk, twin.project_id, twin.everywhere = None, project_id, False
    twin.origin = Origin.ASKED if _stands_alone(fact) else fact.origin
    twin.save(force_insert=True)
    for batch in batches(each.pk for each in sources):
        Source.objects.filter(pk__in=batch).update(fact=twin)
    _keep_to_own_words(twin, has_lost_a_name=fact.sources.filter(statement="").exists())
    _cite_too(fact.pk, FACT, twin.pk)
    return twin


def _keep_to_own_words(fact: Fact, has_lost_a_name: bool) -> None:
    if has_lost_a_name or pronouns.names_a_stranger(fact):
        pronouns.untie(fact)
    if sources := list(Source.supporting.filter(fact=fact).select_related("message").order_by("pk")):
        forgetting.narrow(fact, sources)


def _cite_too(fact_id: int, kind: str, target: int) -> None:
    """The replies that were given the fact were given that much of the other thing."""
    if replies := citations.citing(FACT, [fact_id]) - citations.citing(kind, [target]):
        insert_rows(Citation, [(reply, kind, target) for reply in sorted(replies)])


def _bring_correction(old: Fact) -> list[int]:
    """What the user wrote in its place has no source of its own to follow."""
    if old.superseded_by_id is None:
        return []
    line = Fact.objects.filter(
        Q(pk=old.superseded_by_id) | Q(superseded_by=old.superseded_by_id, status=State.CORRECTED)
    )
    if line.exclude(sources=None).exclude(project=old.project_id).exists():
        return []
    ids = list(line.values_list("pk", flat=True))
    Fact.objects.filter(pk__in=ids).update(project=old.project_id)
    return ids


def _join(scope_id: int, ids: Iterable[int], peers: Peers) -> set[int]:
    """Facts that say the same and have come together become one."""
    if not (left := set(ids)):
        return left
    ledger.restate(scope_id)
    current = Fact.objects.filter(scope_id=scope_id, status=State.CURRENT)
    alike = defaultdict[tuple[str, int | None], list[tuple[int, int | None]]](list)
    for pk, wording, chat, project in current.order_by("pk").values_list("pk", "wording", "conversation", "project"):
        earlier = alike[wording, chat]
        if first := next((each for each, at in earlier if {each, pk} & left and peers.are(at, project)), None):
            _merge(current.get(pk=first), current.get(pk=pk))
            left = (left | {first}) - {pk}
        else:
            earlier.append((pk, project))
    ledger.changed(scope_id)
    return left


def _merge(kept: Fact, other: Fact) -> None:
    other.sources.exclude(message__in=list(kept.sources.values_list("message", flat=True))).update(fact=kept)
    Fact.objects.filter(superseded_by=other).update(superseded_by=kept)
    _cite_too(other.pk, FACT, kept.pk)
    Citation.objects.filter(kind=FACT, target=other.pk).delete()
    for flag in ("pinned", "essential", "everywhere"):
        setattr(kept, flag, getattr(kept, flag) or getattr(other, flag))
    kept.origin = Origin.WRITTEN if other.origin == Origin.WRITTEN else kept.origin
    kept.valid_from, kept.stated_at = min(kept.valid_from, other.valid_from), max(kept.stated_at, other.stated_at)
    kept.save()
    ledger.reworded(kept.scope_id, [other.pk])
    other.delete()
