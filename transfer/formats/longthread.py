"""Longthread's own format: the model's fields by name. A long conversation comes as several entries."""

from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from conversations.actions.history.trees import PastMessage, Tree, key_of
from conversations.actions.withheld_spans import joined
from conversations.api import inputs
from conversations.models import RUNNING, Status, TitleState
from runtime.rest import validated
from transfer.chats import Chat, Native
from transfer.formats import longthread_fields as fields
from transfer.formats.longthread_steps import STEPS
from transfer.formats.values import items, record, text
from transfer.problems import Unreadable

VERSION = 1


class _Project(inputs.Input):
    key = serializers.CharField(max_length=128)
    name = serializers.CharField(max_length=100)
    isolated = serializers.BooleanField(default=True)


class _Envelope(inputs.Input):
    project = _Project(default=None, allow_null=True)
    id = inputs.conversation_id()
    scope = fields.ScopeRecord(default={"kind": "own", "end_user": ""})
    summary = inputs.exact_text(100_000, default="")
    summarized_until = inputs.number(default=0)
    part = inputs.number(default=1)


def recognises(entry: dict[str, Any]) -> bool:
    return "longthread" in entry


def check_version(entry: dict[str, Any]) -> None:
    if entry.get("longthread") != VERSION:
        raise Unreadable("newer_version")


def read(entry: dict[str, Any]) -> Chat:
    check_version(entry)
    try:
        return _read(entry)
    except (ValidationError, KeyError):
        raise Unreadable("malformed") from None


def _read(entry: dict[str, Any]) -> Chat:
    warnings: set[str] = set()
    if entry.get("id") in (".", ".."):  # Older sites took these.
        entry = {**entry, "id": f"dots{entry['id']}"}
    envelope, settings = validated(_Envelope, entry), fields.checked(fields.CONVERSATION, entry, warnings)
    if settings.get("title_state") == TitleState.EXCERPT:
        settings["title_state"] = TitleState.MADE  # No model reads backlog unasked, even for a title.
    tree = Tree(envelope["id"], settings, [], set(), last_seq=settings.pop("last_seq", 0))
    tree.summary, tree.summarized_until = envelope["summary"], envelope["summarized_until"]
    links = settings.pop("assistant", None), settings.pop("collections", [])
    chat = Chat("longthread", tree.public_id, settings.get("title", ""), settings["created_at"], warnings=warnings)
    chat.project = envelope["project"]
    chat.native = Native(tree, envelope["scope"], *links, continues=envelope["part"] > 1)
    # Keys by number: at first, those of the parents that an earlier part holds.
    keys = {number: text(key) for number, key in record(entry.get("earlier")).items()}
    taken = set(keys.values())
    for raw in items(entry.get("messages")):
        values = fields.checked(fields.MESSAGE, record(raw), warnings)
        values |= fields.checked(STEPS, raw, warnings) if "steps" in record(raw) else {}
        parent_seq, on_branch = values.pop("parent_seq", None), values.pop("on_branch", True)
        message = _message(raw, values)
        if message.key in taken:
            raise Unreadable("malformed")
        # A parent that was deleted while the export was being written is not there.
        message.parent, keys[str(message.seq_id)] = keys.get(str(parent_seq)), message.key
        taken.add(message.key)
        if on_branch:
            tree.branch.add(message.key)
        chat.messages.append(message)
    return chat


def _message(raw: dict[str, Any], values: dict[str, Any]) -> PastMessage:
    seq_id, created_at, status = values.pop("seq_id"), values.pop("created_at"), values.pop("status", "complete")
    if digest := text(raw.get("digest")):
        values["digest"] = digest[:100_000]
    if spans := values.pop("withheld", None):
        values["withheld"] = joined(text(raw.get("content")), map(sorted, spans))
        values.setdefault("withheld_at", created_at)
    return PastMessage(
        values.pop("role"),
        text(raw.get("content")),
        text(raw.get("reasoning")),
        created_at,
        Status.INTERRUPTED.value if status in RUNNING else status,
        values.pop("model", ""),
        key_of(values.pop("client_id", None), seq_id, created_at),
        seq_id=seq_id,
        importance_score=values.pop("importance_score", 0),
        extra=values,
    )
