"""What follows from any change to a scope's facts. Call these with the scope locked."""

import secrets
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from django.db.models import Exists, OuterRef

from conversations.models import Scope
from jobs import registry
from memory.facts.models import Fact, Ledger, Origin, Source, State, partition_of
from memory.facts.peers import Peers
from retrieval.vectors.configured import vector_store
from runtime import bus
from runtime.database import batches, scrub_after_commit

EMBED_JOB = "memory.facts.tasks.embed_facts"
ERASED = "facts.erased"


def save(scope_id: int, **changes: object) -> None:
    if not Ledger.objects.filter(scope_id=scope_id).update(**changes):
        Ledger.objects.create(scope_id=scope_id, **changes)


def changed(scope_id: int) -> None:
    """Puts every process's copy of the scope's facts out of use."""
    Scope.objects.filter(pk=scope_id).update(facts_version=secrets.token_hex(8))
    save(scope_id, space="")
    # By name, since the job's module writes through these actions.
    registry.declared[EMBED_JOB].enqueue(scope_id)


def reworded(scope_id: int, fact_ids: Collection[int] | None) -> None:
    vector_store().remove(partition_of(scope_id), fact_ids)


def erased(scope_id: int, fact_ids: Collection[int] | None) -> None:
    """For texts that must not stay anywhere; None stands for all."""
    reworded(scope_id, fact_ids)
    bus.publish(ERASED, {"scope": scope_id})
    scrub_after_commit()


def restate(scope_id: int) -> bool:
    """Works out anew which facts hold, from their sources and successors. Returns whether any changed."""
    live = Source.supporting.filter(fact=OuterRef("pk"), message__on_branch=True, message__conversation__remember=True)
    rows = Fact.objects.filter(scope_id=scope_id).annotate(is_live=Exists(live))
    columns = ("pk", "origin", "status", "superseded_by", "valid_from", "valid_until", "project", "is_live")
    facts = {row.pk: row for row in rows.values_list(*columns, named=True)}
    awake = {pk for pk, row in facts.items() if row.is_live or row.origin == Origin.WRITTEN}
    changes, peers = defaultdict[tuple[State, datetime | None], list[int]](list), Peers(scope_id)
    for fact in facts.values():
        successor = facts.get(fact.superseded_by)
        while successor and not (successor.pk in awake and peers.are(fact.project, successor.project)):
            successor = facts.get(successor.superseded_by)
        status = State.DORMANT if fact.pk not in awake else State.SUPERSEDED if successor else State.CURRENT
        until = max(successor.valid_from, fact.valid_from) if successor else None
        if fact.status != State.CORRECTED and (status, until) != (fact.status, fact.valid_until):
            changes[status, until].append(fact.pk)
    for (status, until), ids in changes.items():
        for batch in batches(ids):
            Fact.objects.filter(pk__in=batch).update(status=status, valid_until=until)
    return bool(changes)
