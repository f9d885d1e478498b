"""Messages as rows for the driver, since the ORM spends over 100 µs on each."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from django.db import connection
from django.utils import timezone

from conversations.actions import attachments
from conversations.actions.history.tree_merge import Step
from conversations.actions.history.trees import key_of
from conversations.actions.steps import restore_steps
from conversations.context.material import is_material
from conversations.models import Conversation, Message
from runtime.prepared import insert_rows

_VARYING = (
    *("conversation", "scope", "clock", "recallable", "seq_id", "parent_seq", "on_branch", "role", "content"),
    *("reasoning", "status", "model", "importance_score", "client_id", "created_at", "is_material"),
)
_FIELDS = {each.name: each for each in Message._meta.concrete_fields if not each.primary_key}
# A row is built with the varying fields first.
_PLACES = {name: place for place, name in enumerate(dict.fromkeys((*_VARYING, *_FIELDS)))}
_in_model_order = itemgetter(*(_PLACES[name] for name in _FIELDS))


def insert(steps: Iterable[tuple[Conversation, Step, bool]]) -> None:
    """Each step comes with whether its messages may be recalled."""
    now, adapt_time, rows = timezone.now(), connection.ops.adapt_datetimefield_value, []
    defaults = {name: _FIELDS[name].get_default() for name in _PLACES if name not in _VARYING}
    usual = _prepared(defaults | {"backlog": True}).values()
    taken = []
    for conversation, step, recallable in steps:
        shared = conversation.pk, conversation.scope_id, conversation.scope.clock, int(recallable)
        for each, seq_id, parent_seq, on_branch in step.placed:
            has_plain_key = each.seq_id and each.key == key_of(None, seq_id, each.created_at)
            row = [
                *shared,
                *(seq_id, parent_seq, int(on_branch), each.role, each.content, each.reasoning, each.status, each.model),
                *(each.importance_score, None if has_plain_key else each.key, adapt_time(each.created_at or now)),
                int(is_material(each.role, each.content)),
                *usual,
            ]
            if extra := each.extra:
                if "steps" in extra:
                    taken.append((conversation, seq_id, (extra := dict(extra)).pop("steps")))
                if "attachments" in extra:
                    extra = extra | {"attachments": attachments.claim(conversation, extra["attachments"])}
                for place, value in _prepared(extra).items():
                    row[place] = value
            rows.append(_in_model_order(row))
    insert_rows(Message, rows)
    for conversation, seq_id, records in taken:
        restore_steps(conversation, seq_id, records)


def _prepared(values: dict[str, Any]) -> dict[int, Any]:
    """By place in the row. SQLite's driver takes four times as long over a bool as over a number."""
    prepared = {_PLACES[name]: _FIELDS[name].get_db_prep_save(value, connection) for name, value in values.items()}
    return {place: int(value) if isinstance(value, bool) else value for place, value in prepared.items()}
