"""A scope's facts as JSON records, for an account's export and its import."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from rest_framework import serializers

from conversations.actions import tombstones
from conversations.actions.history.trees import key_of, stored_keys
from conversations.actions.locks import lock_scope
from conversations.context.text import one_line
from conversations.models import Message, Scope
from conversations.visibility import Visibility
from memory.facts.actions import ledger
from memory.facts.models import Fact, Origin, Source, State, wording_of
from memory.facts.queries import facts_in
from runtime.database import batches, writing
from runtime.rest import validated

_FIELDS = ("text", "kind", "origin", "status", "pinned", "essential", "entities", "relations")
_DATES = ("valid_from", "valid_until", "stated_at")


class _EntityRecord(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=200)
    kind = serializers.CharField(max_length=20)
    aliases = serializers.ListField(child=serializers.CharField(max_length=200), max_length=20)
    which = serializers.CharField(max_length=200, allow_blank=True, required=False)


class _SourceRecord(serializers.Serializer[Any]):
    conversation = serializers.CharField()
    seq_id = serializers.IntegerField(min_value=0, max_value=2**31 - 1)
    message = serializers.CharField(required=False, trim_whitespace=False)
    quote = serializers.CharField(trim_whitespace=False)
    statement = serializers.CharField(max_length=2000, allow_blank=True)


class _Record(serializers.ModelSerializer[Fact]):
    id = serializers.IntegerField()
    superseded_by = serializers.IntegerField(allow_null=True)
    conversation = serializers.CharField(allow_null=True)
    project = serializers.CharField(allow_null=True, default=None)
    everywhere = serializers.BooleanField(default=False)
    entities = _EntityRecord(many=True)
    relations = serializers.ListField(
        child=serializers.ListField(
            child=serializers.CharField(max_length=200, allow_blank=True), min_length=3, max_length=3
        ),
        max_length=100,
    )
    sources = _SourceRecord(many=True)

    class Meta:
        model = Fact
        fields = ("id", "superseded_by", "conversation", "project", "everywhere", "sources", *_FIELDS, *_DATES)
        extra_kwargs = {name: {"required": True} for name in (*_FIELDS, *_DATES)}

    def validate_text(self, text: str) -> str:
        return one_line(text)


def export_facts(scope: Scope) -> Iterator[dict[str, Any]]:
    """Every fact, history included. A source names its message by a key too, since an import may renumber it."""
    for facts in batches(facts_in(Visibility.everything(scope), "").select_related("project").order_by("pk")):
        sources: dict[int, list[dict[str, Any]]] = {fact.pk: [] for fact in facts}
        columns = (f"message__{name}" for name in ("conversation__public_id", "client_id", "seq_id", "created_at"))
        rows = Source.objects.filter(fact__in=facts).order_by("pk").values_list("fact", "quote", "statement", *columns)
        for fact_id, quote, statement, public_id, client_id, seq_id, created_at in rows:
            place = {"conversation": public_id, "seq_id": seq_id, "message": key_of(client_id, seq_id, created_at)}
            sources[fact_id].append(place | {"quote": quote, "statement": statement})
        for fact in facts:
            yield {
                "id": fact.pk,
                **{name: getattr(fact, name) for name in _FIELDS},
                **{name: (date := getattr(fact, name)) and date.isoformat() for name in _DATES},
                "conversation": fact.conversation.public_id if fact.conversation else None,
                "project": fact.project.key if fact.project else None,
                "everywhere": fact.everywhere,
                "superseded_by": fact.superseded_by_id,
                "sources": sources[fact.pk],
            }


def import_facts(scope: Scope, records: Sequence[Any]) -> int:
    """Call it once the conversations are in. Returns how many were new; raises ValidationError for a bad record."""
    checked = [validated(_Record, record) for record in records]
    stored: dict[int, Fact] = {}
    added, keys_in = 0, lru_cache(64)(partial(_keys_in, scope))
    for batch in batches(checked, 100):
        with writing():
            if lock_scope(scope.pk) is None:
                return added
            for record in batch:
                if fact := _restore(scope, record, keys_in):
                    added += fact.pk is None
                    stored[record["id"]] = _save(fact, record)
            ledger.changed(scope.pk)
    with writing():
        if stored and lock_scope(scope.pk):
            _link(scope, [(stored.get(each["id"]), stored.get(each["superseded_by"])) for each in checked])
            ledger.restate(scope.pk)
            ledger.changed(scope.pk)
    return added


def _keys_in(scope: Scope, public_id: str) -> dict[str, int]:
    conversation = scope.conversations.filter(public_id=public_id).first()
    return stored_keys(conversation) if conversation else {}


def _restore(scope: Scope, record: dict[str, Any], keys_in: Callable[[str], dict[str, int]]) -> Fact | None:
    """None if it was deleted here, or if nothing here supports it, as when its conversation was skipped."""
    if tombstones.among(scope.pk, [tombstones.of_fact(scope.pk, wording_of(record["text"]))]):
        return None
    conversation = record["conversation"] and scope.conversations.filter(public_id=record["conversation"]).first()
    messages = Message.objects.filter(scope=scope)
    for source in record["sources"]:
        seq_id = keys_in(source["conversation"]).get(source["message"], 0) if "message" in source else source["seq_id"]
        found = messages.filter(conversation__public_id=source["conversation"], seq_id=seq_id).first()
        source["message"] = found if found and source["quote"] in found.content else None
    is_supported = record["origin"] == Origin.WRITTEN or any(
        each["message"] and each["statement"] for each in record["sources"]
    )
    if not is_supported or (record["conversation"] and not conversation):
        return None
    project = record["project"] and scope.projects.filter(key=record["project"]).values_list("pk", flat=True).first()
    said_in = [each["message"].conversation.project_id for each in record["sources"] if each["message"]]
    if said_in and project not in said_in and record["origin"] != Origin.WRITTEN:  # Its chat has been moved here.
        project = said_in[0]
    elif record["project"] and not project:
        return None
    place = {"conversation": conversation or None, "project_id": project}
    twins = scope.facts.filter(wording=wording_of(record["text"]), **place)
    twins = (
        twins.filter(status=State.CORRECTED)
        if record["status"] == State.CORRECTED
        else twins.exclude(status=State.CORRECTED)
    )
    twin = twins.filter(valid_from=record["valid_from"]).first()
    if twin is None and record["status"] == State.CURRENT:
        twin = twins.filter(status=State.CURRENT).first()
    return twin or Fact(scope=scope, **place, **{k: record[k] for k in (*_FIELDS, *_DATES, "everywhere")})


def _save(fact: Fact, record: dict[str, Any]) -> Fact:
    if fact.pk is None:
        fact.save()
    for each in record["sources"]:
        if each["message"]:
            words = {"quote": each["quote"], "statement": each["statement"]}
            Source.objects.get_or_create(fact=fact, message=each["message"], defaults=words)
    return fact


def _link(scope: Scope, pairs: Sequence[tuple[Fact | None, Fact | None]]) -> None:
    successors = dict(scope.facts.values_list("pk", "superseded_by"))
    for fact, successor in pairs:
        if fact is None or successor is None or successor.pk not in successors:
            continue
        # A file could describe a ring, which has no current fact.
        last: int | None = successor.pk
        while last not in (None, fact.pk):
            last = successors.get(last or 0)
        if last is None:
            successors[fact.pk] = successor.pk
            Fact.objects.filter(pk=fact.pk).update(superseded_by=successor)
