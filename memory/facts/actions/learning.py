"""Turning claims into facts: duplicates merge, and contradictions supersede. Call these with the scope locked."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from conversations.models import Conversation
from memory.facts.actions import ledger
from memory.facts.claims import Claim
from memory.facts.graph import Graph, ties_to
from memory.facts.models import SEVERAL, USER, Fact, Origin, Source, State, topic_of, wording_of
from memory.facts.peers import Peers
from memory.facts.rules import cues, kinship, statements
from retrieval.tokens import fold, terms

# How far back it looks among facts with several relations, and among those that name someone.
MOST_COMPARED = 50


class Where(NamedTuple):
    project: int | None = None
    is_confined: bool = False  # So what is said there neither joins nor supersedes a fact outside the project.


def learn(scope_id: int, claims: Iterable[Claim], origin: Origin, where: Where | None = None) -> list[Fact]:
    """The fact that each claim became, or joined. One with a message belongs to that message's project."""
    if not (claims := list(claims)):
        return []
    chats = Conversation.objects.filter(pk__in={each.message.conversation_id for each in claims if each.message})
    places = {row[0]: Where(*row[1:]) for row in chats.values_list("pk", "project", "is_confined")}
    peers, facts = Peers(scope_id), []
    for claim in claims:
        there = places[claim.message.conversation_id] if claim.message else where or Where()
        near = Q(project=there.project) if there.is_confined else peers.of(there.project)
        facts.append(_learn(scope_id, claim, origin, there.project, Fact.objects.filter(near, scope_id=scope_id)))
    ledger.changed(scope_id)
    return facts


def _learn(scope_id: int, claim: Claim, origin: Origin, project_id: int | None, near: QuerySet[Fact]) -> Fact:
    message = claim.message
    said_at = min(message.created_at, timezone.now()) if message else timezone.now()
    conversation_id = message.conversation_id if message and claim.local else None
    # What holds in one conversation neither repeats nor contradicts what holds in all.
    peers = near.filter(conversation=conversation_id).exclude(status=State.CORRECTED)
    if fact := _asked_for_already(claim) if origin == Origin.DISTILLED else None:
        _add_structure(fact, claim)
        peers = near.filter(conversation=fact.conversation_id)
    elif fact := _duplicate(peers, claim, said_at):
        fact.stated_at, fact.valid_from = max(fact.stated_at, said_at), min(fact.valid_from, said_at)
        if origin == Origin.WRITTEN:
            fact.origin = origin
        if fact.status == State.DORMANT:
            fact.status, fact.superseded_by, fact.valid_until = State.CURRENT, None, None
    else:
        fact = Fact(
            scope_id=scope_id,
            conversation_id=conversation_id,
            project_id=project_id,
            origin=origin,
            text=claim.text,
            kind=claim.kind,
            essential=claim.essential,
            entities=claim.entities,
            relations=claim.relations,
            valid_from=min(claim.since or said_at, said_at),
            stated_at=said_at,
        )
    fact.save()
    if message:
        words = {"quote": claim.quote, "statement": claim.text}
        source = Source.objects.get_or_create(fact=fact, message_id=message.pk, defaults=words)[0]
        if not source.statement:  # It had only given a name.
            Source.objects.filter(pk=source.pk).update(**words)
    settle(peers, fact, claim)
    return fact


def settle(peers: QuerySet[Fact], fact: Fact, claim: Claim) -> None:
    """Between a fact and those that its claim contradicts."""
    for rival in _rivals(peers, fact, claim) if fact.status == State.CURRENT else ():
        # History is not always read in the order in which it happened.
        if rival.stated_at <= fact.stated_at:
            _supersede(rival, fact)
        else:
            _supersede(fact, rival)
            break


def _asked_for_already(claim: Claim) -> Fact | None:
    """A model also reads the messages that said "remember…"."""
    sources = Source.supporting.filter(message=claim.message, fact__origin=Origin.ASKED).select_related("fact")
    near = [each.fact for each in sources if claim.quote in each.quote or each.statement in claim.quote]
    near = near or [each.fact for each in sources if each.quote in claim.quote]
    said = set(terms(" ".join([claim.text, *(each["name"] for each in claim.entities)])))
    return max(near, key=lambda fact: len(said.intersection(terms(fact.text))), default=None)


def _add_structure(fact: Fact, claim: Claim) -> None:
    """The user's own words stay. The model only adds what the rules could not read from them."""
    related = {(fold(subject), fold(value)) for subject, _name, value in fact.relations}
    fact.relations += [each for each in claim.relations if (fold(each[0]), fold(each[2])) not in related]
    fact.entities = list({fold(each["name"]): each for each in (*fact.entities, *claim.entities)}.values())
    fact.essential |= claim.essential
    ledger.reworded(fact.scope_id, [fact.pk])


