"""Rows as the records of Longthread's own format."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import cache
from pathlib import PurePosixPath
from typing import Any, TypeVar

import orjson
from django.db.models import Model, QuerySet

from conversations.actions.history.trees import key_of
from conversations.models import Attachment, Conversation, Message, Scope
from runtime.database import batches
from runtime.prepared import Prepared
from runtime.turn_priority import give_way
from transfer.formats import longthread_fields as fields
from transfer.formats import longthread_steps
from transfer.formats.longthread import VERSION

Record = dict[str, Any]
M = TypeVar("M", bound=Model)

# An import reads one entry whole, so a long conversation is written in parts.
PART_MESSAGES = 2000
PART_BYTES = 4_000_000
PAGE_ROWS = 50
_MESSAGE_FIELDS = tuple(dict.fromkeys(("seq_id", "role", *fields.MESSAGE_TEXTS, *fields.MESSAGE, "seen")))
_SUMMARY_FIELDS = ("summary", "summarized_until")


def pages_of(rows: QuerySet[M], order: str = "pk", size: int = 0) -> Iterator[QuerySet[M]]:
    """A query a page, since a slow download must not keep a cursor or a snapshot open. Deleted rows drop out."""
    for ids in batches(list(rows.order_by(order, "pk").values_list("pk", flat=True)), size or PAGE_ROWS):
        give_way()
        yield rows.model._default_manager.filter(pk__in=ids).order_by(order, "pk")


def in_pages(rows: QuerySet[M], order: str = "pk", related: tuple[str, ...] = ()) -> Iterator[M]:
    for page in pages_of(rows, order):
        yield from page.select_related(*related) if related else page


def values_of(row: Model, names: Collection[str]) -> Record:
    return _record(type(row), tuple(names), map(row.serializable_value, names))


def scope_record(scope: Scope) -> Record:
    return {"kind": scope.kind, "end_user": scope.end_user}


def image_path(image: Attachment) -> str:
    return f"attachments/{image.pk}{PurePosixPath(image.file.name or '').suffix}"


def conversation_parts(conversation: Conversation) -> Iterator[Record]:
    head = {
        "longthread": VERSION,
        "id": conversation.public_id,
        "scope": scope_record(conversation.scope),
        **values_of(conversation, fields.CONVERSATION),
    }
    if project := conversation.project:  # Enough for a chat that is imported alone to be sealed as it was.
        head["project"] = {"key": project.key, "name": project.name, "isolated": project.isolated}
    last_seq, paths = head.pop("last_seq", 0), None
    keys: dict[int, str] = {}
    messages: list[Record] = []
    part, size = 1, 0
    with_steps = set(conversation.steps.values_list("reply__seq_id", flat=True)) if conversation.has_steps else ()

    def entry() -> Record:
        outside = {each.get("parent_seq", 0) for each in messages} - {each["seq_id"] for each in messages}
        earlier = {str(seq_id): keys[seq_id] for seq_id in outside if seq_id in keys}
        return head | ({"part": part, "earlier": earlier} if part > 1 else {}) | {"messages": messages}

    for message in _messages(conversation):
        if len(messages) >= PART_MESSAGES or size >= PART_BYTES:
            yield entry()
            part, messages, size = part + 1, [], 0
        messages.append(message)
        if conversation.holds(message["seq_id"]):
            message["withheld"] = [[0, len(message.get("content", ""))]]
        if message["seq_id"] in with_steps:
            steps = conversation.steps.filter(reply__seq_id=message["seq_id"]).order_by("number")
            message["steps"] = [values_of(step, longthread_steps.FIELDS) for step in steps]
        if images := message.get("attachments"):
            paths = paths or {str(image.pk): image_path(image) for image in conversation.attachments.all()}
            message["attachments"] = [_image(image, paths) for image in images]
        keys[message["seq_id"]] = key_of(message.get("client_id"), message["seq_id"], message["created_at"])
        size += len(orjson.dumps(message))
    summary = (
        values_of(conversation.context, _SUMMARY_FIELDS)
        if hasattr(conversation, "context") and conversation.held_from is None
        else {}
    )
    yield entry() | {"last_seq": last_seq} | summary


def _messages(conversation: Conversation) -> Iterator[Record]:
    after = 0
    while after < conversation.last_seq:
        give_way()
        rows = _page.all(conversation.pk, after, conversation.last_seq, limit=PAGE_ROWS)
        yield from (_record(Message, _MESSAGE_FIELDS, row) for row in rows)
        after = rows[-1][0] if len(rows) == PAGE_ROWS else conversation.last_seq


@Prepared
def _page(conversation_id: int, after: int, last: int, *, limit: int) -> QuerySet[Message, Any]:
    messages = Message.objects.filter(conversation_id=conversation_id, seq_id__gt=after, seq_id__lte=last)
    return messages.order_by("seq_id").values_list(*_MESSAGE_FIELDS)[:limit]


def _image(image: Record, paths: dict[str, str]) -> Record:
    return {"name": image.get("name", ""), "file": paths.get(image["id"], "")} if "id" in image else image


def _record(model: type[Model], names: tuple[str, ...], values: Iterable[Any]) -> Record:
    """Without the values that are at their default."""
    columns = zip(names, values, _defaults(model, names), strict=True)
    return {name: value for name, value, default in columns if value != default}


@cache
def _defaults(model: type[Model], names: tuple[str, ...]) -> list[Any]:
    defaults = {field.name: field.get_default() for field in model._meta.concrete_fields}
    return [None if isinstance(defaults[name], datetime) else defaults[name] for name in names]
