"""Restoring what a Longthread zip holds besides conversations. Each step is harmless to repeat."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from accounts.api.profile import MeSerializer
from conversations.actions import share_links
from conversations.actions.history.bulk_insert import restore_sources
from conversations.actions.history.trees import stored_keys
from conversations.api import inputs
from conversations.api.assistants import ParametersSerializer
from conversations.models import Assistant, Conversation, Project, SavedPrompt, Scope
from knowledge.models import NAMED, Collection
from memory.facts.actions.archive import import_facts
from runtime.database import writing
from runtime.errors import Refusal
from runtime.rest import validated
from transfer import layout
from transfer.formats.longthread_fields import ScopeRecord, Time
from transfer.importing.destination import Destination
from transfer.importing.projects import ensure_project
from transfer.problems import Unreadable

Record = dict[str, Any]


class _CollectionRecord(serializers.ModelSerializer[Collection]):
    id = serializers.IntegerField()
    created_at = Time()

    class Meta:
        model = Collection
        fields = ("id", *layout.COLLECTION)


class _AssistantRecord(serializers.ModelSerializer[Assistant]):
    id = serializers.IntegerField()
    created_at = Time()
    parameters = ParametersSerializer(required=False)
    collections = inputs.collections()
    tools = inputs.tools()

    class Meta:
        model = Assistant
        fields = ("id", *layout.ASSISTANT)


class _PromptRecord(serializers.ModelSerializer[SavedPrompt]):
    created_at = Time()

    class Meta:
        model = SavedPrompt
        fields = layout.PROMPT


class _ProjectRecord(serializers.ModelSerializer[Project]):
    key = serializers.CharField(max_length=128)
    scope = ScopeRecord()
    instructions = inputs.exact_text(required=False)
    assistant = inputs.number(default=0, allow_null=True)
    collections = inputs.collections()
    created_at = Time()

    class Meta:
        model = Project
        fields = ("scope", *layout.PROJECT)
        validators = ()


class _ShareRecord(inputs.Input):
    members_only = serializers.BooleanField(default=False)
    expires_at = Time(default=None, allow_null=True)
    conversation = inputs.exact_text(128)
    created_at = Time()
    seq_ids = serializers.ListField(child=inputs.number())
    messages = serializers.ListField(child=inputs.exact_text(128), required=False)


class _SourceRecord(inputs.Input):
    kind = serializers.ChoiceField(["message", "fact", "document"])
    id = serializers.IntegerField(default=0)
    number = inputs.number(default=0)
    count = inputs.number(required=False)
    conversation = inputs.exact_text(128, default="")
    message = inputs.exact_text(128, default="")
    passage = inputs.number(default=0)
    span = serializers.ListField(child=inputs.number(), min_length=2, max_length=2, required=False)
    step = inputs.number(default=0, help_text="If it is not the reply's source, but what this step quoted.")
    wording = inputs.exact_text(32, default="")


class _CitationRecord(inputs.Input):
    conversation = inputs.exact_text(128)
    message = inputs.exact_text(128)
    sources = serializers.ListField(child=_SourceRecord(), max_length=20_000)


def restore_profile(here: Destination, manifest: Record) -> None:
    """Fills in only what is blank. Memory is switched off only in an account that has not been used."""
    user, given = here.account, validated(MeSerializer, manifest.get("profile", {}))
    changes = {name: value for name, value in given.items() if getattr(user, name) == ""}
    if given.get("memory_enabled") is False and not user.conversations.exists():
        changes["memory_enabled"] = False
    MeSerializer().update(user, changes)


def restore_collection(here: Destination, raw: Record) -> bool:
    """These return whether it was new."""
    values = dict(validated(_CollectionRecord, raw))
    exported_id, owned = values.pop("id"), Collection.objects.filter(NAMED, owner=here.account)
    with writing():
        if is_new := not (collection := owned.filter(created_at=values["created_at"]).first()):
            collection = Collection.objects.create(owner=here.account, **values)
            owned.filter(pk=collection.pk).update(created_at=values["created_at"])
    assert collection
    here.collections[exported_id] = collection.pk
    return is_new


def restore_assistant(here: Destination, raw: Record) -> bool:
    values = dict(validated(_AssistantRecord, raw))
    values["collections"] = here.collections_here(values.get("collections", []))
    exported_id, known = values.pop("id"), here.account.assistants.filter(created_at=values["created_at"]).first()
    with writing():
        here.assistants[exported_id] = (known or Assistant.objects.create(owner=here.account, **values)).pk
    return known is None


def restore_prompt(here: Destination, raw: Record) -> bool:
    values = validated(_PromptRecord, raw)
    with writing():
        if is_new := not here.account.saved_prompts.filter(created_at=values["created_at"]).exists():
            here.account.saved_prompts.create(**values)
    return is_new


def restore_project(here: Destination, raw: Record) -> bool:
    values = dict(validated(_ProjectRecord, raw))
    values |= {"assistant": here.assistants.get(values["assistant"])}
    values |= {"collections": here.collections_here(values.get("collections", []))}
    model = values.pop("model", "")
    project, is_new = ensure_project(here.scope_for(values.pop("scope")), values)
    if is_new:  # Unchecked, since this site may be given that model later.
        with writing():
            Project.objects.filter(pk=project.pk).update(model=model)
    return is_new


def restore_share(here: Destination, raw: Record) -> bool:
    """At a new address, since the old one may have been revoked. The first exports named messages by number."""
    values = validated(_ShareRecord, raw)
    if not (chat := here.conversation(values["conversation"])):
        raise Unreadable("no_place")
    if share_links.links_of(chat).filter(created_at=values["created_at"]).exists():
        return False
    keys = stored_keys(chat)
    shown = [keys[key] for key in values["messages"] if key in keys] if "messages" in values else values["seq_ids"]
    try:
        share_links.share_messages(chat, shown, **{name: values[name] for name in layout.SHARE})
    except Refusal:
        raise Unreadable("not_stored") from None
    return True


def scope_of_fact(here: Destination, raw: Record) -> Scope:
    """Also gives the fact's conversations their ids here."""
    sources = raw["sources"] if isinstance(raw.get("sources"), list) else []
    for holder in (raw, *sources):
        if isinstance(holder, dict) and isinstance(holder.get("conversation"), str):
            # No conversation has this id, so a source whose conversation was skipped finds none.
            holder["conversation"] = here.public_ids.get(holder["conversation"], "?")
    scope = here.scope_for(validated(ScopeRecord, raw.get("scope", {})))
    if not scope.shares_memory:
        raise Unreadable("no_place")
    return scope