def _duplicate(peers: QuerySet[Fact], claim: Claim, said_at: datetime) -> Fact | None:
    """To say again what has since been superseded is news, unless it was said while it still held."""
    same = peers.filter(wording=wording_of(claim.text)).order_by("pk")
    candidates = [*same, *(peers.filter(pk=claim.same_as) if claim.same_as and not claim.replaces else ())]
    return next((each for each in candidates if each.valid_until is None or said_at < each.valid_until), None)


def _rivals(peers: QuerySet[Fact], fact: Fact, claim: Claim) -> list[Fact]:
    exclusive = _main(claim.relations) if claim.exclusive else None
    others = peers.filter(status=State.CURRENT).exclude(pk=fact.pk)
    suspects = {*others.filter(pk__in=claim.replaces)}
    if exclusive:
        suspects.update(others.filter(topic=topic_of([exclusive])))
        suspects.update(others.filter(topic=SEVERAL).order_by("-pk")[:MOST_COMPARED])
    ordered = sorted(suspects, key=lambda each: (each.stated_at, each.pk))
    return [each for each in ordered if _contradicts(claim, fact, each)]


def _main(relations: list[list[str]]) -> list[str] | None:
    """In "my sister Ana moved to Ghent", the tie only says who."""
    others = relations if len(relations) == 1 else [each for each in relations if not kinship.is_tie(each[1])]
    return others[0] if len(others) == 1 else None


def _counterpart(relations: list[list[str]], among: list[list[str]]) -> list[str] | None:
    topic = (main := _main(relations)) and topic_of([main])
    return next((each for each in among if topic_of([each]) == topic), None)


def _contradicts(claim: Claim, new: Fact, old: Fact) -> bool:
    """A model's word is not enough: it must be the same relation, or the user must have told of a change."""
    if len(old.relations) > 1 and cues.is_about_health(old.text) and len(statements.claims_in(old.text)) == 1:
        return False  # Its relations may not say all of it, and an allergy must not end with an address.
    is_named, main = old.pk in claim.replaces, _main(claim.relations)
    if main and (same := _counterpart(claim.relations, old.relations)):
        differs = is_named or fold(main[2]) != fold(same[2])
        return differs and _is_about_the_same(main[0], new, old, is_named)
    subjects = [{fold(relation[0]) for relation in each.relations} for each in (claim, old)]
    is_about_another = all(subjects) and subjects[0].isdisjoint(subjects[1])
    return is_named and len(old.relations) <= 1 and not is_about_another and cues.tells_of_change(claim.quote)


def _is_about_the_same(name: str, new: Fact, old: Fact, is_named: bool) -> bool:
    """Among namesakes, the user's words or a model must have said which."""
    if name == USER:
        return True
    naming = Fact.objects.filter(
        Peers(new.scope_id).of(new.project_id), scope_id=new.scope_id, status=State.CURRENT, text__icontains=name
    )
    graph = Graph(sorted({new, old, *naming.order_by("-pk")[:MOST_COMPARED]}, key=lambda each: each.pk))
    if len(graph.namesakes(name)) < 2:
        return True
    if ties_to(new, name) or any(each.get("which") for each in new.entities if each["name"] == name):
        return graph.meant(name, new.pk) == graph.meant(name, old.pk)
    return is_named


def _supersede(old: Fact, new: Fact) -> None:
    old.status, old.superseded_by, old.valid_until = State.SUPERSEDED, new, max(new.valid_from, old.valid_from)
    old.save()
    # Any successor that it had is dormant, and keeping the link could close a ring.
    new.superseded_by, new.pinned = None, new.pinned or old.pinned
    new.save()
    if ended := _counterpart(new.relations, old.relations):
        _keep_the_rest(old, ended, new)


def _keep_the_rest(old: Fact, ended: list[str], new: Fact) -> None:
    """What else it said is still true, and becomes facts of its own, with the same sources."""
    whole = Claim(old.text, old.kind, old.essential, old.entities, old.relations)
    parts = [each for each in statements.parts_of(whole) if fold(ended[2]) not in fold(each.text)]
    for relation in old.relations:
        if relation not in (ended, *new.relations) and not any(relation in each.relations for each in parts):
            named = [each for each in old.entities if each["name"] in relation]
            parts.append(Claim(statements.sentence_for(*relation), old.kind, old.essential, named, [relation]))
    for part in (each for each in parts if each is not whole):
        same = {"scope_id": old.scope_id, "conversation_id": old.conversation_id, "status": State.CURRENT}
        same["project_id"] = old.project_id
        if not Fact.objects.filter(**same, wording=wording_of(part.text)).exists():
            kept = {name: getattr(old, name) for name in ("origin", "pinned", "valid_from", "stated_at")}
            own = {name: getattr(part, name) for name in ("text", "kind", "essential", "entities", "relations")}
            fact = Fact.objects.create(**same, **kept, **own)
            Source.objects.bulk_create(
                Source(fact=fact, message_id=each.message_id, quote=each.quote, statement=each.statement and part.text)
                for each in old.sources.all()
            )