def restore_facts(scope: Scope, records: list[Record]) -> tuple[int, int]:
    """Returns how many were new, and how many could not be read."""
    try:
        return import_facts(scope, records), 0
    except ValidationError:
        added, sound = 0, []
    for record in records:
        try:
            added += import_facts(scope, [record])
            sound.append(record)
        except ValidationError:
            continue
    # Together once more, which links each to the fact that superseded it.
    return added + import_facts(scope, sound), len(records) - len(sound)


class Citations:
    """Ties replies to what they recalled again, so that deleting a source still takes its echoes out of recall."""

    def __init__(self, here: Destination) -> None:
        self._here = here
        self._keys: Callable[[str], tuple[Conversation | None, dict[str, int]]] = lru_cache(64)(self._load_keys)

    def restore(self, raw: Record) -> None:
        values = validated(_CitationRecord, raw)
        conversation, keys = self._keys(values["conversation"])
        if conversation and values["message"] in keys:
            by_step: defaultdict[int, list[Record]] = defaultdict(list)
            for source in values["sources"]:
                by_step[source["step"]] += self._find(conversation, source)
            restore_sources(conversation, keys[values["message"]], by_step.pop(0, []), by_step)

    def _find(self, citing: Conversation, source: Record) -> Iterator[Record]:
        if source["kind"] == "document":
            if pk := self._here.passages.get(source["id"]):
                yield {name: source[name] for name in ("kind", "number", "count") if name in source} | {"id": pk}
            return
        if source["kind"] == "fact":
            facts = citing.scope.facts.filter(wording=source["wording"]).order_by("-pk")
            yield from ({"kind": "fact", "id": fact.pk, "revision": fact.revision} for fact in facts[:1])
            return
        conversation, keys = self._keys(source["conversation"])
        if conversation and conversation.scope_id == citing.scope_id and (seq_id := keys.get(source["message"])):
            place = {"passage": source["passage"], "conversation": conversation.public_id, "seq_id": seq_id}
            place |= {"span": source["span"]} if "span" in source else {}
            ids = conversation.messages.filter(seq_id=seq_id).values_list("pk", flat=True)
            yield from ({"kind": "message", "id": pk, **place} for pk in ids)

    def _load_keys(self, exported_id: str) -> tuple[Conversation | None, dict[str, int]]:
        conversation = self._here.conversation(exported_id)
        return conversation, stored_keys(conversation) if conversation else {}
